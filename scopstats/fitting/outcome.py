"""The response, with all that is known of each row besides its predictors."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NoReturn

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.dependence.dependence import Dependence
from scopstats.dependence.independent import Independent
from scopstats.dependence.stacked import Stacked
from scopstats.errors import ScopError
from scopstats.families import LEAST_SQUARES
from scopstats.families.family import Family
from scopstats.families.likelihood import Likelihood
from scopstats.fitting.groups import GroupMeans, Groups
from scopstats.tolerances import TIE


@dataclass(frozen=True)
class Outcome:
    y: Floats
    family: Family
    weights: Floats  # with mean 1, unless they count trials
    offset: Floats
    dependence: Dependence = field(default_factory=Independent)
    bounds: tuple[float, float] | None = None
    groups: Groups | None = None  # the fixed effects, or a Cox model's strata

    @property
    def has_fixed_effects(self) -> bool:
        return self.groups is not None and self.family.takes_fixed_effects

    @property
    def is_plain(self) -> bool:
        """Whether it is a GLM with one intercept."""
        return self.family.is_glm and self.groups is None

    def refuse(self, subject: str, remedy: str) -> NoReturn:
        kind = f"family {self.family.name!r}"
        kind = "fixed effects" if self.has_fixed_effects else kind
        raise ScopError(f"{subject} does not work with {kind}. {remedy}")

    def require_plain(self, subject: str, remedy: str) -> None:
        if not self.is_plain:
            self.refuse(subject, remedy)

    @property
    def is_constant(self) -> bool:
        return self.family.is_constant(self.y)

    @property
    def is_least_squares(self) -> bool:
        return self.family.is_least_squares

    @cached_property
    def is_two_valued(self) -> bool:
        return bool(((self.y == self.y.min()) | (self.y == self.y.max())).all())

    @property
    def is_binary(self) -> bool:
        return self.is_two_valued and self.family.takes_classes

    @cached_property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.weights) > TIE)

    @cached_property
    def root_weights(self) -> Floats:
        return np.sqrt(self.weights)

    def unweighted(self, columns: Floats) -> Floats:
        """Columns that were multiplied by `root_weights`, as they were before."""
        return columns / self.root_weights if (self.weights != 1).any() else columns

    @cached_property
    def group_means(self) -> GroupMeans | None:
        return GroupMeans(self.groups, self.weights) if self.groups else None

    @property
    def n_absorbed(self) -> int:
        """The degrees of freedom that the groups take, besides the constant's."""
        return self.group_means.rank if self.group_means else 0

    def within(self, columns: Floats) -> Floats:
        """Less what the groups explain, if there are any."""
        return self.group_means.within(columns) if self.group_means else columns

    def n_parameters(self, n_coefficients: float) -> float:
        absorbed = self.n_absorbed if self.has_fixed_effects else 0
        return self.family.n_parameters(n_coefficients) + absorbed

    @cached_property
    def centred_target(self) -> Floats:
        """What least squares fits; a distant origin would cost it precision."""
        target = self.within(self.y - self.offset)
        return self.root_weights * (target - target.mean())

    @cached_property
    def rounding_error(self) -> float:
        """The residual sum of squares that storing y as floats can cause."""
        return len(self.y) * (4e-16 * float(np.abs(self.y).max())) ** 2

    @property
    def level(self) -> Floats | float:
        """About the intercept of a model that has nothing else."""
        return self.family.level(self.y, self.weights) - float(self.offset.mean())

    @cached_property
    def level_deviance(self) -> float:
        return self.deviance(self.level + self.offset)

    def at(self, eta: Floats) -> Likelihood:
        return self.family.at(self.y, eta, self.weights)

    def scores(self, eta: Floats) -> Floats:
        return self.at(eta).scores

    def row_scale(self, eta: Floats) -> Floats:
        """The root of each row's information, which turns a fit into least squares."""
        return self.at(eta).root.scale

    def deviance(self, eta: Floats) -> float:
        return self.at(eta).deviance

    @cached_property
    def test_dependence(self) -> Dependence:
        """That of the rows of the least squares into which a fit is turned."""
        if self.family.is_glm:
            return self.dependence
        if not self.family.shape:
            return self.dependence.in_units()
        return Stacked(self.dependence, len(self.y), self.family.shape[0] + 1)

    def interval_df(self, df_resid: float) -> float:
        """For the t distribution of an estimate; infinite for the normal."""
        return self.dependence.df(df_resid if self.is_least_squares else np.inf)

    def net_of_offset(self) -> Floats:
        """The response as it would be with no offset: a rate, say."""
        with np.errstate(all="ignore"):
            return self.family.mean(self.family.link(self.y) - self.offset)

    def subset(self, rows: Mask | slice) -> "Outcome":
        """A copy of some rows."""
        family, y = self.family.on_rows(rows, self.y)
        weights, offset = self.weights[rows].copy(), self.offset[rows].copy()
        weights /= 1 if family.weights_are_trials else weights.mean()
        dependence, groups = self.dependence.subset(rows), self.groups
        groups = groups and groups.subset(rows)
        return Outcome(y, family, weights, offset, dependence, self.bounds, groups)

    @property
    def events(self) -> Floats:
        """For each row, a count that a split should share out evenly."""
        if not self.family.is_glm:  # its events, or the number of its class
            return self.y
        has_events = self.is_two_valued or not self.is_least_squares
        return has_events * (self.y > self.y.min()).astype(float)

    def smoothed(self, extra: Floats) -> "Outcome":
        y, weights = self.family.smoothed(self.y, self.weights, extra)
        return replace(self, y=y, weights=weights)

    def for_least_squares(self, y: Floats) -> "Outcome":
        """Another response on the same rows, with no offset."""
        return replace(self, y=y, family=LEAST_SQUARES, offset=0 * y, bounds=None)

    def for_search(self) -> "Outcome":
        if not self.is_weighted or self.family.weights_are_trials:
            return self
        weights = self.family.weights_for_search(self.y, self.weights)
        return replace(self, weights=weights / weights.mean())
