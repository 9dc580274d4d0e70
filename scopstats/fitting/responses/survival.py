"""`Surv(time, event)` and `Surv(start, stop, event)`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Ints, Mask
from scopstats.checks import refuse_idle
from scopstats.data.columns import match_levels
from scopstats.data.variables import Learnt
from scopstats.errors import ScopError, listed
from scopstats.families.cox import Cox
from scopstats.families.risk_sets import RiskSets
from scopstats.fitting.responses.coded import (
    Coded,
    numbers_in,
    plain_number,
    refuse_rows,
)
from scopstats.options import Options

# Codings that leave no doubt, each with its event last. The second is R's.
_KNOWN = ((0, 1), (1, 2), ("no", "yes"), ("n", "y"), ("false", "true"))


def read_survival(
    parts: Sequence[Learnt], label: str, options: Options, strata: Ints
) -> Coded:
    refuse_idle("to a survival time", bounds=options.bounds is not None)
    *starts, stop = (numbers_in(part, "times") for part in parts[:-1])
    names = [part.variable.atom.label for part in parts]
    if starts:
        refuse_rows(
            f"{names[1]} is not after {names[0]}",
            stop <= starts[0],
            "Each row must stop after it starts: correct or drop those.",
        )
    else:
        refuse_rows(
            f"The time {names[0]} is negative", stop < 0, "Correct or drop those."
        )
        if set(np.unique(stop)) == {0, 1}:
            raise ScopError(
                f"The time {names[0]} is just 0 or 1. Write Surv(time, event)."
            )
    is_event, event = _events(parts[-1], options.event)
    sets = RiskSets(starts[0] if starts else None, stop, is_event, strata)
    if (sets.at_risk(np.ones(len(stop))) < 1 + 1e-9).all():
        raise ScopError(
            "At each event only its own row is at risk, so no rows can be compared. "
            "Check the times, or use fewer strata."
        )
    options = replace(options, family=Cox.name, event=event)
    variables = tuple(part.variable for part in parts)
    return Coded(is_event * 1.0, Cox.of(sets), options, variables, label)


def _events(part: Learnt, event: Any) -> tuple[Mask, Any]:
    """The rows that end in an event, and the value that says so."""
    name, levels, codes = part.variable.atom.label, part.variable.levels, part.values
    if not part.variable.is_factor:
        values, codes = np.unique(numbers_in(part, "events"), return_inverse=True)
        levels = tuple(map(plain_number, values))
    if event is None:
        keys = [v.strip().casefold() if isinstance(v, str) else v for v in levels]
        coding = next((each for each in _KNOWN if set(keys) <= set(each)), None)
        if coding is None:
            raise ScopError(
                f"{name} has the values {listed(map(repr, levels))}, so it is not "
                f"clear which is the event. Name it, as in event={levels[-1]!r}; the "
                "other rows then count as censored."
            )
        if coding[1] not in keys:
            raise ScopError(
                f"{name} shows no event: every row is censored, which says nothing of "
                "the hazard. Check its coding."
            )
        event = levels[keys.index(coding[1])]
    place = int(match_levels(pd.Series([event], name="event="), levels)[0])
    if place < 0:
        raise ScopError(
            f"There is no event: {name} is never {event!r}. It has the values "
            f"{listed(map(repr, levels))}; name one of them in event=."
        )
    return codes == place, levels[place]
