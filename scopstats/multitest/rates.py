"""The error rates of a procedure, from simulated runs."""

from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Mask
from scopstats.checks import check_level
from scopstats.errors import ScopError
from scopstats.tolerances import TINY


def error_rates(rejected: Any, non_null: Any, alpha: float = 0.05) -> pd.Series:
    """Estimate the error rates of a procedure over runs in which the truth is known.

    Parameters
    ----------
    rejected : array-like of bool, runs × hypotheses
    non_null : array-like of bool
        True where there is an effect: one row for all runs, or a row for each.
    alpha : float, default 0.05
        The procedure's level, which mFDR and EDC involve.

    Returns
    -------
    Series
        With R rejections in a run, V false and S correct: ``FWER`` = P(V > 0),
        ``FDR`` = E[V / max(R, 1)], ``mFDR`` = E[V] / (E[R] + 1 − α),
        ``EDC`` = E[S − (1 − α)R] + α, and ``correct`` = E[S].

    Examples
    --------
    >>> error_rates([[True, True], [True, False]], non_null=[True, False]).round(3)
    FWER       0.500
    FDR        0.250
    mFDR       0.204
    EDC       -0.375
    correct    1.000
    dtype: float64
    """
    check_level("alpha", alpha)
    rejected, non_null = _flags("rejected", rejected), _flags("non_null", non_null)
    if non_null.shape not in (rejected.shape, (1, rejected.shape[1])):
        raise ScopError(
            f"rejected has the shape {rejected.shape} and non_null {non_null.shape}. "
            "Give each a column for each hypothesis, and rejected a row for each run."
        )
    total, correct = rejected.sum(axis=1), (rejected & non_null).sum(axis=1)
    false = total - correct
    return pd.Series(
        {
            "FWER": (false > 0).mean(),
            "FDR": (false / np.maximum(total, 1)).mean(),
            "mFDR": false.mean() / max(total.mean() + 1 - alpha, TINY),
            "EDC": (correct - (1 - alpha) * total).mean() + alpha,
            "correct": correct.mean(),
        }
    )


def _flags(name: str, values: Any) -> Mask:
    message = f"{name} must hold True or False, in rows of one length."
    try:
        flags = np.atleast_2d(np.asarray(values, dtype=float))
    except (TypeError, ValueError) as error:
        raise ScopError(message) from error
    if flags.ndim > 2 or not flags.size or not np.isin(flags, (0, 1)).all():
        raise ScopError(message)
    return flags.astype(bool)
