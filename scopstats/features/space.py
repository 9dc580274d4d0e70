"""The candidates as a lazy matrix: sums over its columns, which are never all built.

With base columns Z, the inner products of v with all pairwise products are the
entries of Z diag(v) Z′: one matrix product, in memory that grows as Z does.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scopstats.arrays import BATCH_SIZE, Floats, Ints
from scopstats.errors import ScopError
from scopstats.features.base import Base, Coding
from scopstats.formula import terms as algebra
from scopstats.formula.atoms import term_label
from scopstats.formula.terms import PAD, Term

MAX_GRAM_ENTRIES = 200_000_000
_TILE = 128  # left factors in one matrix product


class Group(NamedTuple):
    """The candidates that have the same number of columns."""

    members: Ints
    width: int
    columns: slice  # their place in the result of `moments`


class _Tile(NamedTuple):
    """Columns that are a left product times a right base column."""

    left: Ints
    right: Ints
    cells: Ints  # in the flattened left × right matrix
    columns: Ints


class Space:
    """The candidate terms over a base."""

    def __init__(self, base: Base, terms: Ints) -> None:
        self.base, self.terms = base, terms
        self.n_rows = base.matrix.shape[1]
        self.degrees = algebra.degrees(terms)
        self.widths = base.widths(terms)
        self.groups: list[Group] = []
        self.n_columns = 0
        for width in np.flatnonzero(np.bincount(self.widths)).tolist():
            members = np.flatnonzero(self.widths == width)
            start, self.n_columns = (
                self.n_columns,
                self.n_columns + len(members) * width,
            )
            self.groups.append(Group(members, width, slice(start, self.n_columns)))
        if (self.widths**2).sum() > MAX_GRAM_ENTRIES:
            raise ScopError(
                f"The candidates have {self.n_columns:,} columns, in blocks too large "
                "to track. Pool rare levels, or keep factors with many levels out of "
                "products: (. - g)**2 + g."
            )

    def __len__(self) -> int:
        return len(self.terms)

    def term(self, index: int) -> Term:
        return algebra.as_tuple(self.terms[index])

    def label(self, term: Term) -> str:
        return term_label(term, self.base.atoms)

    def index(self, term: Term) -> int | None:
        """The term's place among the candidates, if it is one."""
        rows = np.flatnonzero(self.terms[:, 0] == term[0])
        rows = rows[self.degrees[rows] == len(term)]
        if len(rows):
            rows = rows[(self.terms[rows, : len(term)] == term).all(axis=1)]
        return int(rows[0]) if len(rows) else None

    def _coding_of(self, term: Term) -> Coding:
        base = self.base
        return base.product_coding if len(term) > 1 else Coding(base.start, base.width)

    def width(self, term: Term) -> int:
        return math.prod(int(self._coding_of(term).width[atom]) for atom in term)

    def columns(self, term: Term) -> Floats:
        """The k × n columns of any term over the base, candidate or not."""
        start, width = self._coding_of(term)
        blocks = [self.base.matrix[start[a] : start[a] + width[a]] for a in term]
        product = blocks[0]
        for block in blocks[1:]:
            product = (product[:, None, :] * block).reshape(-1, self.n_rows)
        return product

    def stack(self, indices: Ints) -> Floats:
        """The B × k × n columns of B candidates of one width."""
        width = int(self.widths[indices[0]])
        if width > 1:
            return np.stack([self.columns(self.term(index)) for index in indices])
        return self.base.product(self._factors(indices, 1), slice(None))[:, None, :]

    def batches(self, indices: Ints) -> Iterator[Ints]:
        """Split candidates into sets of one width that are small enough to build."""
        widths = self.widths[indices]
        for width in np.unique(widths):
            alike = indices[widths == width]
            step = max(1, BATCH_SIZE // (width * self.n_rows))
            yield from (alike[i : i + step] for i in range(0, len(alike), step))

    def moments(self, vectors: Floats, squared: bool = False) -> Floats:
        """Σᵢ cᵢvᵢ, or Σᵢ cᵢ²vᵢ, for each vector v and each candidate column c."""
        sums = np.empty((len(vectors), self.n_columns))
        linear_rows, linear_columns, tiles = self._plan
        matrix = self.base.matrix
        if squared:
            linear = np.einsum("pn,pn,vn->vp", matrix, matrix, vectors)
        else:
            linear = vectors @ matrix.T
        sums[:, linear_columns] = linear[:, linear_rows]
        for tile in tiles:
            total = np.zeros((len(vectors), len(tile.left), len(tile.right)))
            step = max(512, BATCH_SIZE // 4 // len(tile.left))
            for first in range(0, self.n_rows, step):
                rows = slice(first, first + step)
                left = self.base.product(tile.left, rows)
                right = self.base.product(tile.right, rows)
                if squared:
                    left, right = left**2, right**2
                for each, vector in zip(total, vectors, strict=True):
                    each += (left * vector[rows]) @ right.T
            sums[:, tile.columns] = total.reshape(len(vectors), -1)[:, tile.cells]
        return sums

    def grams(self, weights: Floats) -> list[Floats]:
        """For each group, the B × k × k weighted cross-products of its columns."""
        grams = []
        for group in self.groups:
            if group.width == 1:
                squares = self.moments(weights[None, :], squared=True)
                grams.append(squares[0, group.columns].reshape(-1, 1, 1).copy())
                continue
            stacks = (self.stack(batch) for batch in self.batches(group.members))
            scaled = (stack * np.sqrt(weights) for stack in stacks)
            grams.append(np.concatenate([each @ each.mT for each in scaled]))
        return grams

    def _factors(self, indices: Ints, width: int) -> Ints:
        """For each column of these candidates, the base rows whose product it is."""
        terms = self.terms[indices]
        atoms = np.where(terms == PAD, -1, terms)
        start, size = (values[atoms] for values in self.base.product_coding)
        linear = self.degrees[indices] == 1
        start[linear, 0] = self.base.start[atoms[linear, 0]]
        size[linear, 0] = width
        start[atoms < 0], size[atoms < 0] = PAD, 1
        if width == 1:
            return start
        stride = width // size.cumprod(axis=1)
        within = np.arange(width)[:, None] // stride[:, None, :] % size[:, None, :]
        return (start[:, None, :] + within).reshape(-1, terms.shape[1])

    @cached_property
    def _plan(self) -> tuple[Ints, Ints, list[_Tile]]:
        factors = np.vstack([self._factors(g.members, g.width) for g in self.groups])
        degree = algebra.degrees(factors)
        linear = np.flatnonzero(degree == 1)
        tiles = []
        for count in range(2, factors.shape[1] + 1):
            columns = np.flatnonzero(degree == count)
            tiles += _tiles(factors[columns, :count], columns)
        return factors[linear, 0], linear, tiles


def _tiles(factors: Ints, columns: Ints) -> list[_Tile]:
    """Cover products of one degree with matrix products of bounded size."""
    _, first, left = np.unique(
        algebra.keys(factors[:, :-1]), return_index=True, return_inverse=True
    )
    order = np.argsort(left, kind="stable")
    edges = np.searchsorted(left[order], np.arange(0, len(first) + _TILE, _TILE))
    tiles = []
    for i, (start, stop) in enumerate(zip(edges[:-1], edges[1:], strict=True)):
        inside = order[start:stop]
        lefts = factors[first[i * _TILE : (i + 1) * _TILE], :-1]
        needed = np.bincount(factors[inside, -1]) > 0
        rights, place = np.flatnonzero(needed), needed.cumsum() - 1
        cells = (left[inside] - i * _TILE) * len(rights) + place[factors[inside, -1]]
        tiles.append(_Tile(lefts, rights[:, None], cells, columns[inside]))
    return tiles
