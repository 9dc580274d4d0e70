"""The response and the weights, from their columns to numbers."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.data.columns import match_levels, read_column
from scopstats.data.variables import Learnt
from scopstats.errors import ScopError, counted, listed, refuse_gaps
from scopstats.families import FAMILIES, FOR_EVENTS
from scopstats.families.automatic import automatic_family
from scopstats.formula.atoms import Atom
from scopstats.formula.r_syntax import PROPORTIONS
from scopstats.options import Options


def read_response(
    learnt: Learnt, offsets: Sequence[Atom], options: Options, frame: pd.DataFrame
) -> tuple[Floats, Options, tuple[Any, ...], str]:
    """y; the options with the family and the event settled; the two classes, if y
    codes them; and y as plain patsy."""
    atom, event = learnt.variable.atom, options.event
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
    if options.family == "auto":
        options = replace(
            options, family=automatic_family(atom, offsets, values, two_valued)
        )
    family, code = FAMILIES[options.family], atom.code
    classes: tuple[Any, ...] = ()
    if family.models_events or variable.is_factor or event is not None:
        if not two_valued:
            is_share = lowest >= 0 and highest <= 1
            remedy = f"Say which are events: I({atom.label} > 0) ~ ..."
            raise ScopError(
                f"{name} has more than two values, so neither "
                f"family={FOR_EVENTS.name!r} nor event= applies. "
                f"{PROPORTIONS if is_share else remedy}"
            )
        classes = variable.levels or (_plain(lowest), _plain(highest))
        default = _default_event(classes, frame[atom.columns[0]])
        place = _event_place(default if event is None else event, classes, name)
        options = replace(options, event=classes[place])
        if variable.is_factor or (classes, place) != ((0, 1), 1):
            code = f"I(({atom.code} == {classes[place]!r}) * 1)"
        values = (values == (lowest, highest)[place]).astype(float)
    family.check(values, name)
    if not 1e-100 < np.ptp(values) < 1e100:
        raise ScopError(f"{name} is on too extreme a scale. Change its units.")
    return values, options, classes, code


def _plain(number: float) -> float:
    return int(number) if float(number).is_integer() else float(number)


def _default_event(levels: Sequence[Any], column: pd.Series) -> Any:
    """The last level; R sorts text without regard to case, so 'Yes' follows 'no'."""
    if isinstance(column.dtype, pd.CategoricalDtype) or not isinstance(levels[0], str):
        return levels[1]
    return max(levels, key=lambda level: str(level).strip().casefold())


def _event_place(event: Any, levels: Sequence[Any], name: str) -> int:
    place = int(match_levels(pd.Series([event], name="event="), levels)[0])
    if place < 0:
        raise ScopError(
            f"event={event!r} does not occur. {name} has the values "
            f"{levels[0]!r} and {levels[1]!r}: name one of them."
        )
    return place


def known_weights(name: Hashable, frame: pd.DataFrame) -> Floats:
    if name is None:
        return np.ones(len(frame))
    weights = read_weights(name, frame)
    refuse_gaps(f"weights={name!r}", int(np.isnan(weights).sum()))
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


def checked_bounds(options: Options, y: Floats) -> tuple[float, float] | None:
    if options.bounds is not None:
        lower, upper = options.bounds
        if FAMILIES[options.family].models_events:
            raise ScopError("bounds= does not apply to a binary response. Remove it.")
        if count := int(((y < lower) | (y > upper)).sum()):
            raise ScopError(
                f"The response lies outside bounds={options.bounds} in "
                f"{counted(count, 'row')}: it runs from {y.min():g} to {y.max():g}. "
                "Widen the bounds."
            )
    return options.bounds
