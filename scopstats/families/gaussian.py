"""Least squares."""

import numpy as np

from scopstats.arrays import Floats
from scopstats.families.glm import GlmFamily
from scopstats.tolerances import TINY


class Gaussian(GlmFamily):
    name, link_name, model_name = "gaussian", "identity", "least squares"
    pygam_model = "LinearGAM"
    is_least_squares = takes_classes = takes_fixed_effects = True

    def score(self, y: Floats, mean: Floats) -> Floats:
        return y - mean

    def information(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> float:
        return float(weights @ (y - eta) ** 2)

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats) -> float:
        variance = max(self.deviance(y, eta, weights) / len(y), TINY)
        return (np.log(weights).sum() - len(y) * (np.log(2 * np.pi * variance) + 1)) / 2

    def misfit(self, deviance: Floats, n_rows: int) -> Floats:
        return n_rows * np.log(deviance / n_rows)

    def effect_name(self, response: str) -> str:
        return response

    def plotted_residuals(self, y: Floats, mean: Floats) -> tuple[Floats, str]:
        return y - mean, "Residual"
