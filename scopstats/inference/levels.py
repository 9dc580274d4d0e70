"""A second look at a factor, whose rare levels can hide a clear effect in another."""

import numpy as np

from scopstats.arrays import Ints
from scopstats.fitting.added import Test
from scopstats.fitting.fit import Fit
from scopstats.inference.tails import LOG_2

MIN_LEVEL_ROWS = 10


def with_single_levels(block_log_p: float, test: Test, fit: Fit, codes: Ints) -> float:
    """2·min(p of the block, L·min pⱼ), where pⱼ tests level j against the rest."""
    common = np.flatnonzero(np.bincount(codes) >= MIN_LEVEL_ROWS)
    if len(common) == 0:
        return block_log_p
    best = min(
        test(fit.each_added((codes == levels[:, None]).astype(float))).min()
        for levels in np.array_split(common, -(-len(common) // 32))
    )
    return min(0.0, LOG_2 + min(block_log_p, np.log(len(common)) + best))
