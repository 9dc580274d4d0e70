"""The response of further rows, coded as that of a sample."""

from dataclasses import replace

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints
from scopstats.data.expressions.evaluation import evaluate
from scopstats.data.frames import Frame, fetch
from scopstats.data.rows import Rows
from scopstats.errors import ScopError, listed
from scopstats.fitting.grouping import Grouping
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.responses.reading import read_response
from scopstats.fitting.responses.successes import has_no_trials
from scopstats.fitting.sample import Sample
from scopstats.fitting.weights import weights_of_new_rows
from scopstats.formula.atoms import columns_of


def outcome_on(sample: Sample, data: Frame) -> tuple[Outcome, Ints]:
    """Without its offset; and the positions of the rows that have a response."""
    response, options = sample.response, replace(sample.options, dependence={})
    needed = [*response.parts, *(response.group_atoms if response.kind else [])]
    names = list(dict.fromkeys([*columns_of(needed), *options.columns]))
    frame = fetch(data, names)[names]
    is_known = ~np.logical_or.reduce([evaluate(a, frame).is_missing for a in needed])
    rows = Rows.all_of(frame)[is_known]
    if response.kind == "cbind":
        rows = rows[~has_no_trials(response, rows)]
    if not len(rows):
        raise ScopError(f"No test row has a value of {response.label}.")
    weights, family = weights_of_new_rows(options, rows.frame), sample.outcome.family
    if response.kind:
        strata = [Grouping.read(atoms, rows).numbers() for atoms in response.groupings]
        coded = read_response(response, rows, options, next(iter(strata), None))
        y, family, weights = coded.y, coded.family, weights * coded.trials
    else:
        y = _encoded(sample, rows.frame)
    return Outcome(y, family, weights, np.zeros(len(y))), rows.positions


def _encoded(sample: Sample, frame: pd.DataFrame) -> Floats:
    (variable,), family = sample.variables, sample.outcome.family
    y, classes = variable.encode(frame).ravel(), family.classes or sample.classes
    if not classes:
        return y
    values = np.array(variable.levels, dtype=object)[y] if variable.is_factor else y
    if strays := set(pd.unique(values).tolist()) - set(classes):
        raise ScopError(
            f"In the test rows {variable.atom.label} has the value {min(strays)}, but "
            f"the model knows only the values {listed(classes)}. Recode them."
        )
    if family.classes:
        return pd.Index(classes).get_indexer(values) * 1.0
    return (values == sample.options.event).astype(float)
