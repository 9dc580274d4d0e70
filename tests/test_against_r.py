"""Agreement with R's step, leaps and sandwich; see reference/make_reference.R."""

import json
from pathlib import Path

import pandas as pd
import pytest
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
