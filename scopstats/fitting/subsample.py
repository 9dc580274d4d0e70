"""A subsample on which a large GLM's screen can afford its projections."""

import numpy as np

from scopstats.arrays import Floats
from scopstats.fitting.fit import Fit
from scopstats.fitting.span import block_directions

FROM_ROWS = 100_000
_SIZE = 15_000


def subsample(fit: Fit) -> tuple[Floats, Floats]:
    """Row scales, 0 outside the sample, and the model's basis under them.

    Rows are taken systematically, with chances that grow with their weight and their
    leverage. The scales undo those chances.
    """
    weights = fit.scale**2
    shares = 0.2 / fit.n_rows + 0.4 * (
        weights / weights.sum() + fit.leverage / fit.rank
    )
    chances = np.minimum(_SIZE * shares, 1)
    rows = np.flatnonzero(np.diff(np.floor(chances.cumsum() + 0.5), prepend=0))
    inflation = 1 / np.sqrt(chances[rows])
    small = block_directions(fit.basis[:, rows] * inflation, np.zeros((0, len(rows))))
    scale, basis = np.zeros(fit.n_rows), np.zeros((len(small), fit.n_rows))
    scale[rows], basis[:, rows] = fit.scale[rows] * inflation, small
    return scale, basis
