"""How far a prediction may go beyond what the training rows have shown."""

import warnings
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Mask
from scopstats.data.columns import as_numbers
from scopstats.data.variables import Variable
from scopstats.errors import ScopWarning, counted, listed
from scopstats.formula.atoms import Missingness, columns_of
from scopstats.tolerances import TIE

MOST_RANGES = 10  # of the response, which no prediction exceeds


class Limits(NamedTuple):
    """All on the scale of the response, less any offset.

    A model with curves or products may go one range of its fitted values beyond them,
    and further only as its straight-line `trend` does. Any model stops at `outer`.
    """

    columns: Sequence[Hashable]  # the numeric ones
    lows: Floats
    highs: Floats
    trend: Floats  # the slope along each column, per its range
    trend_range: tuple[float, float]
    inner: tuple[float, float]
    outer: tuple[float, float]

    @classmethod
    def learn(
        cls,
        variables: Iterable[Variable],
        frame: pd.DataFrame,
        fitted: Floats,
        observed: Floats,
        is_straight: bool,
    ) -> "Limits":
        atoms = (each.atom for each in variables if not each.is_factor)
        names = columns_of(atom for atom in atoms if not isinstance(atom, Missingness))
        numeric = {name: as_numbers(frame[name]) for name in names}
        known = {k: x for k, x in numeric.items() if x is not None and _varies(x)}
        ends = np.array([_range(x) for x in known.values()]).reshape(-1, 2)
        low, high = _range(observed)
        reach = (MOST_RANGES - 1) * (high - low)
        outer = inner = (low - reach, high + reach)
        lows, highs = ends.T
        limits = cls(
            list(known), lows, highs, np.zeros(len(known)), (0, 0), inner, outer
        )
        if is_straight:
            return limits
        shares = np.nan_to_num(limits._shares(frame))
        centred = shares - shares.mean(axis=1, keepdims=True)
        trend = np.linalg.lstsq(centred @ centred.T, centred @ fitted, rcond=1e-10)[0]
        low, high = _range(fitted)
        return limits._replace(
            trend=trend,
            trend_range=_range(trend @ shares),
            inner=(2 * low - high, 2 * high - low),
        )

    def _shares(self, frame: pd.DataFrame) -> Floats:
        """Each column, from −½ at its least in training to ½ at its greatest."""
        values = np.full((len(self.columns), len(frame)), np.nan)
        for row, name in zip(values, self.columns, strict=True):
            if (numbers := as_numbers(frame[name])) is not None:
                row[:] = numbers
        return (values - self.lows[:, None]) / (self.highs - self.lows)[:, None] - 0.5

    def hold(self, frame: pd.DataFrame, mean: Floats) -> tuple[Floats, Mask]:
        """The means within their limits, and which were not. Warns of those rows, and
        of any that lie more than a whole range outside the training rows."""
        shares = np.nan_to_num(self._shares(frame))
        trend = self.trend @ shares
        beyond = trend - np.clip(trend, *self.trend_range)
        low = np.maximum(self.inner[0] + np.minimum(beyond, 0), self.outer[0])
        high = np.minimum(self.inner[1] + np.maximum(beyond, 0), self.outer[1])
        rounding = TIE * np.abs(self.outer).max()
        is_held = (mean < low - rounding) | (mean > high + rounding)
        self._warn(
            frame.index,
            np.abs(shares) > 1.5,
            np.logical_or.reduce(np.atleast_2d(is_held)),
        )
        return np.clip(mean, low, high), is_held

    def _warn(self, index: pd.Index, is_far: Mask, is_held: Mask) -> None:
        sentences = []
        if is_far.any():
            names = compress(self.columns, map(np.any, is_far))
            sentences.append(
                f"Far outside the training range of {listed(names)}: "
                f"{_rows(index[is_far.any(axis=0)])}."
            )
        if is_held.any():
            sentences.append(
                "The model would go far beyond what it fitted in training, so its "
                f"prediction is held at a limit for {_rows(index[is_held])}."
            )
        if sentences:
            message = " ".join([*sentences, "Check those rows before relying on them."])
            warnings.warn(message, ScopWarning, stacklevel=7)


def _rows(labels: pd.Index) -> str:
    return f"{counted(len(labels), 'row')} ({listed(labels)})"


def _range(values: Floats) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return float(finite.min()), float(finite.max())


def _varies(values: Floats) -> bool:
    finite = values[np.isfinite(values)]
    return len(finite) > 0 and bool(np.ptp(finite) > 0)
