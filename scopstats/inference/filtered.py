"""Generalised least squares, as ordinary least squares on filtered rows."""

from collections.abc import Callable

import numpy as np

from scopstats.arrays import Floats
from scopstats.dependence.dependence import Dependence
from scopstats.families import LEAST_SQUARES
from scopstats.fitting.added import Test
from scopstats.fitting.fit import Fit
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.span import Span, qr


def filtered_fit(
    whiten: Callable[[Floats], Floats],
    residual: Floats,
    basis: Floats,
    dependence: Dependence,
) -> Fit:
    y, basis = whiten(residual), qr(whiten(basis))[0].T
    outcome = Outcome(y, LEAST_SQUARES, np.ones(len(y)), np.zeros(len(y)), dependence)
    return Fit(outcome, Span(basis, {"model": np.eye(len(basis))}))


def each_tested(test: Test, fit: Fit, columns: Floats) -> Floats:
    """Of B × k × n filtered columns."""
    if columns.shape[1] == 1:
        return test(fit.each_added(columns[:, 0]))
    return np.hstack([test(fit.added(block)) for block in columns])
