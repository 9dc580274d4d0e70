"""White's sandwich with the residuals of the step before, as Stine uses it."""

import numpy as np

from scopstats.arrays import Floats
from scopstats.inference.tails import log_chi2_tail
from scopstats.inference.trial import Trial, ratio


def white(trial: Trial) -> Floats:
    scores = trial.directions * trial.fit.residual
    variance = scores @ scores.mT
    if trial.rank == 1:
        return log_chi2_tail(ratio(trial.gain, variance[:, 0, 0]), 1)
    inverse = np.linalg.pinv(variance, rcond=1e-12, hermitian=True)
    statistic = np.einsum("bj,bjk,bk->b", trial.score, inverse, trial.score)
    return log_chi2_tail(statistic, trial.rank)
