"""The short cuts of large searches end where the plain way does."""

import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special

from scopstats import scop, stepwise
from scopstats.candidates import base, frame_parts, stores
from scopstats.candidates.raw import RawPart
from scopstats.candidates.sparse import SparsePart
from scopstats.data.remote import RemoteFrame
from scopstats.dependence.clustered import Clustered
from scopstats.fitting import last_added, newton, screens, working_set
from scopstats.inference import levels
from scopstats.search import failures, suspects
from scopstats.sklearn import ScopClassifier, ScopRegressor, ScopSelector


def frame(x, y, **more):
    return pd.DataFrame(x).add_prefix("x").assign(y=y, **more)


def respond(rng, family, mean):
    if family == "binomial":
        return rng.random(len(mean)) < special.expit(mean)
    return rng.poisson(np.exp(mean / 3)) if family == "poisson" else rng.normal(mean)


def peak_of(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def assert_same_search(first, second):
    assert first.steps.term.tolist() == second.steps.term.tolist()
    assert_allclose(np.log(first.steps.p_value), np.log(second.steps.p_value), 1e-5)
    assert_allclose(first.params, second.params, 1e-6)
    pd.testing.assert_frame_equal(first.skipped, second.skipped)


@pytest.fixture
def awkward(rng):
    """Mostly zeros; with gaps, a distant origin and a constant."""
    x = rng.poisson(0.3, (8, 300)).astype(float)
    x[1, :9], x[2], x[3] = np.nan, x[2] + 1e5, 7
    return x


@pytest.mark.parametrize("kind", ["C", "F", "sparse", "sparse, filled with NaN"])
def test_a_part_sums_as_its_standardised_columns_do(rng, awkward, kind):
    if kind in "CF":
        part = RawPart.read(np.asarray(awkward, order=kind), np.arange(8))[0]
    else:
        fill = np.nan if "NaN" in kind else 0
        columns = [pd.arrays.SparseArray(x, fill_value=fill) for x in awkward]
        part = SparsePart.read(columns)[0]
    z = np.nan_to_num(awkward - np.nanmean(awkward, axis=1, keepdims=True))
    z /= np.maximum(z.std(axis=1, keepdims=True), 1e-9)
    vectors, some = rng.standard_normal((2, 300)), np.array([5, 1, 2])
    assert_allclose(part.take(some), z[some], atol=1e-9)
    assert_allclose(part.sums(vectors, False), vectors @ z.T, atol=1e-8)
    assert_allclose(part.sums(vectors, True), vectors @ (z**2).T, atol=1e-8)
    for rows in (slice(10, 200, 3), np.array([4, 7, 250])):
        assert_allclose(part.on(rows).take(some), z[some][:, rows], atol=1e-9)
    if "sparse" in kind:
        gram = z[some] * vectors[0] @ z[some].T
        assert_allclose(part.gram(some, vectors[0]), gram, atol=1e-8)


STORAGE = {
    "int8": lambda x: x.astype("int8"),
    "float32": lambda x: x.astype("float32"),
    "by rows": lambda x: pd.DataFrame(x.to_numpy().copy("C"), columns=x.columns),
    "nullable": lambda x: x.astype("Int16"),
    "sparse": lambda x: x.astype(pd.SparseDtype(float, 0)),
    "mixed": lambda x: x.astype({"x0": "int8", "x2": pd.SparseDtype(int), "x5": "f4"}),
}


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_data_left_in_place_give_the_same_search(rng, monkeypatch, storage, family):
    x = pd.DataFrame(rng.poisson(0.7, (500, 7)) * 1.0).add_prefix("x").assign(x6=0.0)
    g = rng.choice(list("abcd"), 500)
    y = respond(rng, family, x.x0 - x.x1 * x.x2 + 2 * (g == "b"))
    plain = stepwise("y ~ .**2", x.assign(y=y, g=g))
    monkeypatch.setattr(stores, "_COPIED_OF_FEW", 0)
    monkeypatch.setattr(frame_parts, "_LEAST_SIZE", 1_000)
    fit = stepwise("y ~ .**2", STORAGE[storage](x).assign(y=y, g=g))
    assert {"x0", "g", "x1:x2"} <= set(fit.terms)
    assert_same_search(fit, plain)
    assert str(fit) == str(plain)


def test_a_wild_value_is_found_in_a_sparse_column(rng, monkeypatch):
    x = rng.uniform(1, 2, (2_000, 3)) * (rng.random((2_000, 3)) < 0.05)
    data = frame(x, rng.normal(3 * x[:, 0]))
    data.loc[5, "x0"] = 9999
    monkeypatch.setattr(stores, "_COPIED_OF_FEW", 0)
    fit = stepwise("y ~ .", data.astype({"x0": pd.SparseDtype(float, 0)}))
    assert fit.selected == ["x0"] and "x0 = 9999 in row 5" in str(fit)


def test_genotypes_are_not_copied(rng):
    x = rng.integers(3, size=(2_000, 20_000), dtype="int8")
    data = pd.DataFrame(x, columns=[f"x{j}" for j in range(20_000)], copy=False)
    data["y"] = rng.normal(0.4 * x[:, 7])
    fit, peak = peak_of(lambda: stepwise("y ~ .", data))
    assert fit.selected == ["x7"] and peak < x.nbytes


def test_a_sparse_matrix_stays_sparse(rng):
    n, p = 20_000, 3_000
    places = rng.integers(n, size=30 * p), np.repeat(np.arange(p), 30)
    x = sparse.csr_array((np.ones(30 * p), places), shape=(n, p))
    y = rng.normal(4 * x[:, [11]].toarray()[:, 0])
    model, peak = peak_of(lambda: ScopRegressor().fit(x, y))
    assert model.selection_.selected == ["x11"] and peak < 8 * n * p / 5
    assert_allclose(model.predict(x[:50]), model.predict(x[:50].toarray()))


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array])
def test_the_estimators_take_sparse_flags(rng, form):
    x = rng.random((600, 6)) < 0.3
    y = rng.random(600) < 0.1 + 0.6 * x[:, 2]
    dense = ScopClassifier().fit(x * 1.0, y).predict_proba(x * 1.0)
    assert_allclose(ScopClassifier().fit(form(x), y).predict_proba(form(x)), dense)
    kept = ScopSelector().fit_transform(form(x), y)
    assert sparse.issparse(kept) and (kept.toarray() == x[:, [2]]).all()


