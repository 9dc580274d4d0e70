"""Spline bases, which go on straight beyond their knots."""

import numpy as np

from scopstats.arrays import Floats
from scopstats.tolerances import TIE

_BETWEEN = 5  # distinct values from one knot to the next


def place_knots(index: Floats, count: int) -> Floats:
    """From the minimum to the maximum, midway between quantiles and equal spacing.

    Quantiles alone leave the tails too stiff; equal spacing, the bulk. A knot then
    moves if need be to leave a few values between it and the next: in the gap before
    an outlier, nothing would hold the curve down.
    """
    ordered, shares = np.sort(index), np.linspace(0, 1, count)
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > TIE * np.ptp(index)]
    if len(distinct) <= count:
        return distinct
    quantiles = np.interp(shares * (len(index) - 1), np.arange(len(index)), ordered)
    knots = (quantiles + ordered[0] + shares * (ordered[-1] - ordered[0])) / 2
    last = len(distinct) - 1
    places = np.searchsorted(distinct, knots).clip(max=last)
    below = min(_BETWEEN, last // (count - 1)) * np.arange(count)
    spaced = np.maximum.accumulate(places - below).clip(max=last - below[-1]) + below
    spaced[0], spaced[-1] = places[0], places[-1]
    return np.where(spaced == places, knots, distinct[spaced])


def known_values(index: Floats, has_gaps: bool) -> Floats:
    """A standardised column without its filled values, which are 0. Knots among them
    would let a curve fit being missing as a spike at the mean."""
    known = index[index != 0] if has_gaps else index
    return known if len(known) and np.ptp(known) else index


class NaturalSpline:
    """A coefficient is the curve's height at a knot, above that at the first."""

    def __init__(self, knots: Floats) -> None:
        from scipy.interpolate import CubicSpline

        self.knots = knots
        self._curves = CubicSpline(knots, np.eye(len(knots))[:, 1:], bc_type="natural")

    def basis(self, index: Floats) -> Floats:
        """(knots − 1) × n."""
        inside = np.clip(index, self.knots[0], self.knots[-1])
        values = self._curves(inside)
        if (index != inside).any():
            values += (index - inside)[:, None] * self._curves(inside, 1)
        return values.T

    def slopes(self, index: Floats) -> Floats:
        """The derivative of `basis`."""
        return self._curves(np.clip(index, self.knots[0], self.knots[-1]), 1).T


def b_spline_basis(x: Floats, knots: Floats, degree: int) -> Floats:
    """B-splines × n, straight beyond the span of the knots, and NaN where x is."""
    from scipy.interpolate import BSpline

    count, is_known = len(knots) - degree - 1, ~np.isnan(x)
    inside = np.clip(x, knots[degree], knots[count])
    basis = np.zeros((len(x), count))
    if is_known.any():
        basis[is_known] = BSpline.design_matrix(
            inside[is_known], knots, degree
        ).toarray()
    basis[~is_known] = np.nan
    if (beyond := is_known & (x != inside)).any():
        slopes = BSpline(knots, np.eye(count), degree)(inside[beyond], nu=1)
        basis[beyond] += (x - inside)[beyond, None] * slopes
    return basis.T


def hinges(x: Floats) -> Floats:
    """The bends of a broken line with its knots at quantiles, so that it follows a
    logarithm of a skewed x as well as a square. They lack the straight part."""
    shares = [0.02, 0.07, 0.17, 0.33, 0.5, 0.67, 0.83, 0.93, 0.98]
    if len(x) < 200:
        shares = [0.1, 0.3, 0.5, 0.7, 0.9] if len(x) >= 50 else [0.33, 0.67]
    ordered = np.sort(x[:: len(x) // 20_000 + 1])
    knots = np.unique(ordered[(np.array(shares) * len(ordered)).astype(int)])
    knots = knots[(ordered[0] < knots) & (knots < ordered[-1])]
    return np.maximum(x - knots[:, None], 0)
