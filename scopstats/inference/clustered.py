"""The sandwich test for rows that are dependent within clusters."""

import numpy as np

from scopstats.arrays import Floats
from scopstats.inference.robust import satterthwaite
from scopstats.inference.trial import Trial


def clustered(trial: Trial) -> Floats:
    """As `sandwich`, with each cluster's score in place of each row's."""
    outcome = trial.fit.outcome
    size = outcome.sum_by_cluster(trial.leverage)
    df = 2 * trial.rank**2 / np.maximum((size**2).sum(axis=1), 1e-300)
    df = np.minimum(df, outcome.n_clusters - 1)
    return satterthwaite(trial.gain, cluster_scores(trial), df)


def cluster_scores(trial: Trial) -> Floats:
    """B × k × clusters.

    Fitting shrinks the score of cluster g by its leverage along the candidate,
    ‖[Q C]_g′ C_g‖² / ‖C_g‖². Dividing that out approximates leaving g out.
    """
    fit, directions = trial.fit, trial.directions
    total = fit.outcome.sum_by_cluster
    size = total(trial.leverage)

    def leverage(rows: Floats) -> Floats:
        overlap = sum((total(directions * row) ** 2).sum(axis=1) for row in rows)
        return overlap / np.maximum(size, 1e-300)

    room_before = 1 - leverage(fit.basis)
    room = room_before - leverage(directions.swapaxes(0, 1)[:, :, None, :])
    after = total(directions * trial.residual[:, None, :]) / _floored(room)
    before = total(directions * fit.residual) / _floored(room_before)
    return np.where(room[:, None, :] > 1e-8, after, before)


def _floored(room: Floats) -> Floats:
    return np.maximum(room, 1e-8)[:, None, :]
