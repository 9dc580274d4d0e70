"""The current model, seen as least squares.

A GLM is least squares on Pearson residuals once each row is multiplied by `scale`,
so one set of tests serves every family. A fit is immutable: moves return a new one.
"""

from collections.abc import Hashable, Iterator, Mapping
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from scopstats.arrays import Floats
from scopstats.dependence.dependence import Dependence
from scopstats.families.likelihood import ProfileLikelihood, Root
from scopstats.fitting.added import AddedVariables
from scopstats.fitting.block_gains import block_gains
from scopstats.fitting.groups import GroupMeans
from scopstats.fitting.newton import maximise, orthonormal
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.span import (
    Span,
    block_directions,
    residualise,
    stack_directions,
    unit,
)
from scopstats.tolerances import LEAST_ROOM, TIE, TINY


class Fit:
    """
    Attributes
    ----------
    basis : r × n orthonormal basis of the scaled columns
    residual : the Pearson residual, orthogonal to `basis`
    root : how the columns are scaled
    group_means : what takes any groups' intercepts out of them first
    """

    def __init__(self, outcome: Outcome, span: Span, near: "Fit | None" = None) -> None:
        self.outcome, self.span = outcome, span
        self._smaller: dict[Hashable, Fit] = {}
        y, root_weights = outcome.y, outcome.root_weights
        if outcome.is_least_squares:
            target = outcome.centred_target
            if () not in span.coordinates:
                target = root_weights * (y - outcome.offset)
            self.root, self.basis = Root(root_weights), span.basis
            self.group_means = outcome.group_means
            self.coordinates = span.basis @ target
            self.residual = target - self.coordinates @ span.basis
        else:
            columns = span.basis / root_weights
            self.maximum = maximise(columns, outcome, near.eta if near else None)
            self.coordinates = self.maximum.coefficients
            likelihood, groups = self.maximum.likelihood, outcome.groups
            self.root = likelihood.root
            self.group_means = (
                GroupMeans(groups, likelihood.information) if groups else None
            )
            self.basis = orthonormal(self.scaled(columns))
            self.residual = residualise(likelihood.residual, self.basis)
        self.rss = float(self.residual @ self.residual)
        self.deviance = self.rss if outcome.is_least_squares else self.maximum.deviance
        self.null_deviance: float = near.null_deviance if near else self.deviance

    @classmethod
    def intercept_only(cls, outcome: Outcome) -> "Fit":
        return cls(outcome, Span.intercept(outcome.root_weights))

    @property
    def scale(self) -> Floats:
        return self.root.scale

    @property
    def dependence(self) -> Dependence:
        """Of the rows of `residual`."""
        return self.outcome.test_dependence

    def scaled(self, columns: Floats) -> Floats:
        means = self.group_means
        return self.root.scaled(means.within(columns) if means else columns)

    def added(self, columns: Floats) -> AddedVariables:
        """What the k × n columns add to the model, as one candidate."""
        new = block_directions(self.scaled(columns), self.basis)
        return AddedVariables(
            self, new[None] if len(new) else np.zeros((1, 1, len(self.residual)))
        )

    def each_added(self, columns: Floats) -> AddedVariables:
        """What each of B × n columns adds to the model, by itself."""
        return AddedVariables(
            self, stack_directions(self.scaled(columns[:, None, :]), self.basis)
        )

    def additions(self, stack: Floats) -> Iterator[AddedVariables]:
        """What each of B × k × n candidates adds: single columns all at once."""
        if stack.shape[1] == 1:
            return iter([self.each_added(stack[:, 0])])
        return map(self.added, stack)

    def gain(self, added: AddedVariables) -> Floats:
        """The score statistics of some candidates."""
        if not self.outcome.family.has_baseline:
            return np.vecdot(added.score, added.score)
        # The baseline takes information from them, and through the model's columns.
        likelihood, through_model = self._baseline
        own = likelihood.overlap(added.columns.reshape(-1, self.n_rows))
        lost = np.hstack([own, own @ through_model]).reshape(*added.score.shape, -1)
        left = np.eye(added.rank) - lost @ lost.mT
        return block_gains(left, added.score, np.ones(added.score.shape))[0]

    @cached_property
    def _baseline(self) -> tuple[ProfileLikelihood, Floats]:
        likelihood = self.maximum.likelihood
        assert isinstance(likelihood, ProfileLikelihood)
        overlap = likelihood.overlap(self.root.unscaled(self.basis))
        shares, axes = np.linalg.eigh(overlap @ overlap.T)
        is_left = shares < 1 - LEAST_ROOM
        return likelihood, overlap.T @ axes[:, is_left] / np.sqrt(1 - shares[is_left])

    @property
    def row_scores(self) -> Floats:
        """A column's score is its inner product with these."""
        return self.residual * self.scale

    @property
    def row_information(self) -> Floats:
        return self.scale**2

    def plus(self, columns: Mapping[Any, Floats]) -> "Fit":
        span, outcome = self.span, self.outcome
        for term, each in columns.items():
            span = span.plus(term, outcome.within(each) * outcome.root_weights)
        return Fit(self.outcome, span, self) if columns else self

    def beside(self, columns: Floats) -> "Fit":
        """For tests: with columns that are only controls. Several linear predictors
        would make a refit slow and often unbounded, so they take one Newton step."""
        if not self.root.is_stacked:
            return self.plus({"controls": columns})
        wider, new = copy(self), block_directions(self.scaled(columns), self.basis)
        wider.basis = np.vstack([self.basis, new])
        wider.residual = residualise(self.residual, new)
        wider.leverage = self.leverage + np.einsum("rn,rn->n", new, new)
        return wider

    def minus(self, term: Hashable) -> "Fit":
        if term not in self._smaller:  # a term that fails its test is removed next
            self._smaller = {term: Fit(self.outcome, self.span.minus(term), self)}
        return self._smaller[term]

    @property
    def n_rows(self) -> int:
        return len(self.outcome.y)

    @property
    def rank(self) -> int:
        return len(self.basis)

    @property
    def df_resid(self) -> int:
        return self.n_rows * self.root.width - self.rank - self.outcome.n_absorbed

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
        return self.outcome.is_plain and np.ptp(self.scale) <= TIE * self.scale.max()

    @cached_property
    def leverage(self) -> Floats:
        """A test divides each residual by one less this. The groups' intercepts count
        for just enough to undo its shrinking: pairs would else double a variance."""
        leverage = np.einsum("rn,rn->n", self.basis, self.basis)
        if self.group_means:
            leverage += 1 - np.sqrt(1 - self.group_means.leverage)
        return leverage

    def _own_directions(self, term: Hashable) -> Floats:
        """Among the coordinates, which each linear predictor has in turn."""
        own, width = self.span.own_directions[term], self.root.width
        return own if width == 1 else np.kron(np.eye(width), own)

    def wald(self, term: Hashable) -> tuple[float, int]:
        """The gain that a term of the model accounts for, and its rank.

        For least squares this is exact; for a GLM it needs no refit.
        """
        own = self._own_directions(term)
        size = own @ self.coordinates
        if self.outcome.is_least_squares or not len(own):
            return float(size @ size), len(own)
        root = own @ self._covariance_root
        return float(size @ np.linalg.solve(root @ root.T, size)), len(own)

    def own_effect(self, term: Hashable) -> Floats:
        """The unit vector by which the fit would change without a term."""
        own = self._own_directions(term)
        size = own @ self.coordinates
        if not self.outcome.is_least_squares and len(own):
            own = own @ self._covariance_root
            size = np.linalg.solve(own @ own.T, size)
        direction = size @ own
        return unit(direction / max(np.abs(direction).max(), TINY)) @ self.basis

    @cached_property
    def _covariance_root(self) -> Floats:
        scaled = self.scaled(self.span.basis / self.outcome.root_weights)
        return np.linalg.inv(self.basis @ scaled.T)
