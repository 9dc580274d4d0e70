"""The classical gains of columns that no `Screen` tracks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from scopstats.arrays import BATCH_SIZE, Floats, Ints, Mask
from scopstats.fitting.block_gains import block_gains
from scopstats.fitting.fit import Fit
from scopstats.tolerances import ALIAS_SHARE, TINY


def column_gains(
    fit: Fit, build: Callable[[slice], Floats], count: int
) -> tuple[Floats, Ints]:
    """The exact gains and ranks of `count` single columns, built a batch at a time."""
    gain, rank = np.zeros(count), np.zeros(count, dtype=int)
    step = max(1, BATCH_SIZE // 8 // fit.n_rows)
    for first in range(0, count, step):
        some = slice(first, first + step)
        added = fit.each_added(build(some))
        gain[some], rank[some] = added.gain, added.rank * ~added.is_aliased
    return gain, rank


def stack_gains(fit: Fit, stack: Floats) -> tuple[Floats, Ints]:
    """Of B × k × n columns, as B blocks."""
    stack = fit.scaled(stack)
    flat = stack.reshape(-1, stack.shape[-1])
    spanned = (flat @ fit.basis.T).reshape(*stack.shape[:2], -1)
    gram = stack @ stack.mT
    left = gram - spanned @ spanned.mT
    return block_gains(left, stack @ fit.residual, np.einsum("bkk->bk", gram))


def matrix_gains(fit: Fit, matrix: Any) -> tuple[Floats, Floats, Mask]:
    """Of the columns of an n × B matrix, dense or sparse: their gains, their squared
    norms, and which gains are in doubt. Those are mostly rounding, far from the origin
    or where a column is aliased; or all, unless the fit is of a plain GLM."""
    with np.errstate(all="ignore"):
        if not isinstance(matrix, np.ndarray):
            norms = matrix.power(2).T @ fit.scale**2
        elif (fit.scale == 1).all():
            norms = np.einsum("nb,nb->b", matrix, matrix)
        else:
            norms = fit.scale**2 @ np.square(matrix)
        if not fit.outcome.is_plain:
            return np.zeros(len(norms)), norms, norms > 0
        sums = (np.vstack([fit.residual, fit.basis]) * fit.scale) @ matrix
        left = norms - np.einsum("rb,rb->b", sums[1:], sums[1:])
        gain = sums[0] ** 2 / np.maximum(left, TINY)
    return gain, norms, (left < np.sqrt(ALIAS_SHARE) * norms) & (norms > 0)
