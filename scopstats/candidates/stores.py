"""Where the base matrix lives: in memory, or in the partitions of a Dask frame.

A search asks only for sums over blocks of rows, and for a few whole columns.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints
from scopstats.candidates.encoders import (
    AtomEncoder,
    Moments,
    NumberEncoder,
    centre,
    number_blocks,
)
from scopstats.candidates.kernels import multiply
from scopstats.data.remote import RemoteFrame
from scopstats.formula.terms import PAD

Encoder: TypeAlias = NumberEncoder | AtomEncoder
# From a P × b block of the base and the same b columns of some vectors.
Kernel: TypeAlias = Callable[[Floats, Floats], Floats]

_CACHED_NUMBERS = 2**25


def _add(parts: list[Floats]) -> Floats:
    return reduce(np.add, parts)


class Store(ABC):
    """It begins with plain numeric columns, of which `summary` and `numbers` tell."""

    size: int  # the number of base columns
    summary: Moments
    numbers: NumberEncoder

    @abstractmethod
    def append(
        self, encoders: Sequence[AtomEncoder], values: Sequence[Floats | None]
    ) -> None:
        """`values` spares the encoding where it is already done."""

    @abstractmethod
    def total(
        self,
        kernel: Kernel,
        vectors: Floats,
        combine: Callable[[list[Floats]], Floats] = _add,
    ) -> Floats:
        """The sum of `kernel` over the blocks of rows."""

    @abstractmethod
    def rows(self, start: int, count: int) -> Floats:
        """Some adjacent base columns, whole."""

    @abstractmethod
    def products(self, factors: Ints) -> Floats:
        """For each row of `factors`, the product of those base columns."""


class MemoryStore(Store):
    """`spare` is room for the columns still to come, so that the rest need not move."""

    def __init__(
        self, frame: pd.DataFrame, names: Sequence[Hashable], spare: int
    ) -> None:
        self._frame, self.size = frame, len(names)
        self._matrix = np.empty((self.size + spare, len(frame)))
        summaries = np.empty((3, self.size))
        for rows, values in number_blocks(frame, names):
            block = self._matrix[rows]
            summary = centre(values, block)
            summaries[:, rows] = np.array(summary)
            factor = NumberEncoder.of((), summary, len(frame)).factor
            if not factor.all():
                block[factor == 0] = 0
            block *= factor[:, None]
        self.summary = Moments(*summaries)
        self.numbers = NumberEncoder.of(names, self.summary, len(frame))

    def append(
        self, encoders: Sequence[AtomEncoder], values: Sequence[Floats | None]
    ) -> None:
        needed = self.size + sum(encoder.width for encoder in encoders)
        if needed > len(self._matrix):
            larger = np.empty((needed + needed // 8, len(self._frame)))
            larger[: self.size], self._matrix = self._matrix[: self.size], larger
        for encoder, known in zip(encoders, values, strict=True):
            out = self._matrix[self.size : self.size + encoder.width]
            if known is None:
                encoder.encode(self._frame, out)
            else:
                out[:] = known
            self.size += encoder.width

    def total(
        self,
        kernel: Kernel,
        vectors: Floats,
        combine: Callable[[list[Floats]], Floats] = _add,
    ) -> Floats:
        return kernel(self._matrix[: self.size], vectors)

    def rows(self, start: int, count: int) -> Floats:
        return self._matrix[start : start + count]

    def products(self, factors: Ints) -> Floats:
        return multiply(self._matrix, factors)


class DaskStore(Store):
    """Workers encode each partition as a sum needs it, and keep nothing."""

    def __init__(self, frame: RemoteFrame, names: Sequence[Hashable]) -> None:
        self._frame, self.size = frame, len(names)
        self.summary = frame.map(
            names, partial(_summarise, names), None, Moments.pooled
        )
        self.numbers = NumberEncoder.of(names, self.summary, len(frame))
        self._encoders: list[Encoder] = [self.numbers]
        self._cache: dict[int, Floats] = {}  # the most recently used come last

    def append(
        self, encoders: Sequence[AtomEncoder], values: Sequence[Floats | None]
    ) -> None:
        self._encoders += encoders
        self.size += sum(encoder.width for encoder in encoders)

    def total(
        self,
        kernel: Kernel,
        vectors: Floats,
        combine: Callable[[list[Floats]], Floats] = _add,
    ) -> Floats:
        work = partial(_on_partition, tuple(self._encoders), kernel)
        return self._frame.map(_columns(self._encoders), work, vectors, combine)

    def rows(self, start: int, count: int) -> Floats:
        return self._fetch(np.arange(start, start + count))

    def products(self, factors: Ints) -> Floats:
        needed = np.unique(factors[factors != PAD])
        places = np.where(factors == PAD, PAD, np.searchsorted(needed, factors))
        return multiply(self._fetch(needed), places)

    def _fetch(self, rows: Ints) -> Floats:
        """`rows` is ascending."""
        absent = np.array(
            [row for row in rows.tolist() if row not in self._cache], dtype=int
        )
        if len(absent):
            parts, start = [], 0
            for encoder in self._encoders:
                own = (
                    absent[(absent >= start) & (absent < start + encoder.width)] - start
                )
                parts += [encoder.part(own)] if len(own) else []
                start += encoder.width
            values = _encode(parts, self._frame.fetch(_columns(parts)))
            self._cache.update(zip(absent.tolist(), map(np.copy, values), strict=True))
        found = {row: self._cache.pop(row) for row in rows.tolist()}
        self._cache |= found
        most = _CACHED_NUMBERS // len(self._frame)
        self._cache = dict(list(self._cache.items())[-most - 1 :])
        return np.array(list(found.values()))


def _columns(encoders: Sequence[Encoder]) -> list[Hashable]:
    return [name for encoder in encoders for name in encoder.columns]


def _encode(encoders: Sequence[Encoder], frame: pd.DataFrame) -> Floats:
    matrix, start = np.empty((sum(e.width for e in encoders), len(frame))), 0
    for encoder in encoders:
        encoder.encode(frame, matrix[start : (start := start + encoder.width)])
    return matrix


def _on_partition(
    encoders: Sequence[Encoder], kernel: Kernel, frame: pd.DataFrame, vectors: Floats
) -> Floats:
    return kernel(_encode(encoders, frame), vectors)


def _summarise(names: Sequence[Hashable], frame: pd.DataFrame, _: Any) -> Moments:
    summaries = np.empty((3, len(names)))
    for rows, values in number_blocks(frame, names):
        summaries[:, rows] = np.array(centre(values, np.empty(values.shape)))
    return Moments(*summaries)
