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
    factors_of,
    number_blocks,
)
from scopstats.candidates.frame_parts import parts_of
from scopstats.candidates.kernels import multiply
from scopstats.candidates.matrix import BaseMatrix, Part, StandardPart
from scopstats.candidates.sparse import SparsePart
from scopstats.data.remote import RemoteFrame
from scopstats.formula.terms import PAD

Encoder: TypeAlias = NumberEncoder | AtomEncoder
# From the base on a block of rows, and the same rows of some vectors.
Kernel: TypeAlias = Callable[[BaseMatrix, Floats], Floats]

_CACHED_NUMBERS, _FETCHED_NUMBERS = 2**25, 2**23
# Numbers are copied and standardised if they are this few; or, as products read them
# many times, if the columns are few and the numbers not many more.
_COPIED_NUMBERS, _FEW_COLUMNS, _COPIED_OF_FEW = 2**21, 256, 2**24
_WIDE_FACTOR = 2**19  # rows × levels, from which a factor may be kept as its codes


def _add(parts: list[Floats]) -> Floats:
    return reduce(np.add, parts)


class Store(ABC):
    """It begins with plain numeric columns, of which `summary` tells."""

    size: int  # the number of base columns
    summary: Moments

    @abstractmethod
    def append(
        self, encoders: Sequence[AtomEncoder], values: Sequence[Floats | None]
    ) -> None:
        """`values` are the variables', where they are already known."""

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
    """Its first part has standardised copies, with `spare` room for those to come."""

    def __init__(
        self, frame: pd.DataFrame, names: Sequence[Hashable], spare: int
    ) -> None:
        self._frame, self.size = frame, len(names)
        self._owner = np.zeros(self.size, dtype=int)
        self._place = np.arange(self.size)
        self._others: list[Part] = []
        most = _COPIED_OF_FEW if self.size <= _FEW_COLUMNS else _COPIED_NUMBERS
        self._n_copies = self.size if self.size * len(frame) <= most else 0
        self._copies = np.empty((self._n_copies + spare, len(frame)))
        summaries = np.empty((3, self.size))
        if self._n_copies == self.size:
            for columns, values in number_blocks(frame, names):
                summaries[:, columns] = _standardise(values, self._copies[columns])
        else:
            for numbers, part, summary in parts_of(frame, names):
                self._others.append(part)
                self._owner[numbers] = len(self._others)
                self._place[numbers] = np.arange(len(numbers))
                summaries[:, numbers] = summary
        self.summary = Moments(*summaries)
        self._assemble()

    def _assemble(self) -> None:
        parts = [StandardPart(self._copies[: self._n_copies]), *self._others]
        self._matrix = BaseMatrix(parts, self._owner, self._place, len(self._frame))

    def append(
        self, encoders: Sequence[AtomEncoder], values: Sequence[Floats | None]
    ) -> None:
        owners, places = [self._owner], [self._place]
        for encoder, known in zip(encoders, values, strict=True):
            known = encoder.variable.encode(self._frame) if known is None else known
            if self._keeps_codes(encoder):
                self._others.append(SparsePart.of_levels(encoder, known))
                owner, first = len(self._others), 0
            else:
                owner, first = 0, self._n_copies
                encoder.standardise(known, self._room_for(encoder.width))
            owners.append(np.full(encoder.width, owner))
            places.append(first + np.arange(encoder.width))
        self._owner, self._place = np.concatenate(owners), np.concatenate(places)
        self.size = len(self._owner)
        self._assemble()

    def _keeps_codes(self, encoder: AtomEncoder) -> bool:
        size = encoder.width * len(self._frame)
        is_full = self._n_copies * len(self._frame) + size > _COPIED_OF_FEW
        is_wide = size > _WIDE_FACTOR and encoder.width > 16
        return encoder.variable.is_factor and (is_wide or is_full)

    def _room_for(self, count: int) -> Floats:
        first, self._n_copies = self._n_copies, self._n_copies + count
        if self._n_copies > len(self._copies):
            larger = np.empty((self._n_copies * 3 // 2, len(self._frame)))
            larger[:first] = self._copies[:first]
            self._copies = larger
        return self._copies[first : self._n_copies]

    def total(
        self,
        kernel: Kernel,
        vectors: Floats,
        combine: Callable[[list[Floats]], Floats] = _add,
    ) -> Floats:
        return kernel(self._matrix, vectors)

    def rows(self, start: int, count: int) -> Floats:
        return self.products(np.arange(start, start + count)[:, None])

    def products(self, factors: Ints) -> Floats:
        return np.ascontiguousarray(multiply(self._matrix, factors))


def _standardise(values: Floats, out: Floats) -> Moments:
    summary = centre(values, out)
    factor = factors_of(summary, out.shape[1])
    out[factor == 0] = 0
    out *= factor[:, None]
    return summary


class DaskStore(Store):
    """Workers encode each partition as a sum needs it, and keep nothing."""

    def __init__(self, frame: RemoteFrame, names: Sequence[Hashable]) -> None:
        self._frame, self.size = frame, len(names)
        self.summary = frame.map(
            names, partial(_summarise, names), None, Moments.pooled
        )
        factor = factors_of(self.summary, len(frame))
        self._encoders: list[Encoder] = [
            NumberEncoder(names, self.summary.mean, factor)
        ]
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
        return multiply(BaseMatrix.of(self._fetch(needed)), places)

    def _fetch(self, rows: Ints) -> Floats:
        """`rows` is ascending."""
        absent = np.array(
            [row for row in rows.tolist() if row not in self._cache], dtype=int
        )
        # A little at a time, as it is copied on the way.
        step = max(2, _FETCHED_NUMBERS // len(self._frame))
        for first in range(0, len(absent), step):
            self._read(absent[first : first + step])
        found = {row: self._cache.pop(row) for row in rows.tolist()}
        self._cache |= found
        most = _CACHED_NUMBERS // len(self._frame)
        self._cache = dict(list(self._cache.items())[-most - 1 :])
        return np.array(list(found.values()))

    def _read(self, rows: Ints) -> None:
        parts, start = [], 0
        for encoder in self._encoders:
            own = rows[(rows >= start) & (rows < start + encoder.width)] - start
            if len(own):
                parts.append(encoder.part(own))
            start += encoder.width
        values = _encode(parts, self._frame.fetch(_columns(parts)))
        self._cache.update(zip(rows.tolist(), map(np.copy, values), strict=True))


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
    return kernel(BaseMatrix.of(_encode(encoders, frame)), vectors)


def _summarise(names: Sequence[Hashable], frame: pd.DataFrame, _: Any) -> Moments:
    summaries = np.empty((3, len(names)))
    for rows, values in number_blocks(frame, names):
        summaries[:, rows] = np.array(centre(values, np.empty(values.shape)))
    return Moments(*summaries)
