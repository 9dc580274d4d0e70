"""Which rows of a frame are used, and the outcome on them."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints, Mask
from scopstats.data.columns import missing_rows
from scopstats.data.expressions.evaluation import evaluate, missing_in
from scopstats.data.frames import Frame, fetch, require_columns, scan
from scopstats.data.rows import Rows
from scopstats.data.variables import Variable, learn, underlined
from scopstats.dependence import DEPENDENCES
from scopstats.dependence.dependence import Dependence
from scopstats.dependence.independent import Independent
from scopstats.errors import ScopError, counted, listed, refuse_gaps
from scopstats.families import FAMILIES
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.response import (
    checked_bounds,
    known_weights,
    read_response,
    read_weights,
)
from scopstats.formula.atoms import Atom, Missingness, columns_of
from scopstats.options import Options

MIN_ROWS = 4


class Sample(NamedTuple):
    rows: Rows  # those in use
    outcome: Outcome
    options: Options  # with the family and the event settled
    response: Variable
    response_code: str  # the left side, as plain patsy
    classes: tuple[Any, ...]  # the two values of a response that is coded as 0 and 1
    offsets: tuple[Variable, ...]
    dropped: dict[str, int]  # counts of rows, by reason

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
        held = self.outcome.split(share, np.random.default_rng(self.options.seed))
        subject = f"With holdout={share}, the"
        return self.subset(~held, f"{subject} search"), self.subset(
            held, f"{subject} held-out part"
        )

    def on(self, frame: Frame, predictors: Sequence[Atom]) -> "Sample":
        """The same outcome, on other rows."""
        offsets = [offset.atom for offset in self.offsets]
        return read_sample(frame, self.response.atom, offsets, predictors, self.options)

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
) -> Sample:
    """Fix the rows that every model will use."""
    names = list(dict.fromkeys([*columns_of([response, *offsets]), *options.columns]))
    require_columns(data, names)
    rows, dropped = _usable_rows(data, response, names, predictors, options)
    frame, learnt = fetch(rows.frame, names), learn(response, rows)
    y, options, classes, code = read_response(learnt, offsets, options, frame)
    shifts = [learn(atom, rows) for atom in offsets]
    for variable, *_ in shifts:
        refuse_gaps(f"The offset {variable.atom.label}", variable.n_missing)
        if len(variable.mean) != 1:
            raise ScopError(f"The offset {variable.atom.label} must be numeric.")
    weights = known_weights(options.weights, frame)
    dependence: Dependence = Independent()
    for option, name in options.dependence.items():
        dependence = DEPENDENCES[option].read(frame[name])
    offset = sum((shift.values[0] for shift in shifts), np.zeros(len(y)))
    family, bounds = FAMILIES[options.family], checked_bounds(options, y)
    outcome = Outcome(y, family, weights / weights.mean(), offset, dependence, bounds)
    variables = tuple(shift.variable for shift in shifts)
    return Sample(
        rows, outcome, options, learnt.variable, code, classes, variables, dropped
    )


def _usable_rows(
    data: Frame,
    response: Atom,
    outcome_columns: Sequence[Hashable],
    atoms: Sequence[Atom],
    options: Options,
) -> tuple[Rows, dict[str, int]]:
    if len(data) == 0:
        raise ScopError("The data has no rows. Check how it was read or filtered.")
    rows, dropped = Rows.all_of(data), {}

    def without(unusable: Mask, reason: str) -> Frame:
        nonlocal rows
        if unusable.any():
            dropped[reason], rows = int(unusable.sum()), rows[~unusable]
        return rows.frame

    with underlined(response):
        frame = without(rows.values_of(response)[1].is_missing, "no response")
    if options.weights is not None and len(frame):
        frame = without(
            read_weights(options.weights, fetch(frame, [options.weights])) == 0,
            "zero weight",
        )
    if options.missing != "indicator" and len(frame):
        names = columns_of(a for a in atoms if not isinstance(a, Missingness))
        gaps = scan(frame, names, partial(_count_gaps, names), sum)
        # A column with no values is skipped, and does not take every row with it.
        counts = {n: c for n, c in zip(names, gaps, strict=True) if 0 < c < len(frame)}
        if counts and options.missing == "raise":
            named = listed(f"{n!r} ({counted(c, 'row')})" for n, c in counts.items())
            raise ScopError(
                f"Values are missing in {named}. Fill them, or pass "
                "missing='indicator' or missing='drop'."
            )
        needed = (*counts, *outcome_columns) if options.missing == "drop" else ()
        gaps = scan(frame, needed, partial(missing_in, names=needed), np.concatenate)
        frame = without(gaps, "missing values")
    if len(frame) < MIN_ROWS:
        lost = "".join(f"; {counted(n, 'row')} had {why}" for why, n in dropped.items())
        hint = " or use missing='indicator'" if "missing values" in dropped else ""
        raise ScopError(
            f"Too few rows: {len(frame)} can be used, and a search needs at least "
            f"{MIN_ROWS}{lost}. Supply more{hint}."
        )
    return rows, dropped


def _count_gaps(names: Sequence[Hashable], frame: pd.DataFrame) -> Ints:
    return np.array([missing_rows(frame[name]).sum() for name in names], dtype=int)
