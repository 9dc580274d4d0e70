"""Random parts of a sample, for holding out and for subsampling."""

import numpy as np

from scopstats.arrays import Mask
from scopstats.model.outcome import Outcome


def balanced_share(outcome: Outcome, share: float, rng: np.random.Generator) -> Mask:
    """A share of the rows, in whole clusters, with about that share of the events.

    The units are lined up by their number of events, and taken at even intervals.
    """
    y = outcome.y
    events = np.zeros(len(y))
    if outcome.is_two_valued or not outcome.is_linear:
        events = (y > y.min()).astype(float)
    units = np.arange(len(y)) if outcome.clusters is None else outcome.clusters
    counts = np.bincount(units, events)
    order = np.lexsort((rng.random(len(counts)), counts))
    marks = np.floor(np.arange(len(counts) + 1) * share + rng.random())
    taken = np.zeros(len(counts), dtype=bool)
    taken[order] = np.diff(marks) > 0
    return taken[units]
