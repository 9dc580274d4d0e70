"""The coefficients of one term, apart from their model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from scopstats.arrays import Floats
from scopstats.formula.terms import Term
from scopstats.inference.tails import log_wald_tail, p_value
from scopstats.inference.wald import wald_table
from scopstats.models.linear import LinearModel
from scopstats.models.tidy import tidy_rows


class Contrasts(NamedTuple):
    labels: list[str]
    estimates: Floats
    covariance: Floats
    df: float
    layout: pd.DataFrame  # their rows of a tidy table, with any reference level

    @classmethod
    def of(cls, model: LinearModel, term: Term, overfit: float = 1.0) -> "Contrasts":
        own = [i for i, column in enumerate(model.columns) if column.term == term]
        estimates, layout = model.estimates, tidy_rows(model, term)
        covariance = estimates.covariance()[np.ix_(own, own)]
        errors = estimates.std_errors[own]
        # Its errors may be floored or unknown, and many confounders understate them.
        ratios = errors / np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
        ratios *= estimates.understatement(own) * overfit
        return cls(
            [model.columns[i].label for i in own],
            estimates.params[own],
            covariance * ratios * ratios[:, None],
            estimates.df,
            layout,
        )

    def table(self, level: float = 0.95) -> pd.DataFrame:
        errors = np.sqrt(self.covariance.diagonal())
        return wald_table(self.estimates, errors, self.df, level).set_axis(self.labels)


def p_of_difference(groups: Sequence[Contrasts]) -> float:
    """Wald's test that independent estimates of the same contrasts are equal."""
    groups = [each for each in groups if np.isfinite(each.covariance).all()]
    labels = max((each.labels for each in groups), key=len, default=[])
    groups = [each for each in groups if each.labels == labels]
    if len(groups) < 2:
        return np.nan
    differences = np.kron(np.diff(np.eye(len(groups)), axis=0), np.eye(len(labels)))
    gaps = differences @ np.hstack([each.estimates for each in groups])
    variance = differences @ block_diag(*(g.covariance for g in groups)) @ differences.T
    statistic = gaps @ np.linalg.pinv(variance, hermitian=True) @ gaps
    df = min(each.df for each in groups)
    return float(p_value(log_wald_tail(statistic, len(gaps), df)))
