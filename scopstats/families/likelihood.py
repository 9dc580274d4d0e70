"""The log-likelihood of some rows near one linear predictor, `eta`."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from scopstats.arrays import Floats

LEAST_INFORMATION = 1e-15
_ROWS = 8192


class Root:
    """A square root of the information. It turns a fit into least squares, on the
    columns that `scaled` gives. Here that multiplies each row by its `scale`."""

    is_stacked = False  # whether a row of the data has several rows there
    width = 1  # the coefficients that one column has

    def __init__(self, scale: Floats) -> None:
        self.scale = scale

    def scaled(self, columns: Floats) -> Floats:
        """From … × k × n to … × (k·width) × the rows of that least squares."""
        return columns * self.scale

    def unscaled(self, directions: Floats) -> Floats:
        """Columns of which these are combinations, once scaled."""
        return directions / self.scale


class Likelihood(ABC):
    """`scores` and `information` are each row's weighted derivatives in `eta`."""

    @cached_property
    @abstractmethod
    def deviance(self) -> float: ...

    @cached_property
    @abstractmethod
    def scores(self) -> Floats: ...

    @cached_property
    @abstractmethod
    def information(self) -> Floats: ...

    @property
    def curvature(self) -> Floats:
        """The information as observed, where that is not the expected one."""
        return self.information

    @cached_property
    def root(self) -> Root:
        return Root(np.sqrt(self.information))

    @property
    def residual(self) -> Floats:
        """Pearson's: the response of the least squares that `root` makes."""
        return self.scores / self.root.scale

    def gradient(self, columns: Floats) -> Floats:
        return (self.scores @ columns.T).ravel()

    def hessian(self, columns: Floats) -> Floats:
        """Minus the second derivatives, in the coefficients of these columns."""
        roots, hessian = np.sqrt(self.curvature), np.zeros((len(columns),) * 2)
        for first in range(0, len(roots), _ROWS):  # a scaled copy of them all is large
            scaled = columns[:, first : first + _ROWS] * roots[first : first + _ROWS]
            hessian += scaled @ scaled.T
        return hessian

    def row_scores(self, columns: Floats) -> Floats:
        """Each row's part of the gradient."""
        return columns * self.scores


class ProfileLikelihood(Likelihood):
    """One with a *baseline* in the place of an intercept, such as a hazard or some
    cutpoints, which is always at its best for `eta`.

    The baseline takes a part of each column's information. A constant would lose all,
    so here it keeps its own: it has no score, and so never moves.
    """

    @abstractmethod
    def _overlap(self, columns: Floats) -> Floats: ...

    @abstractmethod
    def baseline_scores(self, columns: Floats) -> Floats:
        """The part of each row's score that the baseline would take up."""

    def overlap(self, columns: Floats) -> Floats:
        """F, with a row for each column: the baseline takes FF′ of the information."""
        means = columns @ self.information / self.information.sum()
        return self._overlap(columns - means[:, None])

    def hessian(self, columns: Floats) -> Floats:
        overlap = self.overlap(columns)
        return super().hessian(columns) - overlap @ overlap.T

    def row_scores(self, columns: Floats) -> Floats:
        return columns * self.scores - self.baseline_scores(columns)
