"""A second look at a factor, whose rare levels can hide a clear effect in another."""

import numpy as np

from scopstats.arrays import BATCH_SIZE, Floats, Ints
from scopstats.fitting.added import Test
from scopstats.fitting.fit import Fit
from scopstats.inference.classical import log_p_of_gain
from scopstats.inference.tails import LOG_2
from scopstats.tolerances import ALIAS_SHARE

MIN_LEVEL_ROWS = 10
_BATCH = 32  # levels


def with_single_levels(block_log_p: float, test: Test, fit: Fit, codes: Ints) -> float:
    """2·min(p of the block, L·min pⱼ), where pⱼ tests level j against the rest."""
    common = np.flatnonzero(np.bincount(codes) >= MIN_LEVEL_ROWS)
    if len(common) == 0:
        return block_log_p
    best, size = 0.0, min(_BATCH, max(1, BATCH_SIZE // len(codes)))
    floors = np.full(len(common), -np.inf)
    if len(common) > size and fit.outcome.is_plain:
        floors = _classical(fit, codes, common)
    order = np.argsort(floors, kind="stable")
    for first in range(0, len(common), size):
        if floors[order[first]] >= best:  # no test goes below the classical one
            break
        levels = common[order[first : first + size]]
        added = fit.each_added((codes == levels[:, None]).astype(float))
        best = min(best, test(added).min())
    return min(0.0, LOG_2 + min(block_log_p, np.log(len(common)) + best))


def _classical(fit: Fit, codes: Ints, levels: Ints) -> Floats:
    """Each level's test against the rest, from sums over its rows."""
    vectors = fit.row_scores, fit.row_information, *(fit.basis * fit.scale)
    scores, norms, *spanned = (np.bincount(codes, each)[levels] for each in vectors)
    left = np.maximum(norms - np.square(spanned).sum(axis=0), ALIAS_SHARE * norms)
    return log_p_of_gain(fit, scores**2 / left, 1)
