"""Every method of `Selection`, on every kind of result: it works, or says why not."""

import pickle
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from scopstats import (
    ScopError,
    Selection,
    auction,
    compare,
    cop,
    families,
    scop,
    siri,
    stepwise,
)

FUNCTIONS = {
    "scop": partial(scop, "y ~ .**2"),
    "minster": partial(scop, "y ~ .", rule="fixed", permute="response", alpha=0.01),
    "nonlinear": partial(scop, "y ~ .", nonlinear=True),
    "stepwise": partial(stepwise, "y ~ .**2"),
    "bic": partial(stepwise, "y ~ .", rule="bic", direction="backward"),
    "held out": partial(stepwise, "y ~ .", holdout=0.4),
    "auction": partial(auction, "y ~ .**2"),
    "cop": partial(cop, "y ~ ."),
    "siri": partial(siri, "y ~ ."),
}
FAMILIES = {
    "gaussian": ("gaussian", lambda eta, rng: rng.normal(eta)),
    "binomial": (
        "binomial",
        lambda eta, rng: np.where(rng.logistic(eta) > 0, "y", "n"),
    ),
    "linear 0/1": ("gaussian", lambda eta, rng: rng.logistic(eta) > 0),
    "poisson": ("poisson", lambda eta, rng: rng.poisson(np.exp(eta / 2))),
    "gamma": ("gamma", lambda eta, rng: rng.gamma(9, np.exp(eta / 3))),
}
VALUES = [
    *("selected", "terms", "variables", "formula", "n_candidates", "nobs", "rsquared"),
    *("params", "table", "steps", "skipped", "experts", "theta", "ridges", "held_out"),
    "alternatives",
]
METHODS = [
    "summary",
    "predict",
    "design",
    "refit",
    "explain",
    "stability",
    "plot",
    "save",
    "tidy",
    "effects",
    "validate",
]
PLOTS = [
    *("path", "coefficients", "residuals", "index", "halfnormal", "wealth", "lift"),
    *("calibration", "alternatives"),
]


def test_nothing_public_is_left_out():
    assert {name for name in dir(Selection) if name[0] != "_"} == {*VALUES, *METHODS}


def refusals(function, is_binary, fit):
    """The plots that cannot apply, and a word of the reason."""
    reasons = {} if function == "auction" else {"wealth": "Only an auction"}
    if not is_binary:
        reasons |= dict.fromkeys(["lift", "calibration"], "binary response")
    if function in ("nonlinear", "cop", "siri"):
        reasons["halfnormal"] = "linear score"
    if len(fit.ridges) and set(fit.terms) == set(fit.ridges.term):
        reasons["coefficients"] = "curves, not coefficients"
    return reasons


@pytest.mark.parametrize("strength", [0, 1], ids=["empty", "signal"])
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("function", FUNCTIONS)
def test_every_method(df, function, family, strength):
    name, draw = FAMILIES[family]
    eta = strength * (1.5 * df.a + 1.5 * (df.g == "q"))
    df["y"] = draw(eta, np.random.default_rng(4))
    df.loc[:9, "b"] = np.nan
    fit = FUNCTIONS[function](df, family=name)
    assert "a" in fit.terms if strength else fit.terms == []

    values = {name: getattr(fit, name) for name in VALUES}
    assert set(values["selected"]) <= set(values["terms"])
    assert set(values["alternatives"]) <= set(values["selected"])
    assert ("a" in values["variables"]) == bool(strength)
    assert (values["rsquared"] > 0.02) == bool(strength)
    assert values["nobs"] + len(values["held_out"]) >= len(df) / 2
    assert values["params"].index.equals(values["table"].index)
    assert fit.summary().as_html() and fit.summary().as_latex()
    assert str(pickle.loads(pickle.dumps(fit))) == str(fit)
    assert list(fit.design(df)) == list(fit.params.index)
    assert np.isfinite(fit.predict(df)).all()
    for term in ("a", "g", "is_missing(b)"):
        why = fit.explain(term)
        assert (why.status == "selected") == (term in fit.selected)
        assert why.threshold > 0 and why.tests.p_value.between(0, 1).all()
        assert why.verdict[:30] in str(why)
    stability = fit.stability(2)
    assert stability.terms.between(0, 1).all() and str(stability)
    assert stability.plot("variables").get_xlabel()

    scores = fit.validate(2).table
    assert (scores.validated.iloc[0] > 0.02) == bool(strength)
    if strength:
        assert fit.effects("a").ci_low.item() > 0
    if not len(fit.ridges):
        assert_allclose(fit.tidy().query("~reference").ci_low, fit.table.ci_low)

    reasons, (_, ax) = refusals(function, df.y.nunique() == 2, fit), plt.subplots()
    for kind in PLOTS:
        if kind in reasons:
            with pytest.raises(ScopError, match=reasons[kind]):
                fit.plot(kind, ax)
        elif kind == "index" and len(fit.ridges):
            assert np.size(fit.plot(kind)) == fit.ridges.ridge.max()
        else:
            assert fit.plot(kind, ax) is ax

    refits = {kind: fit.refit(kind) for kind in ("ols", "glm", "gam", "index")}
    for kind, refit in refits.items():
        assert isinstance(refit.table, pd.DataFrame)
        if kind in ("ols", "glm") or families.FAMILIES[name].pygam_model:
            library = type(refit.result).__module__.split(".")[0]
            is_linear = kind in ("ols", "glm") or "calibration" in str(refit)
            assert library == ("statsmodels" if is_linear else "pygam")
        assert str(refit) and np.size(refit.plot())
        if "calibration" in str(refit):
            with pytest.raises(ScopError, match="no intervals"):
                refit.predict(df, "confidence")
        else:
            band = refit.predict(df, "confidence")
            assert ((band.lower < band.fit) & (band.fit < band.upper)).all(), kind
            assert_allclose(band.fit, refit.predict(df))
    table = compare({"selection": fit, **refits}, df)
    assert np.isfinite(table.test_mse).all()
    assert all(table.note[name] for name in table.index[table.aic.isna()])
