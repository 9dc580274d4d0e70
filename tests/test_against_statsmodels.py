"""`fit.formula` is plain patsy, from which statsmodels fits the same model."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from scopstats import load_dataset, scop, stepwise


@pytest.fixture
def data(df, rng):
    return df.assign(
        h=rng.choice(["u", "v"], 200),
        k=rng.integers(1, 4, 200),
        flag=rng.random(200) < 0.4,
        **{"floor area": rng.uniform(1, 9, 200), "x.1": rng.normal(5, 1, 200)},
    )


@pytest.mark.parametrize("hierarchy", ["parents", "strict", "none"])
@pytest.mark.parametrize(
    "terms",
    [
        "(a + b)**2",
        "(a + b)^3",
        "a * g",
        "g * h + flag",
        "a * b * g",
        "g:a",
        "g:h",
        "g / a",
        "(a + g)**3",
        "bs(a, df=4) * h",
        "cr(a, df=4, constraints='center') + b",
        "log(`floor area`) * x.1",
        "sqrt(x.1) + exp(a / 3) + I(b^2 + c)",
        "factor(k) * scale(a)",
        "C(g, Sum) + C(k, Treatment(2)) + C(h, levels=['v', 'u'])",
        "poly(a, 3) + poly(b, 2, raw=True)",
        "I(a > 0) + np.abs(b) + center(c)",
    ],
)
def test_same_model_names_and_errors(data, terms, hierarchy):
    fit = stepwise(f"y ~ {terms}", data, keep=terms, hierarchy=hierarchy)
    theirs = smf.ols(fit.formula, data).fit(cov_type="HC3", use_t=True)
    table = fit.table.loc[theirs.params.index]
    assert len(table) == len(fit.table)
    assert_allclose(table.estimate, theirs.params, rtol=1e-7)
    assert_allclose(table.std_error, theirs.bse, rtol=1e-7)
    assert_allclose(table.p_value, theirs.pvalues, rtol=1e-5)
    assert_allclose(table[["ci_low", "ci_high"]], theirs.conf_int(), rtol=1e-6)
    assert_allclose(fit.predict(data), theirs.fittedvalues, atol=1e-9)
    assert_allclose(fit.design(data)[table.index], theirs.model.exog, atol=1e-9)
    assert fit.rsquared == pytest.approx(theirs.rsquared)
    new = data.sample(20, random_state=0)
    assert_allclose(fit.predict(new), theirs.predict(new), atol=1e-9)


@pytest.mark.parametrize("select", [scop, stepwise])
def test_concrete(select):
    data = load_dataset("concrete")
    fit = select("log(compressive_strength) ~ .**2", data)
    theirs = smf.ols(fit.formula, data).fit()
    assert_allclose(fit.predict(data), theirs.fittedvalues, rtol=1e-8)
    assert fit.steps.rsquared.iloc[-1] == pytest.approx(theirs.rsquared)
    ols = fit.refit("ols")
    assert ols.aic == pytest.approx(theirs.aic)
    assert ols.mse == pytest.approx(theirs.ssr / len(data))
    assert_allclose(ols.result.params, fit.params)
    assert_allclose(ols.result.bse, fit.table.std_error, rtol=1e-6)


@pytest.mark.parametrize("event", [None, "bad"])
def test_logistic_formula_models_the_event(event):
    data = load_dataset("credit").dropna()
    fit = stepwise("Status ~ Records * Income + Job + Amount", data, event=event)
    theirs = smf.glm(fit.formula, data, family=sm.families.Binomial()).fit(tol=1e-12)
    assert_allclose(fit.predict(data), theirs.fittedvalues, rtol=1e-6)
    assert fit.predict(data).mean() == pytest.approx(
        (data.Status == (event or "good")).mean()
    )
    assert fit.refit("glm").aic == pytest.approx(theirs.aic)
    assert fit.rsquared == pytest.approx(1 - theirs.deviance / theirs.null_deviance)
    assert_allclose(fit.refit("glm").result.params, fit.params, rtol=1e-6)


def test_intervals(data):
    fit = stepwise("y ~ a + b", data, keep="b")
    theirs = smf.ols(fit.formula, data).fit(cov_type="HC3", use_t=True)
    frame = theirs.get_prediction(data[:5]).summary_frame()
    for interval, prefix in (("confidence", "mean"), ("prediction", "obs")):
        ours = fit.refit("ols").predict(data[:5], interval)
        assert_allclose(
            ours, frame[["mean", f"{prefix}_ci_lower", f"{prefix}_ci_upper"]]
        )


def test_indicator_is_plain_patsy(df):
    df.loc[:40, "b"] = np.nan
    df["y"] += 3 * df.b.isna()
    fit = stepwise("y ~ a + b", df)
    assert fit.selected == ["a", "is_missing(b)"]
    assert_allclose(fit.predict(df), smf.ols(fit.formula, df).fit().fittedvalues)
