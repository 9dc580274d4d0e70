"""Aliases, exact fits, empty cells, separation and other hard cases."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from scopstats import ScopError, ScopWarning, scop, stepwise

both = pytest.mark.parametrize("select", [scop, stepwise])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rule": "bic"},
        {"direction": "backward"},
        {"direction": "backward", "rule": "bic"},
    ],
)
@pytest.mark.parametrize("formula", ["y ~ a + a2 + b", "y ~ b + a2 + a"])
def test_of_twins_the_first_in_the_alphabet_enters(df, formula, options):
    fit = stepwise(formula, df.assign(a2=3 * df.a + 1), **options)
    assert fit.selected == ["a"]
    assert fit.skipped.values.tolist() == [["a2", "alias of a"]]


@both
def test_a_sum_is_an_alias(df, select):
    df["s"], df["y"] = df.a + df.b, df.y + 0.5 * df.b
    fit = select("y ~ s + b + a", df)
    assert fit.selected == ["a", "b"]
    assert fit.skipped.values.tolist() == [["s", "alias of a, b"]]


def test_degrees_of_freedom_are_the_rank(df, rng):
    df["h"] = np.where(df.g == "r", "u", rng.choice(["u", "v"], 200))
    df["g"] = pd.Categorical(df.g, ["never", "p", "q", "r"])
    df["y"] += 5 * (df.g == "q") * (df.h == "v") + 4 * (df.g == "r")
    fit = stepwise("y ~ a + g * h", df, hierarchy="strict")
    assert dict(zip(fit.steps.term, fit.steps.df, strict=True)) == {
        "a": 1,
        "g": 2,
        "h": 1,
        "g:h": 1,
    }
    assert len(fit.table) == 6
    assert "determine them: g[r]:h[v]" in str(fit)
    with pytest.warns(ScopWarning, match="1 row, such as an empty cell"):
        fit.predict({"a": [0, 0], "g": ["r", "r"], "h": ["u", "v"]})


@both
@pytest.mark.parametrize("formula", ["y ~ a + b", "y ~ b + a"])
def test_p_values_that_underflow_are_still_ordered(rng, select, formula):
    a, b, noise = rng.standard_normal((3, 100_000))
    fit = select(formula, {"a": a, "b": b, "y": a + 3 * b + noise})
    assert fit.selected == ["b", "a"]
    assert (fit.steps.p_value > 0).all()
    assert "< 1e-300" in str(fit)


@pytest.mark.parametrize(
    "options", [{"rule": "aic"}, {"rule": "fixed", "alpha": 0.5, "test": "classical"}]
)
@pytest.mark.parametrize("formula", ["y ~ .", "y ~ .**2"])
def test_a_lax_search_leaves_degrees_of_freedom(rng, options, formula):
    data = (
        pd.DataFrame(rng.standard_normal((12, 60)))
        .add_prefix("x")
        .assign(y=rng.standard_normal(12))
    )
    fit = stepwise(formula, data, **options)
    assert 8 <= len(fit.params) <= 10
    assert formula != "y ~ ." or "degrees of freedom" in str(fit)
    with pytest.raises(ScopError, match="too few degrees of freedom in 12 rows"):
        stepwise(formula, data, direction="backward", **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rule": "aic"},
        {"rule": "fixed", "alpha": 0.9},
        {"test": "rank"},
        {"direction": "backward"},
        {"direction": "backward", "rule": "aic"},
    ],
)
def test_nothing_enters_after_an_exact_fit(df, options):
    df["y"] = df.a + df.b
    fit = stepwise("y ~ .**2", df, **options)
    assert sorted(fit.terms) == ["a", "b"]
    assert "direction" in options or "exactly" in str(fit)
    for kind in ("ols", "gam", "index"):
        assert_allclose(fit.refit(kind).predict(df), df.y, atol=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_equal_levels_to_enter_and_leave_end(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(np.exp(rng.standard_normal((30, 6))), columns=list("abcdey"))
    steps = stepwise("y ~ .**2", data, rule="fixed", alpha=0.4, alpha_drop=0.4).steps
    assert 0 < len(steps) < 300


def test_a_level_with_one_row(df):
    df.loc[17, "g"] = "z"
    fit, shuffled = (stepwise("y ~ a", d, keep="g") for d in (df, df[::-1]))
    errors = fit.table.std_error
    assert list(errors.index[errors.isna()]) == ["g[T.z]"]
    assert "row 17" in " ".join(str(fit).split())
    assert_allclose(shuffled.table.std_error, errors)
    without = stepwise("y ~ a", df.drop(17), keep="g").table.std_error
    assert_allclose(errors.dropna(), without)


def test_a_level_can_carry_a_factor_with_many_rare_levels(rng):
    g = np.r_[np.repeat([0, 1, 2], 100), np.repeat(np.arange(3, 53), 2)]
    found = {"auto": 0, "classical": 0}
    for noise in rng.standard_normal((60, 400)):
        data = {"g": pd.Categorical(g), "y": 0.5 * (g == 1) + noise}
        for test in found:
            found[test] += len(stepwise("y ~ g", data, alpha=0.01, test=test).selected)
    assert found["auto"] >= found["classical"] + 10


@pytest.mark.parametrize(
    ("select", "options"),
    [
        (scop, {}),
        (stepwise, {}),
        (stepwise, {"test": "bennett"}),
        (stepwise, {"family": "gaussian", "test": "bennett"}),
    ],
)
def test_sparse_flags_do_not_pass_for_a_rare_outcome(rng, select, options):
    data = pd.DataFrame(rng.standard_normal((5000, 98))).add_prefix("x")
    row = np.arange(5000)
    data = data.assign(y=row < 100, on_non_events=row >= 4960, on_one_event=row == 0)
    fit = select("y ~ .", data, **options)
    assert (fit.n_candidates, fit.selected) == (100, [])
    assert "on_one_event" in stepwise("y ~ .", data, test="classical").selected
    assert "on_non_events" in stepwise("y ~ .", data, test="white").selected


@both
@pytest.mark.parametrize("is_complete", [True, False])
def test_separation(df, select, is_complete):
    df["y"] = df.a > 0 if is_complete else (df.g == "q") | (df.b + df.y > 1)
    fit = select("y ~ .", df)
    assert ("a" if is_complete else "g") in fit.selected
    assert "Separation" in str(fit)
    assert np.isfinite(fit.table.drop(columns="term")).all(axis=None)
    assert fit.params.abs().max() < 100
    assert fit.table.p_value.min() > 1e-30
    assert_allclose(fit.refit("glm").result.params, fit.params, rtol=1e-4)
    assert np.isfinite(fit.refit("glm").result.bse).all()
    for kind in ("glm", "gam", "index"):
        predicted = fit.refit(kind).predict(df)
        assert ((predicted > 0.5) == df.y).mean() > 0.8


def test_firths_estimate_adds_a_half_to_each_cell():
    data = {"x": [0] * 30 + [1] * 20, "y": [0] * 24 + [1] * 26}
    odds_ratio = (20.5 / 0.5) / (6.5 / 24.5)
    assert stepwise("y ~ x", data).params["x"] == pytest.approx(np.log(odds_ratio))


@both
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("formula", ["y ~ b + c + g", "y ~ 1"])
def test_everything_works_when_nothing_is_selected(df, select, family, formula):
    df["y"] = (df.y > 0) * 1 if family == "binomial" else df.y.abs().round()
    fit = select(formula, df, family=family, alpha=1e-4)
    assert fit.selected == fit.terms == fit.variables == []
    assert fit.steps.empty and fit.theta.empty and fit.rsquared == 0
    assert "Nothing was selected" in str(fit)
    assert ("nearest miss" in str(fit)) == (formula != "y ~ 1")
    for model in (fit, *map(fit.refit, ("ols", "glm", "gam", "index"))):
        assert_allclose(model.predict(df[[]]), np.full(200, df.y.mean()), rtol=1e-6)
        assert "200 used" in str(model.summary())
