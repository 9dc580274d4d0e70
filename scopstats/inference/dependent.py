"""The sandwich test for rows that are not independent."""

import numpy as np

from scopstats.arrays import Floats
from scopstats.fitting.added import AddedVariables, Test
from scopstats.inference.robust import satterthwaite


def dependent_scores(added: AddedVariables) -> tuple[Floats, Floats]:
    fit = added.fit
    return fit.outcome.dependence.test_scores(
        added.directions, fit.basis, fit.residual, added.residual
    )


def under_dependence(test: Test, added: AddedVariables) -> Floats:
    """The larger of a test's own p-value, and one that allows for the dependence."""
    if added.fit.outcome.dependence.is_independent:
        return test(added)
    return np.maximum(test(added), satterthwaite(added.gain, *dependent_scores(added)))
