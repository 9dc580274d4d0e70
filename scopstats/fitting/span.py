"""The space that a model's columns span, as an orthonormal basis."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.tolerances import ALIAS_SHARE, NULL_SQUARE, TINY

_SMALL = 10_000  # numbers
_WELL_CONDITIONED = 1e-3  # the least eigenvalue over the largest


@dataclass(frozen=True)
class Factored:
    """The basis `transform @ columns`, which projects without that product."""

    transform: Floats
    columns: Floats

    def __len__(self) -> int:
        return len(self.transform)


Basis: TypeAlias = Floats | Factored


def residualise(columns: Floats, basis: Basis) -> Floats:
    """The part of each column, along the last axis, that `basis` does not span."""
    flat = columns.reshape(-1, columns.shape[-1])
    if isinstance(basis, Factored):
        slopes = flat @ basis.columns.T @ basis.transform.T @ basis.transform
        fitted = slopes @ basis.columns
    else:
        fitted = (flat @ basis.T) @ basis
    return np.subtract(flat, fitted, out=fitted).reshape(columns.shape)


def multiplied_out(basis: Basis) -> Floats:
    return basis.transform @ basis.columns if isinstance(basis, Factored) else basis


def norms(columns: Floats) -> Floats:
    return np.sqrt(np.vecdot(columns, columns))


def unit(columns: Floats) -> Floats:
    """Columns of norm 1, or 0 where standardised columns cancelled to rounding."""
    length = norms(columns)
    return columns * ((length > 1e-9) / (length + TINY))[..., None]


def single_directions(columns: Floats, basis: Basis) -> Floats:
    """What each column adds to the basis by itself: a unit vector, or 0 if nothing."""
    rest = residualise(columns, basis)
    before, after = np.vecdot(columns, columns), np.vecdot(rest, rest)
    is_new = (after > ALIAS_SHARE * before) & (before > NULL_SQUARE)
    rest *= (is_new / np.sqrt(after + TINY))[..., None]
    return rest


def stack_directions(stack: Floats, basis: Basis) -> Floats:
    """What each of B blocks adds by itself, as B × k × n: unit vectors, and then 0."""
    if stack.shape[1] == 1:
        return single_directions(stack, basis)
    rest = residualise(unit(stack), basis)
    shares, axes = (each[..., ::-1] for each in np.linalg.eigh(rest @ rest.mT))
    factors = (shares > ALIAS_SHARE) / np.sqrt(np.maximum(shares, ALIAS_SHARE))
    return (axes * factors[:, None, :]).mT @ rest


def block_directions(columns: Floats, basis: Basis) -> Floats:
    """What the columns add to the basis together: as many unit vectors as the rank."""
    if len(columns) == 1:
        direction = single_directions(columns, basis)
        return direction if direction.any() else direction[:0]
    rest = residualise(unit(columns), basis)
    return whitening(rest) @ rest


def whitening(columns: Floats) -> Floats:
    """The matrix that turns columns of norm at most 1 into an orthonormal basis."""
    if len(columns) == 1:
        share = columns @ columns.T
        return share**-0.5 if share[0, 0] > ALIAS_SHARE else share[:0]
    shares, axes = np.linalg.eigh(columns @ columns.T)
    new = shares > ALIAS_SHARE
    return (axes[:, new] / np.sqrt(shares[new])).T


def qr(columns: Floats) -> tuple[Floats, Floats]:
    """Of their transpose. Cholesky's way is several times faster, and as exact if no
    column is nearly a combination of the others."""
    if columns.size <= _SMALL:
        return np.linalg.qr(columns.T)
    gram = columns @ columns.T
    sizes = np.linalg.eigvalsh(gram)
    if sizes[0] > _WELL_CONDITIONED * sizes[-1]:
        root = np.linalg.cholesky(gram)
        return (np.linalg.inv(root) @ columns).T, root.T
    return np.linalg.qr(columns.T)


def _reflect_away(direction: Floats, rows: Floats) -> Floats:
    """Householder's reflection turns `direction` into the first row, which is dropped.

    It mixes r rows at the cost of r, not r², passes over one.
    """
    mirror = direction.copy()
    mirror[0] += 1 if mirror[0] >= 0 else -1
    change = np.multiply.outer(mirror[1:] / abs(mirror[0]), mirror @ rows)
    return np.subtract(rows[1:], change, out=change)


def independent_columns(coordinates: Floats) -> Mask:
    """Which unit columns add to those before them, as R's `lm` decides."""
    basis, rank = np.zeros(coordinates.shape), 0
    independent = np.zeros(len(coordinates), dtype=bool)
    for i, column in enumerate(coordinates):
        rest = residualise(residualise(column[None, :], basis[:rank]), basis[:rank])
        if (length := norms(rest)[0]) ** 2 > ALIAS_SHARE:
            basis[rank], independent[i] = rest / length, True
            rank += 1
    return independent


