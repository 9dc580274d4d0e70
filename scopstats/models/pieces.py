"""The terms of an additive model, with their bases and penalties as pygam has them."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.data.splines import b_spline_basis


class Spline(NamedTuple):
    """A cubic P-spline: `size` B-splines on even knots from `low` to `high`."""

    feature: int
    size: int
    low: float
    high: float

    @classmethod
    def over(cls, feature: int, values: Floats, size: int) -> "Spline":
        """Straight over far outliers, which would take all its knots."""
        low, high = np.quantile(values, [0.05, 0.95])
        edges = np.clip([2 * low - high, 2 * high - low], values.min(), values.max())
        if low == high:
            edges = np.array([values.min(), values.max()])
        return cls(feature, size, *edges.tolist())

    def basis(self, x: Floats) -> Floats:
        knots = np.arange(-3.0, self.size + 1) / (self.size - 3)
        return b_spline_basis((x - self.low) / (self.high - self.low), knots, 3)

    def penalty(self) -> Floats:
        bends = np.diff(np.eye(self.size), 2, axis=0)
        return bends.T @ bends


class Levels(NamedTuple):
    """An indicator for each level of a factor."""

    feature: int
    size: int

    def basis(self, x: Floats) -> Floats:
        return np.where(np.isnan(x), np.nan, x == np.arange(self.size)[:, None])

    def penalty(self) -> Floats:
        return np.zeros((self.size, self.size))


class Line(NamedTuple):
    feature: int
    size: int = 1

    def basis(self, x: Floats) -> Floats:
        return x[None, :]

    def penalty(self) -> Floats:
        return np.zeros((1, 1))


Margin: TypeAlias = Spline | Levels | Line


class Piece(NamedTuple):
    """One row of a GAM's table: a sum of products of margins.

    A smooth piece has one product. `atoms` are its variables.
    """

    name: str
    atoms: tuple[int, ...]
    products: Sequence[Sequence[Margin]]

    @property
    def is_smooth(self) -> bool:
        return any(isinstance(margin, Spline) for margin in self.products[0])

    @property
    def size(self) -> int:
        return sum(math.prod(m.size for m in margins) for margins in self.products)

    def basis(self, features: Floats | dict[int, Floats]) -> Floats:
        """Its columns, from the p × n features."""
        return np.vstack(
            [
                reduce(_row_products, (m.basis(features[m.feature]) for m in margins))
                for margins in self.products
            ]
        )

    def evened(self, features: Floats) -> dict[int, Floats]:
        """Its features, with those of splines spread evenly in the order they have."""
        margins = [margin for product in self.products for margin in product]
        evened = {margin.feature: features[margin.feature] for margin in margins}
        for margin in margins:
            if isinstance(margin, Spline):
                shares = pd.Series(evened[margin.feature]).rank(pct=True).to_numpy()
                evened[margin.feature] = (
                    margin.low + (margin.high - margin.low) * shares
                )
        return evened

    def penalty(self) -> Floats:
        """The sum of the margins' penalties, each along its own direction."""
        (margins,) = self.products
        total = np.zeros((self.size, self.size))
        for margin in margins:
            factors = (m.penalty() if m is margin else np.eye(m.size) for m in margins)
            total += reduce(np.kron, factors)
        return total


def _row_products(left: Floats, right: Floats) -> Floats:
    return (left[:, None, :] * right).reshape(len(left) * len(right), -1)


def basis_of(pieces: Sequence[Piece], features: Floats) -> Floats:
    """The columns of all the pieces, and last the intercept."""
    intercept = np.ones((1, features.shape[1]))
    return np.vstack([*(piece.basis(features) for piece in pieces), intercept])
