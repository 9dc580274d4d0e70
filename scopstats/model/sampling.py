"""Which rows of a frame are used, and the outcome on them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints, Mask
from scopstats.errors import ScopError, counted, listed
from scopstats.features.columns import (
    distinct_values,
    match_levels,
    missing_rows,
    read_column,
    refuse_lookalikes,
)
from scopstats.features.evaluation import missing_in, unusable_rows
from scopstats.features.frames import Frame, fetch, scan
from scopstats.features.variables import Variable, learn
from scopstats.formula.atoms import Atom, Missingness
from scopstats.model.families import FAMILIES
from scopstats.model.outcome import Outcome

MIN_ROWS = 4


@dataclass(frozen=True)
class Recipe:
    """How to read the outcome from any frame."""

    response: Atom
    family: str = "auto"
    event: Any = None
    offsets: tuple[Atom, ...] = ()
    weights: Hashable = None
    cluster: Hashable = None
    missing: str = "indicator"
    bounds: tuple[float, float] | None = None

    @property
    def columns(self) -> list[Hashable]:
        names = [name for a in (self.response, *self.offsets) for name in a.columns]
        names += [name for name in (self.weights, self.cluster) if name is not None]
        return list(dict.fromkeys(names))


class Sample(NamedTuple):
    frame: Frame  # the rows in use
    rows: Ints  # their positions in the data
    outcome: Outcome
    recipe: Recipe  # with the family and the event settled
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
        return self._replace(
            frame=self.frame[rows], rows=self.rows[rows], outcome=outcome
        )


def read_sample(recipe: Recipe, frame: Frame, atoms: Sequence[Atom]) -> Sample:
    """Fix the rows that every model will use; `atoms` are the predictors."""
    in_use, rows, dropped = _usable_rows(recipe, frame, atoms)
    frame = fetch(in_use, recipe.columns)
    y, recipe, code = _response(recipe, frame)
    offsets = [learn(atom, frame) for atom in recipe.offsets]
    for offset in offsets:
        _refuse_gaps(
            f"The offset {offset.variable.atom.label}", offset.variable.n_missing
        )
        if len(offset.variable.mean) != 1:
            raise ScopError(f"The offset {offset.variable.atom.label} must be numeric.")
    weights = np.ones(len(y))
    if recipe.weights is not None:
        weights = _weights(recipe.weights, frame)
        _refuse_gaps(f"weights={recipe.weights!r}", int(np.isnan(weights).sum()))
    outcome = Outcome(
        y,
        FAMILIES[recipe.family],
        weights / weights.mean(),
        sum((offset.values[0] for offset in offsets), np.zeros(len(y))),
        None if recipe.cluster is None else _clusters(recipe.cluster, frame),
        _checked_bounds(recipe, y),
    )
    variables = tuple(offset.variable for offset in offsets)
    return Sample(in_use, rows, outcome, recipe, variables, dropped, code)


def _usable_rows(
    recipe: Recipe, frame: Frame, atoms: Sequence[Atom]
) -> tuple[Frame, Ints, dict[str, int]]:
    if len(frame) == 0:
        raise ScopError("The data has no rows. Check how it was read or filtered.")
    dropped: dict[str, int] = {}
    positions = np.arange(len(frame))

    def without(rows: Mask, reason: str) -> Frame:
        nonlocal positions
        if not rows.any():
            return frame
        dropped[reason], positions = int(rows.sum()), positions[~rows]
        return frame[~rows]

    frame = without(
        unusable_rows(recipe.response, fetch(frame, recipe.columns)), "no response"
    )
    if recipe.weights is not None and len(frame):
        frame = without(
            _weights(recipe.weights, fetch(frame, [recipe.weights])) == 0, "zero weight"
        )
    if recipe.missing != "indicator" and len(frame):
        read = (atom for atom in atoms if not isinstance(atom, Missingness))
        names = list(dict.fromkeys(name for atom in read for name in atom.columns))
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
        rows = scan(frame, needed, partial(missing_in, names=needed), np.concatenate)
        frame = without(rows, "missing values")
    if len(frame) < MIN_ROWS:
        lost = "".join(f"; {counted(n, 'row')} had {why}" for why, n in dropped.items())
        hint = " or use missing='indicator'" if "missing values" in dropped else ""
        raise ScopError(
            f"Too few rows: {len(frame)} can be used, and a search needs at least "
            f"{MIN_ROWS}{lost}. Supply more{hint}."
        )
    return frame, positions, dropped


def _count_gaps(names: Sequence[Hashable], frame: pd.DataFrame) -> Ints:
    return np.array([missing_rows(frame[name]).sum() for name in names], dtype=int)


def _response(recipe: Recipe, frame: pd.DataFrame) -> tuple[Floats, Recipe, str]:
    atom, family = recipe.response, recipe.family
    name = f"The response {atom.label}"
    variable, values, _ = learn(atom, frame)
    _refuse_gaps(name, variable.n_missing)
    if len(variable.mean) > 1:
        raise ScopError(f"{name} has several columns. Model one at a time.")
    values = values.flatten()  # a copy: the caller may change the frame later
    lowest, highest = values.min(), values.max()
    if lowest == highest:
        raise ScopError(f"{name} is constant, so there is nothing to explain.")
    two_valued = bool(((values == lowest) | (values == highest)).all())
    if variable.is_factor and not two_valued:
        raise ScopError(
            f"{name} has {len(variable.levels)} levels "
            f"({listed(map(repr, variable.levels))}), but must be numeric or have two. "
            f"Model one level against the rest: I({atom.label} == "
            f"{variable.levels[-1]!r}) ~ ..."
        )
    if family == "auto":
        family = "binomial" if two_valued else "gaussian"
    if not two_valued and (family == "binomial" or recipe.event is not None):
        raise ScopError(
            f"{name} has more than two values, so neither family='binomial' nor "
            f"event= applies. Say which are events: I({atom.label} > 0) ~ ..."
        )
    if family == "binomial" or variable.is_factor or recipe.event is not None:
        levels = list(variable.levels) or [_plain(lowest), _plain(highest)]
        default = _default_event(levels, frame[atom.columns[0]])
        event = _event_place(
            default if recipe.event is None else recipe.event, levels, name
        )
        y = (values == (lowest, highest)[event]).astype(float)
        is_plain = not variable.is_factor and (y == values).all()
        code = atom.code if is_plain else f"I(({atom.code} == {levels[event]!r}) * 1)"
        return y, replace(recipe, family=family, event=levels[event]), code
    if family == "poisson" and lowest < 0:
        raise ScopError(
            f"{name} is negative in {counted(int((values < 0).sum()), 'row')}, so it "
            "is not a count. Correct those values, or use family='gaussian'."
        )
    if not 1e-100 < highest - lowest < 1e100:
        raise ScopError(f"{name} is on too extreme a scale. Change its units.")
    return values, replace(recipe, family=family), atom.code


def _plain(number: float) -> float:
    return int(number) if float(number).is_integer() else float(number)


def _default_event(levels: list[Any], column: pd.Series) -> Any:
    """The last level; R sorts text without regard to case, so 'Yes' follows 'no'."""
    if isinstance(column.dtype, pd.CategoricalDtype) or not isinstance(levels[0], str):
        return levels[1]
    return max(levels, key=lambda level: str(level).strip().casefold())


def _event_place(event: Any, levels: list[Any], name: str) -> int:
    place = int(match_levels(pd.Series([event], name="event="), levels)[0])
    if place < 0:
        raise ScopError(
            f"event={event!r} does not occur. {name} has the values "
            f"{levels[0]!r} and {levels[1]!r}: name one of them."
        )
    return place


def _weights(name: Hashable, frame: pd.DataFrame) -> Floats:
    values = read_column(frame[name].rename(f"weights={name!r}"))
    if isinstance(values, pd.Categorical):
        raise ScopError(f"weights={name!r} must name a column of numbers.")
    if count := int(((values < 0) | np.isinf(values)).sum()):
        raise ScopError(
            f"weights={name!r} is negative or infinite in {counted(count, 'row')}. "
            "Correct or drop those rows."
        )
    return values


def _clusters(name: Hashable, frame: pd.DataFrame) -> Ints:
    codes, labels = distinct_values(frame[name])
    if not isinstance(frame[name].dtype, pd.CategoricalDtype):
        refuse_lookalikes(f"cluster={name!r}", labels)
    _refuse_gaps(f"cluster={name!r}", int((codes < 0).sum()))
    if len(labels) < 2:
        raise ScopError(f"cluster={name!r} has one cluster; it needs at least two.")
    return codes


def _checked_bounds(recipe: Recipe, y: Floats) -> tuple[float, float] | None:
    if recipe.bounds is not None:
        lower, upper = recipe.bounds
        if recipe.family == "binomial":
            raise ScopError("bounds= does not apply to a binary response. Remove it.")
        if count := int(((y < lower) | (y > upper)).sum()):
            raise ScopError(
                f"The response lies outside bounds={recipe.bounds} in "
                f"{counted(count, 'row')}: it runs from {y.min():g} to {y.max():g}. "
                "Widen the bounds."
            )
    return recipe.bounds


def _refuse_gaps(subject: str, count: int) -> None:
    if count:
        raise ScopError(
            f"{subject} is missing in {counted(count, 'row')}. Fill or drop those rows."
        )
