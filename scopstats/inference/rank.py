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
    order, ranks = np.argsort(rounded), np.empty(len(values))
    ordered = rounded[order]
    is_last = np.append(ordered[1:] != ordered[:-1], True)
    if is_last.all():
        ranks[order] = np.arange(len(values)) + 0.5
    else:
        ends = np.flatnonzero(is_last) + 1
        ties = np.diff(ends, prepend=0)
        ranks[order] = np.repeat(ends - ties / 2, ties)
    return ranks - len(values) / 2
