"""A second route for a large effect on a skewed response.

The sandwich takes the misfit of a large curved effect for variance, and so misses it.
Ranks do not. But a trend in the ranks need be none in the mean: skewed errors that
spread as x grows have a falling median. Then the two tails move apart, whereas an
effect moves both the same way.
"""

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.inference.rank import midranks
from scopstats.inference.trial import Test, Trial
from scopstats.model.fit import Fit

_PRICE = np.log(1000)  # so that this route adds a thousandth to the level
_TAIL_ROWS = 5
_LEAST_Z = 1.5  # with which each tail must agree


def by_ordering(trial: Trial, test: Test) -> Floats:
    """`test` on the ranks of the residuals, and of a single column; but 1 unless the
    highest and the lowest residuals both lie where the candidate says they should."""
    fit, log_p = trial.fit, np.zeros(len(trial.directions))
    ranks = midranks(fit.residual / fit.outcome.root_weights)
    ordered, count = np.sort(ranks), max(min(_TAIL_ROWS, len(ranks) // 3), 1)
    highest, lowest = ranks >= ordered[-count], ranks <= ordered[count - 1]
    for i, block in enumerate(trial.directions / fit.scale):
        trend = (block @ ranks) @ block
        order = midranks(trend)
        if (
            _excess(order, highest) > _LEAST_Z
            and _excess(order, lowest) < -_LEAST_Z
            and (trend * fit.scale) @ fit.residual > 0
        ):
            on_ranks = Fit(fit.outcome.for_least_squares(ranks), fit.span)
            columns = order[None, :] if trial.rank == 1 else block
            log_p[i] = _PRICE + test(Trial.of_block(on_ranks, columns))[0]
    return np.minimum(log_p, 0)


def _excess(centred: Floats, rows: Mask) -> float:
    """How far, in standard errors, the mean of some rows is from 0."""
    return centred[rows].mean() * np.sqrt(rows.sum()) / max(centred.std(), 1e-300)
