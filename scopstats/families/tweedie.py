"""Amounts that may be 0, such as the cost of a year's claims, on a log link."""

from typing import Any

import numpy as np

from scopstats.arrays import Floats
from scopstats.errors import ScopError, counted
from scopstats.families.family import LogLink
from scopstats.families.glm import GlmFamily
from scopstats.tolerances import TINY


class Tweedie(LogLink, GlmFamily):
    """The variance grows as the mean to the power 1.5, midway between Poisson's and
    the gamma's. The tests and the standard errors hold whatever the true power is."""

    name, model_name = "tweedie", "variance power 1.5"
    ratio_name = "Mean ratio"

    def check(self, y: Floats, name: str) -> None:
        if count := int((y < 0).sum()):
            raise ScopError(
                f"{name} is negative in {counted(count, 'row')}, which a Tweedie "
                "response never is. Correct those values, or use family='gaussian'."
            )

    def score(self, y: Floats, mean: Floats) -> Floats:
        root = np.sqrt(mean)
        return y / root - root

    def information(self, mean: Floats) -> Floats:
        return np.sqrt(mean)

    def curvature(self, y: Floats, mean: Floats) -> Floats:
        root = np.sqrt(mean)
        return (y / root + root) / 2

    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> float:
        root = np.sqrt(self.mean(eta))
        return 4 * float(weights @ ((np.sqrt(y) - root) ** 2 / root))

    def misfit(self, deviance: Floats, n_rows: int) -> Floats:
        """The extended quasi-likelihood, at the dispersion deviance / n."""
        return n_rows * np.log(np.maximum(deviance, TINY) / n_rows)

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats) -> float:
        misfit = self.misfit(np.array(self.deviance(y, eta, weights)), len(y))
        rest = len(y) * np.log(2 * np.pi * np.e) + 1.5 * np.log(y[y > 0]).sum()
        return float(-(misfit + rest) / 2)

    def smoothed(
        self, y: Floats, weights: Floats, extra: Floats
    ) -> tuple[Floats, Floats]:
        """A group with nothing but zeros gets half of a typical amount."""
        return y + np.median(y[y > 0]) * extra / 2 / weights, weights

    def for_statsmodels(self, families: Any) -> Any:
        return families.Tweedie(families.links.Log(), var_power=1.5)
