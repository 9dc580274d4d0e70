"""Bennett's inequality: a p-value that needs bounded errors, not normal ones."""

import numpy as np
from numpy.typing import ArrayLike

from scopstats.arrays import Floats
from scopstats.inference.clustered import cluster_scores
from scopstats.inference.robust import leave_one_out
from scopstats.inference.tails import LOG_2
from scopstats.inference.trial import Trial, ratio
from scopstats.model.calibration import calibrate
from scopstats.model.span import norms


def log_bound(t: ArrayLike, m: ArrayLike) -> Floats:
    """Bounds log P(ΣUᵢ ≥ t), for independent |Uᵢ| ≤ m; mean 0, total variance 1."""
    m = np.clip(m, 1e-100, 1e100)
    u = m * np.asarray(t)
    return (u - (1 + u) * np.log1p(u)) / m**2


def bennett(trial: Trial) -> Floats:
    """Twice the bound, for candidates of rank 1."""
    is_binary = trial.fit.outcome.is_binary
    score, sd, largest = (_binary if is_binary else _continuous)(trial)
    outcome = trial.fit.outcome
    if outcome.clusters is not None:  # then the independent terms are their sums
        sums = outcome.sum_by_cluster(trial.directions[:, 0] * trial.fit.residual)
        sd = np.maximum(sd, norms(cluster_scores(trial)[:, 0]))
        centred = sums - sums.mean(axis=1, keepdims=True)
        largest = np.maximum(largest, np.abs(centred).max(axis=1))
    return np.minimum(
        0, LOG_2 + log_bound(ratio(np.abs(score), sd), ratio(largest, sd))
    )


def _weights_of_y(trial: Trial) -> Floats:
    """a, such that the score is a′(y − μ)."""
    return trial.directions[:, 0] * (trial.fit.outcome.weights / trial.fit.scale)


def _binary(trial: Trial) -> tuple[Floats, Floats, Floats]:
    """The variance of each row follows from its mean."""
    fit, a = trial.fit, _weights_of_y(trial)
    y = (fit.outcome.y == fit.outcome.y.max()).astype(float)
    mean = risk = fit.mean
    if fit.outcome.is_linear:
        calibration = calibrate(fit.mean, y, fit.outcome.weights)
        mean, risk = calibration.shares, calibration.risks
    sd = np.sqrt(a**2 @ (risk * (1 - risk)))
    return a @ (y - mean), sd, (np.abs(a) * np.maximum(risk, 1 - risk)).max(axis=1)


def _continuous(trial: Trial) -> tuple[Floats, Floats, Floats]:
    """The variance is estimated, so the bound is approximate."""
    fit, c = trial.fit, trial.directions[:, 0]
    classical_sd = norms(trial.residual) / np.sqrt(trial.df_resid)
    sd = np.maximum(classical_sd, norms(c * leave_one_out(trial)))
    if fit.outcome.bounds is None:
        largest = np.abs(c).max(axis=1) * np.abs(fit.residual).max()
    else:
        lower, upper = fit.outcome.bounds
        reach = np.maximum(upper - fit.mean, fit.mean - lower)
        largest = (np.abs(_weights_of_y(trial)) * reach).max(axis=1)
    return trial.score[:, 0], sd, largest
