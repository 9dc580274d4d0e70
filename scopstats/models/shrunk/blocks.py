"""The columns of the shrunk model, in blocks for a variable or a pair."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from scopstats.arrays import Floats, Ints
from scopstats.data.design import Design, Values
from scopstats.data.variables import accurate_mean, spread
from scopstats.inference.covariance import standard_errors

_KNOTS = 33
_REACH = 4  # times the shorter side of a variable's range


class Lines(NamedTuple):
    """Some numbers, standardised, and held near their range in training.

    They are the values of the `atoms`, and then these `columns` of the design.
    """

    atoms: Sequence[int]
    columns: Sequence[int]
    centre: Floats
    scale: Floats
    low: Floats
    high: Floats

    @classmethod
    def learn(
        cls,
        atoms: Sequence[int],
        columns: Sequence[int],
        design: Design,
        values: Values,
        n_rows: int,
    ) -> "Lines":
        raw = _numbers(atoms, columns, design, values, n_rows)
        centre = accurate_mean(raw)
        raw -= centre[:, None]
        scale = spread(raw)
        low, high = raw.min(axis=1) / scale, raw.max(axis=1) / scale
        # A tail that is already long gives no reason to trust the line beyond it.
        reach = _REACH * np.minimum(-low, high)
        return cls(atoms, columns, centre, scale, low - reach, high + reach)

    def of(self, design: Design, values: Values, n_rows: int) -> Floats:
        raw = _numbers(self.atoms, self.columns, design, values, n_rows)
        raw -= self.centre[:, None]
        raw /= self.scale[:, None]
        return np.clip(raw, self.low[:, None], self.high[:, None], out=raw)

    @property
    def size(self) -> int:
        return len(self.centre)


def _numbers(
    atoms: Sequence[int],
    columns: Sequence[int],
    design: Design,
    values: Values,
    n_rows: int,
) -> Floats:
    own = [design.matrix(values, n_rows)[list(columns)]] if columns else []
    return np.vstack([np.empty((0, n_rows)), *(values[atom] for atom in atoms), *own])


class Dummies(NamedTuple):
    """Of some `levels` of a factor, less their `shares` of the training rows."""

    atom: int
    levels: Ints
    shares: Floats

    @classmethod
    def learn(cls, atom: int, codes: Ints, most: int | None = None) -> "Dummies":
        """Of the commonest levels."""
        shares = np.bincount(codes) / len(codes)
        levels = np.sort(np.argsort(-shares, kind="stable")[:most])
        return cls(atom, levels, shares[levels])

    def of(self, design: Design, values: Values, n_rows: int) -> Floats:
        codes = values[self.atom]
        dummies = (codes == self.levels[:, None]) - self.shares[:, None]
        return np.where(codes < 0, np.nan, dummies)

    @property
    def size(self) -> int:
        return len(self.levels)


class Waves(NamedTuple):
    """cos(kπu)/k for k = 1, 2, …, less their `means`.

    u is a number's rank, from 0 to 1. Equal variances for these make a random walk
    along the ranks.
    """

    atom: int
    knots: Floats
    ranks: Floats
    means: Floats

    @classmethod
    def learn(cls, atom: int, x: Floats, most: int) -> "Waves":
        ordered = np.sort(x)
        knots = np.unique(
            ordered[np.linspace(0, len(x) - 1, _KNOTS).round().astype(int)]
        )
        below, through = (
            ordered.searchsorted(knots),
            ordered.searchsorted(knots, "right"),
        )
        ranks = (below + through) / (2 * len(x))
        some = ordered[:: -(-len(x) // 10_000)]
        waves = _waves(np.interp(some, knots, ranks), min(most, len(knots) - 1))
        return cls(atom, knots, ranks, waves.mean(axis=1))

    def of(self, design: Design, values: Values, n_rows: int) -> Floats:
        ranks = np.interp(values[self.atom][0], self.knots, self.ranks)
        return _waves(ranks, self.size) - self.means[:, None]

    @property
    def size(self) -> int:
        return len(self.means)


def _waves(ranks: Floats, count: int) -> Floats:
    """By Chebyshev's recurrence, which needs one cosine."""
    waves = np.ones((count + 2, len(ranks)))
    waves[1] = np.cos(np.pi * ranks)
    for k in range(2, count + 1):
        waves[k] = 2 * waves[1] * waves[k - 1] - waves[k - 2]
    return waves[1 : count + 1] / np.arange(1, count + 1)[:, None]


class Pair(NamedTuple):
    """Each column of one block times each of another."""

    first: Dummies | Waves
    second: Dummies | Waves

    def of(self, design: Design, values: Values, n_rows: int) -> Floats:
        first, second = (each.of(design, values, n_rows) for each in self)
        return (first[:, None, :] * second).reshape(-1, n_rows)

    @property
    def size(self) -> int:
        return self.first.size * self.second.size


Block: TypeAlias = Lines | Dummies | Waves | Pair


def atoms_by_column(block: Block, design: Design) -> list[tuple[int, ...]]:
    """The atoms of each of a block's columns."""
    match block:
        case Lines(atoms, columns):
            own = [(a,) for a in atoms for _ in design.variables[a].mean]
            return [*own, *(design.columns[i].term or () for i in columns)]
        case Pair(first, second):
            return [(first.atom, second.atom)] * block.size
    return [(block.atom,)] * block.size


def basis_of(
    blocks: Sequence[Block], design: Design, values: Values, n_rows: int
) -> Floats:
    """The columns of all the blocks, and last the intercept."""
    basis, start = np.ones((sum(block.size for block in blocks) + 1, n_rows)), 0
    for block in blocks:
        basis[start : (start := start + block.size)] = block.of(design, values, n_rows)
    return basis


def contributions(
    blocks: Sequence[Block],
    coefficients: Floats,
    design: Design,
    values: Values,
    n_rows: int,
) -> dict[tuple[int, ...], Floats]:
    """By the atoms of a variable or a pair: linear predictors × rows."""
    parts: dict[tuple[int, ...], Floats] = {}
    start = 0
    for block in blocks:
        columns, places = block.of(design, values, n_rows), defaultdict(list)
        for i, atoms in enumerate(atoms_by_column(block, design)):
            places[tuple(sorted(set(atoms)))].append(i)
        own = coefficients[:, start : (start := start + block.size)]
        for atoms, some in places.items():
            parts[atoms] = parts.get(atoms, 0) + own[:, some] @ columns[some]
    return parts


class ShrunkEquation(NamedTuple):
    blocks: Sequence[Block]
    coefficients: Floats
    covariance_root: Floats

    def gradients(self, design: Design, values: Values, n_rows: int) -> Floats:
        return basis_of(self.blocks, design, values, n_rows)

    def eta(self, design: Design, values: Values, n_rows: int) -> Floats:
        """A block at a time, so that many rows need little memory."""
        eta, start = np.full(n_rows, self.coefficients[-1]), 0
        for block in self.blocks:
            own = self.coefficients[start : (start := start + block.size)]
            eta += own @ block.of(design, values, n_rows)
        return eta

    def sd(self, design: Design, values: Values, n_rows: int) -> Floats:
        return standard_errors(
            self.covariance_root, self.gradients(design, values, n_rows)
        )
