"""How to cover the candidates' columns with a few matrix products."""

import numpy as np

from scopstats.arrays import Ints, as_slice
from scopstats.candidates.kernels import Plan, Tile
from scopstats.formula import terms as algebra

_TILE = 128  # left factors in one matrix product


def plan_for(factors: Ints) -> Plan:
    """`factors` has a row for each column: the base columns whose product it is."""
    degree = algebra.degrees(factors)
    linear = np.flatnonzero(degree == 1)
    tiles = []
    for count in range(2, factors.shape[1] + 1):
        columns = np.flatnonzero(degree == count)
        if len(columns):
            some = factors[columns, :count]
            tiles += (count == 2 and _all_pairs(some, columns)) or _strips(
                some, columns
            )
    return Plan(len(factors), factors[linear, 0], as_slice(linear), tiles)


def _renumbered(rows: Ints) -> tuple[Ints, Ints]:
    """The distinct base columns, as factors, and each entry's place among them."""
    needed = np.bincount(rows.ravel()) > 0
    return np.flatnonzero(needed)[:, None], (needed.cumsum() - 1)[rows]


def _all_pairs(factors: Ints, columns: Ints) -> list[Tile]:
    """One symmetric product, if enough of its cells are wanted."""
    rows, places = _renumbered(factors)
    if 4 * len(factors) < len(rows) ** 2:
        return []
    return [
        Tile(rows, rows, places[:, 0] * len(rows) + places[:, 1], as_slice(columns))
    ]


def _strips(factors: Ints, columns: Ints) -> list[Tile]:
    """Products of bounded size: a few left factors by the right ones that they need."""
    _, first, left = np.unique(
        algebra.keys(factors[:, :-1]), return_index=True, return_inverse=True
    )
    order = np.argsort(left, kind="stable")
    edges = np.searchsorted(left[order], np.arange(0, len(first) + _TILE, _TILE))
    tiles = []
    for i, (start, stop) in enumerate(zip(edges[:-1], edges[1:], strict=True)):
        inside = order[start:stop]
        lefts = factors[first[i * _TILE : (i + 1) * _TILE], :-1]
        rights, places = _renumbered(factors[inside, -1])
        cells = (left[inside] - i * _TILE) * len(rights) + places
        tiles.append(Tile(lefts, rights, cells, columns[inside]))
    return tiles
