"""Candidates that failed by far, and need no new test until they look stronger.

On skewed data, thousands of products with rare levels can pass the F test and fail the
sandwich. To try them all at every step would be most of the search.
"""

import math

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.candidates.space import Space
from scopstats.fitting.fit import Fit
from scopstats.search.path import TermTest
from scopstats.tolerances import TINY

_COSTLY = 5_000_000  # rows × columns in failed tests; up to here, all are made again
_GROWTH = 1.5  # of a candidate's classical statistic


class Failures:
    def __init__(self, space: Space) -> None:
        self._space, self._cost = space, 0
        self._statistics = np.zeros(len(space))

    def note(self, index: int, result: TermTest, fit: Fit, gain: float) -> None:
        """By far means a p-value above the square root of its threshold."""
        if result.log_p > math.log(result.threshold) / 2:
            self._statistics[index] = _statistic(fit, gain)
            self._cost += int(self._space.widths[index]) * self._space.n_rows

    def still_hopeless(self, fit: Fit, gain: Floats) -> Mask:
        if self._cost <= _COSTLY:
            return np.zeros(len(gain), dtype=bool)
        return np.asarray(_statistic(fit, gain) < _GROWTH * self._statistics)


def _statistic(fit: Fit, gain: Floats | float) -> Floats | float:
    if not fit.outcome.family.estimates_dispersion:
        return gain
    return gain * (fit.df_resid / max(fit.noise, TINY))
