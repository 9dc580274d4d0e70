"""Minster's closing table, for any mix of selections and refits."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from scopstats.api.refit import Refit
from scopstats.api.selection import Selection
from scopstats.checks import check_choice
from scopstats.errors import ScopError, counted
from scopstats.models.model import Model
from scopstats.models.scoring import Scored
from scopstats.models.shrunk.model import ShrunkModel


def compare(
    models: Mapping[str, Selection | Refit],
    test_data: Any = None,
    *,
    unseen: str = "raise",
) -> pd.DataFrame:
    """Tabulate the size and the fit of several models.

    Parameters
    ----------
    models : dict
        Selections and refits, by name.
    test_data : DataFrame, optional
        Rows, with their response, that none of the models has seen. Only those that
        every model can predict are scored.
    unseen : {"raise", "nan"}
        What to do about a level that the training rows did not have.

    Returns
    -------
    DataFrame
        A row for each model: its `size` in terms, its effective `df`, `aic`,
        `rsquared` and `mse`; `auc` and `log_loss` for a binary response, `accuracy`
        and `log_loss` for more classes, or `concordance` for survival; the same
        with the prefix ``test_``; and a `note` if anything needs one. An AIC that is
        not on the scale of the first model's is blank, and the note says why.

    Examples
    --------
    >>> from scopstats import load_dataset, scop
    >>> concrete = load_dataset("concrete").sample(frac=1, random_state=0)
    >>> fit = scop("compressive_strength ~ .", concrete[:800])
    >>> table = compare({"linear": fit, "GAM": fit.refit("gam")}, concrete[800:])
    >>> list(table.columns)
    ['size', 'df', 'aic', 'rsquared', 'mse', 'test_mse']
    >>> table.test_mse.idxmin()
    'GAM'
    """
    check_choice("unseen", unseen, ("raise", "nan"))
    if not isinstance(models, Mapping) or not models:
        raise ScopError("compare() takes a dict of models: {'name': model, ...}.")
    refits = {name: _model_of(name, model) for name, model in models.items()}
    first_name, first = next(iter(refits.items()))
    tests = {}
    if test_data is not None:
        tests = {name: each.scored(test_data, unseen) for name, each in refits.items()}
    shared = _on_common_rows(tests) if tests else {}
    rows: dict[str, dict[str, Any]] = {}
    for name, refit in refits.items():
        reason = _why_not_comparable(refit, first)
        notes = [f"No AIC: beside {first_name!r} it has {reason}."] if reason else []
        if "response" in reason or "weights" in reason:
            notes.append("Its errors may be on another scale too.")
        model = models[name]
        rows[name] = {
            "size": len(refit.table if isinstance(refit, ShrunkModel) else model.terms),
            "df": float(refit.df),
            "aic": np.nan if reason else refit.aic,
            "rsquared": refit.rsquared,
            **refit.scored().measures(),
        }
        if tests:
            common = shared[name]
            if lost := len(tests[name].y) - len(common.y):
                notes.append(f"{counted(lost, 'test row')} left out: not all predict.")
            rows[name] |= {f"test_{k}": v for k, v in common.measures().items()}
        rows[name]["note"] = " ".join(notes)
    table = pd.DataFrame.from_dict(rows, orient="index")
    notes = table.pop("note")
    return table.assign(note=notes) if any(notes) else table


def _model_of(name: str, model: Any) -> Model:
    if not isinstance(model, Selection | Refit):
        raise ScopError(
            f"compare() takes selections and refits, but {name!r} is "
            f"{type(model).__name__}."
        )
    return model._model


def _why_not_comparable(refit: Model, first: Model) -> str:
    """A likelihood is of particular numbers, under a particular family."""
    ours, theirs = refit.scored(), first.scored()
    if len(ours.y) != len(theirs.y):
        return "other rows"
    mine, other = (np.lexsort((each.weights, each.y)) for each in (ours, theirs))
    if not np.array_equal(ours.y[mine], theirs.y[other]):
        return "another response or other rows"
    if not np.allclose(ours.weights[mine], theirs.weights[other]):
        return "other weights"
    return (
        ""
        if refit.outcome.family.name == first.outcome.family.name
        else "another family"
    )


def _on_common_rows(tests: dict[str, Scored]) -> dict[str, Scored]:
    """The rows that all predict, with weights only if all agree on them."""
    known = (each.rows[~each.is_unknown] for each in tests.values())
    rows = reduce(np.intersect1d, known)
    tests = {k: each.without(~np.isin(each.rows, rows)) for k, each in tests.items()}
    weights = np.array([each.weights for each in tests.values()])
    if (weights == weights[0]).all():
        return tests
    return {k: replace(each, weights=np.ones(len(rows))) for k, each in tests.items()}
