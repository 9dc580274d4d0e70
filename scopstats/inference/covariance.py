"""Sandwich covariances, from each row's influence on the estimates."""

import numpy as np

from scopstats.arrays import Floats
from scopstats.dependence.independent import inflation
from scopstats.fitting.outcome import Outcome


def row_scores(
    outcome: Outcome, columns: Floats, scale: Floats, scores: Floats
) -> Floats:
    """The columns' scores, in parts that are independent between units."""
    scale = np.maximum(scale, 1e-150)
    dependence, scaled = outcome.dependence, columns * scale
    return dependence.contributions(scaled, dependence.errors(scaled, scores / scale))


def sandwich_covariance(
    outcome: Outcome, influence: Floats, leverage: Floats, df_resid: float
) -> Floats:
    """`influence` is the bread times `row_scores`, K × n."""
    df_loss = (len(leverage) - 1) / max(df_resid, 1) if outcome.is_least_squares else 1
    return outcome.dependence.covariance(influence, leverage, df_loss)


def left_out_influence(
    outcome: Outcome, columns: Floats, bread: Floats, scale: Floats, scores: Floats
) -> Floats:
    """How the estimates would move without each row; or without each unit, as far
    as its rows err together. The cross-product is the jackknife's covariance."""
    total = outcome.dependence.total
    sums = total(columns * scale**2)
    leverage = np.einsum("kg,kg->g", bread @ sums, sums) / total(scale**2)
    parts = total(row_scores(outcome, columns, scale, scores))
    return bread @ parts * inflation(leverage)


def root_of(covariance: Floats) -> Floats:
    """R with R′R = covariance: the standard error of g′β is then the norm of Rg."""
    sd = np.sqrt(np.maximum(covariance.diagonal(), 0))
    sd[sd == 0] = 1
    sizes, axes = np.linalg.eigh(covariance / sd / sd[:, None])
    return np.sqrt(np.maximum(sizes, 0))[:, None] * axes.T * sd


def standard_errors(root: Floats, gradients: Floats) -> Floats:
    return np.linalg.norm(root @ gradients, axis=0)
