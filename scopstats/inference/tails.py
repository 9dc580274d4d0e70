"""Logarithms of tail probabilities, accurate where the probabilities underflow."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from scopstats.arrays import Floats

_SMALLEST = 1e-300
LOG_2 = float(np.log(2))
Z_95 = float(special.ndtri(0.975))


def log_f_tail(statistic: ArrayLike, df1: ArrayLike, df2: ArrayLike) -> Floats:
    f, a, b = np.maximum(statistic, 0), np.divide(df2, 2), np.divide(df1, 2)
    x = a / (a + b * f)
    tail = special.betainc(a, b, x)
    if tail.min(initial=1) > _SMALLEST:
        return np.log(tail)
    with np.errstate(all="ignore"):  # the first term of the continued fraction
        far = a * np.log(x) + b * np.log1p(-x) - np.log(a) - special.betaln(a, b)
        far -= np.log1p(-(a + b) / (a + 1) * x)
        return np.where(tail > _SMALLEST, np.log(tail), far)


def log_chi2_tail(statistic: ArrayLike, df: ArrayLike) -> Floats:
    x, a = np.maximum(statistic, 0) / 2, np.divide(df, 2)
    tail = special.gammaincc(a, x)
    if tail.min(initial=1) > _SMALLEST:
        return np.log(tail)
    with np.errstate(all="ignore"):
        far = a * np.log(x) - x - special.gammaln(a) - np.log(x + 1 - a)
        return np.where(tail > _SMALLEST, np.log(tail), far)


def log_wald_tail(chi2: ArrayLike, rank: int, df: float) -> Floats:
    """By F; or by χ² if `df` is infinite."""
    if np.isinf(df):
        return log_chi2_tail(chi2, rank)
    return log_f_tail(np.divide(chi2, rank), rank, df)


def p_value(log_p: ArrayLike) -> Floats:
    """A p-value for display, which is never 0."""
    return np.maximum(np.exp(np.minimum(log_p, 0)), np.finfo(float).tiny)


def t_95(df: float) -> float:
    """The half-width of a 95% interval, in standard errors."""
    return float(special.stdtrit(df, 0.975))
