"""The classical gain of every candidate, kept current at one matrix product a move.

For each candidate c it holds c′e and the squared norm of c's residual on the model
(for a block, their vector and matrix forms). When a unit vector u joins the basis,
both change by a multiple of c′u, which `Space.moments` gives for all c at once.
"""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from scopstats.arrays import BATCH_SIZE, Floats, Ints
from scopstats.candidates.space import Group, Space
from scopstats.fitting.block_gains import block_gains
from scopstats.fitting.fit import Fit
from scopstats.fitting.subsample import FROM_ROWS, subsample
from scopstats.tolerances import NULL_SQUARE, TINY

_MOST_REMEMBERED = 30_000_000  # numbers


class Screen:
    dtype: type = float  # of its products

    def __init__(self, space: Space, fit: Fit) -> None:
        self._space, self._fit, self._scale = space, fit, fit.scale
        self._current = fit
        # Directions with their moments, from which those of any combination follow.
        self._seen: list[tuple[Floats, Floats]] | None = []
        # Moves that have yet to be followed: all are then taken in one pass.
        self._moves: list[tuple[int, Floats, Floats]] = []
        self._gains: tuple[Floats, Ints] | None = None
        self._begin()

    def _begin(self) -> None:
        space, fit = self._space, self._fit
        # A GLM needs a new screen at each step, at a product for each coefficient.
        is_rough = (
            not fit.outcome.is_least_squares
            and fit.group_means is None
            and fit.n_rows > FROM_ROWS
            and space.multiplies_columns
        )
        vectors = np.array([fit.row_scores, fit.row_information])
        scores, weights = vectors.astype(np.float32 if is_rough else self.dtype)
        self._scores, grams = space.moments(scores[None, :])[0], space.grams(weights)
        if is_rough:
            (self._scale, basis), self._seen = subsample(fit), None
            self._start(space.grams(self._scale**2), basis)
            self._rescale(grams)
        else:
            self._start(grams, fit.basis)

    def _start(self, grams: list[Floats], basis: Floats) -> None:
        self._grams, self._norms = grams, list(map(_diagonals, grams))
        if means := self._fit.group_means:
            for group, gram in zip(self._space.groups, grams, strict=True):
                stacks = map(self._space.stack, self._space.batches(group.members))
                gram -= np.vstack(list(map(means.explained_grams, stacks)))
        self._project(basis, -1, np.zeros(len(basis)))

    def _rescale(self, exact: list[Floats]) -> None:
        """Take from the subsample only the share of each column that the model leaves.

        It is understated a little, so that the screen errs towards an exact test.
        """
        for i, norms in enumerate(map(_diagonals, exact)):
            ratio = np.sqrt(0.95 * norms / np.maximum(self._norms[i], TINY))
            is_seen = self._norms[i].min(axis=1)[:, None, None] > NULL_SQUARE
            scaled = self._grams[i] * ratio[:, :, None] * ratio[:, None, :]
            self._grams[i], self._norms[i] = np.where(is_seen, scaled, exact[i]), norms

    def follow(self, before: Fit, after: Fit, directions: Floats) -> "Screen | None":
        """After a move that added or removed `directions`; None if the rows' weights
        have changed, and a new screen is needed."""
        if not after.outcome.is_least_squares:
            return None
        change = directions @ (after.residual - before.residual)
        self._moves.append(
            (np.sign(before.rank - after.rank), directions.copy(), change)
        )
        self._current, self._gains = after, None
        return self

    @property
    def is_current(self) -> bool:
        return not self._moves

    def _catch_up(self) -> None:
        for sign, moves in groupby(self._moves, key=lambda move: move[0]):
            _, directions, changes = zip(*moves, strict=True)
            self._project(np.vstack(directions), sign, np.hstack(changes))
        self._moves = []

    def _moments(self, directions: Floats, scale: Floats) -> Floats:
        """The products of some directions with every candidate's scaled columns."""
        return self._space.moments(np.multiply(directions, scale, dtype=self.dtype))

    def _places(self, group: Group) -> slice:
        """Of a group's columns among the moments."""
        width = self._fit.root.width
        return slice(group.columns.start * width, group.columns.stop * width)

    def _passes(self, count: int) -> Iterator[slice]:
        """So many directions, as many at a time as their moments have room."""
        step = max(1, 16 * BATCH_SIZE // len(self._scores))
        return (slice(first, first + step) for first in range(0, count, step))

    def _project(self, directions: Floats, sign: int, change: Floats) -> None:
        for some in self._passes(len(directions)):
            moments = self._moments(directions[some], self._scale)
            self._scores += change[some] @ moments
            self._remember(directions[some], moments)
            for group, gram in zip(self._space.groups, self._grams, strict=True):
                part = moments[:, self._places(group)].T.reshape(*gram.shape[:2], -1)
                if gram.shape[1] == 1:
                    outer = np.einsum("bkv,bkv->bk", part, part)[:, :, None]
                else:
                    part = np.ascontiguousarray(part)
                    outer = part @ part.mT
                (np.add if sign > 0 else np.subtract)(gram, outer, out=gram)

    def _remember(self, directions: Floats, moments: Floats) -> None:
        if self._seen is not None:
            self._seen.append((directions.copy(), moments))
            if sum(a.size + b.size for a, b in self._seen) > _MOST_REMEMBERED:
                self._seen = None

    def _moments_within(self, directions: Floats) -> Iterator[Floats]:
        """For each of some directions that lie within the model."""
        if not self._seen:
            scale = self._scale**2 / self._fit.scale  # a subsample stands for all rows
            for some in self._passes(len(directions)):
                yield from self._moments(directions[some], scale)
            return
        seen, moments = map(np.vstack, zip(*self._seen, strict=True))
        inverse = np.linalg.pinv(seen @ seen.T, rcond=1e-12, hermitian=True)
        yield from directions @ seen.T @ inverse @ moments

    def shares(self, directions: Floats) -> Iterator[Floats]:
        """For each of some unit vectors in the model: were it to leave, how much of it
        each candidate would explain. A block that hardly touches it gets 0."""
        self._catch_up()
        parts = list(zip(self._space.groups, self._grams, self._norms, strict=True))
        for moments in self._moments_within(directions):
            shares = np.zeros(len(self._space))
            for group, gram, norms in parts:
                own = moments[self._places(group)].reshape(norms.shape)
                if gram.shape[1] == 1:
                    is_near = 9 * own[:, 0] ** 2 > gram[:, 0, 0]
                else:
                    is_near = (own**2 / np.maximum(norms, TINY)).sum(axis=1) > 0.05
                if len(near := np.flatnonzero(is_near)):
                    own = own[near]
                    wider = gram[near] + own[:, :, None] * own[:, None, :]
                    shares[group.members[near]] = block_gains(wider, own, norms[near])[
                        0
                    ]
            yield shares

    def singles(self, indices: Ints) -> tuple[Floats, Floats]:
        """The scores of some candidates of one column, and their residual lengths."""
        self._catch_up()
        places = np.searchsorted(self._space.groups[0].members, indices)
        return self._scores[places], np.sqrt(self._grams[0][places, 0, 0])

    def gains(self) -> tuple[Floats, Ints]:
        """Each candidate's gain and rank; both are 0 if it is aliased."""
        if self._gains is None:
            self._catch_up()
            self._gains = self._all_gains()
        return self._gains[0].copy(), self._gains[1].copy()

    def _all_gains(self) -> tuple[Floats, Ints]:
        gain, rank = np.zeros(len(self._space)), np.zeros(len(self._space), dtype=int)
        for group, gram, norms in zip(
            self._space.groups, self._grams, self._norms, strict=True
        ):
            scores = self._scores[self._places(group)].reshape(norms.shape)
            gain[group.members], rank[group.members] = block_gains(gram, scores, norms)
        return gain, rank


def _diagonals(grams: Floats) -> Floats:
    return np.einsum("bkk->bk", grams).copy()
