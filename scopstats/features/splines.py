"""Natural cubic splines of an index, straight beyond their knots."""

import numpy as np

from scopstats.arrays import Floats


def place_knots(index: Floats, count: int) -> Floats:
    """From the minimum to the maximum, midway between quantiles and equal spacing.

    Quantiles alone leave the tails too stiff; equal spacing, the bulk.
    """
    ordered, shares = np.sort(index), np.linspace(0, 1, count)
    quantiles = np.interp(shares * (len(index) - 1), np.arange(len(index)), ordered)
    return (quantiles + ordered[0] + shares * (ordered[-1] - ordered[0])) / 2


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

    def slope(self, index: Floats, coefficients: Floats) -> Floats:
        return self._curves(index, 1) @ coefficients
