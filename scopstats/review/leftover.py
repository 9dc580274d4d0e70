"""A quick estimate of how much better the shrunk refit would predict."""

from collections.abc import Callable
from functools import partial

import numpy as np

from scopstats.arrays import Floats
from scopstats.candidates.kernels import marked_rows
from scopstats.fitting.span import block_directions, residualise, unit
from scopstats.inference.rank import midranks
from scopstats.search.path import Path

_MOST_ROWS, _MOST_LINES, _MOST_CURVES = 1_000, 200, 30
_CLEAR = 0.02  # of the null deviance
_PROMISING = 0.5  # a z statistic
_BEYOND_CHANCE = 10  # residual variances


def leftover_check(path: Path) -> Callable[[], str] | None:
    """A check to run later, on a copy of a bounded part of the data. It returns a
    sentence, or "" if there is little to gain."""
    base, fit = path.space.base, path.fit
    if fit.is_exact or fit.df_resid < 30 or fit.root.is_stacked or not base.store.size:
        return None
    rows = slice(None, None, -(-fit.n_rows // _MOST_ROWS))
    marks = np.zeros((1, fit.n_rows), dtype=bool)
    marks[0, rows] = True
    own = base.start[
        [a for a in {a for term in path.roles for a in term} if base.width[a] == 1]
    ]
    others = np.arange(base.store.size)[:: -(-base.store.size // _MOST_LINES)]
    columns = np.array(list(dict.fromkeys([*own.tolist(), *others.tolist()])))
    z = base.store.total(partial(marked_rows, columns), marks, np.hstack)
    left = fit.deviance / fit.null_deviance if fit.outcome.family.is_glm else 0.5
    parts = fit.basis[:, rows].copy(), fit.residual[rows].copy(), fit.scale[rows].copy()
    return partial(_advice, z, *parts, left)


def _advice(
    z: Floats, basis: Floats, residual: Floats, scale: Floats, left: float
) -> str:
    """By generalised cross-validation of a ridge on the residuals. `left` is their
    share of the null deviance."""
    ranks = np.array([midranks(row) for row in z[:_MOST_CURVES]])
    angles = (np.pi * (ranks / len(residual) + 0.5)).astype(np.float32)
    columns = np.vstack([z, *(np.sqrt(2) * np.cos(k * angles) / k for k in (1, 2, 3))])
    basis = block_directions(basis, basis[:0])
    columns, residual = (residualise(x, basis) for x in (columns * scale, residual))
    df = len(residual) - len(basis)
    gram, scores = columns @ columns.T, columns @ unit(residual)
    # The score test for a variance of the coefficients spares most of the work.
    if df * scores @ scores - np.trace(gram) < _PROMISING * np.sqrt(
        2 * (gram**2).sum()
    ):
        return ""
    sizes, axes = np.linalg.eigh(gram)
    is_used = sizes > max(1e-9 * sizes[-1], 1e-12)
    if df < 20 or not is_used.any():
        return ""
    sizes = sizes[is_used]
    shares = (axes[:, is_used].T @ scores) ** 2 / sizes
    kept = sizes / (sizes + sizes.mean() * np.logspace(-3, 3, 13)[:, None])
    room = 1 - kept.sum(axis=1) / df
    errors = ((1 - kept * (2 - kept) @ shares) / room**2)[room > 0.3]
    gain = 1 - errors.min(initial=1)
    # Neighbouring rows that are alike tell less, and let curves fit their drift.
    alike = min(max(float(unit(residual[1:]) @ unit(residual[:-1])), 0), 0.99)
    if (
        gain * left < _CLEAR
        or gain * df < _BEYOND_CHANCE * ((1 + alike) / (1 - alike)) ** 2
    ):
        return ""
    return (
        "To predict, use refit('shrunk'): it should be clearly better than this model."
    )
