"""Which terms of the model need a test of their own, and which are clearly safe."""

import math
from collections.abc import Iterator
from itertools import compress

import numpy as np

from scopstats.fitting.fit import Fit
from scopstats.formula.terms import Term
from scopstats.inference.catalogue import NamedTest
from scopstats.inference.classical import log_p_of_gain
from scopstats.inference.robust import first_try_within, robust
from scopstats.inference.saddlepoint import saddlepoint
from scopstats.search.path import Path
from scopstats.search.ranking import weakest_first
from scopstats.search.stand_ins import StandIns

_WELL_WITHIN = 100  # a factor
_CHEAP_RETEST = 200_000  # rows × coefficients, in least squares


def suspects(
    path: Path,
    test: NamedTest,
    stand_ins: StandIns | None,
    level: float,
    thorough: bool,
) -> Iterator[Term]:
    """The weakest, and if `thorough` any others in doubt. In a backward search the
    weakest mostly fails, and the rest then need no look."""
    terms = weakest_first(path, path.removable())
    if terms and (thorough or not _can_wait(path.fit, terms[0], level)):
        yield terms[0]
    if thorough:
        is_known = test.single in (robust, saddlepoint)
        cleared = _cleared(path, stand_ins, terms[1:], level) if is_known else set()
        yield from (term for term in terms[1:] if term not in cleared)


def _can_wait(fit: Fit, term: Term, level: float) -> bool:
    """A costly retest is left to the last round, if Wald's test is well within the
    level."""
    if fit.outcome.is_least_squares and fit.basis.size <= _CHEAP_RETEST:
        return False
    gain, rank = fit.wald(term)
    log_p = log_p_of_gain(fit, np.array(gain), max(rank, 1), in_model=True)
    return bool(log_p < math.log(level / _WELL_WITHIN))


def _cleared(
    path: Path, stand_ins: StandIns | None, terms: list[Term], level: float
) -> set[Term]:
    """Those that pass a test which needs no smaller model."""
    fit, outcome = path.fit, path.fit.outcome
    if outcome.is_weighted or not outcome.dependence.is_independent:
        return set()
    own = fit.span.own_directions
    singles = [term for term in terms if len(own[term]) == 1]
    if not outcome.is_least_squares:
        if not outcome.is_plain or fit.maximum.diverging.any():
            return set()
        # Wald's test is only near the search's own, and knows of no stand-ins.
        level = (level / _WELL_WITHIN) ** 1.25
        singles = [t for t in singles if not _may_stand_in(path, stand_ins, t)]
    if not singles:
        return set()
    log_p = first_try_within(fit, np.vstack([own[term] for term in singles]))
    return set(compress(singles, log_p < math.log(level)))


def _may_stand_in(path: Path, stand_ins: StandIns | None, term: Term) -> bool:
    others = (each for each in path.roles if each != term)
    return bool(stand_ins and stand_ins.related(term, others))
