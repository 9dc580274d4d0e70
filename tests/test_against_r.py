"""Agreement with R's step, leaps, sandwich and mgcv; see reference/make_reference.R."""

import json
from pathlib import Path

import numpy as np  # noqa: F401  (fit.formula may name it)
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from scopstats import stepwise

FOLDER = Path(__file__).parent / "reference"
R = json.loads((FOLDER / "r.json").read_text())
DATA = {name: pd.read_csv(FOLDER / f"{name}.csv") for name in ("mtcars", "mixed")}


def cases(kind, *keys):
    ids = ["-".join(str(case[key]) for key in keys) for case in R[kind]]
    return pytest.mark.parametrize("case", R[kind], ids=ids)


@cases("step", "data", "family", "direction", "rule")
def test_path_matches_step(case):
    data = DATA[case["data"]]
    options = {key: case[key] for key in ("family", "direction", "rule")}
    fit = stepwise(case["formula"], data, hierarchy="strict", squares=False, **options)
    signs = fit.steps.action.map({"add": "+", "drop": "-"})
    moves = [
        (sign, set(t.split(":"))) for sign, t in zip(signs, fit.steps.term, strict=True)
    ]
    assert moves == [(move[0], set(move[2:].split(":"))) for move in case["moves"]]
    assert_allclose(fit.steps[case["rule"]], case["criterion"], rtol=1e-8)
    assert_allclose(fit.predict(data)[:10], case["fitted"], rtol=1e-7)


@cases("leaps", "formula")
def test_forward_path_matches_leaps(case):
    fit = stepwise(
        case["formula"],
        DATA["mtcars"],
        direction="forward",
        rule="fixed",
        alpha=1,
        test="classical",
        hierarchy="none",
        squares=False,
        max_terms=10,
    )
    assert fit.selected == case["terms"]
    assert_allclose(fit.steps.rsquared, case["rsquared"], rtol=1e-9)


@cases("sandwich", "family", "weighted", "clustered")
def test_table_matches_sandwich(case):
    fit = stepwise(
        case["formula"],
        DATA["mixed"],
        keep="a * b + c + g",
        hierarchy="strict",
        family=case["family"],
        weights="w" if case["weighted"] else None,
        cluster="id" if case["clustered"] else None,
    )
    ours = {"(Intercept)": "Intercept", "gq": "g[T.q]", "gr": "g[T.r]"}
    names = [ours.get(name, name) for name in case["names"]]
    for table in (fit.table, fit.refit("glm").table):
        assert sorted(table.index) == sorted(names)
        assert_allclose(table.estimate[names], case["estimate"], rtol=1e-8)
        assert_allclose(table.std_error[names], case["std_error"], rtol=1e-8)


@cases("gamma", "weighted", "clustered")
def test_gamma_matches_glm_and_sandwich(case):
    model = stepwise(
        case["formula"],
        DATA["mixed"],
        keep="a * b + c + g",
        hierarchy="strict",
        family="gamma",
        weights="w" if case["weighted"] else None,
        cluster="id" if case["clustered"] else None,
    ).refit("glm")
    ours = {"(Intercept)": "Intercept", "gq": "g[T.q]", "gr": "g[T.r]"}
    table = model.table.loc[[ours.get(name, name) for name in case["names"]]]
    assert_allclose(table.estimate, case["estimate"], rtol=1e-6)
    assert_allclose(table.std_error, case["std_error"], rtol=1e-6)
    assert model.aic + 2 == pytest.approx(case["aic"])  # R counts the dispersion
    assert model.rsquared == pytest.approx(case["rsquared"])
    assert_allclose(model.result.params, model.params)


@cases("gam", "family", "basis")
def test_gam_matches_mgcv(case):
    """Closely on the same basis; and well within the noise on mgcv's default one."""
    data = DATA["mixed"]
    fit = stepwise(case["formula"], data, keep="a + b + g", family=case["family"])
    gam, theirs = fit.refit("gam"), pd.Series(case["fitted"])
    gap = (gam.predict(data) - theirs).std() / theirs.std()
    if case["basis"] == "tp":
        assert gap < 0.05
    elif case["family"] == "gaussian":
        assert gap < 0.003 and gam.df == pytest.approx(case["edf"], rel=0.01)
    else:  # our update of the smoothing holds a GLM's weights fixed; mgcv's does not
        assert gap < 0.03 and gam.df == pytest.approx(case["edf"], rel=0.06)


@cases("habits", "terms")
def test_a_formula_means_what_it_does_in_lm(case):
    data, terms = DATA["mixed"], case["terms"]
    fit = stepwise(f"y ~ {terms}", data, keep=terms, hierarchy="strict")
    assert_allclose(fit.predict(data[:10]), case["fitted"], rtol=1e-8)
    assert_allclose(smf.ols(fit.formula, data).fit().fittedvalues[:10], case["fitted"])
    again = stepwise("y ~ 1", data, keep=" + ".join(fit.terms), hierarchy="strict")
    assert again.rsquared == pytest.approx(fit.rsquared)