@pytest.mark.parametrize("level_effect", [0, 2])
def test_a_huge_factor_is_built_only_if_it_may_pass(rng, level_effect):
    x, g = rng.standard_normal((30_000, 1)), rng.integers(200, size=30_000)
    y = rng.normal(x[:, 0] + 0.35 * level_effect * (g == 5))
    data = frame(x, y, g=pd.Categorical(g))
    fit, peak = peak_of(lambda: stepwise("y ~ .", data))
    assert fit.selected == ["x0", "g"][: 1 + bool(level_effect)]
    assert level_effect or peak < 8 * 30_000 * 200


def test_levels_that_are_passed_over_could_not_have_won(rng, monkeypatch):
    g = rng.integers(70, size=3_000)
    data = pd.DataFrame({"g": pd.Categorical(g), "y": rng.normal(1.0 * (g == 9))})
    fit = stepwise("y ~ g", data)
    monkeypatch.setattr(levels, "_BATCH", 100)
    assert fit.selected == ["g"]
    assert_same_search(fit, stepwise("y ~ g", data))


def plainly(monkeypatch):
    for module, name in (
        (working_set, "_LEAST_NUMBERS"),
        (screens, "_LARGE"),
        (newton, "_CHEAP"),
        (last_added, "_CHEAP"),
        (suspects, "_CHEAP_RETEST"),
        (failures, "_COSTLY"),
    ):
        monkeypatch.setattr(module, name, np.inf)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("formula, p", [("y ~ .", 900), ("y ~ .**2", 42)])
