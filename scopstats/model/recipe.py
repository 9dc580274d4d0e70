"""The response, the weights and the clusters, from their columns to numbers."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints
from scopstats.errors import ScopError, counted, listed
from scopstats.features.columns import (
    distinct_values,
    match_levels,
    read_column,
)
from scopstats.features.damage import refuse_lookalikes
from scopstats.features.variables import Learnt
from scopstats.formula.atoms import Atom, columns_of
from scopstats.formula.r_syntax import PROPORTIONS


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
    classes: tuple[Any, ...] = ()  # the two values of a binary response, once read

    @property
    def columns(self) -> list[Hashable]:
        names = columns_of([self.response, *self.offsets])
        names += [name for name in (self.weights, self.cluster) if name is not None]
        return list(dict.fromkeys(names))


def read_response(
    recipe: Recipe, learnt: Learnt, frame: pd.DataFrame
) -> tuple[Floats, Recipe, str]:
    atom, family = recipe.response, recipe.family
    name = f"The response {atom.label}"
    variable, values, _ = learnt
    refuse_gaps(name, variable.n_missing)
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
        family = _automatic_family(recipe, values, two_valued)
    if not two_valued and (family == "binomial" or recipe.event is not None):
        is_share = lowest >= 0 and highest <= 1
        remedy = f"Say which are events: I({atom.label} > 0) ~ ..."
        raise ScopError(
            f"{name} has more than two values, so neither family='binomial' nor "
            f"event= applies. {PROPORTIONS if is_share else remedy}"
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
        settled = replace(recipe, event=levels[event], classes=tuple(levels))
        return y, replace(settled, family=family), code
    if family == "poisson" and lowest < 0:
        raise ScopError(
            f"{name} is negative in {counted(int((values < 0).sum()), 'row')}, so it "
            "is not a count. Correct those values, or use family='gaussian'."
        )
    if not 1e-100 < highest - lowest < 1e100:
        raise ScopError(f"{name} is on too extreme a scale. Change its units.")
    return values, replace(recipe, family=family), atom.code


def _automatic_family(recipe: Recipe, values: Floats, two_valued: bool) -> str:
    """An offset is on the scale of a link, and so says which one is meant."""
    if not recipe.offsets:
        return "binomial" if two_valued else "gaussian"
    is_count = values.min() >= 0 and bool((values == np.round(values)).all())
    codes = [atom.code for atom in recipe.offsets]
    # log(p / (1 - p)) is no exposure.
    is_exposure = all(_is_log(code) and "(1 - " not in code for code in codes)
    if is_count and is_exposure:
        return "poisson"
    is_cost = is_exposure and values.min() >= 0 and "log" not in recipe.response.code
    if not (is_count or two_valued or is_cost):
        return "gaussian"
    other = "'binomial' if it is a log odds" if two_valued else "'gaussian' if not"
    raise ScopError(
        f"With the offset {recipe.offsets[0].label}, the family of "
        f"{recipe.response.label} is open to doubt. Pass family='poisson' if the "
        f"offset is the log of an exposure, or {other}."
    )


def _is_log(code: str) -> bool:
    return code.startswith("np.log(")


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


def known_weights(recipe: Recipe, frame: pd.DataFrame) -> Floats:
    if recipe.weights is None:
        return np.ones(len(frame))
    weights = read_weights(recipe.weights, frame)
    refuse_gaps(f"weights={recipe.weights!r}", int(np.isnan(weights).sum()))
    return weights


def read_weights(name: Hashable, frame: pd.DataFrame) -> Floats:
    values = read_column(frame[name].rename(f"weights={name!r}"))
    if isinstance(values, pd.Categorical):
        raise ScopError(f"weights={name!r} must name a column of numbers.")
    if count := int(((values < 0) | np.isinf(values)).sum()):
        raise ScopError(
            f"weights={name!r} is negative or infinite in {counted(count, 'row')}. "
            "Correct or drop those rows."
        )
    return values


def read_clusters(name: Hashable, frame: pd.DataFrame) -> Ints:
    codes, labels = distinct_values(frame[name])
    if not isinstance(frame[name].dtype, pd.CategoricalDtype):
        refuse_lookalikes(f"cluster={name!r}", labels)
    refuse_gaps(f"cluster={name!r}", int((codes < 0).sum()))
    if len(labels) < 2:
        raise ScopError(f"cluster={name!r} has one cluster; it needs at least two.")
    return codes


def checked_bounds(recipe: Recipe, y: Floats) -> tuple[float, float] | None:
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


def refuse_gaps(subject: str, count: int) -> None:
    if count:
        raise ScopError(
            f"{subject} is missing in {counted(count, 'row')}. Fill or drop those rows."
        )
