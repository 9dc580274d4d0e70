"""Survival, classes, trials, costs and panels, against `reference/make_responses.R`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from scopstats import compare, stepwise
from scopstats.models.proportional_hazards import time_trends

FOLDER = Path(__file__).parent / "reference"
R = json.loads((FOLDER / "responses.json").read_text())
DATA = pd.read_csv(FOLDER / "responses.csv")
MODELS = {
    "cox": ("Surv(time, event) ~ {}", {}),
    "strata": ("Surv(time, event) ~ {} + strata(site)", {}),
    "intervals": ("Surv(start, stop, event) ~ {}", {}),
    "everything": (
        "Surv(start, stop, event) ~ {} + strata(site) + offset(c / 10)",
        {"weights": "w", "cluster": "firm"},
    ),
    "grouped": ("cbind(won, trials - won) ~ {}", {}),
    "tweedie": ("cost ~ {}", {"family": "tweedie"}),
    "fixed": ("y ~ {} | firm + year", {"weights": "w"}),
    "fixed clustered": ("y ~ {} | firm + year", {"weights": "w", "cluster": "firm"}),
    "fixed counts": ("count ~ {} | firm + year", {"family": "poisson"}),
    "ordinal": ("grade ~ {}", {"family": "ordinal"}),
    "multinomial": ("kind ~ {}", {}),
}
COX = list(MODELS)[:4]


def fitted(name):
    formula, options = MODELS[name]
    return stepwise(formula.format(1), DATA, keep="a + b + g", order=False, **options)


def with_key(key):
    return [name for name in MODELS if f"{name} {key}" in R]


@pytest.mark.parametrize("name", MODELS)
def test_estimates_and_robust_errors(name):
    table = fitted(name).table
    assert_allclose(table.estimate, R[f"{name} estimate"], rtol=0, atol=1e-6)
    assert_allclose(table.std_error, R[f"{name} se"], rtol=1e-6)


# The scale of our weights does not matter, so that model's AIC is another.
@pytest.mark.parametrize("name", [n for n in with_key("aic") if n != "everything"])
def test_aic(name):
    assert fitted(name).refit("glm").aic == pytest.approx(R[f"{name} aic"][0])


@pytest.mark.parametrize("name", COX)
def test_survival_curves_and_concordance(name):
    fit = fitted(name)
    curves = fit.predict(DATA[:4], times=[2, 8, 20])
    assert_allclose(curves.to_numpy().ravel(), R[f"{name} survival"], atol=1e-8)
    ours = compare({"cox": fit}, DATA).loc["cox", ["concordance", "test_concordance"]]
    assert_allclose(ours, R[f"{name} concordance"] * 2, atol=1e-9)


@pytest.mark.parametrize("name", with_key("trend"))
def test_the_check_of_proportional_hazards_is_cox_zph(name):
    fit = fitted(name)
    likelihood, columns = fit._model.outcome.at(fit._model.eta), fit.design(DATA)
    terms = {"a": [0], "b": [1], "g": [2, 3]}
    p_values = time_trends(likelihood, columns.to_numpy().T, terms)
    assert_allclose(list(p_values.values()), R[f"{name} trend"], rtol=1e-6)


@pytest.mark.parametrize("name", with_key("fitted") + with_key("probabilities"))
def test_predictions(name):
    expected = R.get(f"{name} fitted") or R[f"{name} probabilities"]
    assert_allclose(np.ravel(fitted(name).predict(DATA[:4])), expected, atol=1e-6)


@pytest.mark.parametrize("name", with_key("path"))
def test_the_aic_path_is_that_of_step(name):
    formula, options = MODELS[name]
    options = {key: value for key, value in options.items() if key != "weights"}
    formula = formula.format("a + b + c + e + g + a:b + a:c + b:c")
    steps = stepwise(formula, DATA, rule="aic", hierarchy="strict", **options).steps
    signs = steps.action.map({"add": "+ ", "drop": "- "})
    theirs = [s[:2] + ":".join(sorted(s[2:].split(":"))) for s in R[f"{name} steps"]]
    assert (signs + steps.term).tolist() == theirs
    assert_allclose(steps.aic, R[f"{name} path"], rtol=1e-6)


@pytest.mark.parametrize(
    "name", [*COX[:3], "grouped", "tweedie", "ordinal", "multinomial"]
)
def test_the_result_is_statsmodels_own_maximum(name):
    fit = fitted(name)
    result = fit.refit("glm").result
    assert type(result.model).__module__.startswith("statsmodels")
    params = np.ravel(result.params, order="F")
    assert np.abs(result.model.score(params)).max() < 1e-3
    assert_allclose(params[:4], fit.params[:4], atol=1e-8)
    assert_allclose(
        np.ravel(result.bse, order="F")[:4], fit.table.std_error[:4], rtol=0.1
    )
    assert "a" in str(result.summary())
