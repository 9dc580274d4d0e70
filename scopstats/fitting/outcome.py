"""The response, with all that is known of each row besides its predictors."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.dependence.dependence import Dependence
from scopstats.dependence.independent import Independent
from scopstats.families import LEAST_SQUARES
from scopstats.families.family import Family
from scopstats.tolerances import TIE


@dataclass(frozen=True)
class Outcome:
    y: Floats
    family: Family
    weights: Floats  # with mean 1
    offset: Floats
    dependence: Dependence = field(default_factory=Independent)
    bounds: tuple[float, float] | None = None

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

    @cached_property
    def centred_target(self) -> Floats:
        """What least squares fits; a distant origin would cost it precision."""
        target = self.y - self.offset
        return self.root_weights * (target - target.mean())

    @cached_property
    def rounding_error(self) -> float:
        """The residual sum of squares that storing y as floats can cause."""
        return len(self.y) * (4e-16 * float(np.abs(self.y).max())) ** 2

    @property
    def level(self) -> float:
        """About the intercept of a model that has nothing else."""
        mean = self.weights @ self.y / self.weights.sum()
        return float(self.family.link(mean) - self.offset.mean())

    def scores(self, eta: Floats) -> Floats:
        return self.weights * self.family.score(self.y, eta)

    def row_scale(self, eta: Floats) -> Floats:
        """The root of each row's information, which turns a fit into least squares."""
        return np.sqrt(self.weights * self.family.information(eta))

    def deviance(self, eta: Floats) -> float:
        return self.family.deviance(self.y, eta, self.weights)

    def interval_df(self, df_resid: float) -> float:
        """For the t distribution of an estimate; infinite for the normal."""
        return self.dependence.df(df_resid if self.is_least_squares else np.inf)

    def net_of_offset(self) -> Floats:
        """The response as it would be with no offset: a rate, say."""
        with np.errstate(all="ignore"):
            return self.family.mean(self.family.link(self.y) - self.offset)

    def subset(self, rows: Mask | slice) -> "Outcome":
        """A copy of some rows."""
        y, weights, offset = (
            a[rows].copy() for a in (self.y, self.weights, self.offset)
        )
        dependence = self.dependence.subset(rows)
        return Outcome(
            y, self.family, weights / weights.mean(), offset, dependence, self.bounds
        )

    @property
    def events(self) -> Floats:
        """The rows that a split should share out evenly."""
        has_events = self.is_two_valued or not self.is_least_squares
        return has_events * (self.y > self.y.min()).astype(float)

    def smoothed(self, extra: Floats) -> "Outcome":
        y, weights = self.family.smoothed(self.y, self.weights, extra)
        return replace(self, y=y, weights=weights)

    def for_least_squares(self, y: Floats) -> "Outcome":
        """Another response on the same rows, with no offset."""
        return Outcome(y, LEAST_SQUARES, self.weights, 0 * y, self.dependence)

    def for_search(self) -> "Outcome":
        if not self.is_weighted:
            return self
        weights = self.family.weights_for_search(self.y, self.weights)
        return replace(self, weights=weights / weights.mean())
