"""The default test: the F test, checked by a leave-one-out sandwich."""

import numpy as np

from scopstats.arrays import Floats
from scopstats.inference.classical import log_p_of_gain, lowest_p
from scopstats.inference.tails import LOG_2, log_f_tail
from scopstats.inference.trial import Trial, ratio
from scopstats.model.fit import Fit
from scopstats.model.span import single_directions

DECISIVE = np.log(1e-12)  # a p-value below this needs no second try
_HEAVY = 10  # rows
_DOMINANT = 0.25  # a row's share of the variance of a score


def robust(trial: Trial) -> Floats:
    """The larger of the classical and the sandwich p-value."""
    floor, log_p = lowest_p(trial), sandwich(trial)
    is_plain = trial.rank == 1 and trial.fit.outcome.clusters is None
    if is_plain and (retry := log_p > np.maximum(floor + LOG_2, DECISIVE)).any():
        # A skewed column loses power to its own outliers: give it a second try
        # without them, and pay for that with a factor of two.
        second = LOG_2 + sandwich(_clipped(trial))
        log_p = np.where(retry, np.minimum(log_p, second), log_p)
    return np.maximum(floor, log_p)


def sandwich(trial: Trial) -> Floats:
    """Refer the gain to its variance under each row's leave-one-out residual."""
    errors = leave_one_out(trial)
    if trial.fit.outcome.is_weighted:
        errors = np.maximum(np.abs(errors), _least_errors(trial))
    weighted = trial.directions * errors[:, None, :]
    return referred(trial.gain, weighted, trial.leverage, trial.df_resid)


def _least_errors(trial: Trial) -> Floats:
    """A few heavy rows can line up by chance, and leave the sandwich nothing to see.

    So a row gets at least the pooled variance, as far as it carries the candidate.
    """
    weights = trial.fit.outcome.weights
    pool = np.minimum(weights, np.sort(weights)[-min(_HEAVY, len(weights))]) ** 2
    variance = trial.residual**2 @ (pool / weights) / pool.sum()
    shares = trial.leverage * weights
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
    return np.sqrt(variance[:, None] * weights * np.minimum(shares / _DOMINANT, 1))


def first_try_within(fit: Fit, own: Floats) -> Floats:
    """An upper bound on `robust` for single columns of a least-squares model.

    `own` has the coordinates of what each alone spans. They all share the model's
    leave-one-out residuals, so no smaller model need be fitted.
    """
    if fit.is_exact or fit.leverage.max() > 1 - 1e-8:
        return np.zeros(len(own))
    directions, gain = own @ fit.basis, (own @ fit.coordinates) ** 2
    weighted = directions[:, None, :] * (fit.residual / (1 - fit.leverage))
    log_p = referred(gain, weighted, directions**2, fit.df_resid)
    return np.maximum(log_p, log_p_of_gain(fit, gain, 1, in_model=True))


def referred(gain: Floats, scores: Floats, leverage: Floats, df_resid: int) -> Floats:
    df = 2 * scores.shape[1] ** 2 / _sum_of_squares(leverage)
    return satterthwaite(gain, scores, np.minimum(df, df_resid))


def leave_one_out(trial: Trial) -> Floats:
    """Each row's error of prediction from the other rows, B × n."""
    fit = trial.fit
    room = (1 - fit.leverage) - trial.leverage
    if room.min() > 1e-8:
        return np.divide(trial.residual, room, out=room)
    # No other row can predict a row that the candidate fits exactly.
    before = fit.residual / np.maximum(1 - fit.leverage, 1e-8)
    return np.where(room > 1e-8, trial.residual / np.maximum(room, 1e-8), before)


def satterthwaite(gain: Floats, scores: Floats, df: Floats) -> Floats:
    """Test a gain whose variance V is the cross-product of B × k × n `scores`."""
    if scores.shape[1] == 1:
        return log_f_tail(ratio(gain, _sum_of_squares(scores[:, 0])), 1, df)
    variance = scores @ scores.mT
    trace = np.maximum(np.trace(variance, axis1=1, axis2=2), 1e-300)
    shares = (variance / trace[:, None, None]).reshape(len(trace), -1)
    df1 = np.minimum(1 / _sum_of_squares(shares), scores.shape[1])
    return log_f_tail(ratio(gain, trace), df1, df)


def _sum_of_squares(rows: Floats) -> Floats:
    return np.maximum(np.vecdot(rows, rows), 1e-300)


def _clipped(trial: Trial) -> Trial:
    """The candidates, each limited to its 5% and 95% quantiles."""
    fit = trial.fit
    columns = trial.directions[:, 0]
    ordered, tail = np.sort(columns, axis=1), fit.n_rows // 20
    clipped = np.maximum(columns, ordered[:, tail, None])
    np.minimum(clipped, ordered[:, -tail - 1, None], out=clipped)
    return Trial(fit, single_directions(clipped, fit.basis)[:, None, :])
