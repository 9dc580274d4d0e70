"""The candidates as a lazy matrix: sums over its columns, which are never all built.

With base columns Z, the inner products of v with all pairwise products are the
entries of Z diag(v) Z′: one matrix product, in memory that grows as Z does.
"""

import math
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from scopstats.arrays import BATCH_SIZE, Floats, Ints
from scopstats.candidates import kernels
from scopstats.candidates.base import Base, Coding
from scopstats.candidates.kernels import is_sparse
from scopstats.candidates.plans import plan_for
from scopstats.errors import ScopError
from scopstats.formula import terms as algebra
from scopstats.formula.atoms import term_label
from scopstats.formula.terms import PAD, Term

MAX_GRAM_ENTRIES = 200_000_000


class Group(NamedTuple):
    """The candidates that have the same number of columns."""

    members: Ints
    width: int
    columns: slice  # their place in the result of `moments`


class Space:
    """The candidate terms over a base."""

    def __init__(self, base: Base, terms: Ints) -> None:
        self.base, self.terms = base, terms
        self.n_rows = base.n_rows
        self._indices: dict[Term, int | None] = {}
        self._tie_keys: dict[Term, tuple[int, list[str]]] = {}
        self._totals: dict[Any, Floats] = {}  # of the columns, by precision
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

    @property
    def multiplies_columns(self) -> bool:
        """Whether each vector in a sum costs a product of matrices."""
        return bool(self.degrees.max() > 1)

    def term(self, index: int) -> Term:
        return algebra.as_tuple(self.terms[index])

    def label(self, term: Term) -> str:
        return term_label(term, self.base.atoms)

    def tie_key(self, term: Term) -> tuple[int, list[str]]:
        """Of twins the lowest degree wins, then the first in the alphabet."""
        if term not in self._tie_keys:
            labels = sorted(self.base.atoms[atom].label for atom in term)
            self._tie_keys[term] = len(term), labels
        return self._tie_keys[term]

    def index(self, term: Term) -> int | None:
        """The term's place among the candidates, if it is one."""
        if term not in self._indices:
            rows = np.flatnonzero(self.terms[:, 0] == term[0])
            rows = rows[self.degrees[rows] == len(term)]
            if len(rows):
                rows = rows[(self.terms[rows, : len(term)] == term).all(axis=1)]
            self._indices[term] = int(rows[0]) if len(rows) else None
        return self._indices[term]

    def _coding_of(self, term: Term) -> Coding:
        base = self.base
        return base.product_coding if len(term) > 1 else Coding(base.start, base.width)

    def width(self, term: Term) -> int:
        return math.prod(int(self._coding_of(term).width[atom]) for atom in term)

    def columns(self, term: Term) -> Floats:
        """The k × n columns of any term over the base, candidate or not."""
        start, width = self._coding_of(term)
        blocks = [self.base.store.rows(start[a], width[a]) for a in term]
        product = blocks[0]
        for block in blocks[1:]:
            product = (product[:, None, :] * block).reshape(-1, self.n_rows)
        return product

    def stack(self, indices: Ints) -> Floats:
        """The B × k × n columns of B candidates of one width."""
        width = int(self.widths[indices[0]])
        if width > 1:
            return np.stack([self.columns(self.term(index)) for index in indices])
        return self.base.store.products(self._factors(indices, 1))[:, None, :]

    def batches(self, indices: Ints) -> Iterator[Ints]:
        """Split candidates into sets of one width that are small enough to build."""
        widths = self.widths[indices]
        for width in np.unique(widths):
            alike = indices[widths == width]
            step = max(1, BATCH_SIZE // (width * self.n_rows))
            yield from (alike[i : i + step] for i in range(0, len(alike), step))

    def moments(self, vectors: Floats) -> Floats:
        """Σᵢ cᵢvᵢ for each vector v and each candidate column c."""
        lowest = vectors.min(axis=1, keepdims=True)
        varies = vectors.max(axis=1) > lowest[:, 0]
        if is_sparse(vectors) or (varies.all() and not self._plan.is_symmetric):
            return self._sums(vectors)
        # Shifted to be positive, a vector costs half a product, and a constant none.
        sums = lowest * self._plain_sums(vectors.dtype)
        if varies.any():
            sums[varies] += self._sums((vectors - lowest)[varies])
        return sums

    def _plain_sums(self, dtype: Any) -> Floats:
        if not self._plan.tiles:  # base columns have mean 0
            return np.zeros((1, self.n_columns))
        if dtype not in self._totals:
            self._totals[dtype] = self._sums(np.ones((1, self.n_rows), dtype))
        return self._totals[dtype]

    def _sums(self, vectors: Floats, squared: bool = False) -> Floats:
        return self.base.store.total(
            partial(kernels.moments, self._plan, squared), vectors
        )

    def grams(self, weights: Floats) -> list[Floats]:
        """For each group, the B × k × k weighted cross-products of its columns."""
        grams, blocks = [], [group for group in self.groups if group.width > 1]
        if len(blocks) < len(self.groups):
            singles = self.groups[0].columns
            if self._plan.tiles or np.ptp(weights) > 0:
                squares = self._sums(weights[None, :], squared=True)[0, singles]
            else:  # base columns have variance 1
                squares = np.full(singles.stop, float(weights[0]) * self.n_rows)
            grams.append(squares.reshape(-1, 1, 1).copy())
        if blocks:
            factors = [
                self._factors(g.members, g.width).reshape(len(g.members), g.width, -1)
                for g in blocks
            ]
            flat = self.base.store.total(
                partial(kernels.block_grams, factors), weights[None, :]
            )
            ends = np.cumsum([len(g.members) * g.width**2 for g in blocks])
            for group, part in zip(blocks, np.split(flat, ends[:-1]), strict=True):
                grams.append(part.reshape(-1, group.width, group.width))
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
    def _plan(self) -> kernels.Plan:
        return plan_for(
            np.vstack([self._factors(g.members, g.width) for g in self.groups])
        )
