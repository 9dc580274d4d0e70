"""Cox's proportional hazards, by the partial likelihood."""

from functools import cached_property

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.families.family import LogLink
from scopstats.families.likelihood import LEAST_INFORMATION, ProfileLikelihood
from scopstats.families.risk_sets import RiskSets
from scopstats.tolerances import TINY


class Cox(LogLink):
    """The response says which rows end in an event. Its mean is the relative hazard."""

    name, model_name = "cox", "proportional hazards"
    has_baseline = True
    ratio_name = "Hazard ratio"
    risk_sets: RiskSets

    @classmethod
    def of(cls, risk_sets: RiskSets) -> "Cox":
        family = cls()
        family.risk_sets = risk_sets
        return family

    def on_rows(self, rows: Mask | slice, y: Floats) -> tuple["Cox", Floats]:
        return Cox.of(self.risk_sets.subset(rows)), y[rows].copy()

    def is_constant(self, y: Floats) -> bool:
        return not y.any()

    def at(self, y: Floats, eta: Floats, weights: Floats) -> "PartialLikelihood":
        return PartialLikelihood(self.risk_sets, eta, weights)

    def n_parameters(self, n_coefficients: float) -> float:
        return n_coefficients - 1

    def n_events(self, y: Floats) -> int:
        return int(y.sum())

    n_observations = n_events

    def effective_rows(self, y: Floats) -> float:
        return min(len(y), 2 * y.sum())

    def sort_keys(self, y: Floats) -> list[Floats]:
        return [self.risk_sets.stop, y] if np.ptp(y) else [self.risk_sets.stop]

    def plotted_residuals(self, y: Floats, mean: Floats) -> tuple[Floats, str]:
        return y - mean, "Martingale residual"

    def effect_name(self, response: str) -> str:
        return "the log hazard"


class PartialLikelihood(ProfileLikelihood):
    """A row's score is its martingale residual: its events, less those expected."""

    def __init__(self, sets: RiskSets, eta: Floats, weights: Floats) -> None:
        self.sets, self._level = sets, eta.max()
        self._eta = np.maximum(eta - self._level, -300)
        self.events = weights * sets.is_event
        self._risks = weights * np.exp(self._eta)
        # For each event: its weight, and the risk that it was drawn from. Rounding
        # must not leave that below the risk of its own row.
        self.event_weights, own = sets.of_events(np.array([weights, self._risks]))
        self._totals = np.maximum(sets.at_risk(self._risks), np.maximum(own, TINY))
        self._hazards = self.event_weights / self._totals

    @cached_property
    def deviance(self) -> float:
        drawn = self.event_weights @ np.log(self._totals)
        return 2 * float(drawn - self.events @ self._eta)

    def expected(self, factors: Floats | float = 1.0) -> Floats:
        """The events expected of each row, each moment's times its factor."""
        return self._risks * self.sets.while_at_risk(self._hazards * factors)

    @cached_property
    def _expected(self) -> Floats:
        return self.expected()

    @cached_property
    def scores(self) -> Floats:
        return self.events - self._expected

    @cached_property
    def information(self) -> Floats:
        return np.maximum(self._expected, LEAST_INFORMATION)

    def means(self, columns: Floats) -> Floats:
        """For each event, the mean of each column over its risk set, by risk."""
        return self.sets.at_risk(columns * self._risks) / self._totals

    def _overlap(self, columns: Floats) -> Floats:
        return self.means(columns) * np.sqrt(self.event_weights)

    def baseline_scores(self, columns: Floats) -> Floats:
        """What turns a martingale residual into Lin and Wei's score residual."""
        means = self.means(columns)
        return self.events * self.sets.to_rows(means) - self.expected(means)

    def log_cumulative_hazard(self) -> Floats:
        """At each moment, for a row whose `eta` is 0."""
        sets = self.sets
        return np.log(sets.running(sets.by_moment(self._hazards))) - self._level
