"""Binary responses, counts, weights and clusters."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit

from scopstats import ScopError, ScopWarning, load_dataset, scop, simulate, stepwise
from scopstats.families import FAMILIES
from scopstats.fitting import newton


def test_event(df):
    df["y"] = np.where(df.y > 1, "default", "repaid")
    usual, chosen = stepwise("y ~ .", df), stepwise("y ~ .", df, event="default")
    assert_allclose(usual.predict(df), 1 - chosen.predict(df))
    assert f"y = default, in {(df.y == 'default').sum()} rows" in str(chosen)
    with pytest.raises(ScopError, match="'default' and 'repaid'"):
        stepwise("y ~ .", df, event="late")


def test_credit_as_it_comes():
    credit = load_dataset("credit")
    fit = scop("Status ~ .", credit, event="bad")
    assert {"Records", "Job", "Income", "is_missing(Income)"} <= set(fit.selected)
    for model in (fit, fit.refit("gam"), fit.refit("index")):
        risk = model.predict(credit)
        assert risk.between(0, 1).all()
        assert risk.mean() == pytest.approx((credit.Status == "bad").mean(), abs=0.005)


def test_bankruptcy_terms_are_found():
    loans = simulate.bankruptcy(30_000, p=12, rate=0.02, dtype=np.float32)
    assert (loans.data.dtypes[:-1] == np.float32).all()
    assert loans.data.y.mean() == pytest.approx(0.02, rel=0.1)
    fit = stepwise("y ~ .**2", loans.data, rule="bonferroni")
    assert set(fit.terms) == {*loans.terms, "x6", "x7"}


def test_stines_route_is_calibrated():
    loans = simulate.bankruptcy(30_000, p=12, rate=0.02)
    fit = stepwise("y ~ .", loans.data, family="gaussian", test="bennett")
    assert {"x1", "x3", "x4"} <= set(fit.selected) <= set(loans.variables)
    raw, risk = fit.predict(loans.data), fit.refit("index").predict(loans.data)
    assert raw.min() < 0 < risk.min() < risk.max() < 1
    assert (np.diff(risk[raw.argsort()]) >= -1e-12).all()
    assert ((risk - loans.mean) ** 2).mean() < 0.7 * ((raw - loans.mean) ** 2).mean()
    assert isinstance(fit.refit("glm").result.family, sm.families.Binomial)


@pytest.fixture
def counts(df, rng):
    df["t"] = np.exp(df.b)
    df["y"] = rng.poisson(5 * df.t * np.exp(0.6 * df.a) * rng.gamma(2, 0.5, 200))
    return df


def test_offset(counts):
    fit = stepwise("y ~ a + b + c + g + offset(log(t))", counts, family="poisson")
    assert fit.selected == ["a"]
    x = sm.add_constant(counts.a)
    theirs = sm.GLM(counts.y, x, sm.families.Poisson(), exposure=counts.t).fit()
    assert_allclose(fit.predict(counts), theirs.fittedvalues, rtol=1e-6)
    assert fit.refit("glm").aic == pytest.approx(theirs.aic)
    for model in (fit, *map(fit.refit, ("glm", "gam", "index"))):
        doubled = model.predict(counts.assign(t=2 * counts.t))
        assert_allclose(doubled, 2 * model.predict(counts))
        assert doubled.sum() == pytest.approx(2 * counts.y.sum(), rel=1e-3)
    with pytest.raises(ScopError, match="no column 't'"):
        fit.predict(counts[["a"]])
    with pytest.raises(ScopError, match="offset is on the scale of the log link"):
        fit.refit("ols")


def test_a_gaussian_offset_moves_the_response(df):
    fit, moved = stepwise("y ~ a + offset(b)", df), stepwise("I(y - b) ~ a", df)
    pd.testing.assert_frame_equal(fit.table, moved.table)
    assert_allclose(
        fit.refit("gam").predict(df) - df.b, moved.refit("gam").predict(df), atol=1e-6
    )


def test_overdispersion_fools_aic_only(counts):
    formula = "y ~ (a + c + g)**2 + offset(b)"
    assert len(stepwise(formula, counts, family="poisson", rule="aic").terms) > 3
    assert stepwise(formula, counts, family="poisson").terms == ["a"]


def test_weights_act_everywhere_and_their_scale_does_not(df):
    """The heavy rows follow a; the light ones follow b."""
    heavy = np.arange(200) < 100
    df["y"] += np.where(heavy, 0, 3 * df.b - 2 * df.a)
    df["w"] = np.where(heavy, 1000, 1)
    fit, scaled = (
        stepwise("y ~ .", d, weights="w") for d in (df, df.assign(w=df.w / 7))
    )
    assert (fit.selected, fit.n_candidates) == (["a"], 4)
    assert "b" in stepwise("y ~ . - w", df).selected
    pd.testing.assert_frame_equal(fit.table, scaled.table)
    assert_allclose(fit.refit("ols").result.bse, fit.table.std_error)
    for kind in ("ols", "gam", "index"):
        low, high = fit.refit(kind).predict({"a": [-1, 1]})
        assert high - low == pytest.approx(4, abs=0.5)


def test_case_control_weights_change_the_intercept_only(df, rng):
    df["y"] = rng.random(200) < expit(df.a)
    df["w"] = np.where(df.y, 1, 500)
    weighted, plain = stepwise("y ~ .", df, weights="w"), stepwise("y ~ . - w", df)
    pd.testing.assert_frame_equal(weighted.steps, plain.steps)
    assert np.average(weighted.predict(df), weights=df.w) == pytest.approx(
        np.average(df.y, weights=df.w)
    )


def test_zero_weights_are_dropped_and_counted(df):
    fit = stepwise("y ~ .", df.assign(w=np.arange(200) // 10), weights="w")
    assert "190 used, 10 dropped (10 with zero weight)" in str(fit)


@pytest.mark.parametrize("select", [scop, stepwise])
def test_repeated_rows_are_not_new_evidence(df, select):
    repeated = df[:50].assign(person=range(50)).loc[np.repeat(range(50), 20)]
    assert len(select("y ~ (. - person)**2", repeated, order=False).selected) > 3
    fit = select("y ~ .**2", repeated, cluster="person")
    assert (fit.selected, fit.n_candidates) == (["a"], 13)
    assert_allclose(fit.refit("ols").result.bse, fit.table.std_error)
    once = select("y ~ a", df[:50])
    assert once.table.p_bennett["a"] / 100 < fit.table.p_bennett["a"]
    assert (fit.table.p_bennett >= fit.table.p_value).all()
    bands = [each.refit("gam").predict(df[:50], "confidence") for each in (fit, once)]
    widths = [(band.upper - band.lower).mean() for band in bands]
    assert widths[0] > 0.8 * widths[1]


@pytest.mark.parametrize(
    ("options", "values", "message"),
    [
        ({"weights": "k"}, -1, "negative or infinite in 2 rows"),
        ({"weights": "k"}, np.nan, "missing in 2 rows"),
        ({"weights": "g"}, 1, "column of numbers"),
        ({"cluster": "k"}, np.nan, "missing in 2 rows"),
        ({"cluster": "k"}, 1, "one cluster"),
        ({"family": "poisson"}, 1, "not a count"),
        ({"family": "binomial"}, 1, "more than two values"),
    ],
)
def test_bad_outcomes(df, options, values, message):
    df["k"] = np.where(np.arange(200) < 2, values, 1)
    with pytest.raises(ScopError, match=message):
        stepwise("y ~ a", df, **options)


def test_a_zero_is_no_gamma_response(df):
    with pytest.raises(ScopError, match="0 or negative in 1 row"):
        stepwise("y ~ a", df.assign(y=np.arange(200)), family="gamma")


@pytest.mark.parametrize("name", [k for k, f in FAMILIES.items() if f.is_glm])
def test_a_familys_derivatives_are_those_of_its_deviance(name):
    family = FAMILIES[name]
    y, eta, one, step = np.ones(1), np.array([0.3]), np.ones(1), 1e-4
    below, at, above = (family.deviance(y, eta + k * step, one) for k in (-1, 0, 1))
    mean = family.mean(eta)
    assert family.score(y, mean) == pytest.approx((below - above) / (4 * step))
    second = (below - 2 * at + above) / (2 * step**2)
    assert family.curvature(y, mean) == pytest.approx(second, rel=1e-5)
    assert family.curvature(mean, mean) == pytest.approx(family.information(mean))


def test_a_fit_that_does_not_converge_says_so(df, monkeypatch):
    monkeypatch.setattr(newton, "_MOST_STEPS", 1)
    with pytest.warns(ScopWarning, match="did not converge"):
        stepwise("I(y > 0) ~ a", df)
