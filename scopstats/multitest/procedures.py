"""Procedures that see all the p-values at once."""

from typing import Any

import numpy as np
import pandas as pd

from scopstats.checks import check_level
from scopstats.errors import ScopError


def as_p_values(p: Any) -> pd.Series:
    """Checked p-values, with the labels of a Series or a dict."""
    try:
        given = pd.Series(p)
        values = given.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ScopError(f"The p-values must be a list of numbers: {error}") from error
    bad = np.flatnonzero(~((values >= 0) & (values <= 1)))
    if len(bad):
        raise ScopError(
            f"A p-value must lie in [0, 1], but the one at {given.index[bad[0]]} is "
            f"{values[bad[0]]} ({len(bad):,} in all). Correct or remove them."
        )
    return pd.Series(values, index=given.index, name="p_value")


def bonferroni(p: Any, alpha: float = 0.05) -> pd.DataFrame:
    """Reject where p ≤ α/m. The chance of any false rejection is at most α.

    Parameters
    ----------
    p : array-like, Series or dict
        The p-values.
    alpha : float, default 0.05

    Returns
    -------
    DataFrame
        ``p_value``, ``threshold`` and ``rejected``, in the order of `p`.

    Examples
    --------
    >>> bonferroni([0.02, 0.001, 0.3]).rejected.tolist()
    [False, True, False]
    """
    check_level("alpha", alpha)
    p = as_p_values(p)
    threshold = alpha / max(len(p), 1)
    return p.to_frame().assign(threshold=threshold, rejected=p.to_numpy() <= threshold)


def step_down(p: Any, alpha: float = 0.05) -> pd.DataFrame:
    """Reject while the j-th smallest p-value is at most αj/m, up to the first failure.

    This is neither Holm's rule, whose thresholds are α/(m − j + 1), nor Benjamini and
    Hochberg's, which goes on past a failure.

    Parameters
    ----------
    p : array-like, Series or dict
        The p-values.
    alpha : float, default 0.05

    Returns
    -------
    DataFrame
        ``p_value``, ``threshold`` and ``rejected``, in the order of `p`.

    Examples
    --------
    >>> step_down([0.02, 0.001, 0.3]).rejected.tolist()
    [True, True, False]
    """
    check_level("alpha", alpha)
    p = as_p_values(p)
    order = np.argsort(p.to_numpy(), kind="stable")
    place = np.argsort(order)
    thresholds = alpha * np.arange(1, len(p) + 1) / max(len(p), 1)
    rejected = np.logical_and.accumulate(p.to_numpy()[order] <= thresholds)
    return p.to_frame().assign(threshold=thresholds[place], rejected=rejected[place])
