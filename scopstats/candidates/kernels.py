"""Sums over one block of rows: all the heavy arithmetic of a search.

Each takes the base matrix on those rows, and the same rows of some vectors.
The results of blocks add up, wherever the blocks are.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from scopstats.arrays import BATCH_SIZE, Floats, Ints
from scopstats.candidates.matrix import BaseMatrix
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


def multiply(matrix: BaseMatrix, factors: Ints, dtype: Any = float) -> Floats:
    """For each row of `factors`, the product of those base columns."""
    product = matrix.take(factors[:, 0], dtype)
    for column in factors.T[1:]:
        present = column != PAD
        if present.all():
            product = product * matrix.take(column, dtype)
        elif present.any():
            product = product.copy()
            product[present] *= matrix.take(column[present], dtype)
    return product


def _chunks(
    matrix: BaseMatrix, vectors: Floats, step: int
) -> Iterator[tuple[BaseMatrix, Floats]]:
    for first in range(0, matrix.n_rows, step):
        rows = slice(first, first + step)
        yield matrix.on(rows), vectors[:, rows]


def is_sparse(vectors: Floats) -> bool:
    """Whether the vectors are 0 in most rows, as those of a subsample are."""
    most = vectors.shape[1] // 4
    return np.count_nonzero(vectors[0]) < most and vectors.any(axis=0).sum() < most


def _without_idle_rows(
    matrix: BaseMatrix, vectors: Floats
) -> tuple[BaseMatrix, Floats]:
    if not is_sparse(vectors):
        return matrix, vectors
    used = np.flatnonzero(vectors.any(axis=0))
    return matrix.on(used), vectors[:, used]


def moments(plan: Plan, squared: bool, matrix: BaseMatrix, vectors: Floats) -> Floats:
    """Σᵢ cᵢvᵢ, or Σᵢ cᵢ²vᵢ, for each vector v and each column c of the plan."""
    if plan.tiles:
        matrix, vectors = _without_idle_rows(matrix, vectors)
    sums = np.empty((len(vectors), plan.n_columns))
    if len(plan.linear_rows):
        linear = matrix.sums(vectors, squared)
        sums[:, plan.linear_columns] = linear.take(plan.linear_rows, 1)
    for tile in plan.tiles:
        products = cross_products(tile.left, tile.right, squared, matrix, vectors)
        sums[:, tile.columns] = products.reshape(len(vectors), -1).take(tile.cells, 1)
    return sums


def cross_products(
    left: Ints, right: Ints, squared: bool, matrix: BaseMatrix, vectors: Floats
) -> Floats:
    """For each v, L diag(v) R′, where L and R are products of base columns.

    Float32 vectors ask for speed, and get single precision within each chunk.
    """
    total = np.zeros((len(vectors), len(left), len(right)))
    # Chunks long enough for BLAS's speed; for a narrow base, short enough for cache.
    step = max(
        20 * min(len(left), len(right)), BATCH_SIZE // max(len(left), len(right))
    )
    step = max(1, min(max(step, 1024), 8192))
    # With v ≥ 0 and L = R it is X·X′, which BLAS does in half the time.
    halves = [left is right and vector.min(initial=0) >= 0 for vector in vectors]
    for block, parts in _chunks(matrix, vectors, step):
        lefts = multiply(block, left, vectors.dtype)
        lefts = np.square(lefts) if squared else lefts
        rights = lefts if left is right else multiply(block, right, vectors.dtype)
        rights = np.square(rights) if squared and left is not right else rights
        scaled = np.empty_like(lefts)
        for each, vector, is_half in zip(total, parts, halves, strict=True):
            np.multiply(lefts, np.sqrt(vector) if is_half else vector, out=scaled)
            each += scaled @ (scaled if is_half else rights).T
    return total


def scores_and_norms(
    left: Ints, right: Ints, matrix: BaseMatrix, vectors: Floats
) -> Floats:
    """Σ c·v and Σ c²·w for the two `vectors` v and w, and each product c of a tile."""
    return np.concatenate(
        [
            cross_products(left, right, bool(i), matrix, vectors[i : i + 1])
            for i in (0, 1)
        ]
    )


def block_grams(groups: Sequence[Ints], matrix: BaseMatrix, vectors: Floats) -> Floats:
    """Weighted cross-products, end to end, for groups of B × k × degree factors."""
    matrix, vectors = _without_idle_rows(matrix, vectors)
    results = []
    for factors in groups:
        count, width, _ = factors.shape
        grams, is_left = np.zeros((count, width, width)), np.ones(count, dtype=bool)
        for i in np.flatnonzero((factors[:, 0, 1:] == PAD).all(axis=1)):
            if (gram := matrix.gram(factors[i, :, 0], vectors[0])) is not None:
                grams[i], is_left[i] = gram, False
        if is_left.any():
            grams[is_left] = _built_grams(factors[is_left], matrix, vectors)
        results.append(grams.ravel())
    return np.concatenate(results)


def _built_grams(factors: Ints, matrix: BaseMatrix, vectors: Floats) -> Floats:
    count, width, degree = factors.shape
    grams = np.zeros((count, width, width))
    for block, weights in _chunks(matrix, vectors, 4096):
        step = max(1, BATCH_SIZE // 4 // (width * block.n_rows))
        for first in range(0, count, step):
            rows = factors[first : first + step].reshape(-1, degree)
            stack = multiply(block, rows) * np.sqrt(weights[0])
            stack = stack.reshape(-1, width, block.n_rows)
            grams[first : first + step] += stack @ stack.mT
    return grams


def power_sums(rows: Ints, matrix: BaseMatrix, vectors: Floats) -> Floats:
    """Σz², Σz³ and Σz⁴ of some base columns."""
    sums = np.zeros((3, len(rows)))
    for block, _ in _chunks(matrix, vectors, max(256, BATCH_SIZE // 8 // len(rows))):
        z = block.take(rows)
        square = z * z
        sums += square.sum(axis=1), np.vecdot(square, z), np.vecdot(square, square)
    return sums


def marked_rows(rows: Ints, matrix: BaseMatrix, vectors: Floats) -> Floats:
    """Some base columns, where the vector is not 0. These results are joined."""
    marked = np.flatnonzero(vectors[0])
    if not len(marked):
        return np.empty((len(rows), 0))
    steps = np.diff(marked)
    if len(steps) and (steps == steps[0]).all():  # a slice copies no other column
        return np.array(
            matrix.on(slice(marked[0], marked[-1] + 1, steps[0])).take(rows)
        )
    return np.array(matrix.on(marked).take(rows))
