"""The score test on the ranks of the residuals: safe from outliers in the response."""

import numpy as np

from scopstats.arrays import Floats
from scopstats.inference.classical import f_test
from scopstats.inference.trial import Trial
from scopstats.model.span import residualise


def rank(trial: Trial) -> Floats:
    fit = trial.fit
    # Rounding keeps ties that the fit's own rounding error would break.
    rounded = np.round(fit.residual / np.sqrt(max(fit.rss, 1e-300)), 12)
    _, place, ties = np.unique(rounded, return_inverse=True, return_counts=True)
    midranks = (ties.cumsum() - ties / 2)[place]
    ranks = residualise(midranks - midranks.mean(), fit.basis)
    gain = ((trial.directions @ ranks) ** 2).sum(axis=1)
    return f_test(gain, trial.rank, ranks @ ranks, fit.df_resid)