class _Room:
    """An array whose first rows are a basis, so that a longer one needs no copy."""

    def __init__(self, basis: Floats, size: int) -> None:
        self.rows, self.n_filled = np.empty((size, basis.shape[1])), len(basis)
        self.rows[: len(basis)] = basis


@dataclass(frozen=True)
class Span:
    """An r × n basis, and each term's columns, scaled to norm 1, in its coordinates.

    The intercept is the term `()`.
    """

    basis: Floats
    coordinates: Mapping[Any, Floats]  # k × (up to r); later entries are 0
    _room: _Room | None = field(default=None, repr=False, compare=False)

    @classmethod
    def intercept(cls, root_weights: Floats) -> "Span":
        return cls(unit(root_weights[None, :]), {(): np.ones((1, 1))})

    def plus(self, term: Hashable, columns: Floats) -> "Span":
        columns = unit(columns)
        known = columns @ self.basis.T
        rest = columns - known @ self.basis
        to_basis = whitening(rest)
        new = to_basis @ rest
        # Where much has cancelled, a second pass removes what rounding left.
        if norms(to_basis).max(initial=0) > 2:
            new = block_directions(new, self.basis)
        rank, room = len(self.basis), self._room
        size = rank + len(new)
        if room is None or room.n_filled != rank or size > len(room.rows):
            room = _Room(self.basis, size + size // 2 + 4)
        room.rows[rank:size], room.n_filled = new, size
        own = np.hstack([known, columns @ new.T])
        return Span(room.rows[:size], {**self.coordinates, term: own}, room)

    def minus(self, term: Hashable) -> "Span":
        return self.without(term, self.own_directions[term])

    def without(self, term: Hashable, own: Floats) -> "Span":
        """Remove a term, given the coordinates of what it alone spans."""
        (matrix, rows), basis = self.layout, self.basis
        while len(own):
            basis = _reflect_away(own[0], basis)
            matrix = _reflect_away(own[0], matrix.T).T
            own = _reflect_away(own[0], own[1:].T).T
        return Span(basis, {t: matrix[at] for t, at in rows.items() if t != term})

    @cached_property
    def layout(self) -> tuple[Floats, dict[Any, slice]]:
        """All coordinates as one K × r matrix, and each term's rows of it."""
        count = sum(map(len, self.coordinates.values()))
        matrix, rows, start = np.zeros((count, len(self.basis))), {}, 0
        for term, each in self.coordinates.items():
            rows[term] = slice(start, start := start + len(each))
            matrix[rows[term], : each.shape[1]] = each
        return matrix, rows

    @cached_property
    def own_directions(self) -> dict[Any, Floats]:
        """For each term, orthonormal coordinates of what no other term spans.

        These are rows of the pseudo-inverse, less those that lie in a dependence
        among the columns.
        """
        matrix, rows = self.layout
        rank = len(self.basis)
        if len(matrix) == rank:
            dual, dependences = np.linalg.inv(matrix).T, matrix[:, :0]
        else:
            left, values, right = np.linalg.svd(matrix)
            dual, dependences = (left[:, :rank] / values) @ right, left[:, rank:]
        directions, units = {}, unit(dual)
        for term, own in rows.items():
            free = units[own]
            if dependences.size:
                axes, sizes, _ = np.linalg.svd(dependences[own], full_matrices=True)
                free = unit(axes[:, (sizes > 1e-7).sum() :].T @ dual[own])
            directions[term] = np.linalg.qr(free.T).Q.T if len(free) > 1 else free
        return directions
