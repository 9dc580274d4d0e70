"""Positive amounts whose spread grows with their mean, on a log link."""

from typing import Any

import numpy as np
from scipy import special

from scopstats.arrays import Floats
from scopstats.errors import ScopError, counted
from scopstats.families.family import LogLink
from scopstats.families.glm import GlmFamily


class Gamma(LogLink, GlmFamily):
    name = "gamma"
    pygam_model = "GammaGAM"
    ratio_name = "Mean ratio"

    def check(self, y: Floats, name: str) -> None:
        if count := int((y <= 0).sum()):
            raise ScopError(
                f"{name} is 0 or negative in {counted(count, 'row')}, which a gamma "
                "response never is. For amounts with zeros, use family='tweedie'."
            )

    def score(self, y: Floats, mean: Floats) -> Floats:
        return y / mean - 1

    def information(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def curvature(self, y: Floats, mean: Floats) -> Floats:
        return y / mean

    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> float:
        return 2 * float(weights @ (y / self.mean(eta) - 1 - np.log(y) + eta))

    def misfit(self, deviance: Floats, n_rows: int) -> Floats:
        """At the dispersion deviance / n, as in R."""
        shape = n_rows / np.maximum(deviance, 1e-12 * n_rows)
        return n_rows * (1 + 2 * (special.gammaln(shape) - shape * (np.log(shape) - 1)))

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats) -> float:
        misfit = self.misfit(np.array(self.deviance(y, eta, weights)), len(y))
        return float(-misfit / 2 - weights @ np.log(y))

    def for_statsmodels(self, families: Any) -> Any:
        return families.Gamma(families.links.Log())
