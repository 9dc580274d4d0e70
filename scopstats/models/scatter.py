"""How widely the response scatters about its fitted value."""

from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats
from scopstats.inference.tails import log_f_tail
from scopstats.tolerances import TINY

_LEVEL = 0.01  # at which the scatter must be shown to vary
_MOST_BINS = 20


class Scatter(NamedTuple):
    """The mean squared error at some `fitted` values, each on `df` degrees."""

    fitted: Floats
    variances: Floats
    df: float

    @classmethod
    def learn(
        cls, fitted: Floats, errors: Floats, weights: Floats, df_resid: float
    ) -> "Scatter":
        n_rows, bins = len(fitted), bins_of_scatter(fitted, errors)
        totals = np.bincount(bins, weights)
        centres, squares = (
            np.bincount(bins, weights * each) / totals for each in (fitted, errors**2)
        )
        return cls(centres, squares * n_rows / df_resid, df_resid / len(totals))

    def variance_at(self, fitted: Floats) -> Floats:
        """Beyond the outer bins the scatter may go on rising, but never falls."""
        sd = np.sqrt(self.variances)
        inside = np.interp(fitted, self.fitted, sd)
        if len(sd) > 1:
            slopes = np.diff(sd) / np.diff(self.fitted)
            inside += np.maximum(slopes[-1], 0) * np.maximum(
                fitted - self.fitted[-1], 0
            )
            inside += np.minimum(slopes[0], 0) * np.minimum(fitted - self.fitted[0], 0)
        return inside**2


def bins_of_scatter(fitted: Floats, errors: Floats) -> Floats:
    """Bins of the fitted values; just one, unless Levene's test tells them apart."""
    count = int(min(np.sqrt(len(fitted)) / 2, _MOST_BINS))
    bins = equal_bins(fitted, np.ones(len(fitted)), max(count, 1))
    return bins if _differ(np.abs(errors), bins) else 0 * bins


def equal_bins(values: Floats, sizes: Floats, count: int) -> Floats:
    """Up to `count` ascending bins with about equal totals of `sizes`. Values that tie
    but for rounding error stay together."""
    rounded = np.round(values / (np.abs(values).max() or 1), 12)
    place = np.unique(rounded, return_inverse=True)[1]
    totals = np.bincount(place, sizes)
    middles = (totals.cumsum() - totals / 2) / totals.sum()
    return np.unique((count * middles).astype(int), return_inverse=True)[1][place]


def _differ(sizes: Floats, bins: Floats) -> bool:
    count = bins.max() + 1
    if count < 2:
        return False
    means = (np.bincount(bins, sizes) / np.bincount(bins))[bins]
    between, within = means.var(), max((sizes - means).var(), TINY)
    df = len(sizes) - count
    statistic = min(between / within * df / (count - 1), 1e100)
    return bool(log_f_tail(statistic, count - 1, df) < np.log(_LEVEL))
