"""A table of coefficients for a paper: by variable and level, with reference rows."""

from itertools import groupby

import numpy as np
import pandas as pd

from scopstats.errors import ScopError
from scopstats.formula.terms import Term
from scopstats.models.linear import LinearModel
from scopstats.models.model import Model


def ratio_name(model: Model) -> str:
    """What the exponential of a coefficient is, if it is anything."""
    is_logged = (
        model.outcome.is_least_squares and model.log_of and model.log_of.base == 1
    )
    return "Ratio" if is_logged else model.outcome.family.ratio_name


def tidy_rows(model: LinearModel, only: Term | None = None) -> pd.DataFrame:
    """The labels of its rows. Those that are no `reference` are the parameters."""
    references, rows = model.training.design.reference_levels, []
    columns = (
        c for c in model.columns if c.term is not None and only in (None, c.term)
    )
    for (name, label, term), own in groupby(
        columns, lambda c: (c.class_name, c.term_label, c.term)
    ):
        if term and len(term) == 1 and term[0] in references:
            rows.append((name, label, str(references[term[0]]), True))
        rows += [(name, label, column.level, False) for column in own]
    table = pd.DataFrame(rows, columns=["class", "variable", "level", "reference"])
    table = table.astype({"reference": bool})
    return table if model.outcome.family.shape else table.drop(columns="class")


def filled(
    rows: pd.DataFrame, numbers: pd.DataFrame, exponentiate: bool, ratio: str
) -> pd.DataFrame:
    """A standard error stays that of the logarithm."""
    if exponentiate and not ratio:
        raise ScopError(
            "These estimates are differences, not logarithms of ratios. Leave out "
            "exponentiate=True."
        )
    order = ["estimate", "std_error", "ci_low", "ci_high", "p_value", "p_search"]
    numbers = numbers[[name for name in order if name in numbers]]
    table = rows.join(numbers.set_axis(rows.index[~rows.reference]))
    table.loc[rows.reference, "estimate"] = 0.0
    if exponentiate:
        ends = ["estimate", "ci_low", "ci_high"]
        table[ends] = np.exp(table[ends].clip(upper=700))
    return table


def tidy(model: Model, exponentiate: bool, level: float) -> pd.DataFrame:
    if (
        not isinstance(model, LinearModel)
        or model.training.n_directions
        or any(column.term is None for column in model.columns)
    ):
        raise ScopError(
            "A model with curves has no coefficients to list. Use effects() for a "
            "variable's average effect, or table for the tests of its terms."
        )
    numbers = model.inference(level)
    return filled(tidy_rows(model), numbers, exponentiate, ratio_name(model))
