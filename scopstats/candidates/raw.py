"""Base columns that stay in the frame's own array, whatever its dtype."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from scopstats.arrays import Floats, Ints, Mask, as_slice, inner_products
from scopstats.candidates.encoders import Moments, centre, factors_of
from scopstats.candidates.matrix import Part, RowChoice

_TILE, _ALONG = 2**16, 2048  # numbers that fit the cache; those adjacent in memory
_FAR = 30  # standard deviations from 0; beyond, a column is centred before it is summed


class RawPart(Part):
    """Its columns are the rows `places` of `values`, less `mean`, times `factor`.

    Sums are taken of the numbers as they are, and standardised afterwards. Columns with
    gaps, or far from 0, are `awkward`: they must be standardised first.
    """

    def __init__(
        self, values: Floats, places: Ints, mean: Floats, factor: Floats, awkward: Mask
    ) -> None:
        self._values, self._places = values, places
        self._mean, self._factor, self._awkward = mean, factor, awkward
        self.width, self.n_rows = len(places), values.shape[1]

    @classmethod
    def read(cls, values: Floats, places: Ints) -> tuple["RawPart", Moments]:
        n_rows = values.shape[1]
        sums, squares = np.zeros((2, len(places)))
        with np.errstate(all="ignore"):
            for columns, rows in _tiles(values, len(places)):
                tile = values[as_slice(places[columns]), rows].astype(float, copy=False)
                sums[columns] += tile @ np.ones(tile.shape[1])
                squares[columns] += _sums_of_squares(tile)
            mean = sums / n_rows
            squares -= sums * mean
            awkward = ~(squares * _FAR**2 >= sums * mean)
        summary = np.array([np.full(len(places), float(n_rows)), mean, squares])
        again, step = np.flatnonzero(awkward), max(1, 8 * _TILE // n_rows)
        for first in range(0, len(again), step):
            some = again[first : first + step]
            out = np.empty((len(some), n_rows))
            summary[:, some] = centre(values[as_slice(places[some])], out)
        moments = Moments(*summary)
        factor = factors_of(moments, n_rows)
        return cls(values, places, moments.mean, factor, awkward), moments

    def on(self, rows: RowChoice) -> Part:
        if isinstance(rows, slice):
            values, places = self._values[:, rows], self._places
        else:  # a copy, so only of the columns in use
            values = self._values[np.ix_(self._places, rows)]
            places = np.arange(self.width)
        return RawPart(values, places, self._mean, self._factor, self._awkward)

    def take(self, columns: Ints, dtype: Any = float) -> Floats:
        return self._standardised(columns, slice(None), dtype)

    def _standardised(self, columns: Ints | slice, rows: slice, dtype: Any) -> Floats:
        values = self._values[as_slice(self._places[columns]), rows]
        mean, factor = self._mean[columns, None], self._factor[columns, None]
        is_awkward = self._awkward[columns].any()
        working = dtype if values.itemsize <= 4 and not is_awkward else float
        with np.errstate(all="ignore"):
            z = np.subtract(values, mean.astype(working), dtype=working)
            z *= factor.astype(working)
        if is_awkward:
            np.copyto(z, 0, where=np.isnan(z))
        return z.astype(dtype, copy=False)

    def sums(self, vectors: Floats, squared: bool) -> Floats:
        vectors = vectors.astype(float, copy=False)
        is_ready = self._values.dtype == float and isinstance(
            as_slice(self._places), slice
        )
        tiles = _tiles(self._values, self.width)
        if is_ready and not (squared or self._awkward.any()):
            tiles = iter([(slice(None), slice(None))])
        sums = np.zeros((len(vectors), self.width))
        for columns, rows in tiles:
            sums[:, columns] += self._tile_sums(
                columns, rows, vectors[:, rows], squared
            )
        return sums

    def _tile_sums(
        self, columns: slice, rows: slice, vectors: Floats, squared: bool
    ) -> Floats:
        if self._awkward[columns].any():
            z = self._standardised(columns, rows, float)
            return vectors @ (np.square(z, out=z) if squared else z).T
        x = self._values[as_slice(self._places[columns]), rows].astype(
            float, copy=False
        )
        mean, factor = self._mean[columns], self._factor[columns]
        plain, total = inner_products(vectors, x), vectors.sum(axis=1, keepdims=True)
        if not squared:
            return (plain - mean * total) * factor
        return (
            vectors @ np.square(x).T - mean * (2 * plain - mean * total)
        ) * factor**2


def _tiles(values: Floats, width: int) -> Iterator[tuple[slice, slice]]:
    """Columns and rows, in pieces that are long in the direction of memory."""
    n_rows = values.shape[1]
    if abs(values.strides[1]) <= abs(values.strides[0]):
        height = min(n_rows, _ALONG * 4)
        breadth = _TILE // max(height, 1)
    else:
        breadth = min(width, _ALONG)
        height = _TILE // breadth
    for first in range(0, width, breadth):
        for top in range(0, n_rows, max(height, 1)):
            yield slice(first, first + breadth), slice(top, top + height)


def _sums_of_squares(tile: Floats) -> Floats:
    if tile.strides[1] == tile.itemsize:
        return np.vecdot(tile, tile)
    return np.einsum("kn,kn->k", tile, tile)
