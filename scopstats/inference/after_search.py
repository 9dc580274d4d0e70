"""Intervals that allow for the search that chose a term."""

import numpy as np
from scipy import special

from scopstats.arrays import Floats

_FAR = 12  # standard errors past the threshold, where it no longer matters


def interval_given_selection(
    z: Floats, threshold: Floats, tail: float, margin: float, widest: float
) -> Floats:
    """The interval for the mean of z that errs by `tail` on each side, given that
    |z| exceeded `threshold`.

    It is in standard errors, of which `margin` make half the plain interval. Selection
    flatters an effect, so only the inner end moves. It stops at z − `widest`, the
    margin that holds for all the candidates at once.
    """
    size, stretch = np.abs(z), margin / -special.ndtri(tail)
    inner, outer = size - margin, size + margin
    near = (threshold > 0) & (size < threshold + _FAR)
    if near.any():
        bar = threshold[near] / stretch
        low = stretch * _least_mean(np.maximum(size[near] / stretch, bar), bar, tail)
        inner[near] = np.minimum(np.maximum(low, size[near] - widest), inner[near])
    return np.where(z < 0, [-outer, -inner], [inner, outer])


def _least_mean(z: Floats, bar: Floats, tail: float) -> Floats:
    """The mean at which P(Z > z, given |Z| > bar) is `tail`, by bisection."""
    low, high = np.full(len(z), -10.0), z
    for _ in range(36):
        mean = (low + high) / 2
        passing = special.ndtr(mean - bar) + special.ndtr(-mean - bar)
        is_low = special.ndtr(mean - z) < tail * passing
        low, high = np.where(is_low, mean, low), np.where(is_low, high, mean)
    return (low + high) / 2
