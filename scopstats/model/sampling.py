"""Which rows of a frame are used, and the outcome on them."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints, Mask
from scopstats.errors import ScopError, counted, listed
from scopstats.features.columns import (
    missing_rows,
)
from scopstats.features.evaluation import evaluate, missing_in
from scopstats.features.frames import Frame, fetch, require_columns, scan
from scopstats.features.rows import Rows
from scopstats.features.variables import Variable, learn, underlined
from scopstats.formula.atoms import Atom, Missingness, columns_of
from scopstats.model.families import FAMILIES
from scopstats.model.outcome import Outcome
from scopstats.model.recipe import (
    Recipe,
    checked_bounds,
    known_weights,
    read_clusters,
    read_response,
    read_weights,
    refuse_gaps,
)

MIN_ROWS = 4


class Sample(NamedTuple):
    rows: Rows  # those in use
    outcome: Outcome
    recipe: Recipe  # with the family and the event settled
    response: Variable
    offsets: tuple[Variable, ...]
    dropped: dict[str, int]  # counts of rows, by reason
    response_code: str  # the left side, as plain patsy

    def subset(self, rows: Mask, subject: str) -> "Sample":
        """`subject` opens the message if those rows cannot support a model."""
        if rows.sum() < MIN_ROWS or np.ptp(self.outcome.y[rows]) == 0:
            raise ScopError(
                f"{subject} has {counted(int(rows.sum()), 'row')}; it needs at least "
                f"{MIN_ROWS}, and a response that varies. Change the share."
            )
        outcome = self.outcome.subset(rows)
        if outcome.n_clusters == 1:
            raise ScopError(
                f"{subject} has one cluster; it needs two. Change the share."
            )
        return self._replace(rows=self.rows[rows], outcome=outcome)


def read_sample(recipe: Recipe, frame: Frame, atoms: Sequence[Atom]) -> Sample:
    """Fix the rows that every model will use; `atoms` are the predictors."""
    rows, dropped = _usable_rows(recipe, Rows.all_of(frame), atoms)
    frame = fetch(rows.frame, recipe.columns)
    response = learn(recipe.response, rows)
    offsets = [learn(atom, rows) for atom in recipe.offsets]
    recipe = replace(
        recipe,
        response=response.variable.atom,
        offsets=tuple(offset.variable.atom for offset in offsets),
    )
    y, recipe, code = read_response(recipe, response, frame)
    for offset in offsets:
        refuse_gaps(
            f"The offset {offset.variable.atom.label}", offset.variable.n_missing
        )
        if len(offset.variable.mean) != 1:
            raise ScopError(f"The offset {offset.variable.atom.label} must be numeric.")
    weights = known_weights(recipe, frame)
    outcome = Outcome(
        y,
        FAMILIES[recipe.family],
        weights / weights.mean(),
        sum((offset.values[0] for offset in offsets), np.zeros(len(y))),
        None if recipe.cluster is None else read_clusters(recipe.cluster, frame),
        checked_bounds(recipe, y),
    )
    variables = tuple(offset.variable for offset in offsets)
    return Sample(rows, outcome, recipe, response.variable, variables, dropped, code)


def read_test_rows(sample: Sample, frame: Frame) -> tuple[Floats, Floats, Ints]:
    """The response as `sample` codes it, the weights, and the positions of the rows
    that have a response."""
    recipe = replace(sample.recipe, cluster=None)
    frame, response = fetch(frame, recipe.columns), sample.response
    rows = np.flatnonzero(~evaluate(recipe.response, frame).is_missing)
    if not len(rows):
        raise ScopError(f"No test row has a value of {recipe.response.label}.")
    frame = frame[recipe.columns].iloc[rows]
    y = response.encode(frame).ravel()
    if recipe.event is not None:
        if not response.is_factor:
            _refuse_other_classes(y, sample)
        event = (
            response.levels.index(recipe.event) if response.is_factor else recipe.event
        )
        y = (y == event).astype(float)
    return y, known_weights(recipe, frame), rows


def _refuse_other_classes(y: Floats, sample: Sample) -> None:
    if len(strays := np.setdiff1d(y, sample.recipe.classes)):
        raise ScopError(
            f"In the test rows {sample.recipe.response.label} has the value "
            f"{strays[0]:g}, but the model knows only the two values "
            f"{listed(sample.recipe.classes)}. Recode them."
        )


def _usable_rows(
    recipe: Recipe, rows: Rows, atoms: Sequence[Atom]
) -> tuple[Rows, dict[str, int]]:
    if len(rows) == 0:
        raise ScopError("The data has no rows. Check how it was read or filtered.")
    dropped: dict[str, int] = {}

    def without(unusable: Mask, reason: str) -> Frame:
        nonlocal rows
        if unusable.any():
            dropped[reason], rows = int(unusable.sum()), rows[~unusable]
        return rows.frame

    require_columns(rows.frame, recipe.columns)
    with underlined(recipe.response):
        frame = without(rows.values_of(recipe.response)[1].is_missing, "no response")
    if recipe.weights is not None and len(frame):
        frame = without(
            read_weights(recipe.weights, fetch(frame, [recipe.weights])) == 0,
            "zero weight",
        )
    if recipe.missing != "indicator" and len(frame):
        names = columns_of(a for a in atoms if not isinstance(a, Missingness))
        gaps = scan(frame, names, partial(_count_gaps, names), sum)
        # A column with no values is skipped, and does not take every row with it.
        counts = {n: c for n, c in zip(names, gaps, strict=True) if 0 < c < len(frame)}
        if counts and recipe.missing == "raise":
            named = listed(f"{n!r} ({counted(c, 'row')})" for n, c in counts.items())
            raise ScopError(
                f"Values are missing in {named}. Fill them, or pass "
                "missing='indicator' or missing='drop'."
            )
        needed = (*counts, *recipe.columns) if recipe.missing == "drop" else ()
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
