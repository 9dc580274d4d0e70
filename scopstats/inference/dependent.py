"""The sandwich test for rows that are not independent."""

from collections.abc import Callable
from functools import partial

import numpy as np

from scopstats.arrays import Floats
from scopstats.dependence.autoregression import is_serial
from scopstats.fitting.added import AddedVariables, Test, ratio
from scopstats.fitting.fit import Fit
from scopstats.inference.filtered import each_tested, filtered_fit
from scopstats.inference.robust import dependent_scores, robust, satterthwaite
from scopstats.inference.saddlepoint import saddlepoint
from scopstats.inference.serial import on_a_series
from scopstats.inference.tails import log_f_tail
from scopstats.tolerances import TINY

# Filtered rows already allow for the units. The sandwich, which is very cautious with
# few of them, then only guards against a wrong filter.
_SLACK = np.log(4)
_LEVEL = 0.2  # of the check that they do
_MOST_INFLATION = 20  # of a χ² by a wrong filter; few units would hide any effect


def under_dependence(test: Test, added: AddedVariables) -> Floats:
    """On a series, the test of filtered rows. Else the larger of the test's own
    p-value, and that of the units' sandwich; on filtered rows too, if they can be."""
    if added.fit.outcome.dependence.is_independent:
        return test(added)
    if (sequence := added.fit.dependence.sequence) is not None:
        return on_a_series(sequence, test, added)
    fit, plain = added.fit, np.maximum(test(added), _of_units(added))
    if fit.outcome.family.is_glm and not fit.outcome.groups:
        plain = np.maximum(plain, _as_random_effects(added))
    if not (found := fit.remembered(_filtered)):
        return plain
    whiten, filtered = found
    guarded = _strictly_guarded if filtered.remembered(_is_serial) else _guarded
    on_rows = partial(guarded, robust if test is saddlepoint else test)
    log_p = each_tested(on_rows, filtered, whiten(added.directions))
    if not fit.outcome.is_least_squares:  # the plain test knows the family's tails
        log_p = np.maximum(log_p, test(added))
    # A large effect on whole units passes for their variance, and is filtered away.
    return np.minimum(log_p, plain)


def _filtered(fit: Fit) -> tuple[Callable[[Floats], Floats], Fit] | None:
    if not (whiten := fit.dependence.whitener(fit.residual)):
        return None
    return whiten, filtered_fit(whiten, fit.residual, fit.basis, fit.dependence)


def _is_serial(filtered: Fit) -> bool:
    return is_serial(filtered.residual, _LEVEL)


def _of_units(added: AddedVariables) -> Floats:
    return satterthwaite(added.gain, *dependent_scores(added))


def _as_random_effects(added: AddedVariables) -> Floats:
    """The F test, if each unit shares one error among its rows. As with single rows, a
    sandwich of a few units is sometimes small by luck, and this checks it."""
    fit, total = added.fit, added.fit.dependence.total
    shared = fit.scale / np.sqrt(np.mean(fit.scale**2))
    sizes = np.maximum(total(shared**2), TINY)
    own = (total(added.directions * shared) ** 2).sum(axis=1)  # B × units
    model = (total(fit.basis * shared) ** 2).sum(axis=0)
    df_between = np.maximum(len(sizes) - ((own + model) / sizes).sum(axis=1), 1)
    between = (total(added.residual * shared) ** 2 / sizes).sum(axis=1)
    within = np.vecdot(added.residual, added.residual) - between
    noise = np.maximum(within, 0) / np.maximum(added.df_resid - df_between, 1)
    effects = np.maximum(between / df_between - noise, 0) / sizes.mean()
    variance = noise * added.rank + effects * own.sum(axis=1)
    share = ratio(between / df_between * (own / sizes).sum(axis=1), variance)
    df = df_between / np.clip(share, 1e-3, 1) ** 2
    return log_f_tail(ratio(added.gain, variance), added.rank, df)


def _guarded(test: Test, added: AddedVariables) -> Floats:
    log_p = test(added)
    guard = np.minimum(_of_units(added) - _SLACK, log_p / _MOST_INFLATION)
    return np.maximum(log_p, guard)


def _strictly_guarded(test: Test, added: AddedVariables) -> Floats:
    """For a filter that has plainly left some dependence."""
    return np.maximum(test(added), _of_units(added))
