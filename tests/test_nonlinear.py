"""Nonlinear SCOP, and the hint that points to it."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.special import expit

from scopstats import ScopError, scop, simulate, stepwise
from scopstats.data.splines import place_knots


def nonlinear(data, formula="y ~ .", **options):
    return scop(formula, data, nonlinear=True, **options)


@pytest.mark.parametrize("model", [1, 2, 3, 4])
def test_minsters_models(model):
    samples = [simulate.minster(model, seed=seed) for seed in range(5)]
    assert (
        sum(set(nonlinear(s.data).variables) == set(s.variables) for s in samples) >= 4
    )


def test_the_sine_is_one_ridge_that_predicts():
    train, test = simulate.minster(3), simulate.minster(3, seed=1)
    fit = nonlinear(train.data)
    assert list(fit.ridges.ridge) == [1] * 4
    assert_allclose(fit.theta / fit.theta["x1"], [1, -1, 0.8, 1.2], atol=0.07)
    assert (train.data[fit.theta.index] @ fit.theta).var() == pytest.approx(1)
    assert "Ridge   Variable   Weight" in str(fit)
    for model in (fit, pickle.loads(pickle.dumps(fit)), fit.refit("index")):
        assert (model.predict(test.data) - test.mean).abs().median() < 0.2
    assert set(fit.refit("gam").table.index) == {"s(x1)", "s(x2)", "s(x6)", "s(x7)"}
    assert fit.steps.rsquared.iloc[-1] == pytest.approx(fit.rsquared)


def test_a_product_and_its_gam(df):
    df["y"] += 2 * df.b * df.c - 2 * df.a
    fit = nonlinear(df)
    assert sorted(fit.selected) == ["b", "c"]
    assert "te(b, c)" in fit.refit("gam").table.index


@pytest.fixture
def mixed(rng):
    data = pd.DataFrame(rng.standard_normal((600, 4)), columns=list("abcd"))
    data["g"], data["h"] = rng.choice(list("pqr"), 600), rng.choice(["no", "yes"], 600)
    mean = 2 * np.cos(data.a + 1.5 * (data.h == "yes")) + (data.g == "q")
    return data.assign(y=rng.normal(mean, 0.4))


def test_factors_and_statsmodels(mixed):
    fit = nonlinear(mixed)
    assert set(fit.selected) == {"a", "g", "h"}
    new = mixed[:30].assign(a=np.linspace(-4, 4, 30))
    assert_allclose(
        fit.predict(new), smf.ols(fit.formula, mixed).fit().predict(new), atol=1e-6
    )
    assert_allclose(fit.design(new) @ fit.params, fit.predict(new))
    assert fit.predict(new.assign(h="maybe"), unseen="nan").isna().all()
    assert "g[q]" in str(fit)


def test_missing_values_keep_and_weights(mixed, rng):
    mixed.loc[:99, "b"] = mixed.loc[100:104, "a"] = np.nan
    mixed["y"] += 2 * mixed.b.isna()
    fit = nonlinear(mixed.assign(w=rng.uniform(1, 3, 600)), keep="d + a", weights="w")
    assert (
        {"g", "h", "is_missing(b)"}
        <= set(fit.selected)
        <= {"g", "h", "is_missing(b)", "is_missing(a)"}
    )
    assert {"a", "d"} <= set(fit.terms)
    assert fit.rsquared > 0.9
    assert fit.predict(mixed).notna().all()


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_other_families(mixed, rng, family):
    eta = 2 - 1.5 * (mixed.a - mixed.b) ** 2
    mean = expit(eta) if family == "binomial" else np.exp(eta / 2)
    mixed["y"] = rng.random(600) < mean if family == "binomial" else rng.poisson(mean)
    fit = nonlinear(mixed, family=family)
    assert sorted(fit.selected) == ["a", "b"]
    assert (fit.predict(mixed) - mean).abs().mean() < 0.1
    assert (fit.refit("gam").predict(mixed) - mean).abs().mean() < 0.15


def test_units_origin_and_row_order(mixed):
    changed = mixed.assign(a=mixed.a * 1e-6 + 3)[::-1]
    assert_allclose(
        nonlinear(changed).predict(changed)[::-1],
        nonlinear(mixed).predict(mixed),
        atol=1e-5,
    )


def test_nothing_from_noise_and_max_terms():
    empty = nonlinear(simulate.stock_market(400).data)
    assert empty.selected == [] and empty.ridges.empty and empty.theta.empty
    assert "nearest miss" in str(empty)
    assert len(nonlinear(simulate.minster(1).data, max_terms=3).selected) == 3


@pytest.mark.parametrize("seed", range(20))
def test_every_pair_of_knots_has_data_between(seed):
    rng = np.random.default_rng(seed)
    index = np.r_[rng.standard_cauchy(100).round(seed % 3), 1e3 + rng.random(seed)]
    knots = place_knots(index, 9)
    assert_allclose(knots[[0, -1]], [index.min(), index.max()])
    assert (np.diff(knots) > 0).all()
    assert np.histogram(index, knots)[0].min() >= (1 if seed % 3 == 0 else 4)


def test_a_curve_without_noise(df):
    assert nonlinear(df.assign(y=np.sin(df.a + df.b))).variables in (
        ["a", "b"],
        ["b", "a"],
    )


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ a * b", {}, "products such as a:b"),
        ("y ~ .", {"rule": "adaptive"}, "rule= does not apply"),
        ("y ~ .", {"permutations": 99}, "permutations= does not apply"),
        ("y ~ .", {"hierarchy": "none"}, "hierarchy= does not apply"),
    ],
)
def test_refusals(df, formula, options, message):
    with pytest.raises(ScopError, match=message):
        nonlinear(df, formula, **options)


def test_limits():
    with pytest.raises(ScopError, match="at most 2,000 variables"):
        nonlinear(simulate.stock_market(30, 2001).data)
    with pytest.raises(ScopError, match="at least 20 rows"):
        nonlinear(simulate.stock_market(19).data)


@pytest.mark.parametrize("select", [scop, stepwise])
def test_the_linear_report_points_to_curvature(df, select):
    assert "nonlinear=True" not in str(select("y ~ .", df))
    df["y"] += df.b**2
    fit = select("y ~ .", df)
    assert "clear curvature in b" in str(pickle.loads(pickle.dumps(fit)))
    assert "nonlinear=True" not in str(select("y ~ .**2", df))


def test_being_missing_is_not_a_spike_at_the_mean(rng):
    x = rng.choice([0, 1, 2, 3, np.nan], 600)
    data = pd.DataFrame({"x": x, "y": rng.normal(np.nan_to_num(x, nan=4.5), 0.3)})
    fit = nonlinear(data)
    assert set(fit.selected) == {"x", "is_missing(x)"}
    predicted = fit.predict({"x": [1, np.nanmean(x), 2, np.nan]})
    assert_allclose(predicted, [1, 1.5, 2, 4.5], atol=0.15)
