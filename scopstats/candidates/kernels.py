"""Sums over one block of rows: all the heavy arithmetic of a search.

Each takes a P × b block of the base matrix and the same b columns of some vectors.
The results of blocks add up, wherever the blocks are.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from scopstats.arrays import BATCH_SIZE, Floats, Ints
from scopstats.formula.terms import PAD


class Tile(NamedTuple):
    """Candidate columns that are a left product times a right base column."""

    left: Ints
    right: Ints
    cells: Ints  # in the flattened left × right matrix
    columns: Ints | slice  # where their sums go


class Plan(NamedTuple):
    n_columns: int
    linear_rows: Ints
    linear_columns: Ints | slice
    tiles: Sequence[Tile]

    @property
    def is_symmetric(self) -> bool:
        return any(tile.left is tile.right for tile in self.tiles)


def multiply(matrix: Floats, factors: Ints) -> Floats:
    """For each row of `factors`, the product of those rows of `matrix`."""
    first = factors[:, 0]
    if factors.shape[1] == 1 and (first[1:] - first[:-1] == 1).all():
        return matrix[first[0] : first[-1] + 1]  # a view, with no copy
    product = matrix[first]
    for column in factors.T[1:]:
        present = column != PAD
        if present.all():
            product *= matrix[column]
        else:
            product[present] *= matrix[column[present]]
    return product


def _chunks(
    matrix: Floats, vectors: Floats, step: int
) -> Iterator[tuple[Floats, Floats]]:
    for first in range(0, matrix.shape[1], step):
        yield matrix[:, first : first + step], vectors[:, first : first + step]


def is_sparse(vectors: Floats) -> bool:
    """Whether the vectors are 0 in most rows, as those of a subsample are."""
    most = vectors.shape[1] // 4
    return np.count_nonzero(vectors[0]) < most and vectors.any(axis=0).sum() < most


def _without_idle_rows(matrix: Floats, vectors: Floats) -> tuple[Floats, Floats]:
    if not is_sparse(vectors):
        return matrix, vectors
    used = np.flatnonzero(vectors.any(axis=0))
    return matrix.take(used, axis=1), vectors[:, used]


def moments(plan: Plan, squared: bool, matrix: Floats, vectors: Floats) -> Floats:
    """Σᵢ cᵢvᵢ, or Σᵢ cᵢ²vᵢ, for each vector v and each column c of the plan."""
    matrix, vectors = _without_idle_rows(matrix, vectors)
    sums = np.empty((len(vectors), plan.n_columns))
    if len(plan.linear_rows):
        linear = _squares(matrix, vectors) if squared else vectors @ matrix.T
        sums[:, plan.linear_columns] = linear.take(plan.linear_rows, 1)
    for tile in plan.tiles:
        products = cross_products(tile.left, tile.right, squared, matrix, vectors)
        sums[:, tile.columns] = products.reshape(len(vectors), -1).take(tile.cells, 1)
    return sums


def _squares(matrix: Floats, vectors: Floats) -> Floats:
    if (vectors == 1).all():
        return np.tile(np.vecdot(matrix, matrix), (len(vectors), 1))
    step = max(1, BATCH_SIZE // 8 // max(matrix.shape[1], 1))
    parts = (matrix[first : first + step] for first in range(0, len(matrix), step))
    return np.hstack([vectors @ np.square(part).T for part in parts])


def cross_products(
    left: Ints, right: Ints, squared: bool, matrix: Floats, vectors: Floats
) -> Floats:
    """For each v, L diag(v) R′, where L and R are products of base columns.

    Float32 vectors ask for speed, and get single precision within each chunk.
    """
    total = np.zeros((len(vectors), len(left), len(right)))
    # Chunks long enough for BLAS's speed; for a narrow base, short enough for cache.
    step = max(
        20 * min(len(left), len(right)), BATCH_SIZE // max(len(left), len(right))
    )
    step = max(1, min(max(step, 1024), 8192, matrix.shape[1]))
    buffer = np.empty((len(left), step), vectors.dtype)
    # With v ≥ 0 and L = R it is X·X′, which BLAS does in half the time.
    halves = [left is right and vector.min(initial=0) >= 0 for vector in vectors]
    for block, parts in _chunks(matrix, vectors, step):
        lefts = multiply(block, left)
        lefts = np.square(lefts, dtype=vectors.dtype) if squared else lefts
        rights = lefts if left is right else multiply(block, right)
        rights = np.square(rights) if squared and left is not right else rights
        scaled = buffer[:, : block.shape[1]]
        for each, vector, is_half in zip(total, parts, halves, strict=True):
            np.multiply(lefts, np.sqrt(vector) if is_half else vector, out=scaled)
            each += scaled @ (scaled if is_half else rights).T
    return total


def scores_and_norms(
    left: Ints, right: Ints, matrix: Floats, vectors: Floats
) -> Floats:
    """Σ c·v and Σ c²·w for the two `vectors` v and w, and each product c of a tile."""
    return np.concatenate(
        [
            cross_products(left, right, bool(i), matrix, vectors[i : i + 1])
            for i in (0, 1)
        ]
    )


def block_grams(groups: Sequence[Ints], matrix: Floats, vectors: Floats) -> Floats:
    """Weighted cross-products, end to end, for groups of B × k × degree factors."""
    matrix, vectors = _without_idle_rows(matrix, vectors)
    results = []
    for factors in groups:
        count, width, degree = factors.shape
        grams = np.zeros((count, width, width))
        for block, weights in _chunks(matrix, vectors, 4096):
            step = max(1, BATCH_SIZE // 4 // (width * block.shape[1]))
            for first in range(0, count, step):
                rows = factors[first : first + step].reshape(-1, degree)
                stack = multiply(block, rows) * np.sqrt(weights[0])
                stack = stack.reshape(-1, width, block.shape[1])
                grams[first : first + step] += stack @ stack.mT
        results.append(grams.ravel())
    return np.concatenate(results)


def power_sums(rows: Ints, matrix: Floats, vectors: Floats) -> Floats:
    """Σz², Σz³ and Σz⁴ of some base columns."""
    sums = np.zeros((3, len(rows)))
    for block, _ in _chunks(matrix, vectors, max(256, BATCH_SIZE // 8 // len(rows))):
        z = multiply(block, rows[:, None])
        square = z * z
        sums += square.sum(axis=1), np.vecdot(square, z), np.vecdot(square, square)
    return sums


def marked_rows(rows: Ints, matrix: Floats, vectors: Floats) -> Floats:
    """Some base columns, where the vector is not 0. These results are joined."""
    return matrix[rows] if vectors.all() else matrix[np.ix_(rows, vectors[0])]
