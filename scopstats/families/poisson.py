"""Log-linear models for counts, which may be overdispersed."""

import numpy as np
from scipy import special

from scopstats.arrays import Floats
from scopstats.errors import ScopError, counted
from scopstats.families.family import LogLink
from scopstats.families.glm import GlmFamily
from scopstats.families.likelihood import LEAST_INFORMATION
from scopstats.tolerances import TINY


class Poisson(LogLink, GlmFamily):
    name = "poisson"
    pygam_model = "PoissonGAM"
    takes_fixed_effects = True
    ratio_name = "Rate ratio"

    def check(self, y: Floats, name: str) -> None:
        if count := int((y < 0).sum()):
            raise ScopError(
                f"{name} is negative in {counted(count, 'row')}, so it is not a "
                "count. Correct those values, or use family='gaussian'."
            )

    def least_dispersion(self, y: Floats, weights: Floats) -> float:
        """Many zeros can be fitted exactly, which would make a count seem noiseless."""
        if (y % 1).any():
            return super().least_dispersion(y, weights)
        return float(np.median(weights))

    def score(self, y: Floats, mean: Floats) -> Floats:
        return y - mean

    def information(self, mean: Floats) -> Floats:
        return np.maximum(mean, LEAST_INFORMATION)

    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> float:
        rows = y * (np.log(np.maximum(y, TINY)) - eta - 1) + self.mean(eta)
        return 2 * float(weights @ rows)

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats) -> float:
        return float(weights @ (y * eta - self.mean(eta) - special.gammaln(y + 1)))

    def smoothed(
        self, y: Floats, weights: Floats, extra: Floats
    ) -> tuple[Floats, Floats]:
        return y + extra / 2 / weights, weights

    def pygam_offset(self, offset: Floats) -> dict[str, Floats]:
        return {"exposure": np.exp(offset)}
