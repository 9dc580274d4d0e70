"""The rows in use, and the outcome on them."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints, Mask
from scopstats.data.expressions.evaluation import evaluate
from scopstats.data.frames import Frame, fetch, require_columns
from scopstats.data.order import index_times, running_date
from scopstats.data.remote import RemoteFrame
from scopstats.data.rows import Rows
from scopstats.data.variables import Variable, learn
from scopstats.dependence import DEPENDENCES
from scopstats.dependence.dependence import Dependence
from scopstats.dependence.independent import Independent
from scopstats.dependence.ordered import Ordered
from scopstats.errors import ScopError, counted, listed, refuse_gaps
from scopstats.families import FAMILIES
from scopstats.fitting.findings import Findings
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.response import (
    checked_bounds,
    known_weights,
    read_response,
)
from scopstats.fitting.usable import MIN_ROWS, UsableRows
from scopstats.formula.atoms import Atom, columns_of, is_lagged
from scopstats.options import Options


class Sample(NamedTuple):
    rows: Rows  # those in use
    outcome: Outcome
    options: Options  # with the family and the event settled
    response: Variable
    response_code: str  # the left side, as plain patsy
    classes: tuple[Any, ...]  # the two values of a response that is coded as 0 and 1
    offsets: tuple[Variable, ...]
    dropped: dict[str, int]  # counts of rows, by reason
    set_aside: tuple[str, ...] = ()  # sentences on the cells and rows that were
    unfilled: tuple[Hashable, ...] = ()  # the columns whose few gaps were dropped

    def subset(self, rows: Mask, subject: str) -> "Sample":
        """`subject` opens the message if those rows cannot support a model."""
        if rows.sum() < MIN_ROWS or np.ptp(self.outcome.y[rows]) == 0:
            raise ScopError(
                f"{subject} has {counted(int(rows.sum()), 'row')}; it needs at least "
                f"{MIN_ROWS}, and a response that varies. Change the share."
            )
        outcome = self.outcome.subset(rows)
        if shortfall := outcome.dependence.shortfall():
            raise ScopError(f"{subject} has {shortfall}. Change the share.")
        return self._replace(rows=self.rows[rows], outcome=outcome)

    def split(self) -> tuple["Sample", "Sample | None"]:
        """The rows to search, and any that `holdout=` keeps from the search."""
        share = self.options.holdout
        if share is None:
            return self, None
        outcome, rng = self.outcome, np.random.default_rng(self.options.seed)
        held = outcome.dependence.held_out(outcome.events, share, rng)
        subject = f"With holdout={share}, the"
        return self.subset(~held, f"{subject} search"), self.subset(
            held, f"{subject} held-out part"
        )

    def on(self, frame: Frame, predictors: Sequence[Atom]) -> "Sample":
        """The same outcome, on other rows."""
        offsets = [offset.atom for offset in self.offsets]
        sample = read_sample(
            frame, self.response.atom, offsets, predictors, self.options, Findings()
        )
        is_series = self.outcome.dependence.sequence is not None
        if is_series and sample.outcome.dependence.is_independent:
            outcome = replace(sample.outcome, dependence=_in_own_order(sample.rows))
            return sample._replace(outcome=outcome)
        return sample

    def test_rows(self, frame: Frame) -> tuple[Floats, Floats, Ints]:
        """The response as it is coded here, the weights, and the positions of the
        rows that have a response."""
        atom, options = self.response.atom, replace(self.options, dependence={})
        names = list(dict.fromkeys([*atom.columns, *options.columns]))
        frame = fetch(frame, names)[names]
        rows = np.flatnonzero(~evaluate(atom, frame).is_missing)
        if not len(rows):
            raise ScopError(f"No test row has a value of {atom.label}.")
        y = self.response.encode(frame.iloc[rows]).ravel()
        if self.classes:
            y = (
                np.array(self.classes, dtype=object)[y]
                if self.response.is_factor
                else y
            )
            if strays := set(pd.unique(y).tolist()) - set(self.classes):
                raise ScopError(
                    f"In the test rows {atom.label} has the value {min(strays):g}, but "
                    f"the model knows only the two values {listed(self.classes)}. "
                    "Recode them."
                )
            y = (y == options.event).astype(float)
        return y, known_weights(options.weights, frame.iloc[rows]), rows


def read_sample(
    data: Frame,
    response: Atom,
    offsets: Sequence[Atom],
    predictors: Sequence[Atom],
    options: Options,
    findings: Findings,
) -> Sample:
    """Fix the rows that every model will use."""
    names = list(dict.fromkeys([*columns_of([response, *offsets]), *options.columns]))
    require_columns(data, names)
    usable = UsableRows(data, response, offsets, predictors, options, findings)
    rows = usable.rows
    frame, learnt = fetch(rows.frame, names), learn(response, rows)
    y, options, classes, code = read_response(learnt, offsets, options, frame)
    shifts = [learn(atom, rows) for atom in offsets]
    for variable, *_ in shifts:
        refuse_gaps(f"The offset {variable.atom.label}", variable.n_missing)
        if len(variable.mean) != 1:
            raise ScopError(f"The offset {variable.atom.label} must be numeric.")
    weights = known_weights(options.weights, frame)
    atoms = [response, *offsets, *predictors]
    dependence = findings.dependence or _declared(rows, atoms, options)
    offset = sum((shift.values[0] for shift in shifts), np.zeros(len(y)))
    family, bounds = FAMILIES[options.family], checked_bounds(options, y)
    outcome = Outcome(y, family, weights / weights.mean(), offset, dependence, bounds)
    variables = tuple(shift.variable for shift in shifts)
    parts = learnt.variable, code, classes, variables, usable.dropped
    return Sample(
        rows, outcome, options, *parts, tuple(usable.set_aside), tuple(findings.gaps)
    )


def _declared(rows: Rows, atoms: Sequence[Atom], options: Options) -> Dependence:
    """By an option; or else by dates in the frame, or by a lag in the formula."""
    frame = rows.frame
    kinds = [
        DEPENDENCES[option].read(fetch(frame, [name])[name])
        for option, name in options.dependence.items()
    ]
    if kinds:
        return reduce(lambda first, second: second.beside(first), kinds)
    if options.is_unordered or options.is_textbook or isinstance(frame, RemoteFrame):
        return Independent()
    if (times := index_times(frame)) is not None:
        return Ordered(times, "a series, by the dates of the index")
    if (name := running_date(frame)) is not None:
        return Ordered.read(frame[name])
    return _in_own_order(rows) if any(map(is_lagged, atoms)) else Independent()


def _in_own_order(rows: Rows) -> Ordered:
    return Ordered(rows.positions.astype(float), "a series, in the rows' own order")
