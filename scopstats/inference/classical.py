"""The F test, which assumes normal errors of one variance."""

import numpy as np
from numpy.typing import ArrayLike

from scopstats.arrays import Floats
from scopstats.fitting.added import AddedVariables, ratio
from scopstats.fitting.fit import Fit
from scopstats.inference.tails import log_chi2_tail, log_f_tail
from scopstats.tolerances import TINY


def classical(added: AddedVariables) -> Floats:
    fit = added.fit
    if not fit.outcome.family.estimates_dispersion:
        return log_chi2_tail(added.gain, added.rank)
    return f_test(added.gain, added.rank, fit.rss, fit.df_resid)


def lowest_p(added: AddedVariables) -> Floats:
    """No default test goes below this, so it can screen the candidates."""
    return log_p_of_gain(added.fit, added.gain, added.rank)


def log_p_of_gain(
    fit: Fit, gain: Floats, rank: ArrayLike, in_model: bool = False
) -> Floats:
    """The test of terms with this gain and rank, which `fit` holds if `in_model`.

    A binary response has a known dispersion. Counts get the F test, and with it an
    estimate of their overdispersion.
    """
    if not fit.outcome.family.estimates_dispersion:
        return log_chi2_tail(gain, rank)
    if in_model:
        return f_test(gain, rank, fit.noise + gain, np.add(fit.df_resid, rank))
    left = (fit.rss - gain) * (fit.noise / max(fit.rss, TINY))
    return f_test(gain, rank, left + gain, fit.df_resid)


def f_test(gain: Floats, rank: ArrayLike, rss: ArrayLike, df: ArrayLike) -> Floats:
    """`rss` and `df` are those of the model without the term."""
    df_left = np.maximum(np.subtract(df, rank), 1)
    return log_f_tail(f_statistic(gain, rank, rss, df_left), rank, df_left)


def f_statistic(
    gain: Floats, rank: ArrayLike, rss: ArrayLike, df_left: ArrayLike
) -> Floats:
    # Below this floor the difference is rounding error.
    left = np.maximum(np.subtract(rss, gain), np.multiply(rss, 1e-15))
    return ratio(np.divide(gain, rank), np.divide(left, df_left))
