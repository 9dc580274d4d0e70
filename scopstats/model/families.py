"""The distributions of the response, each with its canonical link."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from scopstats.arrays import Floats


class Family(ABC):
    name: str
    link_name: str

    @abstractmethod
    def link(self, mean: Floats) -> Floats: ...

    @abstractmethod
    def mean(self, eta: Floats) -> Floats: ...

    @abstractmethod
    def variance(self, mean: Floats) -> Floats: ...

    @abstractmethod
    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> float: ...

    @abstractmethod
    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats) -> float: ...

    def aic(self, y: Floats, eta: Floats, weights: Floats, df: float) -> float:
        """As statsmodels counts it: the error variance is not a parameter."""
        return 2 * df - 2 * self.log_likelihood(y, eta, weights)


class Gaussian(Family):
    name, link_name = "gaussian", "identity"

    def link(self, mean: Floats) -> Floats:
        return mean

    def mean(self, eta: Floats) -> Floats:
        return eta

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> float:
        return float(weights @ (y - eta) ** 2)

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats) -> float:
        variance = max(self.deviance(y, eta, weights) / len(y), 1e-300)
        return (np.log(weights).sum() - len(y) * (np.log(2 * np.pi * variance) + 1)) / 2


class Binomial(Family):
    name, link_name = "binomial", "logit"

    def link(self, mean: Floats) -> Floats:
        return special.logit(mean)

    def mean(self, eta: Floats) -> Floats:
        return special.expit(eta)

    def variance(self, mean: Floats) -> Floats:
        return np.maximum(mean * (1 - mean), 1e-15)

    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> float:
        return -2 * self.log_likelihood(y, eta, weights)

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats) -> float:
        return float(weights @ (y * eta - softplus(eta)))


class Poisson(Family):
    name, link_name = "poisson", "log"

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    def mean(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(eta, 600))

    def variance(self, mean: Floats) -> Floats:
        return np.maximum(mean, 1e-15)

    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> float:
        rows = special.xlogy(y, y) - y * eta - y + self.mean(eta)
        return 2 * float(weights @ rows)

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats) -> float:
        return float(weights @ (y * eta - self.mean(eta) - special.gammaln(y + 1)))


def softplus(x: Floats) -> Floats:
    """log(1 + eˣ); several times faster than `np.logaddexp`."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


FAMILIES = {family.name: family for family in (Gaussian(), Binomial(), Poisson())}
