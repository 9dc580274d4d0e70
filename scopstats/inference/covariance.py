"""Sandwich covariances, from each row's influence on the estimates."""

import numpy as np

from scopstats.arrays import Floats
from scopstats.model.outcome import Outcome


def sandwich_covariance(
    outcome: Outcome, influence: Floats, leverage: Floats, df_resid: float
) -> Floats:
    """HC3, or as R's `vcovCL`. `influence` is the bread times the scores, K × n."""
    if outcome.clusters is None:
        left_out = influence * _inflation(leverage)
        return left_out @ left_out.T
    totals, count = outcome.sum_by_cluster(influence), outcome.n_clusters
    correction = count / (count - 1)
    if outcome.is_linear:
        correction *= (len(leverage) - 1) / max(df_resid, 1)
    return correction * totals @ totals.T


def left_out_influence(
    outcome: Outcome, columns: Floats, bread: Floats, scale: Floats, scores: Floats
) -> Floats:
    """How the estimates would move without each row; or without each cluster, as far
    as its rows err together. The cross-product is the jackknife's covariance."""
    total = outcome.sum_by_cluster
    sums = total(columns * scale**2)
    leverage = np.einsum("kg,kg->g", bread @ sums, sums) / total(scale**2)
    return bread @ total(columns * scores) * _inflation(leverage)


def _inflation(leverage: Floats) -> Floats:
    """A row that the model fits exactly says nothing of its variance."""
    room = 1 - leverage
    return np.divide(1, room, np.zeros_like(room), where=room > 1e-8)


def interval_df(outcome: Outcome, df_resid: float) -> float:
    """For the t distribution of an estimate; infinite for the normal."""
    if outcome.clusters is not None:
        return outcome.n_clusters - 1
    return df_resid if outcome.is_linear else np.inf


def root_of(covariance: Floats) -> Floats:
    """R with R′R = covariance: the standard error of g′β is then the norm of Rg."""
    sd = np.sqrt(np.maximum(covariance.diagonal(), 0))
    sd[sd == 0] = 1
    sizes, axes = np.linalg.eigh(covariance / sd / sd[:, None])
    return np.sqrt(np.maximum(sizes, 0))[:, None] * axes.T * sd


def standard_errors(root: Floats, gradients: Floats) -> Floats:
    return np.linalg.norm(root @ gradients, axis=0)
