"""The sandwich test for rows that are not independent."""

from collections.abc import Callable
from functools import partial

import numpy as np

from scopstats.arrays import Floats
from scopstats.fitting.added import AddedVariables, Test
from scopstats.fitting.fit import Fit
from scopstats.inference.filtered import each_tested, filtered_fit
from scopstats.inference.robust import dependent_scores, robust, satterthwaite
from scopstats.inference.saddlepoint import saddlepoint
from scopstats.inference.serial import on_a_series

# Filtered rows already allow for the units. The sandwich, which is very cautious with
# few of them, then only guards against a wrong filter.
_SLACK = np.log(4)
_MOST_INFLATION = 20  # of a χ² by a wrong filter; few units would hide any effect


def under_dependence(test: Test, added: AddedVariables) -> Floats:
    """On a series, the test of filtered rows. Else the larger of the test's own
    p-value, and that of the units' sandwich; on filtered rows too, if they can be."""
    if added.fit.outcome.dependence.is_independent:
        return test(added)
    if (sequence := added.fit.dependence.sequence) is not None:
        return on_a_series(sequence, test, added)
    fit, plain = added.fit, np.maximum(test(added), _of_units(added))
    if not (found := fit.remembered(_filtered)):
        return plain
    whiten, filtered = found
    on_rows = partial(_guarded, robust if test is saddlepoint else test)
    log_p = each_tested(on_rows, filtered, whiten(added.directions))
    if not fit.outcome.is_least_squares:  # the plain test knows the family's tails
        log_p = np.maximum(log_p, test(added))
    # A large effect on whole units passes for their variance, and is filtered away.
    return np.minimum(log_p, plain)


def _filtered(fit: Fit) -> tuple[Callable[[Floats], Floats], Fit] | None:
    if not (whiten := fit.dependence.whitener(fit.residual)):
        return None
    return whiten, filtered_fit(whiten, fit.residual, fit.basis, fit.dependence)


def _of_units(added: AddedVariables) -> Floats:
    return satterthwaite(added.gain, *dependent_scores(added))


def _guarded(test: Test, added: AddedVariables) -> Floats:
    log_p = test(added)
    guard = np.minimum(_of_units(added) - _SLACK, log_p / _MOST_INFLATION)
    return np.maximum(log_p, guard)
