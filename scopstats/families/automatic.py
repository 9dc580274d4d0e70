"""The family that `family="auto"` stands for."""

from collections.abc import Sequence

import numpy as np

from scopstats.arrays import Floats
from scopstats.errors import ScopError
from scopstats.formula.atoms import Atom


def automatic_family(
    response: Atom, offsets: Sequence[Atom], values: Floats, two_valued: bool
) -> str:
    """An offset is on the scale of a link, and so says which one is meant."""
    if not offsets:
        return "binomial" if two_valued else "gaussian"
    is_count = values.min() >= 0 and bool((values == np.round(values)).all())
    codes = [atom.code for atom in offsets]
    # log(p / (1 - p)) is no exposure.
    is_exposure = all(
        code.startswith("np.log(") and "(1 - " not in code for code in codes
    )
    if is_count and is_exposure:
        return "poisson"
    is_cost = is_exposure and values.min() >= 0 and "log" not in response.code
    if not (is_count or two_valued or is_cost):
        return "gaussian"
    other = "'binomial' if it is a log odds" if two_valued else "'gaussian' if not"
    raise ScopError(
        f"With the offset {offsets[0].label}, the family of "
        f"{response.label} is open to doubt. Pass family='poisson' if the "
        f"offset is the log of an exposure, or {other}."
    )
