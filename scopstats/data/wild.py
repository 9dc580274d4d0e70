"""Values that cannot belong with the rest of their column."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints

_CHANCE = 1e-4  # of so long a jump in a tail like that of the other values
_LIGHTEST = 0.15  # the tail of a bounded column, as the inverse of a Pareto index
_MOST = 3  # wild values, unless they are one code such as 9999
_VARIED = 10  # distinct values
_TAIL = 20  # values
_NONE = np.zeros(0, dtype=int)


def wild_places(values: Floats, least_ratio: float) -> Ints:
    """Those of a few values that lie far beyond all the rest: more than
    `least_ratio` times as far from the median as the next one.

    A skewed column has long jumps of its own, so the jump is judged by Hill's estimate
    of the tail behind it.
    """
    known = np.flatnonzero(np.isfinite(values))
    if len(known) < 12 or not _could_jump(values[known]):
        return _NONE
    distances = np.abs(values[known] - np.median(values[known]))
    most = len(known) // 10
    order = np.argsort(-distances)[: most + _TAIL + 1]
    far = distances[order][distances[order] > 0]
    jumps = far[:-1] / far[1:]
    for count in np.flatnonzero(jumps[:most] > least_ratio)[::-1] + 1:
        places, tail = known[order[:count]], far[count:][: min(_TAIL, len(known) // 2)]
        # Beside a few fixed amounts, a rare large one may be a payout, and no error.
        is_discrete = len(np.unique(np.delete(values[known], order[:count]))) < _VARIED
        needs_code = count > _MOST or is_discrete
        if len(tail) < 5 or (needs_code and not _is_code(values[places])):
            continue
        weight = max(np.log(tail[:-1] / tail[-1]).mean(), _LIGHTEST)
        if np.log(jumps[count - 1]) > -weight * np.log(_CHANCE):
            return np.sort(places)
    return _NONE


def _could_jump(values: Floats) -> bool:
    """Most columns have a value at a middling distance, and so need no sorting."""
    some = values[:: len(values) // 200 + 1]
    middle = np.partition(some, len(some) // 2)[len(some) // 2]
    furthest = max(values.max() - middle, middle - values.min())
    return bool((np.abs(some - middle) > furthest / 4).mean() < 0.15)


def _is_code(values: Floats) -> bool:
    """Whether all are like 99, −999 or 9998, which stand for "unknown"."""
    digits = np.round(np.log10(np.abs(values) + 3))
    short = 10**digits - np.abs(values)
    return bool(((digits >= 2) & (short > 0) & (short <= 3)).all())


def totals_rows(frame: pd.DataFrame, names: Sequence[Hashable]) -> Ints:
    """The rows that hold the sums of the others: in the first of these numeric columns,
    and in at least half of the rest."""
    if len(names) < 2 or len(frame) < 6:
        return _NONE
    places = _sums_in(frame[names[0]])
    if not len(places):
        return places
    matches = [np.isin(places, _sums_in(frame[name])) for name in names[1:]]
    return places[np.mean(matches, axis=0) >= 0.5]


def _sums_in(column: pd.Series) -> Ints:
    """To within the rounding of a spreadsheet's display."""
    values = column.to_numpy(dtype=float, na_value=np.nan)
    values = np.where(np.isfinite(values), values, 0)
    half = values.sum() / 2
    places = np.flatnonzero(np.abs(values - half) < 5e-4 * abs(half))
    return places if len(places) == 1 and np.count_nonzero(values) > 3 else _NONE
