"""Logistic regression, for a response with two values."""

import numpy as np
from scipy import special

from scopstats.arrays import Floats
from scopstats.families.glm import GlmFamily
from scopstats.families.likelihood import LEAST_INFORMATION


class Binomial(GlmFamily):
    name, link_name, model_name = "binomial", "logit", "logistic model"
    pygam_model = "LogisticGAM"
    estimates_dispersion = False
    models_events = takes_classes = True
    ratio_name = "Odds ratio"

    def link(self, mean: Floats) -> Floats:
        return special.logit(mean)

    def mean(self, eta: Floats) -> Floats:
        return logistic(eta)

    def score(self, y: Floats, mean: Floats) -> Floats:
        return y - mean

    def information(self, mean: Floats) -> Floats:
        return np.maximum(mean * (1 - mean), LEAST_INFORMATION)

    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> float:
        return 2 * float(weights @ (softplus(eta) - y * eta))

    def smoothed(
        self, y: Floats, weights: Floats, extra: Floats
    ) -> tuple[Floats, Floats]:
        return (weights * y + extra / 2) / (weights + extra), weights + extra

    def weights_for_search(self, y: Floats, weights: Floats) -> Floats:
        """Case-control weights shift only the intercept, and would leave no power.

        Medians, so that a few heavy rows do not pass for such a design.
        """
        return weights / np.where(y == 1, *(np.median(weights[y == k]) for k in (1, 0)))

    def effective_rows(self, y: Floats) -> float:
        return min(len(y), 4 * y.sum(), 4 * (len(y) - y.sum()))

    def effect_name(self, response: str) -> str:
        return "the log odds"

    def plotted_residuals(self, y: Floats, mean: Floats) -> tuple[Floats, str]:
        return y - mean, "Residual"


def logistic(x: Floats) -> Floats:
    """1 / (1 + e⁻ˣ); faster than `special.expit`."""
    return 1 / (1 + np.exp(-np.maximum(x, -700)))


def softplus(x: Floats) -> Floats:
    """log(1 + eˣ); several times faster than `np.logaddexp`."""
    return np.maximum(x, 0) + np.log(1 + np.exp(-np.abs(x)))
