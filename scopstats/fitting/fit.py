"""The current model, seen as least squares.

A GLM is least squares on Pearson residuals once each row is multiplied by `scale`,
so one set of tests serves every family. A fit is immutable: moves return a new one.
"""

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from scopstats.arrays import Floats
from scopstats.fitting.added import AddedVariables
from scopstats.fitting.newton import maximise, orthonormal
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.span import (
    Span,
    block_directions,
    residualise,
    single_directions,
    unit,
)
from scopstats.tolerances import TIE, TINY


class Fit:
    """
    Attributes
    ----------
    basis : r × n orthonormal basis of the scaled columns
    residual : the Pearson residual, orthogonal to `basis`
    """

    def __init__(self, outcome: Outcome, span: Span, near: "Fit | None" = None) -> None:
        self.outcome, self.span = outcome, span
        self._smaller: dict[Hashable, Fit] = {}
        y, root_weights = outcome.y, outcome.root_weights
        if outcome.is_least_squares:
            target = outcome.centred_target
            if () not in span.coordinates:
                target = root_weights * (y - outcome.offset)
            self.scale, self.basis = root_weights, span.basis
            self.coordinates = span.basis @ target
            self.residual = target - self.coordinates @ span.basis
        else:
            columns = span.basis / root_weights
            self.maximum = maximise(columns, outcome, near.eta if near else None)
            self.coordinates = self.maximum.coefficients
            self.scale = outcome.row_scale(self.eta)
            self.basis = orthonormal(columns * self.scale)
            pearson = outcome.scores(self.eta) / self.scale
            self.residual = residualise(pearson, self.basis)
        self.rss = float(self.residual @ self.residual)
        self.deviance = self.rss if outcome.is_least_squares else self.maximum.deviance
        self.null_deviance: float = near.null_deviance if near else self.deviance

    @classmethod
    def intercept_only(cls, outcome: Outcome) -> "Fit":
        return cls(outcome, Span.intercept(outcome.root_weights))

    def added(self, columns: Floats) -> AddedVariables:
        """What the k × n columns add to the model, as one candidate."""
        new = block_directions(columns * self.scale, self.basis)
        return AddedVariables(
            self, new[None] if len(new) else np.zeros((1, 1, self.n_rows))
        )

    def each_added(self, columns: Floats) -> AddedVariables:
        """What each of B × n columns adds to the model, by itself."""
        return AddedVariables(
            self, single_directions(columns * self.scale, self.basis)[:, None, :]
        )

    @property
    def row_scores(self) -> Floats:
        """A column's score is its inner product with these."""
        return self.residual * self.scale

    @property
    def row_information(self) -> Floats:
        return self.scale**2

    def plus(self, columns: Mapping[Any, Floats]) -> "Fit":
        span = self.span
        for term, each in columns.items():
            span = span.plus(term, each * self.outcome.root_weights)
        return Fit(self.outcome, span, self) if columns else self

    def minus(self, term: Hashable) -> "Fit":
        if term not in self._smaller:  # a term that fails its test is removed next
            self._smaller = {term: Fit(self.outcome, self.span.minus(term), self)}
        return self._smaller[term]

    @property
    def n_rows(self) -> int:
        return len(self.residual)

    @property
    def rank(self) -> int:
        return len(self.basis)

    @property
    def df_resid(self) -> int:
        return self.n_rows - self.rank

    @property
    def rsquared(self) -> float:
        """The share of the deviance that the model explains."""
        return 1 - self.deviance / self.null_deviance if self.null_deviance else 0.0

    @cached_property
    def is_exact(self) -> bool:
        """Whether only rounding error is left to explain."""
        if not self.outcome.is_least_squares:
            return self.deviance <= 1e-8 * max(self.null_deviance, 1)
        rounding = self.outcome.rounding_error
        return bool(self.rss <= 1e-22 * self.null_deviance + rounding)

    @cached_property
    def eta(self) -> Floats:
        """The linear predictor, with the offset."""
        if self.outcome.is_least_squares:
            return self.outcome.y - self.residual / self.scale
        return self.maximum.eta

    @cached_property
    def mean(self) -> Floats:
        return self.outcome.family.mean(self.eta)

    @cached_property
    def noise(self) -> float:
        """The residual sum of squares against which the default tests set a gain.

        A count with a tiny mean has a huge Pearson residual, yet next to no part in
        any score. So a GLM's rows count by their information, if that gives less.
        """
        if self.outcome.is_least_squares:
            return self.rss
        shares = self.scale**2 / self.outcome.weights
        return min(self.rss, float(shares @ self.residual**2 / shares.mean()))

    @cached_property
    def has_exchangeable_residuals(self) -> bool:
        """Whether all rows have one weight and, in a GLM, one fitted mean."""
        return bool(np.ptp(self.scale) <= TIE * self.scale.max())

    @cached_property
    def leverage(self) -> Floats:
        return np.einsum("rn,rn->n", self.basis, self.basis)

    def wald(self, term: Hashable) -> tuple[float, int]:
        """The gain that a term of the model accounts for, and its rank.

        For least squares this is exact; for a GLM it needs no refit.
        """
        own = self.span.own_directions[term]
        size = own @ self.coordinates
        if self.outcome.is_least_squares or not len(own):
            return float(size @ size), len(own)
        root = own @ self._covariance_root
        return float(size @ np.linalg.solve(root @ root.T, size)), len(own)

    def own_effect(self, term: Hashable) -> Floats:
        """The unit vector by which the fit would change without a term."""
        own = self.span.own_directions[term]
        size = own @ self.coordinates
        if not self.outcome.is_least_squares and len(own):
            own = own @ self._covariance_root
            size = np.linalg.solve(own @ own.T, size)
        direction = size @ own
        return unit(direction / max(np.abs(direction).max(), TINY)) @ self.basis

    @cached_property
    def _covariance_root(self) -> Floats:
        scaled = self.span.basis * (self.scale / self.outcome.root_weights)
        return np.linalg.inv(self.basis @ scaled.T)
