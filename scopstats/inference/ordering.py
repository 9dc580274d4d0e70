"""A second route for a large effect on a skewed response.

The sandwich takes the misfit of a large curved effect for variance, and so misses it.
Ranks do not. But a trend in the ranks need be none in the mean: skewed errors that
spread as x grows have a falling median. Then the two tails move apart, whereas an
effect moves both the same way.
"""

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.fitting.added import AddedVariables, Test
from scopstats.fitting.fit import Fit
from scopstats.inference.rank import midranks
from scopstats.inference.tails import log_chi2_tail
from scopstats.tolerances import TINY

_PRICE = np.log(1000)  # so that this route adds a thousandth to the level
_TAIL_ROWS = 5
_LEAST_Z = 1.5  # with which each tail must agree


def by_ordering(added: AddedVariables, test: Test) -> Floats:
    """`test` on the ranks of the residuals, and of a single column; but 1 unless the
    highest and the lowest residuals both lie where the candidate says they should."""
    fit, log_p = added.fit, np.zeros(len(added.directions))
    ranks, highest, lowest = fit.remembered(_ranks)
    for i, block in enumerate(added.columns):
        sums = block @ ranks
        if added.rank > 1 and fit.has_exchangeable_residuals:
            chi2 = sums @ sums * fit.scale[0] ** 2 / (ranks.var() or 1)
            if log_chi2_tail(chi2, added.rank) > -_PRICE / 2:  # far short of the price
                continue
        trend = sums @ block
        order = midranks(trend)
        if (
            _excess(order, highest) > _LEAST_Z
            and _excess(order, lowest) < -_LEAST_Z
            and trend @ fit.row_scores > 0
        ):
            on_ranks = fit.remembered(_fit_to_ranks)
            columns = order[None, :] if added.rank == 1 else block
            log_p[i] = _PRICE + test(on_ranks.added(columns))[0]
    return np.minimum(log_p, 0)


def _ranks(fit: Fit) -> tuple[Floats, Mask, Mask]:
    """Of the residuals; and which are the highest, and the lowest."""
    ranks = midranks(fit.residual / fit.outcome.root_weights)
    ordered, count = np.sort(ranks), max(min(_TAIL_ROWS, len(ranks) // 3), 1)
    return ranks, ranks >= ordered[-count], ranks <= ordered[count - 1]


def _fit_to_ranks(fit: Fit) -> Fit:
    return Fit(fit.outcome.for_least_squares(fit.remembered(_ranks)[0]), fit.span)


def _excess(centred: Floats, rows: Mask) -> float:
    """How far, in standard errors, the mean of some rows is from 0."""
    return centred[rows].mean() * np.sqrt(rows.sum()) / max(centred.std(), TINY)
