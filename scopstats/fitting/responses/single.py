"""A response of one column: a number, or one of two classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.data.columns import match_levels
from scopstats.data.variables import Learnt
from scopstats.errors import ScopError, counted, listed
from scopstats.families import FAMILIES, FOR_EVENTS
from scopstats.families.automatic import automatic_family
from scopstats.fitting.responses.coded import Coded, plain_number
from scopstats.formula.atoms import Atom
from scopstats.formula.r_syntax import PROPORTIONS
from scopstats.options import Options


def read_single(
    learnt: Learnt, offsets: Sequence[Atom], options: Options, frame: pd.DataFrame
) -> Coded:
    atom, event = learnt.variable.atom, options.event
    name = f"The response {atom.label}"
    variable, values, _ = learnt
    values = values.flatten()  # a copy: the caller may change the frame later
    lowest, highest = values.min(), values.max()
    two_valued = bool(((values == lowest) | (values == highest)).all())
    if variable.is_factor and not two_valued:
        raise ScopError(
            f"{name} has {len(variable.levels)} levels "
            f"({listed(map(repr, variable.levels))}), but "
            f"family={options.family!r} needs numbers "
            "or two levels. Leave it out; or model one level against the rest: "
            f"I({atom.label} == {variable.levels[-1]!r}) ~ ..."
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
        classes = variable.levels or (plain_number(lowest), plain_number(highest))
        default = _default_event(classes, frame[atom.columns[0]])
        place = _event_place(default if event is None else event, classes, name)
        options = replace(options, event=classes[place])
        if variable.is_factor or (classes, place) != ((0, 1), 1):
            code = f"I(({atom.code} == {classes[place]!r}) * 1)"
        values = (values == (lowest, highest)[place]).astype(float)
    family.check(values, name)
    if not 1e-100 < np.ptp(values) < 1e100:
        raise ScopError(f"{name} is on too extreme a scale. Change its units.")
    return Coded(values, family, options, (variable,), code, classes)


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
