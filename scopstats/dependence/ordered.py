"""Rows that are a series, in which each may depend on those before it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints, Mask
from scopstats.data.order import times_in
from scopstats.dependence.autoregression import Filter, likeliest_errors
from scopstats.dependence.clustered import Clustered
from scopstats.dependence.dependence import Dependence
from scopstats.dependence.independent import Independent


class Ordered(Dependence):
    option = "order"
    option_doc = (
        "The column, of dates or numbers, in whose order the rows are a series.\n"
        "        False says that they are independent. By default the data decide."
    )

    filters_rows = True
    fold_name = "stretches, each predicted from its past"
    sequence: Ints

    def __init__(self, times: Floats, description: str) -> None:
        self.times, self._description = times, description
        self.sequence = np.argsort(times, kind="stable")

    @classmethod
    def read(cls, column: pd.Series) -> "Ordered":
        return cls(times_in(column), f"a series, by {column.name}")

    def beside(self, other: Dependence) -> Dependence:
        if isinstance(other, Clustered):
            return Panel(other, self)
        return super().beside(other)

    def subset(self, rows: Mask | slice) -> "Ordered":
        return Ordered(self.times[rows], self._description)

    def in_units(self) -> Clustered:
        """√n stretches, of which only the ends depend much on each other."""
        places = self.sequence.argsort()
        return Clustered(places * max(int(np.sqrt(len(places))), 2) // len(places))

    def split(self, events: Floats, share: float, rng: np.random.Generator) -> Mask:
        """A stretch that begins anywhere, and goes on from the start if it must."""
        taken = np.zeros(len(events), dtype=bool)
        stretch = np.roll(self.sequence, rng.integers(len(events)))
        taken[stretch[: round(share * len(events))]] = True
        return taken

    def folds(
        self, events: Floats, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[Mask, Mask]]:
        """Stretches of the second half, so that each has a fair past to learn from."""
        times = np.unique(self.times)
        self._check_folds(count, min(len(times) // 2, len(events) // 6))
        for stretch in np.array_split(times[len(times) // 2 :], count):
            yield self.times < stretch[0], np.isin(self.times, stretch)

    def held_out(self, events: Floats, share: float, rng: np.random.Generator) -> Mask:
        """The last rows. Those of one time stay together."""
        count = round(share * len(events))
        return self.times > self.times[self.sequence[max(-count - 1, -len(events))]]

    def errors(self, columns: Floats, residual: Floats) -> Floats:
        series, errors = residual[self.sequence], residual.copy()
        # With many columns the changes could be fitted too well.
        if 10 * len(columns) <= len(series) and (
            lags := Filter.if_needed(series).order
        ):
            basis = columns[:, self.sequence]
            errors[self.sequence] = likeliest_errors(series, basis, lags)
        return errors

    def contributions(self, weights: Floats, residual: Floats) -> Floats:
        if not (found := Filter.if_needed(residual[self.sequence])).order:
            return weights * residual
        parts = np.empty(weights.shape)
        parts[..., self.sequence] = found.carried_back(
            weights[..., self.sequence]
        ) * found.apply(residual[self.sequence])
        return parts

    def covariance(self, influence: Floats, leverage: Floats, df_loss: float) -> Floats:
        return Independent().covariance(influence, leverage, df_loss)

    def test_scores(
        self, directions: Floats, basis: Floats, before: Floats, after: Floats
    ) -> tuple[Floats, Floats]:
        df = np.full(len(directions), len(before) - len(basis))
        return self.contributions(directions, before), df

    def facts(self) -> list[tuple[str, str]]:
        return [("Order", f"{self._description}; tests and errors allow for it")]

    def notes(self) -> list[str]:
        return [
            "On a series, the search tests a term on the rows' departures from their "
            "past. That is often more precise than these estimates, so its p can be "
            "smaller than the one here."
        ]

    def for_statsmodels(self) -> dict[str, Any]:
        return {"cov_type": "HC0"}


class Panel(Clustered):
    """A series in each cluster. The clusters' sandwich allows for any of them, so the
    order only decides which rows are held out."""

    option = ""

    def __init__(self, clusters: Clustered, order: Ordered) -> None:
        super().__init__(clusters.labels, clusters.name)
        self._order = order

    def subset(self, rows: Mask | slice) -> "Panel":
        return Panel(super().subset(rows), self._order.subset(rows))

    def held_out(self, events: Floats, share: float, rng: np.random.Generator) -> Mask:
        return self._order.held_out(events, share, rng)

    def facts(self) -> list[tuple[str, str]]:
        return [*super().facts(), *self._order.facts()]
