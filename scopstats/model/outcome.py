"""The response, with all that is known of each row besides its predictors."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scopstats.arrays import Floats, Ints, Mask
from scopstats.model.families import FAMILIES, Family


@dataclass(frozen=True)
class Outcome:
    y: Floats
    family: Family
    weights: Floats  # with mean 1
    offset: Floats
    clusters: Ints | None = None  # numbered from 0
    bounds: tuple[float, float] | None = None

    @property
    def is_linear(self) -> bool:
        return self.family.name == "gaussian"

    @property
    def is_logistic(self) -> bool:
        return self.family.name == "binomial"

    @cached_property
    def is_two_valued(self) -> bool:
        return bool(((self.y == self.y.min()) | (self.y == self.y.max())).all())

    @property
    def is_binary(self) -> bool:
        """Counts that happen to take two values are not."""
        return self.is_two_valued and self.family.name != "poisson"

    @cached_property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.weights) > 1e-9)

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
    def n_clusters(self) -> int:
        return 0 if self.clusters is None else int(self.clusters.max()) + 1

    def sum_by_cluster(self, values: Floats) -> Floats:
        """Sum the last axis, of rows, within each cluster, if there are any."""
        if self.clusters is None:
            return values
        order, starts = self._cluster_runs
        return np.add.reduceat(values[..., order], starts, axis=-1)

    @cached_property
    def _cluster_runs(self) -> tuple[Ints, Ints]:
        assert self.clusters is not None
        sizes = np.bincount(self.clusters)
        return np.argsort(self.clusters, kind="stable"), sizes.cumsum() - sizes

    def subset(self, rows: Mask | slice) -> "Outcome":
        """A copy of some rows."""
        y, weights, offset = (
            a[rows].copy() for a in (self.y, self.weights, self.offset)
        )
        clusters = self.clusters
        if clusters is not None:
            clusters = np.unique(clusters[rows], return_inverse=True)[1]
        return replace(
            self,
            y=y,
            weights=weights / weights.mean(),
            offset=offset,
            clusters=clusters,
        )

    def for_least_squares(self, y: Floats) -> "Outcome":
        """Another response on the same rows, with no offset."""
        gaussian = FAMILIES["gaussian"]
        return replace(self, y=y, family=gaussian, offset=0 * y, bounds=None)

    def unweighted(self) -> "Outcome":
        return replace(self, weights=np.ones(len(self.y)))

    def for_selection(self) -> "Outcome":
        """Case-control weights shift only the intercept, and would leave no power."""
        if not (self.is_logistic and self.is_weighted):
            return self
        event = self.y == 1
        # Medians, so that a few heavy rows do not pass for such a design.
        typical = [np.median(self.weights[rows]) for rows in (event, ~event)]
        weights = self.weights / np.where(event, *typical)
        return replace(self, weights=weights / weights.mean())
