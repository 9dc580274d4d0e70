"""Recipes for base columns, which give the same numbers on any block of rows."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import BATCH_SIZE, Floats, Ints
from scopstats.data.variables import Learnt, Variable, spread


class Moments(NamedTuple):
    """Of the known values of each of some numeric columns."""

    known: Floats  # how many
    mean: Floats
    squares: Floats  # about the mean

    @staticmethod
    def pooled(parts: Sequence["Moments"]) -> "Moments":
        counts, means, squares = map(np.array, zip(*parts, strict=True))
        with np.errstate(all="ignore"):
            count = counts.sum(axis=0)
            mean = (counts * means).sum(axis=0) / np.maximum(count, 1)
            return Moments(
                count, mean, (squares + counts * (means - mean) ** 2).sum(axis=0)
            )


def number_blocks(
    frame: pd.DataFrame, names: Sequence[Hashable]
) -> Iterator[tuple[slice, Floats]]:
    """Numeric columns as k × n arrays that fit the cache; views where they can be."""
    places = frame.columns.get_indexer(names)
    outer, inner = (
        max(1, size // max(len(frame), 1))
        for size in (32 * BATCH_SIZE, BATCH_SIZE // 8)
    )
    for first in range(0, len(places), outer):
        some = places[first : first + outer]
        is_run = (np.diff(some) == 1).all()
        chosen = frame.iloc[:, slice(some[0], some[-1] + 1) if is_run else some]
        values = chosen.to_numpy()
        if values.dtype.kind not in "iuf":
            values = chosen.to_numpy(dtype=float, na_value=np.nan)
        inner = max(inner, 1 if values.flags.f_contiguous else 16)
        for start in range(0, len(some), inner):
            block = values.T[start : start + inner]
            yield slice(first + start, first + start + len(block)), block


def centre(values: Floats, out: Floats) -> Moments:
    """Write the deviations from each row's mean to `out`, with 0 for a gap."""
    with np.errstate(all="ignore"):
        out[:] = values
        count, mean = np.full(len(out), float(out.shape[1])), out.sum(axis=1)
        gaps = np.isnan(out) if np.isnan(mean).any() else None
        if gaps is not None:
            out[gaps] = 0
            count, mean = count - gaps.sum(axis=1), out.sum(axis=1)
        mean /= np.maximum(count, 1)
        out -= mean[:, None]
        if gaps is not None:
            out[gaps] = 0
        return Moments(count, mean, np.vecdot(out, out))


def factors_of(summary: Moments, n_rows: int) -> Floats:
    """One over each standard deviation; 0 for the columns that need a closer look, as
    they are constant, infinite or extreme."""
    with np.errstate(all="ignore"):
        sd = np.sqrt(summary.squares / n_rows)
        is_sound = (sd > 1e-6 * np.abs(summary.mean) + 1e-100) & (sd < 1e100)
        return np.where(is_sound, 1 / sd, 0)


class NumberEncoder(NamedTuple):
    """Many plain numeric columns at once. A factor of 0 blanks a column."""

    columns: Sequence[Hashable]
    mean: Floats
    factor: Floats

    @property
    def width(self) -> int:
        return len(self.columns)

    def part(self, rows: Ints) -> "NumberEncoder":
        return NumberEncoder(
            [self.columns[i] for i in rows], self.mean[rows], self.factor[rows]
        )

    def encode(self, frame: pd.DataFrame, out: Floats) -> None:
        with np.errstate(all="ignore"):
            for rows, values in number_blocks(frame, self.columns):
                np.subtract(values, self.mean[rows, None], out=out[rows])
                out[rows] *= self.factor[rows, None]
                np.copyto(out[rows], 0, where=np.isnan(out[rows]))


class AtomEncoder(NamedTuple):
    """Of one atom, the columns numbered in `levels`, or those levels' indicators."""

    variable: Variable
    levels: Ints
    mean: Floats
    sd: Floats

    @classmethod
    def learn(cls, learnt: Learnt, centred: bool = True) -> "AtomEncoder":
        """Uncentred, a factor keeps every level."""
        variable, values = learnt.variable, learnt.values
        if not variable.is_factor:
            mean = variable.mean * centred
            sd = spread(values - mean[:, None])
            return cls(variable, np.arange(len(mean)), mean, sd)
        levels = np.arange(int(centred), len(variable.levels))
        shares = np.bincount(values, minlength=len(variable.levels)) / len(values)
        shares = shares[levels]
        mean = shares * centred
        return cls(variable, levels, mean, np.sqrt(shares * (1 - mean)))

    @property
    def columns(self) -> Sequence[Hashable]:
        return self.variable.atom.columns

    @property
    def width(self) -> int:
        return len(self.sd)

    def part(self, rows: Ints) -> "AtomEncoder":
        return AtomEncoder(
            self.variable, self.levels[rows], self.mean[rows], self.sd[rows]
        )

    def encode(self, frame: pd.DataFrame, out: Floats) -> None:
        self.standardise(self.variable.encode(frame), out)

    def standardise(self, values: Floats, out: Floats) -> None:
        """`values` are as the variable encodes them."""
        if self.variable.is_factor:
            values = values == self.levels[:, None]
        else:
            values = values[self.levels]
        np.subtract(values, self.mean[:, None], out=out)
        out /= self.sd[:, None]
