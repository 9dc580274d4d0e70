"""The current model, seen as least squares.

A GLM is least squares on Pearson residuals once each row is multiplied by `scale`,
so one set of tests serves every family. A fit is immutable: moves return a new one.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from scopstats.arrays import Floats, Ints
from scopstats.dependence.dependence import Dependence
from scopstats.families.likelihood import ProfileLikelihood, Root
from scopstats.fitting.added import AddedVariables
from scopstats.fitting.block_gains import block_gains
from scopstats.fitting.groups import GroupMeans
from scopstats.fitting.newton import MANY_COLUMNS, maximise, orthonormal
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.span import (
    Basis,
    Span,
    block_directions,
    multiplied_out,
    norms,
    residualise,
    stack_directions,
    unit,
)
from scopstats.tolerances import LEAST_ROOM, TIE, TINY

_Result = TypeVar("_Result")


class Fit:
    """
    Attributes
    ----------
    basis : r × n orthonormal basis of the scaled columns
    residual : the Pearson residual, orthogonal to `basis`
    root : how the columns are scaled
    group_means : what takes any groups' intercepts out of them first
    """

    def __init__(
        self,
        outcome: Outcome,
        span: Span,
        near: "Fit | None" = None,
        extends: bool = False,
    ) -> None:
        """`near` is a similar fit. If this `extends` it, their spans begin alike."""
        self.outcome, self.span = outcome, span
        self._smaller: dict[Hashable, Fit] = {}
        self._remembered: dict[Any, Any] = {}
        if outcome.is_least_squares:
            self._project(near if extends else None)
        else:
            self._maximise(near, extends)
        self.rss = float(self.residual @ self.residual)
        self.deviance = self.rss if outcome.is_least_squares else self.maximum.deviance
        self.null_deviance: float = near.null_deviance if near else self.deviance

    def _project(self, smaller: "Fit | None") -> None:
        outcome, new, known = self.outcome, self.span.basis, np.zeros(0)
        self.root = Root(outcome.root_weights)
        self._basis: Basis = self.span.basis
        self.group_means = outcome.group_means
        if smaller:
            target, known = smaller.residual, smaller.coordinates
            new = self.basis[smaller.rank :]
            self.leverage = smaller.leverage + np.einsum("rn,rn->n", new, new)
        elif () in self.span.coordinates:
            target = outcome.centred_target
        else:
            target = outcome.root_weights * (outcome.y - outcome.offset)
        sizes = new @ target
        self.coordinates: Floats = np.append(known, sizes)
        self.residual: Floats = target - sizes @ new

    def _maximise(self, near: "Fit | None", extends: bool) -> None:
        outcome, columns = self.outcome, self.outcome.unweighted(self.span.basis)
        curvature = None
        if near and extends and outcome.is_plain and near.rank >= MANY_COLUMNS:
            curvature = near._information_of(columns)
        start = near.eta if near else None
        self.maximum = maximise(columns, outcome, start, curvature=curvature)
        self.coordinates = self.maximum.coefficients
        likelihood, groups = self.maximum.likelihood, outcome.groups
        self.root = likelihood.root
        self.group_means = (
            GroupMeans(groups, likelihood.information) if groups else None
        )
        self._basis, transform = orthonormal(self.scaled(columns))
        self._covariance_root = transform.T
        self.residual = residualise(likelihood.residual, self._basis)

    def _information_of(self, columns: Floats) -> Floats | None:
        """At this fit, for its own columns and some more; None if it is nearly
        singular."""
        if self.maximum.diverging.any():
            return None
        root = np.linalg.inv(self._covariance_root)
        border = (columns[self.rank :] * self.row_information) @ columns.T
        upper = np.hstack([root.T @ root, border[:, : self.rank].T])
        information = np.vstack([upper, border])
        return information + 1e-12 * np.trace(information) * np.eye(len(columns))

    @property
    def basis(self) -> Floats:
        self._basis = multiplied_out(self._basis)
        return self._basis

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_remembered": {}}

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

    def remembered(self, function: Callable[["Fit"], _Result]) -> _Result:
        """What a test needs of this fit for all its candidates, worked out once."""
        if function not in self._remembered:
            self._remembered[function] = function(self)
        return cast(_Result, self._remembered[function])

    def scaled(self, columns: Floats) -> Floats:
        means = self.group_means
        return self.root.scaled(means.within(columns) if means else columns)

    def added(self, columns: Floats) -> AddedVariables:
        """What the k × n columns add to the model, as one candidate."""
        new = block_directions(self.scaled(columns), self._basis)
        return AddedVariables(
            self, new[None] if len(new) else np.zeros((1, 1, len(self.residual)))
        )

    def each_added(self, columns: Floats) -> AddedVariables:
        """What each of B × n columns adds to the model, by itself."""
        return AddedVariables(
            self, stack_directions(self.scaled(columns[:, None, :]), self._basis)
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
        return Fit(self.outcome, span, self, extends=True) if columns else self

    def beside(self, columns: Floats) -> "Fit":
        """For tests: with columns that are only controls. Several linear predictors
        would make a refit slow and often unbounded, so they take one Newton step."""
        if not self.root.is_stacked:
            return self.plus({"controls": columns})
        wider, new = copy(self), block_directions(self.scaled(columns), self._basis)
        wider._basis = np.vstack([self.basis, new])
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
        return len(self._basis)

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

    def axes(self, own: Floats) -> tuple[Floats, Floats]:
        """For each row of `own`, a coefficient in the span's coordinates: the unit
        vector, in those of `basis`, that the fit would lose with it; and its Wald z."""
        sizes = own @ self.coordinates
        if self.outcome.is_least_squares:
            return own, sizes
        axes = own @ self._covariance_root
        lengths = norms(axes)
        return axes / lengths[:, None], sizes / lengths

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

    def walds(self, terms: Sequence[Hashable]) -> tuple[Floats, Ints]:
        """As `wald`; the terms of one coefficient are taken all at once."""
        own = list(map(self._own_directions, terms))
        gain, rank = np.zeros(len(own)), np.array(list(map(len, own)))
        if singles := [each for each in own if len(each) == 1]:
            gain[rank == 1] = self.axes(np.concatenate(singles))[1] ** 2
        for i in np.flatnonzero(rank > 1).tolist():
            gain[i] = self.wald(terms[i])[0]
        return gain, rank

    def own_effects(self, terms: Iterable[Hashable]) -> Floats:
        """For each term, the unit vector by which the fit would change without it."""
        axes = []
        for own in map(self._own_directions, terms):
            size = own @ self.coordinates
            if not self.outcome.is_least_squares and len(own):
                own = own @ self._covariance_root
                size = np.linalg.solve(own @ own.T, size)
            axis = size @ own
            axes.append(axis / max(np.abs(axis).max(), TINY))
        return unit(np.array(axes)) @ self.basis
