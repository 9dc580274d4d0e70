"""The score test on the ranks of the residuals: safe from outliers in the response."""

import numpy as np

from scopstats.arrays import Floats
from scopstats.fitting.added import AddedVariables
from scopstats.fitting.span import residualise
from scopstats.inference.classical import f_test


def rank(added: AddedVariables) -> Floats:
    fit = added.fit
    ranks = residualise(midranks(fit.residual), fit.basis)
    gain = ((added.directions @ ranks) ** 2).sum(axis=1)
    return f_test(gain, added.rank, ranks @ ranks, fit.df_resid)


def midranks(values: Floats) -> Floats:
    """Centred ranks, with their mean for values that tie but for rounding error."""
    rounded = np.round(values / (np.linalg.norm(values) or 1), 12)
    _, place, ties = np.unique(rounded, return_inverse=True, return_counts=True)
    return (ties.cumsum() - ties / 2)[place] - len(values) / 2
