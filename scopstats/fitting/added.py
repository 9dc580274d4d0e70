"""Candidates adjusted for the model, as in an added-variable plot."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.tolerances import TINY

if TYPE_CHECKING:
    from scopstats.fitting.fit import Fit


@dataclass(frozen=True)
class AddedVariables:
    """B candidates of one rank k, each to be tested against `fit` by itself.

    `directions` is B × k × n: for each candidate, an orthonormal basis C of what it
    adds to the model. An aliased candidate has one direction, of zeros.
    """

    fit: "Fit"
    directions: Floats

    @property
    def columns(self) -> Floats:
        """The directions in the units of the data, without the rows' scales."""
        return self.fit.root.unscaled(self.directions)

    @property
    def rank(self) -> int:
        return self.directions.shape[1]

    @property
    def df_resid(self) -> int:
        """Residual degrees of freedom once the candidate is in."""
        return max(self.fit.df_resid - self.rank, 1)

    @property
    def is_aliased(self) -> Mask:
        return np.asarray(~self.directions[:, 0].any(axis=1))

    @cached_property
    def score(self) -> Floats:
        """r = C′e, B × k."""
        flat = self.directions.reshape(-1, len(self.fit.residual))
        return (flat @ self.fit.residual).reshape(-1, self.rank)

    @cached_property
    def gain(self) -> Floats:
        """For a GLM ‖r‖², the fall in the residual sum of squares."""
        return self.fit.gain(self)

    @cached_property
    def leverage(self) -> Floats:
        """What each candidate adds to each row's leverage, B × n."""
        return np.einsum("bkn,bkn->bn", self.directions, self.directions)

    @cached_property
    def residual(self) -> Floats:
        """The residual once the candidate is in, B × n."""
        return self.fit.residual - np.einsum("bk,bkn->bn", self.score, self.directions)


Test: TypeAlias = Callable[[AddedVariables], Floats]


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """A test statistic: 0 where the numerator is, and never infinite."""
    return numerator / np.maximum(denominator, 1e-100 * np.abs(numerator) + TINY)