def test_short_cuts_end_at_the_same_model(rng, monkeypatch, family, formula, p):
    x = rng.standard_normal((2_500, p))
    x[:, 1] = 0.95 * x[:, 0] + 0.3 * x[:, 1]  # it shows only once x0 is in
    x[:, 20], x[:, 21] = x[:, 3], x[:, 4] + x[:, 5]
    mean = 4 * x[:, 0] - 2.5 * x[:, 1] + 0.5 * x[:, 2:11].sum(axis=1)
    data = frame(x, respond(rng, family, mean + 0.5 * x[:, 6] * x[:, 7] * (p < 99)))
    fit = stepwise(formula, data, family=family)
    table = fit.table
    plainly(monkeypatch)
    plain = stepwise(formula, data, family=family)
    assert {"x0", "x1"} <= set(fit.terms) == set(plain.terms)
    assert set(fit.skipped.term) == set(plain.skipped.term) >= {"x3"}
    expected = plain.table.loc[table.index]
    assert_allclose(table.estimate, expected.estimate, rtol=1e-6, atol=1e-8)
    assert_allclose(np.log(table.p_bennett), np.log(expected.p_bennett), 0.02, 0.02)


def test_a_logistic_model_of_many_terms_is_the_maximum(rng, monkeypatch):
    x = rng.standard_normal((6_000, 340))
    data = frame(x, respond(rng, "binomial", 0.4 * x[:, :40].sum(axis=1)))
    fit = stepwise("y ~ .", data)
    params = fit.params
    plainly(monkeypatch)
    assert {f"x{j}" for j in range(40)} <= set(fit.selected)
    plain = stepwise("y ~ .", data)
    assert set(fit.terms) == set(plain.terms)
    assert_allclose(params, plain.params[params.index], atol=1e-6)


def test_single_precision_does_not_hide_a_tiny_effect(rng):
    x = rng.standard_normal((2_500, 42))
    y = rng.normal(x[:, 0] * x[:, 1] + 1e-7 * x[:, 2] * x[:, 3], 1e-7)
    assert stepwise("y ~ .**2", frame(x, y)).selected == ["x0:x1", "x2:x3"]


def test_dask_makes_fewer_passes_than_steps(rng, monkeypatch):
    x, passes, real = rng.standard_normal((8_000, 300)), [], RemoteFrame.map
    data = frame(x, rng.normal(x[:, :12].sum(axis=1)))
    monkeypatch.setattr(RemoteFrame, "map", lambda *a: passes.append(1) or real(*a))
    fit = stepwise("y ~ .", dd.from_pandas(data, npartitions=3))
    assert len(fit.selected) >= 12 and len(passes) <= 6
    assert_same_search(fit, stepwise("y ~ .", data))


@pytest.mark.parametrize("sizes, rank", [([2, 3], 3), ([10], 1), ([1, 20, 35], 2)])
def test_the_leverage_of_clusters_of_any_size(rng, sizes, rank):
    labels = rng.permutation(np.repeat(np.arange(120), rng.choice(sizes, 120)))
    directions = rng.standard_normal((2, rank, len(labels)))
    basis = rng.standard_normal((4, len(labels)))
    own, model = Clustered(labels)._overlaps(directions, basis)
    for g in range(0, 120, 17):
        c, q = directions[1][:, labels == g], basis[:, labels == g]
        assert own[1, g] == pytest.approx(((c @ c.T) ** 2).sum())
        assert model[1, g] == pytest.approx(((c @ q.T) ** 2).sum())


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("options", [{}, {"holdout": 0.3}, {"nonlinear": True}])
def test_many_flags_give_what_they_do_as_factors(rng, monkeypatch, is_sparse, options):
    words = pd.Series(rng.integers(210, size=4_000) // rng.integers(1, 9, size=4_000))
    data = pd.get_dummies(words, prefix="w", sparse=is_sparse)
    monkeypatch.setattr(base, "_MANY_FLAGS", 50)
    monkeypatch.setattr(stores, "_COPIED_OF_FEW", 0)
    data["y"] = rng.normal(1.0 * (words == 3) - (words == 7))
    data.loc[:4, "y"] = np.nan
    fit = scop("y ~ .", data, **options)
    monkeypatch.setattr(base, "_MANY_FLAGS", np.inf)
    plain = scop("y ~ .", data, **options)
    assert {"w_3", "w_7"} <= set(fit.variables)
    assert str(fit) == str(plain)
    assert_allclose(fit.predict(data[:99]), plain.predict(data[:99]))
