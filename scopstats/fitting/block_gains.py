"""The gains of blocks of columns, from their scores and their cross-products."""

import numpy as np

from scopstats.arrays import Floats, Ints
from scopstats.tolerances import ALIAS_SHARE, NULL_SQUARE

# Updates leave rounding error in a block's Gram matrix, which may so lose its positive
# definiteness. A column with less than this share of its squared norm adds nothing.
_LEAST_SHARE = 1e-8
_NARROW = 12  # columns; wider blocks are quicker one at a time


def block_gains(gram: Floats, scores: Floats, norms: Floats) -> tuple[Floats, Ints]:
    """s′G⁺s and the rank of G, for B residual Gram matrices G and scores s.

    `norms` are the squared norms of the columns before they were residualised.
    """
    count, width = scores.shape
    scale = np.divide(
        1, np.sqrt(norms), np.zeros_like(norms), where=norms > NULL_SQUARE
    )
    scores = scores * scale
    if width == 1:
        share = gram[:, 0, 0] * scale[:, 0] ** 2
        new = share > ALIAS_SHARE
        return np.divide(scores[:, 0] ** 2, share, np.zeros(count), where=new), new * 1
    shares = gram * scale[:, :, None] * scale[:, None, :]
    if width <= _NARROW:
        return _by_elimination(shares, scores)
    gain, rank = np.array(list(map(_by_pivoting, shares, scores))).T
    return gain, rank.astype(int)


def _by_elimination(gram: Floats, scores: Floats) -> tuple[Floats, Ints]:
    """All blocks at once, a column at a time, passing over those that add nothing."""
    gram, scores = gram.transpose(1, 2, 0).copy(), scores.T.copy()
    gain, rank = np.zeros(scores.shape[1]), np.zeros(scores.shape[1], dtype=int)
    for j, column in enumerate(gram):
        is_new = column[j] > _LEAST_SHARE
        inverse = is_new / np.where(is_new, column[j], 1)
        gain, rank = gain + scores[j] ** 2 * inverse, rank + is_new
        slopes = column[j + 1 :] * inverse
        scores[j + 1 :] -= slopes * scores[j]
        gram[j + 1 :, j + 1 :] -= slopes[:, None] * column[j + 1 :]
    return gain, rank


def _by_pivoting(gram: Floats, scores: Floats) -> tuple[float, int]:
    """One block, by a Cholesky factorisation that stops at its rank."""
    from scipy.linalg import blas, lapack

    if gram.diagonal().max() <= _LEAST_SHARE:  # LAPACK accepts any first pivot
        return 0.0, 0
    factor, order, rank, _ = lapack.dpstrf(gram.T, _LEAST_SHARE, 1, overwrite_a=1)
    solved = blas.dtrsv(factor[:rank, :rank], scores[order[:rank] - 1], lower=1)
    return solved @ solved, rank
