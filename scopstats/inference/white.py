"""White's sandwich with the residuals of the step before, as Stine uses it."""

import numpy as np

from scopstats.arrays import Floats
from scopstats.fitting.added import AddedVariables, ratio
from scopstats.inference.tails import log_chi2_tail


def white(added: AddedVariables) -> Floats:
    scores = added.directions * added.fit.residual
    if added.fit.root.is_stacked:  # the classes of one row are not independent
        scores = added.fit.dependence.total(scores)
    variance = scores @ scores.mT
    if added.rank == 1:
        return log_chi2_tail(ratio(added.gain, variance[:, 0, 0]), 1)
    inverse = np.linalg.pinv(variance, rcond=1e-12, hermitian=True)
    statistic = np.einsum("bj,bjk,bk->b", added.score, inverse, added.score)
    return log_chi2_tail(statistic, added.rank)
