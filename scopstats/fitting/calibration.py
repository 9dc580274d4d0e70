"""Monotone calibration, which turns least-squares predictions into probabilities."""

from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats


class Calibration(NamedTuple):
    shares: Floats  # for each row, the share of events in its block
    risks: Floats  # the same with half an event added, so never 0 or 1
    knots: Floats  # each block's mean prediction
    heights: Floats  # and its share of events


def calibrate(predicted: Floats, y: Floats, weights: Floats) -> Calibration:
    """The isotonic regression of a 0/1 response on predictions."""
    from scipy.optimize import isotonic_regression

    # Rows that tie but for rounding error must stay together.
    tolerance = 1e-10 * (np.abs(predicted).max() or 1)
    tie = np.unique(np.round(predicted / tolerance), return_inverse=True)[1]
    sizes = np.bincount(tie, weights)
    fitted = isotonic_regression(np.bincount(tie, weights * y) / sizes, weights=sizes)
    heights, block = np.unique(fitted.x, return_inverse=True)
    block = block[tie]
    sizes = np.bincount(block, weights)
    risks = (heights * sizes + 0.5) / (sizes + 1)
    knots = np.bincount(block, weights * predicted) / sizes
    return Calibration(heights[block], risks[block], knots, heights)
