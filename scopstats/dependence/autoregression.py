"""Whether a series depends on its past, and the filter that takes that away."""

from typing import NamedTuple

import numpy as np
from scipy import special

from scopstats.arrays import Floats
from scopstats.tolerances import TINY

_MOST_CHECKED = 20_000  # rows
_LAX = 0.2  # a level, as a needless filter costs little
_NEGLIGIBLE = 0.005  # a sum of squared autocorrelations


def longest_lag(n_rows: int) -> int:
    return max(min(int(10 * np.log10(n_rows)), n_rows // 5), 1)


def is_serial(series: Floats, level: float) -> bool:
    """By its first autocorrelation, a fading sum of them, or Box and Pierce's test.

    Each is set against its own sandwich variance, so that a few large values, or a
    variance that drifts, do not pass for dependence.
    """
    series = series[:_MOST_CHECKED] - series[:_MOST_CHECKED].mean()
    series = series / max(np.abs(series).max(), TINY)
    squares, lags = series**2, longest_lag(len(series))
    sums, variances = (
        np.correlate(np.append(x, np.zeros(lags)), x)[1:] for x in (series, squares)
    )
    if sums @ sums <= _NEGLIGIBLE * squares.sum() ** 2:
        return False
    # With rare events the sandwich is next to 0 at most lags.
    variances = np.maximum(variances, squares.sum() * squares.mean())
    chi2 = sums**2 / variances
    fading = 0.8 ** np.arange(lags)
    of_sum = max(fading @ sums, 0) ** 2 / max(fading**2 @ variances, TINY)
    p = special.chdtrc([1, 1, lags], [chi2[0], of_sum, chi2.sum()]) * [1, 0.5, 1]
    return bool(p.min() < level / 3)


def burg(series: Floats, most: int) -> tuple[Floats, Floats]:
    """For B × n series: the partial autocorrelations up to lag `most`, and the mean
    square of what they leave. Unlike Yule and Walker's method, Burg's stays accurate
    for a series that wanders."""
    forward = backward = series
    partials = np.zeros((len(series), most))
    for lag in range(most):
        forward, backward = forward[:, 1:], backward[:, :-1]
        size = np.vecdot(forward, forward) + np.vecdot(backward, backward)
        partial = 2 * np.vecdot(forward, backward) / np.maximum(size, TINY)
        partials[:, lag] = partial = np.clip(partial, -1 + 1e-7, 1 - 1e-7)
        forward, backward = (
            forward - partial[:, None] * backward,
            backward - partial[:, None] * forward,
        )
    return partials, np.maximum((forward**2 + backward**2).mean(axis=1) / 2, TINY)


def likeliest_errors(residual: Floats, basis: Floats, lags: int) -> Floats:
    """Least squares can make wandering errors look tame, by fitting their course. So
    the model is also fitted to the changes, and the more predictable errors win."""
    slopes = np.linalg.lstsq(np.diff(basis).T, np.diff(residual), rcond=1e-9)[0]
    other = residual - slopes @ basis
    both = np.array([residual, other - other.mean()])
    return np.asarray(both[burg(both, lags)[1].argmin()])


class Filter(NamedTuple):
    """A triangular matrix F that turns an autoregression into independent errors of
    the same variance. Its first rows, which have less of a past, are `head`."""

    taps: Floats  # each later row: the weights of a value and of those before it
    head: Floats

    @classmethod
    def fitted_to(cls, series: Floats) -> "Filter":
        """With the order that AIC prefers."""
        lags = np.arange(longest_lag(len(series)) + 1)
        (partials,), _ = burg(series[None] - series.mean(), lags[-1])
        penalty = 2 * lags / np.maximum(len(series) - lags - 2, 1)
        order = int(
            np.argmin(np.append(0, np.log1p(-(partials**2)).cumsum()) + penalty)
        )
        # Residuals always look less dependent than the errors are.
        bias = 1.5 * (1 + 3 * partials[0]) / len(series)
        if partials[0] > 0:
            partials[0] = max(
                min(partials[0] + bias, 1 - 0.5 / len(series)), partials[0]
            )
        gains = np.append(1, 1 - partials**2).cumprod() ** -0.5
        taps, head = np.ones(1), np.zeros((order, order))
        for lag in range(order):  # Levinson's recursion
            head[lag, : lag + 1] = gains[lag] * taps[::-1]
            taps = np.append(taps, 0) - partials[lag] * np.append(0, taps[::-1])
        return cls(gains[order] * taps, head)

    @classmethod
    def if_needed(cls, series: Floats) -> "Filter":
        """One of order 0, which changes nothing, unless the series shows dependence."""
        if is_serial(series, _LAX):
            return cls.fitted_to(series)
        return cls(np.ones(1), np.zeros((0, 0)))

    @property
    def order(self) -> int:
        return len(self.head)

    def apply(self, series: Floats) -> Floats:
        """F x, along the last axis."""
        from scipy.signal import lfilter

        filtered = lfilter(self.taps, [1, 0], series)  # 1 alone is a slower route
        filtered[..., : self.order] = series[..., : self.order] @ self.head.T
        return np.asarray(filtered)

    def carried_back(self, weights: Floats) -> Floats:
        """The v with v′F = w′: weights on the errors, as weights on the innovations."""
        from scipy.signal import lfilter

        order = self.order
        carried = lfilter([1], self.taps, weights[..., ::-1])[..., ::-1].copy()
        carried[..., :order] = 0
        later = lfilter(self.taps, [1, 0], carried[..., 2 * order :: -1])[..., ::-1]
        rest = (weights[..., :order] - later[..., :order]) @ np.linalg.inv(self.head)
        carried[..., :order] = rest
        return np.asarray(carried)
