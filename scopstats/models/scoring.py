"""Predictions beside the responses that they predict."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints, Mask
from scopstats.errors import ScopError
from scopstats.families.cox import Cox, PartialLikelihood
from scopstats.families.risk_sets import RiskSets
from scopstats.fitting.outcome import Outcome
from scopstats.models.concordance import concordance
from scopstats.models.scatter import equal_bins


@dataclass(frozen=True)
class Scored:
    y: Floats
    mean: Floats  # NaN where there is no prediction
    weights: Floats
    rows: Ints  # their positions in the data
    classes: tuple[float, float] | None  # the values of a binary response

    def without(self, rows: Mask) -> "Scored":
        if rows.all():
            raise ScopError("No row can be predicted. Fill the missing values.")
        parts = ("y", "mean", "weights", "rows")
        return replace(self, **{name: getattr(self, name)[~rows] for name in parts})

    @property
    def is_unknown(self) -> Mask:
        return np.isnan(self.mean.reshape(len(self.y), -1).sum(axis=1))

    def for_plots(self) -> "Scored":
        """With one number a row for the response, and one for its prediction."""
        return self

    def as_risks(self) -> tuple[Floats, Floats]:
        """A binary response as 0 and 1, and its predictions on that scale."""
        if self.classes is None:
            raise ScopError("This needs a binary response. Use plot('residuals').")
        low, high = self.classes
        return (self.y - low) / (high - low), (self.mean - low) / (high - low)

    @property
    def mse(self) -> float:
        return float(np.average((self.y - self.mean) ** 2, weights=self.weights))

    def measures(self) -> dict[str, float]:
        weights, measures = self.weights / self.weights.sum(), {"mse": self.mse}
        if self.classes is not None:
            y, risk = self.as_risks()
            # Least squares can predict outside (0, 1), where the loss is infinite.
            given = np.clip(np.where(y == 1, risk, 1 - risk), 1e-15, 1)
            curve = self.lift()
            area = np.trapezoid(curve.events, curve.others)
            measures |= {
                "auc": float(area),
                "log_loss": float(-weights @ np.log(given)),
            }
        return measures

    def lift(self) -> pd.DataFrame:
        """The shares of `rows`, `events` and `others` at or above each risk."""
        y, risk = self.as_risks()
        # Rows that tie but for rounding error must stay together.
        place = np.unique(-np.round(risk, 13), return_inverse=True)[1]
        parts = {"rows": 1, "events": y, "others": 1 - y}
        sums = pd.DataFrame(
            {k: np.bincount(place + 1, self.weights * v) for k, v in parts.items()}
        )
        return sums.cumsum() / sums.sum()

    def binned(self, by: Floats, values: Floats, count: int) -> pd.DataFrame:
        """The mean prediction `x` and the mean `y` of the values, with its standard
        error, in bins of the predictions that have equal totals of `by`."""
        bins = equal_bins(self.mean, by, count)
        shares = self.weights / np.bincount(bins, self.weights)[bins]
        x, y = (np.bincount(bins, shares * each) for each in (self.mean, values))
        se = np.sqrt(np.bincount(bins, (shares * (values - y[bins])) ** 2))
        size = 1 / np.bincount(bins, shares**2)
        return pd.DataFrame({"x": x, "y": y, "se": se, "size": size})


@dataclass(frozen=True)
class ScoredClasses(Scored):
    """`mean` has a column of probabilities for each class."""

    @property
    def mse(self) -> float:
        """Brier's score, summed over the classes."""
        return self.for_plots().mse * self.mean.shape[1]

    def measures(self) -> dict[str, float]:
        weights = self.weights / self.weights.sum()
        given = self.mean[np.arange(len(self.y)), self.y.astype(int)]
        return {
            "mse": self.mse,
            "accuracy": float(weights @ (self.mean.argmax(axis=1) == self.y)),
            "log_loss": float(-weights @ np.log(np.maximum(given, 1e-15))),
        }

    def for_plots(self) -> Scored:
        """Each class of each row, as an event that happened or did not."""
        count = self.mean.shape[1]
        happened = (self.y[:, None] == np.arange(count)).ravel() * 1.0
        weights, rows = self.weights.repeat(count), self.rows.repeat(count)
        return Scored(happened, self.mean.ravel(), weights, rows, (0, 1))


@dataclass(frozen=True)
class ScoredSurvival(Scored):
    """`mean` is the relative hazard."""

    risk_sets: RiskSets

    def without(self, rows: Mask) -> Scored:
        return replace(super().without(rows), risk_sets=self.risk_sets.subset(~rows))  # type: ignore[call-arg]

    @property
    def mse(self) -> float:
        return np.nan

    def measures(self) -> dict[str, float]:
        return {"concordance": concordance(self.risk_sets, self.mean, self.weights)}

    def for_plots(self) -> Scored:
        """The log of the relative hazard, and beside it the martingale residual."""
        eta = np.log(self.mean)
        scores = PartialLikelihood(self.risk_sets, eta, self.weights).scores
        return Scored(eta + scores / self.weights, eta, self.weights, self.rows, None)


def scored(
    outcome: Outcome, mean: Floats, rows: Ints, classes: tuple[float, float] | None
) -> Scored:
    parts = outcome.y, mean, outcome.weights, rows, classes
    if isinstance(outcome.family, Cox):
        return ScoredSurvival(*parts, outcome.family.risk_sets)
    return (ScoredClasses if outcome.family.classes else Scored)(*parts)
