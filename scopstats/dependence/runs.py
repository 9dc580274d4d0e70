"""Clusters that nobody declared, found as runs of rows."""

from collections.abc import Callable

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.dependence.clustered import Clustered
from scopstats.tolerances import TINY


class Runs(Clustered):
    """A finding should cost no more power than it must. So the tests weigh the rows as
    for a random effect of each run, and the clusters' sandwich guards that model."""

    option = ""
    filters_rows = True

    def subset(self, rows: Mask | slice) -> "Runs":
        return Runs(super().subset(rows).labels, self.name)

    def whitener(self, residual: Floats) -> Callable[[Floats], Floats]:
        """It takes from each row a share of its run's mean."""
        sizes = np.bincount(self.labels)
        means = self.total(residual) / sizes
        within = residual - means[self.labels]
        noise = float(within @ within) / max(len(residual) - len(sizes), 1) + TINY
        between = max(float(np.mean(means**2 - noise / sizes)), 0)
        shares = (1 - np.sqrt(noise / (noise + sizes * between))) / sizes
        return lambda x: x - (shares * self.total(x))[..., self.labels]
