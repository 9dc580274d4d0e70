"""The sandwich test for rows that are not independent."""

import numpy as np

from scopstats.arrays import Floats
from scopstats.dependence.ordered import Ordered
from scopstats.fitting.added import AddedVariables, Test
from scopstats.inference.robust import satterthwaite
from scopstats.inference.serial import on_a_series


def dependent_scores(added: AddedVariables) -> tuple[Floats, Floats]:
    fit = added.fit
    return fit.outcome.dependence.test_scores(
        added.directions, fit.basis, fit.residual, added.residual
    )


def under_dependence(test: Test, added: AddedVariables) -> Floats:
    """On a series, the test of filtered rows. Else the larger of the test's own
    p-value, and that of the units' sandwich."""
    if added.fit.outcome.dependence.is_independent:
        return test(added)
    if isinstance(order := added.fit.outcome.dependence, Ordered):
        return on_a_series(order, test, added)
    return np.maximum(test(added), satterthwaite(added.gain, *dependent_scores(added)))
