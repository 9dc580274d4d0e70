"""Base columns that have one value in most rows: sparse numbers, and factors."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from pandas.arrays import SparseArray

from scopstats.arrays import Floats, Ints
from scopstats.candidates.encoders import AtomEncoder, Moments, factors_of
from scopstats.candidates.matrix import Part, RowChoice


class SparsePart(Part):
    """Each column is its `usual` value plus a row of the SciPy array `departures`."""

    def __init__(self, departures: Any, usual: Floats) -> None:
        self._departures, self._usual = departures, usual
        self.width, self.n_rows = departures.shape

    @classmethod
    def read(cls, columns: Sequence[SparseArray]) -> tuple["SparsePart", Moments]:
        """Of pandas' sparse columns. A gap, stored or not, gets the mean."""
        from scipy.sparse import csr_array

        n_rows, count = len(columns[0]), len(columns)
        values = np.concatenate([each.sp_values for each in columns], dtype=float)
        rows = np.concatenate(
            [each.sp_index.to_int_index().indices for each in columns]
        )
        sizes = np.array([each.npoints for each in columns])
        fills = np.array([each.fill_value for each in columns], dtype=float)
        owner = np.repeat(np.arange(count), sizes)
        n_fills = np.where(np.isnan(fills), 0, n_rows - sizes)

        def total(stored: Floats, unstored: Floats) -> Floats:
            sums = np.bincount(owner, np.where(np.isnan(values), 0, stored), count)
            return sums + np.where(n_fills > 0, n_fills * unstored, 0)

        with np.errstate(all="ignore"):
            known = total(np.ones(len(values)), np.ones(count))
            mean = total(values, fills) / np.maximum(known, 1)
            squares = total((values - mean[owner]) ** 2, (fills - mean) ** 2)
            moments = Moments(known, mean, squares)
            factor = factors_of(moments, n_rows)
            usual = np.where(n_fills > 0, np.nan_to_num((fills - mean) * factor), 0)
            stored = np.nan_to_num((values - mean[owner]) * factor[owner])
        parts = stored - usual[owner], rows, np.append(0, sizes.cumsum())
        return cls(csr_array(parts, shape=(count, n_rows)), usual), moments

    @classmethod
    def of_levels(cls, encoder: AtomEncoder, codes: Ints) -> "SparsePart":
        """The indicators of a factor's levels."""
        from scipy.sparse import csr_array

        shape = len(encoder.variable.levels), len(codes)
        ones = csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))), shape)
        departures = ones[encoder.levels] / encoder.sd[:, None]
        return cls(departures.tocsr(), -encoder.mean / encoder.sd)

    @cached_property
    def _by_column(self) -> Any:
        return self._departures.tocsr()

    @cached_property
    def _by_row(self) -> Any:
        return self._departures.tocsc()

    def on(self, rows: RowChoice) -> Part:
        return SparsePart(self._by_row[:, rows], self._usual)

    def take(self, columns: Ints, dtype: Any = float) -> Floats:
        values = self._by_column[columns].toarray()
        values += self._usual[columns, None]
        return values.astype(dtype, copy=False)

    def sums(self, vectors: Floats, squared: bool) -> Floats:
        total, usual = vectors.sum(axis=1, keepdims=True, dtype=float), self._usual
        plain = (self._departures @ vectors.T).T
        if not squared:
            return plain + usual * total
        squares = (self._departures.power(2) @ vectors.T).T
        return squares + usual * (2 * plain + usual * total)

    def gram(self, columns: Ints, weights: Floats) -> Floats:
        departures, usual = self._by_column[columns], self._usual[columns]
        cross = np.outer(usual, departures @ weights + usual * weights.sum() / 2)
        return (departures * weights @ departures.T).toarray() + cross + cross.T

    def values_in_brief(self, columns: Ints) -> Floats:
        departures = self._by_column[columns]
        sizes = np.diff(departures.indptr)
        brief = np.zeros((len(columns), min(2 * sizes.max() + 3, self.n_rows)))
        brief[np.arange(brief.shape[1]) < sizes[:, None]] = departures.data
        return brief + self._usual[columns, None]

    @property
    def brief_length(self) -> int:
        return int(min(2 * np.diff(self._by_column.indptr).max() + 3, self.n_rows))
