"""What the rest of the package may ask of a distribution of the response."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.errors import ScopError
from scopstats.families.likelihood import Likelihood


class Family(ABC):
    """A likelihood, as a function of each row's linear predictor, `eta`.

    Those in `FAMILIES` know no data. One that needs more of the rows than their `y`,
    such as their times, is made anew for them.
    """

    name: str
    link_name: str
    model_name = ""  # if it has a familiar one
    ratio_name = ""  # of the exponential of a coefficient, if that means anything
    pygam_model = ""  # the name of pygam's class, if there is one
    is_glm = False  # each row has one mean, and a likelihood of its own
    is_least_squares = False  # so that one step fits it, and row weights never change
    estimates_dispersion = False  # in the tests; else the mean settles the variance
    has_baseline = False  # in the place of an intercept
    models_events = False  # the response is always coded as 0 and 1
    takes_classes = False  # two values are classes, not quantities
    takes_fixed_effects = False
    weights_are_trials = False  # so that their scale matters
    classes: tuple[Any, ...] = ()  # if y numbers them
    shape: tuple[int, ...] = ()  # of a row's linear predictor

    def check(self, y: Floats, name: str) -> None:  # noqa: B027
        """Refuse a response that this family cannot have given."""

    def on_rows(self, rows: Mask | slice, y: Floats) -> tuple["Family", Floats]:
        """The family and the response of some of the rows."""
        return self, y[rows].copy()

    def is_constant(self, y: Floats) -> bool:
        """Whether there is nothing to explain."""
        return bool(np.ptp(y) == 0)

    @abstractmethod
    def at(self, y: Floats, eta: Floats, weights: Floats) -> Likelihood: ...

    def link(self, mean: Floats) -> Floats:
        return mean

    def mean(self, eta: Floats) -> Floats:
        return eta

    def level(self, y: Floats, weights: Floats) -> Floats | float:
        """The linear predictor of a model with no terms."""
        return 0.0

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats) -> float:
        return -self.at(y, eta, weights).deviance / 2

    def misfit(self, deviance: Floats, n_rows: int) -> Floats:
        """−2 log-likelihood but for a constant, as AIC and BIC compare it."""
        return deviance

    def n_parameters(self, n_coefficients: float) -> float:
        """Those that AIC counts, given the coefficients with their intercepts."""
        return n_coefficients

    def n_observations(self, y: Floats) -> int:
        """Those that BIC counts."""
        return len(y)

    def least_dispersion(self, y: Floats, weights: Floats) -> float:
        """That a model which can fit every row may assume."""
        return 1e-200

    def n_events(self, y: Floats) -> int:
        """The rows that do not have the commonest response."""
        return len(y) - int(np.unique(y, return_counts=True)[1].max())

    def fewest_of_a_kind(self, y: Floats) -> int:
        """The fewest rows on which a whole set of coefficients rests."""
        return self.n_events(y)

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

    def sort_keys(self, y: Floats) -> list[Floats]:
        """The parts of the response, by any of which a file may be sorted."""
        return [y]

    def effect_name(self, response: str) -> str:
        """What the linear predictor measures."""
        return f"{self.link_name} mean {response}"

    def plotted_residuals(self, y: Floats, mean: Floats) -> tuple[Floats, str]:
        return y - mean, "Residual"

    def for_statsmodels(self, families: Any) -> Any:
        """This family, from the module `statsmodels.api.families`."""
        return getattr(families, self.name.title())()

    def pygam_offset(self, offset: Floats) -> dict[str, Floats]:
        """The options with which pygam's `fit` takes an offset."""
        raise ScopError(f"pygam has no offset for a {self.name} response. Use .table.")


class LogLink(Family):
    link_name = "log"

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    def mean(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(np.maximum(eta, -300), 300))
