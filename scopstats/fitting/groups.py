"""Groups of rows that each have an intercept of their own, which gets no column.

By Frisch, Waugh and Lovell, it is enough to take the groups' means out of the columns.
With several groupings, the largest is taken out directly. That leaves a system for the
levels of the others, which is small or else sparse.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from scopstats.arrays import BATCH_SIZE, Floats, Ints, Mask

# Levels besides those of the largest grouping: for a direct solution, and for exact
# leverages and degrees of freedom.
_MOST_DIRECT, _MOST_EXACT = 200, 2_000
_NOTHING_LEFT = 1e-14  # of a column's sum of squares


class Groups:
    """`codes` number the levels of each grouping from 0, with none unused."""

    def __init__(self, codes: Sequence[Ints]) -> None:
        self.codes, self.counts = codes, [int(each.max()) + 1 for each in codes]
        self.order = np.argsort(self.counts, kind="stable")[::-1].tolist()
        ends = np.cumsum([self.counts[i] for i in self.order])
        self.n_first, self.n_others = int(ends[0]), int(ends[-1] - ends[0])
        starts = np.append(0, ends[:-1])
        # Each row's levels, with the largest grouping's first.
        self.levels = np.column_stack([codes[i] for i in self.order]) + starts
        self.dummies = self.matrix(np.ones(len(self.levels)))

    def matrix(self, weights: Floats) -> sparse.csc_array:
        """The dummies, one a row, times the weights."""
        count = len(self.codes)
        parts = weights.repeat(count), self.levels.ravel()
        shape = sum(self.counts), len(weights)
        return sparse.csc_array((*parts, count * np.arange(len(weights) + 1)), shape)

    def subset(self, rows: Mask | slice) -> "Groups":
        return Groups([np.unique(c[rows], return_inverse=True)[1] for c in self.codes])


class GroupMeans:
    """Weighted least squares on the dummies of the groups."""

    def __init__(self, groups: Groups, weights: Floats) -> None:
        self._groups, self._weights = groups, weights
        self._weighted, self._shares = groups.matrix(weights), weights / weights.sum()
        first, levels = groups.n_first, groups.levels
        self._sizes = np.bincount(levels[:, 0], weights)
        if not groups.n_others:
            return
        others = levels[:, 1:] - first

        def crossed(rows: Ints, count: int) -> sparse.csr_array:
            places = np.broadcast_arrays(rows[:, :, None], others[:, None, :])
            values = np.broadcast_to(weights[:, None, None], places[0].shape).ravel()
            indices = tuple(each.ravel() for each in places)
            return sparse.csr_array((values, indices), (count, groups.n_others))

        self._cross = crossed(levels[:, :1], first)
        self._means = sparse.diags_array(1 / self._sizes) @ self._cross
        self._own = crossed(others, groups.n_others)

    @cached_property
    def _inverse_root(self) -> Floats:
        """Of what the largest grouping leaves of the others' cross-products."""
        scale = self._own.diagonal() ** -0.5
        left = (self._own - self._cross.T @ self._means).toarray()
        sizes, axes = np.linalg.eigh(left * scale * scale[:, None])
        return (axes[:, sizes > 1e-10] / np.sqrt(sizes[sizes > 1e-10])).T * scale

    def _solve(self, sums: Floats, size: float) -> Floats:
        """`size` is that of the column, against which the error is judged."""
        if self._groups.n_others <= _MOST_DIRECT:
            return self._inverse_root.T @ (self._inverse_root @ sums)
        from scipy.sparse.linalg import LinearOperator, cg

        scale, back = self._own.diagonal() ** -0.5, self._cross.T

        def times(x: Floats) -> Floats:
            return scale * (
                self._own @ (scale * x) - back @ (self._means @ (scale * x))
            )

        system = LinearOperator(self._own.shape, times, dtype=float)
        return scale * cg(system, scale * sums, rtol=0, atol=1e-12 * size + 1e-300)[0]

    def _effects(self, sums: Floats, column: Floats) -> Floats:
        first, others = np.split(sums, [self._groups.n_first])
        if not len(others):
            return first / self._sizes
        is_direct = len(others) <= _MOST_DIRECT
        size = 0.0 if is_direct else float(np.sqrt(self._weights @ column**2))
        others = self._solve(others - self._means.T @ first, size)
        return np.append(first / self._sizes - self._means @ others, others)

    def effects(self, column: Floats) -> list[Floats]:
        """The coefficients of each grouping's dummies; one choice among many."""
        groups, effects = self._groups, self._effects(self._weighted @ column, column)
        parts = np.split(effects, np.cumsum([groups.counts[i] for i in groups.order]))
        return [parts[groups.order.index(i)] for i in range(len(groups.codes))]

    def explained(self, column: Floats) -> Floats:
        """The fitted values, less their mean: the intercept is a column of its own."""
        column = column - self._shares @ column
        return self._groups.dummies.T @ self._effects(self._weighted @ column, column)

    def within(self, columns: Floats) -> Floats:
        """Each column less what the groups explain; its mean stays."""
        left = np.empty(columns.shape)
        flat = (each.reshape(-1, columns.shape[-1]) for each in (columns, left))
        for column, out in zip(*flat, strict=True):
            np.subtract(column, self.explained(column), out=out)
            centred = out - (mean := self._shares @ out)
            if centred @ centred <= _NOTHING_LEFT * (column @ column):
                out[:] = mean
        return left

    def explained_grams(self, stack: Floats) -> Floats:
        """For B × k × n columns, the B cross-products of what the groups explain."""
        grams = np.empty((len(stack), stack.shape[1], stack.shape[1]))
        for block, gram in zip(stack, grams, strict=True):
            sums = np.array([self._weighted @ column for column in block])
            effects = np.array(list(map(self._effects, sums, block)))
            totals = sums[:, : self._groups.n_first].sum(axis=1)
            gram[:] = sums @ effects.T - np.outer(totals, totals) / self._sizes.sum()
        return grams

    @cached_property
    def rank(self) -> int:
        """Of the dummies, besides the constant."""
        groups = self._groups
        if not groups.n_others:
            return groups.n_first - 1
        if groups.n_others <= _MOST_EXACT:
            return groups.n_first - 1 + len(self._inverse_root)
        from scipy.sparse.csgraph import connected_components

        # Exact for two groupings; with more, it may count a few too many.
        islands = connected_components(groups.dummies @ groups.dummies.T)[0]
        return sum(groups.counts) - islands * (len(groups.counts) - 1) - 1

    @cached_property
    def leverage(self) -> Floats:
        """What the dummies add to that of the constant."""
        groups, weights = self._groups, self._weights
        first, others = groups.levels[:, 0], groups.levels[:, 1:] - groups.n_first
        leverage = weights / self._sizes[first]
        if groups.n_others > _MOST_EXACT:
            # As if the groupings were balanced.
            room = (1 - weights[:, None] / self._own.diagonal()[others]).prod(axis=1)
            leverage = 1 - (1 - leverage) * room
        elif groups.n_others:
            leverage += weights * self._distances(first, others)
        return np.maximum(np.minimum(leverage, 1) - self._shares, 0)

    def _distances(self, first: Ints, others: Ints) -> Floats:
        """(d − m)′S(d − m), for a row's other dummies d, their means m in its level of
        the largest grouping, and the inverse S of their cross-products."""
        inverse = self._inverse_root.T @ self._inverse_root
        distances = inverse[others[:, :, None], others[:, None, :]].sum(axis=(1, 2))
        step = max(16 * BATCH_SIZE // len(inverse), 1)
        for start in range(0, self._groups.n_first, step):
            means = self._means[start : start + step]
            pulled = means @ inverse
            rows = np.flatnonzero((first >= start) & (first < start + step))
            own = first[rows] - start
            distances[rows] += (means * pulled).sum(axis=1)[own]
            distances[rows] -= 2 * pulled[own[:, None], others[rows]].sum(axis=1)
        return distances
