"""The families of generalised linear models."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from scopstats.arrays import Floats
from scopstats.families.family import Family
from scopstats.families.likelihood import Likelihood


class GlmFamily(Family):
    """Each row has a mean, and a likelihood that needs no other row."""

    is_glm = estimates_dispersion = True

    @abstractmethod
    def score(self, y: Floats, mean: Floats) -> Floats:
        """The derivative of each row's log-likelihood in its linear predictor, at
        dispersion 1."""

    @abstractmethod
    def information(self, mean: Floats) -> Floats:
        """The variance of that score."""

    def curvature(self, y: Floats, mean: Floats) -> Floats:
        """Minus the derivative of that score. Only a link that is not canonical makes
        it differ from the information."""
        return self.information(mean)

    @abstractmethod
    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> float: ...

    def at(self, y: Floats, eta: Floats, weights: Floats) -> Likelihood:
        return _GlmLikelihood(self, y, eta, weights)

    def level(self, y: Floats, weights: Floats) -> float:
        return float(self.link(weights @ y / weights.sum()))

    def plotted_residuals(self, y: Floats, mean: Floats) -> tuple[Floats, str]:
        return self.score(y, mean) / np.sqrt(self.information(mean)), "Pearson residual"


class _GlmLikelihood(Likelihood):
    def __init__(
        self, family: GlmFamily, y: Floats, eta: Floats, weights: Floats
    ) -> None:
        self._family, self._y, self._eta, self._weights = family, y, eta, weights

    @cached_property
    def _mean(self) -> Floats:
        return self._family.mean(self._eta)

    @cached_property
    def deviance(self) -> float:
        return self._family.deviance(self._y, self._eta, self._weights)

    @cached_property
    def scores(self) -> Floats:
        return self._weights * self._family.score(self._y, self._mean)

    @cached_property
    def information(self) -> Floats:
        return self._weights * self._family.information(self._mean)

    @property
    def curvature(self) -> Floats:
        return self._weights * self._family.curvature(self._y, self._mean)
