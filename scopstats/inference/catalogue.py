"""The tests by name, and which one applies to which candidate."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from scopstats.arrays import Floats, Ints
from scopstats.errors import ScopError
from scopstats.families import FOR_EVENTS
from scopstats.fitting.added import AddedVariables, Test
from scopstats.fitting.outcome import Outcome
from scopstats.inference.bennett import bennett
from scopstats.inference.classical import classical, lowest_p
from scopstats.inference.dependent import under_dependence
from scopstats.inference.levels import with_single_levels
from scopstats.inference.ordering import by_ordering
from scopstats.inference.rank import rank
from scopstats.inference.robust import DECISIVE, robust, sandwich
from scopstats.inference.saddlepoint import saddlepoint
from scopstats.inference.tails import LOG_2
from scopstats.inference.white import white

_NOTABLE = np.log(0.05)  # a weaker effect is not worth a second route


@dataclass(frozen=True)
class NamedTest:
    name: str
    description: str  # for the report
    single: Test
    block: Test  # for candidates of rank above 1
    screened: bool = True  # never below the classical p-value, which can so screen
    needs_plain: bool = False  # a GLM with one intercept

    def __call__(self, added: AddedVariables) -> Floats:
        test = self.single if added.rank == 1 else self.block
        log_p = under_dependence(test, added)
        outcome = added.fit.outcome
        # The ranks of residuals would hide the seasons of a series.
        has_ranks = outcome.family.is_glm and outcome.dependence.sequence is None
        if test is not robust or not has_ranks:
            return log_p
        floor = lowest_p(added)
        retry = (log_p > np.maximum(floor + LOG_2, DECISIVE)) & (floor < _NOTABLE)
        if retry.any():
            some = AddedVariables(added.fit, added.directions[retry])
            second = by_ordering(some, partial(under_dependence, sandwich))
            log_p[retry] = np.clip(second, floor[retry], log_p[retry])
        return log_p

    def tests_levels(self, outcome: Outcome) -> bool:
        """Whether a factor can pass through one level, and so escapes the screen."""
        return self.block is robust and outcome.dependence.is_independent

    def of_one(self, added: AddedVariables, codes: Ints | None) -> float:
        """Of a single candidate; `codes` are its levels, if it is a factor."""
        if added.fit.is_exact:
            return 0.0
        log_p = float(self(added)[0])
        if (
            codes is not None
            and added.rank > 1
            and self.tests_levels(added.fit.outcome)
        ):
            return with_single_levels(log_p, self, added.fit, codes)
        return log_p


def _floored_bennett(added: AddedVariables) -> Floats:
    """With few degrees of freedom the bound could dip below the F test."""
    return np.maximum(bennett(added), classical(added))


TESTS = {
    test.name: test
    for test in (
        NamedTest(
            "robust",
            "robust: the F test, checked by a leave-one-out sandwich",
            robust,
            robust,
        ),
        NamedTest("classical", "classical", classical, classical),
        NamedTest(
            "white",
            "White's sandwich, on the residuals of the step before",
            white,
            white,
            screened=False,
        ),
        NamedTest(
            "rank",
            "score test on the ranks of the residuals",
            rank,
            rank,
            screened=False,
            needs_plain=True,
        ),
        NamedTest(
            "bennett", "Bennett's bound", _floored_bennett, robust, needs_plain=True
        ),
        NamedTest(
            "saddlepoint",
            "logistic score test with saddlepoint tails",
            saddlepoint,
            robust,
        ),
    )
}


def _has_saddlepoint(outcome: Outcome) -> bool:
    return outcome.family.name == FOR_EVENTS.name and not outcome.is_weighted


def tests_that_apply(added: AddedVariables) -> list[NamedTest]:
    """Those that would not merely hand the candidate to another test."""
    return [
        test
        for test in TESTS.values()
        if (added.rank == 1 or test.block is test.single)
        and (added.fit.outcome.is_plain or not test.needs_plain)
        and (test.single is not saddlepoint or _has_saddlepoint(added.fit.outcome))
    ]


def choose_test(name: str, outcome: Outcome) -> NamedTest:
    has_saddlepoint = _has_saddlepoint(outcome)
    if name == "auto":
        name = "saddlepoint" if has_saddlepoint else "robust"
    if name == "saddlepoint" and not has_saddlepoint:
        raise ScopError(
            f"test='saddlepoint' needs family={FOR_EVENTS.name!r}, with no weights "
            "that vary within a class. Use test='robust'."
        )
    if TESTS[name].needs_plain:
        outcome.require_plain(f"test={name!r}", "Use test='robust'.")
    if name == "robust" and not outcome.family.is_glm:
        description = TESTS[name].description.replace("F test", "score test")
        return replace(TESTS[name], description=description)
    return TESTS[name]
