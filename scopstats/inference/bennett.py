"""Bennett's inequality: a p-value that needs bounded errors, not normal ones."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from scopstats.arrays import Floats
from scopstats.fitting.added import AddedVariables, ratio
from scopstats.fitting.calibration import calibrate
from scopstats.fitting.span import norms
from scopstats.inference.robust import dependent_scores, leave_one_out
from scopstats.inference.tails import LOG_2


def log_bound(t: ArrayLike, m: ArrayLike) -> Floats:
    """Bounds log P(ΣUᵢ ≥ t), for independent |Uᵢ| ≤ m; mean 0, total variance 1."""
    m = np.clip(m, 1e-100, 1e100)
    u = m * np.asarray(t)
    return (u - (1 + u) * np.log1p(u)) / m**2


def bennett(added: AddedVariables) -> Floats:
    """Twice the bound, for candidates of rank 1."""
    is_binary = added.fit.outcome.is_binary
    score, sd, largest = (_binary if is_binary else _continuous)(added)
    outcome = added.fit.outcome
    if not outcome.dependence.is_independent:  # then the terms are the units' sums
        sums = outcome.dependence.total(added.directions[:, 0] * added.fit.residual)
        sd = np.maximum(sd, norms(dependent_scores(added)[0][:, 0]))
        centred = sums - sums.mean(axis=1, keepdims=True)
        largest = np.maximum(largest, np.abs(centred).max(axis=1))
    return np.minimum(
        0, LOG_2 + log_bound(ratio(np.abs(score), sd), ratio(largest, sd))
    )


def _weights_of_y(added: AddedVariables) -> Floats:
    """a, such that the score is a′(y − μ)."""
    outcome, mean = added.fit.outcome, added.fit.mean
    error = np.abs(mean) + 1  # a score is proportional to its row's error
    per_unit = replace(outcome, y=mean + error).scores(added.fit.eta) / error
    return added.columns[:, 0] * per_unit


def _binary(added: AddedVariables) -> tuple[Floats, Floats, Floats]:
    """The variance of each row follows from its mean."""
    fit, a = added.fit, _weights_of_y(added)
    y = (fit.outcome.y == fit.outcome.y.max()).astype(float)
    mean = risk = fit.mean
    if fit.outcome.is_least_squares:
        calibration = calibrate(fit.mean, y, fit.outcome.weights)
        mean, risk = calibration.shares, calibration.risks
    sd = np.sqrt(a**2 @ (risk * (1 - risk)))
    return a @ (y - mean), sd, (np.abs(a) * np.maximum(risk, 1 - risk)).max(axis=1)


def _continuous(added: AddedVariables) -> tuple[Floats, Floats, Floats]:
    """The variance is estimated, so the bound is approximate."""
    fit, c = added.fit, added.directions[:, 0]
    classical_sd = norms(added.residual) / np.sqrt(added.df_resid)
    sd = np.maximum(classical_sd, norms(c * leave_one_out(added)))
    if fit.outcome.bounds is None:
        largest = np.abs(c).max(axis=1) * np.abs(fit.residual).max()
    else:
        lower, upper = fit.outcome.bounds
        reach = np.maximum(upper - fit.mean, fit.mean - lower)
        largest = (np.abs(_weights_of_y(added)) * reach).max(axis=1)
    return added.score[:, 0], sd, largest
