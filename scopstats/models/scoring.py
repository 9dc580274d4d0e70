"""Predictions beside the responses that they predict."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints, Mask
from scopstats.errors import ScopError
from scopstats.models.scatter import equal_bins


class Scored(NamedTuple):
    y: Floats
    mean: Floats  # NaN where there is no prediction
    weights: Floats
    rows: Ints  # their positions in the data
    classes: tuple[float, float] | None  # the values of a binary response

    def without(self, rows: Mask) -> "Scored":
        if rows.all():
            raise ScopError("No row can be predicted. Fill the missing values.")
        y, mean, weights, places = (each[~rows] for each in self[:4])
        return Scored(y, mean, weights, places, self.classes)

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
