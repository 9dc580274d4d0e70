"""What the rest of the package may ask of a likelihood."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from scopstats.arrays import Floats
from scopstats.errors import ScopError


class Family(ABC):
    """A likelihood, as a function of each row's linear predictor, `eta`."""

    name: str
    link_name: str
    model_name = ""  # if it has a familiar one
    pygam_model = ""  # the name of pygam's class, if there is one
    is_least_squares = False  # so that one step fits it, and row weights never change
    estimates_dispersion = True  # in the tests; else the mean settles the variance
    models_events = False  # the response is always coded as 0 and 1
    takes_classes = False  # two values are classes, not quantities

    def check(self, y: Floats, name: str) -> None:  # noqa: B027
        """Refuse a response that this family cannot have given."""

    @abstractmethod
    def link(self, mean: Floats) -> Floats: ...

    @abstractmethod
    def mean(self, eta: Floats) -> Floats: ...

    @abstractmethod
    def score(self, y: Floats, eta: Floats) -> Floats:
        """The derivative of each row's log-likelihood in `eta`, at dispersion 1."""

    @abstractmethod
    def information(self, eta: Floats) -> Floats:
        """The variance of that score."""

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        """Minus the derivative of that score. Only a link that is not canonical makes
        it differ from the information."""
        return self.information(eta)

    @abstractmethod
    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> float: ...

    @abstractmethod
    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats) -> float: ...

    def misfit(self, deviance: Floats, n_rows: int) -> Floats:
        """−2 log-likelihood but for a constant, as AIC and BIC compare it."""
        return deviance

    def smoothed(
        self, y: Floats, weights: Floats, extra: Floats
    ) -> tuple[Floats, Floats]:
        """The response and the weights with `extra` rows of made-up data added to each
        row, which keep the estimates finite where the classes are separated."""
        return y, weights

    def weights_for_search(self, y: Floats, weights: Floats) -> Floats:
        return weights

    def effective_rows(self, y: Floats) -> float:
        """How many rows of a continuous response would be worth as much."""
        return len(y)

    def effect_name(self, response: str) -> str:
        """What the linear predictor measures."""
        return f"{self.link_name} mean {response}"

    def plotted_residuals(self, y: Floats, mean: Floats) -> tuple[Floats, str]:
        eta = self.link(mean)
        return self.score(y, eta) / np.sqrt(self.information(eta)), "Pearson residual"

    def for_statsmodels(self, families: Any) -> Any:
        """This family, from the module `statsmodels.api.families`."""
        return getattr(families, self.name.title())()

    def pygam_offset(self, offset: Floats) -> dict[str, Floats]:
        """The options with which pygam's `fit` takes an offset."""
        raise ScopError(f"pygam has no offset for a {self.name} response. Use .table.")
