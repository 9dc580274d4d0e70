"""Tests on a series: filter the rows until their errors are independent."""

import numpy as np

from scopstats.arrays import Floats, Ints
from scopstats.dependence.autoregression import (
    Filter,
    burg,
    is_serial,
    likeliest_errors,
)
from scopstats.dependence.calendar import trend_and_seasons
from scopstats.dependence.independent import Independent
from scopstats.fitting.added import AddedVariables, Test
from scopstats.fitting.fit import Fit
from scopstats.fitting.span import block_directions, residualise, unit
from scopstats.inference.filtered import each_tested, filtered_fit
from scopstats.inference.robust import robust
from scopstats.inference.saddlepoint import saddlepoint
from scopstats.inference.tails import log_chi2_tail

_LEVEL = 0.005
_PRICE = np.log(20)  # of each further route
_ALL_OF_IT, _MOST_OF_IT = 0.99, 0.8  # of a single column; of a block's effect
# Over the rows: a filter that leaves less of a constant than this may be a walk's.
_WANDERING = 30
_DOUBT = 9  # the factor by which a walk's drift can then swell a χ²


def on_a_series(sequence: Ints, test: Test, added: AddedVariables) -> Floats:
    """The test in generalised least squares, with errors like the fit's residuals."""
    fit, plain = added.fit, test(added)
    if not (filtered := fit.remembered(_filtered)):
        return plain
    test = robust if test is saddlepoint else test
    log_p = filtered.test(test, added.directions[..., sequence])
    if not fit.outcome.is_least_squares:  # the plain test knows the family's tails
        log_p = np.maximum(log_p, plain)
    # A candidate may be the very trend or season that was taken out.
    if (retry := plain + _PRICE < np.minimum(log_p, np.log(0.05))).any():
        some = AddedVariables(fit, added.directions[retry])
        second = np.minimum(
            filtered.by_innovations(some.residual[:, sequence], some.rank),
            filtered.as_calendar(test, some.directions[..., sequence]),
        )
        log_p[retry] = np.minimum(
            log_p[retry], np.maximum(plain[retry], second + _PRICE)
        )
    return log_p


def _filtered(fit: Fit) -> "_Filtered | None":
    sequence = fit.dependence.sequence
    assert sequence is not None
    lags = Filter.if_needed(fit.residual[sequence]).order
    # Noisy copies of a season can hide it in the residuals, but not in y.
    if fit.is_exact or not (lags or is_serial(fit.outcome.y[sequence], _LEVEL)):
        return None
    return _Filtered(sequence, fit, max(lags, 1))


class _Filtered:
    """No filter quite removes a trend or a season that two series share, so these are
    fitted first. `lags` is the order that the residuals need with them left in."""

    def __init__(self, sequence: Ints, fit: Fit, lags: int) -> None:
        self._lags, self._residual = lags, fit.residual[sequence]
        self._basis, scale = fit.basis[:, sequence], fit.scale[sequence]
        trend, seasons = trend_and_seasons(self._residual)
        if fit.rank > 1:
            y = fit.outcome.y[sequence]
            seasons = max(trend_and_seasons(y)[1], seasons, key=len)
        self._trend = self._beside_model(trend * scale)
        self._seasons = self._beside_model(seasons * scale)
        calendar = self._beside_model(np.vstack([self._trend, self._seasons]))
        calendar = calendar if 2 * len(calendar) < fit.df_resid else calendar[:0]
        self._calendar, both = calendar, np.vstack([self._basis, calendar])
        self._errors = likeliest_errors(residualise(self._residual, both), both, lags)
        self._filter = Filter.if_needed(self._errors)
        self._fit = self._fit_with(calendar)

    def _beside_model(self, columns: Floats) -> Floats:
        return block_directions(columns, self._basis) if len(columns) else columns

    def _fit_with(self, columns: Floats) -> Fit:
        basis = np.vstack([self._basis, columns])
        return filtered_fit(self._filter.apply, self._residual, basis, Independent())

    def test(self, test: Test, directions: Floats) -> Floats:
        return each_tested(test, self._fit, self._filter.apply(directions))

    def as_calendar(self, test: Test, directions: Floats) -> Floats:
        """A candidate that is the trend is tested beside the seasons only, and one that
        is the seasons beside the trend. Any other gets 1."""
        effects = unit(np.einsum("bk,bkn->bn", directions @ self._residual, directions))
        least = _ALL_OF_IT if directions.shape[1] == 1 else _MOST_OF_IT
        taps, log_p = self._filter.taps, np.zeros(len(directions))
        may_wander = taps.sum() / taps[0] < _WANDERING / len(self._residual)
        for own, other, doubt in (
            (self._trend, self._seasons, _DOUBT if may_wander else 1),
            (self._seasons, self._trend, 1),
        ):
            for i in np.flatnonzero(((effects @ own.T) ** 2).sum(axis=1) > least):
                added = self._fit_with(other).added(self._filter.apply(directions[i]))
                log_p[i] = test(added)[0] / doubt
        return log_p

    def by_innovations(self, residuals: Floats, rank: int) -> Floats:
        """What a real effect leaves is easier to predict from its own past. This is the
        likelihood ratio of the two autoregressions."""
        series = np.vstack([self._errors, residualise(residuals, self._calendar)])
        variances = burg(series, self._lags)[1]
        count = self._fit.df_resid - self._lags - rank
        return log_chi2_tail(count * np.log(variances[0] / variances[1:]), rank)
