"""The base matrix, made of parts that each keep their numbers in their own way.

Large data stay as the frame holds them, and are standardised a few columns at a time.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from scopstats.arrays import BATCH_SIZE, Floats, Ints, as_slice, inner_products

RowChoice: TypeAlias = slice | Ints


class Part(ABC):
    """Some base columns, on some rows."""

    width: int
    n_rows: int

    @abstractmethod
    def on(self, rows: RowChoice) -> "Part": ...

    @abstractmethod
    def take(self, columns: Ints, dtype: Any = float) -> Floats:
        """Some of its columns, standardised. They must not be written to."""

    @abstractmethod
    def sums(self, vectors: Floats, squared: bool) -> Floats:
        """Σᵢ zᵢvᵢ, or Σᵢ zᵢ²vᵢ, for each vector v and each of its columns z."""

    def gram(self, columns: Ints, weights: Floats) -> Floats | None:
        """The weighted cross-products of some columns, if it has a quick way."""
        return None

    def values_in_brief(self, columns: Ints) -> Floats:
        """As `take`, in any order; a value that fills most rows may come less often."""
        return self.take(columns)

    @property
    def brief_length(self) -> int:
        """The most values that `values_in_brief` gives for a column."""
        return self.n_rows


class StandardPart(Part):
    """Columns that are already standardised."""

    def __init__(self, values: Floats) -> None:
        self._values = values
        self.width, self.n_rows = values.shape

    def on(self, rows: RowChoice) -> Part:
        return StandardPart(self._values[:, rows])

    def take(self, columns: Ints, dtype: Any = float) -> Floats:
        return self._values[as_slice(columns)].astype(dtype, copy=False)

    def sums(self, vectors: Floats, squared: bool) -> Floats:
        if not squared:
            return inner_products(vectors, self._values)
        step = max(1, BATCH_SIZE // 8 // max(self.n_rows, 1))
        firsts = range(0, self.width, step)
        return np.hstack(
            [vectors @ np.square(self._values[i : i + step]).T for i in firsts]
        )


class BaseMatrix:
    """Base column `j` is column `place[j]` of the part numbered `owner[j]`."""

    def __init__(
        self, parts: Sequence[Part], owner: Ints, place: Ints, n_rows: int
    ) -> None:
        self.parts, self._owner, self._place = parts, owner, place
        self.n_rows = n_rows

    @classmethod
    def of(cls, values: Floats) -> "BaseMatrix":
        """Of standardised columns."""
        owner, place = np.zeros(len(values), dtype=int), np.arange(len(values))
        return cls([StandardPart(values)], owner, place, values.shape[1])

    def __len__(self) -> int:
        return len(self._owner)

    def on(self, rows: RowChoice) -> "BaseMatrix":
        """The same columns on fewer rows."""
        count = len(range(self.n_rows)[rows] if isinstance(rows, slice) else rows)
        if count == self.n_rows:
            return self
        parts = [part.on(rows) for part in self.parts]
        return BaseMatrix(parts, self._owner, self._place, count)

    def by_part(self, columns: Ints) -> Iterator[tuple[Part, Ints, Ints]]:
        """Each part that has some of the columns, their places among `columns`, and
        their places in it."""
        owners = self._owner[columns]
        order = np.argsort(owners, kind="stable")
        for among in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
            if len(among):
                yield self.parts[owners[among[0]]], among, self._place[columns[among]]

    def take(self, columns: Ints, dtype: Any = float) -> Floats:
        """Some columns, standardised. They must not be written to."""
        if len(self.parts) == 1:
            return self.parts[0].take(self._place[columns], dtype)
        pieces = list(self.by_part(columns))
        if len(pieces) == 1:
            return pieces[0][0].take(pieces[0][2], dtype)
        taken = np.empty((len(columns), self.n_rows), dtype)
        for part, among, places in pieces:
            taken[among] = part.take(places, dtype)
        return taken

    def sums(self, vectors: Floats, squared: bool) -> Floats:
        """Σᵢ zᵢvᵢ, or Σᵢ zᵢ²vᵢ, for each vector v and each column z."""
        sums = [part.sums(vectors, squared) for part in self.parts if part.width]
        return np.hstack(sums).take(self._stacked_places, axis=1)

    @cached_property
    def _stacked_places(self) -> Ints:
        firsts = np.cumsum([0, *(part.width for part in self.parts)])
        return firsts[self._owner] + self._place

    def gram(self, columns: Ints, weights: Floats) -> Floats | None:
        """Of some columns of one part, if that has a quick way to them."""
        part = self.parts[self._owner[columns[0]]]
        return part.gram(self._place[columns], weights)
