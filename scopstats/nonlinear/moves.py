"""The ways in which a ridge model can grow, shortlisted and tested."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats, Ints, Mask
from scopstats.data.splines import NaturalSpline, known_values, place_knots
from scopstats.fitting.fit import Fit
from scopstats.nonlinear.pursuit import Direction, Pursuit
from scopstats.nonlinear.waves import Waves

MAX_RIDGES = 12
_TRIPLE_BUDGET = 2 * 10**8  # rows × variables³


class Move(NamedTuple):
    """Rows of z that join a ridge, or found one along `direction`."""

    kind: str
    direction: Direction
    ridge: int | None  # the one joined
    columns: Floats  # what the move adds to the Jacobian
    multiplicity: int  # the Bonferroni factor: each kind has its share of α


def top(scores: Floats, count: int) -> Ints:
    """The flat places of the largest positive scores."""
    flat = scores.ravel()
    places = (
        np.argpartition(flat, -count)[-count:]
        if flat.size > count
        else np.arange(flat.size)
    )
    places = places[flat[places] > 0]
    return places[np.argsort(-flat[places], kind="stable")]


def flattened(index: Floats) -> Floats:
    """Flat over the outer 2% at each end.

    Otherwise two far rows with large errors of one sign could pass for a curve.
    """
    ordered, tail = np.sort(index), len(index) // 50
    low, high = ordered[tail], ordered[-tail - 1]
    return np.clip(index, low, high) if low < high else index


def curve(index: Floats, has_gaps: bool = False) -> Floats:
    """A spline of four degrees of freedom."""
    index = flattened(index)
    return NaturalSpline(place_knots(known_values(index, has_gaps), 5)).basis(index)


def _scaled(slopes: Floats) -> Floats:
    return slopes / (np.abs(slopes).max() or 1)


class Proposer:
    """Shortlists moves for the rows of `z`; `n_variables` counts factors as well."""

    def __init__(
        self, z: Floats, is_flag: Mask, has_gaps: Mask, n_variables: int
    ) -> None:
        self._has_gaps = has_gaps
        self.z, self._is_flag, self._p = z, is_flag, n_variables
        self._waves = Waves(z)

    def moves(self, pursuit: Pursuit, only: int | None = None) -> Iterator[Move]:
        """All the shortlists; or, given `only`, the moves that bring in that row."""
        if not len(self.z):
            return
        among = slice(None) if only is None else slice(only, only + 1)
        fit = pursuit.linearised
        for ridge in range(len(pursuit.directions)):
            yield from self._joins(pursuit, ridge, among)
        linear = fit.each_added(self.z[among]).gain
        for j in (top(linear, 3) + (among.start or 0)).tolist():
            yield Move(
                "linear", Direction((j,), np.ones(1)), None, self.z[[j]], 4 * self._p
            )
        if len(pursuit.directions) < MAX_RIDGES:
            yield from self.single_curves(fit, among, 10 if only is None else 1)
            yield from self.pair_curves(fit, among, 20 if only is None else 5)

        if len(pursuit.directions) + 4 <= MAX_RIDGES:
            yield from self._triple(fit, among)

    def simple_moves(self, pursuit: Pursuit, row: int) -> Iterator[Move]:
        """Those that bring in a row by itself and straight, which need no shortlist."""
        count, z = 2 * len(pursuit.directions) * self._p, self.z[[row]]
        for ridge, slopes in enumerate(pursuit.slopes):
            if row not in pursuit.directions[ridge].support:
                yield Move(
                    "join",
                    Direction((row,), np.zeros(1)),
                    ridge,
                    _scaled(slopes) * z,
                    count,
                )
        yield Move("linear", Direction((row,), np.ones(1)), None, z, 4 * self._p)

    def _triple(self, fit: Fit, among: slice) -> Iterator[Move]:
        """The best product of three variables, of which no one or two show a trace."""
        p = len(self.z)
        if p < 3 or p**3 * fit.n_rows > _TRIPLE_BUDGET or fit.df_resid < 100:
            return
        z, rows = np.clip(self.z, -3, 3), np.arange(p)
        scores = np.array([(z * (row * fit.row_scores)) @ z.T for row in z[among]]) ** 2
        first = rows[among, None, None]
        scores *= (rows[:, None] < rows) & (first != rows) & (first != rows[:, None])
        i, j, k = np.unravel_index(scores.argmax(), scores.shape)
        support = sorted(map(int, (rows[among][i], j, k)))
        if scores.any():
            direction = Direction(tuple(support), np.ones(3))
            product = z[support].prod(axis=0, keepdims=True)
            yield Move("triple", direction, None, product, 20 * math.comb(p, 3))

    def _joins(self, pursuit: Pursuit, ridge: int, among: slice) -> Iterator[Move]:
        columns = _scaled(pursuit.slopes[ridge]) * self.z
        added = pursuit.linearised.each_added(columns)
        outside = np.ones(len(columns), dtype=bool)
        outside[list(pursuit.directions[ridge].support)] = False
        units, r = added.directions[:, 0], added.score[:, 0] * outside
        count, first = 2 * len(pursuit.directions) * self._p, among.start or 0
        for j in (top(r[among] ** 2, 3) + first).tolist():
            yield Move("join", Direction((j,), np.zeros(1)), ridge, columns[[j]], count)
        # Two correlated variables of opposite sign can hide each other.
        rho = units[among] @ units.T
        gain = r[among, None] ** 2 - 2 * rho * r[among, None] * r + r**2
        gain *= (outside[among, None] & outside) / np.maximum(1 - rho**2, 1e-9)
        for _, j, k in self._best_pairs(gain[None], among, 3):
            pair = Direction((j, k), np.zeros(2))
            yield Move("join", pair, ridge, columns[[j, k]], count * (self._p - 1))

    def single_curves(self, fit: Fit, among: slice, count: int) -> Iterator[Move]:
        """New ridges on one variable, the most promising first."""
        scores = (self._waves.singles(fit.row_scores) * ~self._is_flag)[among]
        for j in (top(scores, count) + (among.start or 0)).tolist():
            yield Move(
                "curve",
                Direction((j,), np.ones(1)),
                None,
                curve(self.z[j], self._has_gaps[j]),
                4 * self._p,
            )

    def pair_curves(self, fit: Fit, among: slice, count: int) -> Iterator[Move]:
        """The same on the sum or the difference of two."""
        scores = self._waves.pairs(fit.row_scores, among)
        for minus, j, k in self._best_pairs(scores, among, count):
            direction = Direction((j, k), np.array([1.0, -1.0 if minus else 1.0]))
            index = direction.project(self.z)
            if index.std() > 1e-4:
                yield Move(
                    "curve", direction, None, curve(index), 4 * math.perm(self._p, 2)
                )

    @staticmethod
    def _best_pairs(
        scores: Floats, among: slice, count: int
    ) -> Iterator[tuple[int, int, int]]:
        if among.start is None:
            scores = np.triu(scores, 1)
        else:
            scores[:, :, among] = 0
        layer, j, k = np.unravel_index(top(scores, count), scores.shape)
        return zip(
            layer.tolist(), (j + (among.start or 0)).tolist(), k.tolist(), strict=True
        )
