"""What the rest of the package may ask of a kind of dependence."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints, Mask
from scopstats.errors import ScopError


class Dependence(ABC):
    """The rows fall into *units* that are independent; by default, a row each."""

    option = ""  # the keyword that declares it
    option_doc = ""
    is_independent = False  # if so, rows may be permuted, and tested one by one
    filters_rows = False  # if so, its tests can be sharper than the classical one
    unit_name = "rows"
    fold_name = "folds of rows"
    error_name = "Sandwich"
    sequence: Ints | None = None  # the rows in order of time, if they are one series

    @classmethod
    def read(cls, column: pd.Series) -> "Dependence":
        """From the column that the option names, on the rows in use."""
        raise NotImplementedError

    @abstractmethod
    def subset(self, rows: Mask | slice) -> "Dependence": ...

    def beside(self, other: "Dependence") -> "Dependence":
        """Both at once, if the call declares two kinds."""
        raise ScopError(
            f"{other.option}= and {self.option}= do not go together. Give one of them."
        )

    def shortfall(self) -> str:
        """What these rows lack for a model, if anything."""
        return ""

    def in_units(self) -> "Dependence":
        """The same as independent units, for where the rows cannot be filtered."""
        return self

    def units(self, n_rows: int) -> Ints:
        """Each row's unit, numbered from 0."""
        return np.arange(n_rows)

    def total(self, values: Floats) -> Floats:
        """Sum the last axis, of rows, within each unit."""
        return values

    def whitener(self, residual: Floats) -> Callable[[Floats], Floats] | None:
        """A filter of the rows that would make errors like these more nearly
        independent, for the tests to use before their sandwich."""
        return None

    def errors(self, columns: Floats, residual: Floats) -> Floats:
        """The best guess at the errors that left this residual on these columns."""
        return residual

    def contributions(self, weights: Floats, residual: Floats) -> Floats:
        """A part for each row of the sum of `weights` times the errors, such that the
        parts of different units are independent."""
        return weights * residual

    def held_out(self, events: Floats, share: float, rng: np.random.Generator) -> Mask:
        """The rows that `holdout=` keeps from the search."""
        return self.split(events, share, rng)

    def split(self, events: Floats, share: float, rng: np.random.Generator) -> Mask:
        """A share of the rows, in whole units, with about that share of the events.

        The units are lined up by their number of events, and taken at even intervals.
        """
        units, order = self._lined_up(events, rng)
        marks = np.floor(np.arange(len(order) + 1) * share + rng.random())
        taken = np.zeros(len(order), dtype=bool)
        taken[order] = np.diff(marks) > 0
        return taken[units]

    def _lined_up(self, events: Floats, rng: np.random.Generator) -> tuple[Ints, Ints]:
        units = self.units(len(events))
        counts = np.bincount(units, events)
        return units, np.lexsort((rng.random(len(counts)), counts))

    def folds(
        self, events: Floats, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[Mask, Mask]]:
        """The rows to search, and those to predict. The units are dealt out in turn."""
        units, order = self._lined_up(events, rng)
        self._check_folds(count, min(len(order), len(events) // 3))
        folds = (order.argsort() % count)[units]
        return ((folds != k, folds == k) for k in range(count))

    def _check_folds(self, count: int, most: int) -> None:
        if count > most:
            raise ScopError(
                f"folds={count} is too many for so few {self.unit_name}. "
                f"Use at most {most}."
            )

    @abstractmethod
    def covariance(self, influence: Floats, leverage: Floats, df_loss: float) -> Floats:
        """The sandwich. `influence` is the bread times the scores, K × n; `df_loss` is
        (n − 1)/(n − K) for least squares, and otherwise 1."""

    def df(self, if_independent: float) -> float:
        """For the t distribution of an estimate."""
        return if_independent

    def test_scores(
        self, directions: Floats, basis: Floats, before: Floats, after: Floats
    ) -> tuple[Floats, Floats]:
        """For dependent rows: B × k × units scores whose cross-product is the variance
        of the candidates' own, and its degrees of freedom. `before` and `after` are
        the residuals without and with each candidate."""
        raise NotImplementedError

    @abstractmethod
    def facts(self) -> list[tuple[str, str]]:
        """For the head of a report."""

    def notes(self) -> list[str]:
        return []

    def for_statsmodels(self) -> dict[str, Any]:
        """The options of its `fit` that say the same; none for its own default."""
        return {}
