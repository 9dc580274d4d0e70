"""The default test: the F test, checked by a leave-one-out sandwich."""

import numpy as np

from scopstats.arrays import Floats
from scopstats.fitting.added import AddedVariables, ratio
from scopstats.fitting.fit import Fit
from scopstats.inference.classical import log_p_of_gain, lowest_p
from scopstats.inference.tails import LOG_2, log_f_tail
from scopstats.tolerances import LEAST_ROOM, TINY

DECISIVE = np.log(1e-12)  # a p-value below this needs no second try
_HEAVY = 10  # rows
_DOMINANT = 0.25  # a row's share of the variance of a score


def robust(added: AddedVariables) -> Floats:
    """The larger of the classical and the sandwich p-value."""
    floor, log_p = lowest_p(added), sandwich(added)
    is_plain = added.rank == 1 and added.fit.dependence.is_independent
    if is_plain and (retry := log_p > np.maximum(floor + LOG_2, DECISIVE)).any():
        # A skewed column loses power to its own outliers: give it a second try
        # without them, and pay for that with a factor of two.
        second = LOG_2 + sandwich(_clipped(added))
        log_p = np.where(retry, np.minimum(log_p, second), log_p)
    return np.maximum(floor, log_p)


def sandwich(added: AddedVariables) -> Floats:
    """Refer the gain to its variance under each row's leave-one-out residual."""
    if added.fit.root.is_stacked:  # the classes of one row are not independent
        return satterthwaite(added.gain, *dependent_scores(added))
    errors = leave_one_out(added)
    if added.fit.outcome.is_weighted:
        errors = np.maximum(np.abs(errors), _least_errors(added))
    weighted = added.directions * errors[:, None, :]
    return referred(added.gain, weighted, added.leverage, added.df_resid)


def dependent_scores(added: AddedVariables) -> tuple[Floats, Floats]:
    fit = added.fit
    return fit.dependence.test_scores(
        added.directions, fit.basis, fit.residual, added.residual
    )


def _least_errors(added: AddedVariables) -> Floats:
    """A few heavy rows can line up by chance, and leave the sandwich nothing to see.

    So a row gets at least the pooled variance, as far as it carries the candidate.
    """
    weights = added.fit.outcome.weights
    pool = np.minimum(weights, np.sort(weights)[-min(_HEAVY, len(weights))]) ** 2
    variance = added.residual**2 @ (pool / weights) / pool.sum()
    shares = added.leverage * weights
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), TINY)
    return np.sqrt(variance[:, None] * weights * np.minimum(shares / _DOMINANT, 1))


def first_try_within(fit: Fit, own: Floats) -> Floats:
    """For single columns of a model, an upper bound on `robust` in least squares, and
    its counterpart by Wald's test in a GLM.

    `own` has the coordinates of what each alone spans. They all share the model's
    leave-one-out residuals, so no smaller model need be fitted.
    """
    if fit.is_exact or fit.leverage.max() > 1 - LEAST_ROOM:
        return np.zeros(len(own))
    axes, sizes = fit.axes(own)
    errors, log_p = fit.residual / (1 - fit.leverage), []
    for some in np.array_split(np.arange(len(own)), len(own) * fit.n_rows // 2**21 + 1):
        if len(some):
            directions = axes[some] @ fit.basis
            scores = directions[:, None, :] * errors
            log_p.append(
                referred(sizes[some] ** 2, scores, directions**2, fit.df_resid)
            )
    return np.maximum(np.hstack(log_p), log_p_of_gain(fit, sizes**2, 1, in_model=True))


def referred(gain: Floats, scores: Floats, leverage: Floats, df_resid: int) -> Floats:
    df = 2 * scores.shape[1] ** 2 / _sum_of_squares(leverage)
    return satterthwaite(gain, scores, np.minimum(df, df_resid))


def leave_one_out(added: AddedVariables) -> Floats:
    """Each row's error of prediction from the other rows, B × n."""
    fit = added.fit
    room = (1 - fit.leverage) - added.leverage
    if room.min() > LEAST_ROOM:
        return np.divide(added.residual, room, out=room)
    # No other row can predict a row that the candidate fits exactly.
    before = fit.residual / np.maximum(1 - fit.leverage, LEAST_ROOM)
    return np.where(
        room > LEAST_ROOM, added.residual / np.maximum(room, LEAST_ROOM), before
    )


def satterthwaite(gain: Floats, scores: Floats, df: Floats) -> Floats:
    """Test a gain whose variance V is the cross-product of B × k × n `scores`."""
    if scores.shape[1] == 1:
        return log_f_tail(ratio(gain, _sum_of_squares(scores[:, 0])), 1, df)
    variance = scores @ scores.mT
    trace = np.maximum(np.trace(variance, axis1=1, axis2=2), TINY)
    shares = (variance / trace[:, None, None]).reshape(len(trace), -1)
    df1 = np.minimum(1 / _sum_of_squares(shares), scores.shape[1])
    return log_f_tail(ratio(gain, trace), df1, df)


def _sum_of_squares(rows: Floats) -> Floats:
    return np.maximum(np.vecdot(rows, rows), TINY)


def _clipped(added: AddedVariables) -> AddedVariables:
    """The candidates, each limited to its 5% and 95% quantiles."""
    fit = added.fit
    # A scale that depends on the row's own response must not decide what is clipped.
    scale = 1.0 if fit.outcome.family.is_glm else fit.scale
    columns = added.directions[:, 0] / scale
    ordered, tail = np.sort(columns, axis=1), fit.n_rows // 20
    clipped = np.maximum(columns, ordered[:, tail, None])
    np.minimum(clipped, ordered[:, -tail - 1, None], out=clipped)
    return fit.each_added(clipped * (scale / fit.scale))
