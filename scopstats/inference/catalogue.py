"""The tests by name, and which one applies to which candidate."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from scopstats.arrays import Floats, Ints
from scopstats.errors import ScopError
from scopstats.inference.bennett import bennett
from scopstats.inference.classical import classical, lowest_p
from scopstats.inference.clustered import clustered
from scopstats.inference.levels import with_single_levels
from scopstats.inference.ordering import by_ordering
from scopstats.inference.rank import rank
from scopstats.inference.robust import DECISIVE, robust, sandwich
from scopstats.inference.saddlepoint import saddlepoint
from scopstats.inference.tails import LOG_2
from scopstats.inference.trial import Test, Trial
from scopstats.inference.white import white
from scopstats.model.outcome import Outcome

_NOTABLE = np.log(0.05)  # a weaker effect is not worth a second route


def with_clusters(test: Test, trial: Trial) -> Floats:
    if trial.fit.outcome.clusters is None:
        return test(trial)
    return np.maximum(test(trial), clustered(trial))


@dataclass(frozen=True)
class NamedTest:
    name: str
    single: Test
    block: Test  # for candidates of rank above 1
    screened: bool = True  # never below the classical p-value, which can so screen

    def __call__(self, trial: Trial) -> Floats:
        test = self.single if trial.rank == 1 else self.block
        log_p = with_clusters(test, trial)
        if test is robust:
            floor = lowest_p(trial)
            if (
                retry := (log_p > np.maximum(floor + LOG_2, DECISIVE))
                & (floor < _NOTABLE)
            ).any():
                some = Trial(trial.fit, trial.directions[retry])
                second = by_ordering(some, partial(with_clusters, sandwich))
                log_p[retry] = np.clip(second, floor[retry], log_p[retry])
        return log_p

    def tests_levels(self, outcome: Outcome) -> bool:
        """Whether a factor can pass through one level, and so escapes the screen."""
        return self.block is robust and outcome.clusters is None

    def of_one(self, trial: Trial, codes: Ints | None) -> float:
        """Of a single candidate; `codes` are its levels, if it is a factor."""
        if trial.fit.is_exact:
            return 0.0
        log_p = float(self(trial)[0])
        if (
            codes is not None
            and trial.rank > 1
            and self.tests_levels(trial.fit.outcome)
        ):
            return with_single_levels(log_p, self, trial.fit, codes)
        return log_p


def _floored_bennett(trial: Trial) -> Floats:
    """With few degrees of freedom the bound could dip below the F test."""
    return np.maximum(bennett(trial), classical(trial))


TESTS = {
    test.name: test
    for test in (
        NamedTest("robust", robust, robust),
        NamedTest("classical", classical, classical),
        NamedTest("white", white, white, screened=False),
        NamedTest("rank", rank, rank, screened=False),
        NamedTest("bennett", _floored_bennett, robust),
        NamedTest("saddlepoint", saddlepoint, robust),
    )
}


def _has_saddlepoint(outcome: Outcome) -> bool:
    return outcome.is_logistic and not outcome.is_weighted


def tests_that_apply(trial: Trial) -> list[NamedTest]:
    """Those that would not merely hand the candidate to another test."""
    return [
        test
        for test in TESTS.values()
        if (trial.rank == 1 or test.block is test.single)
        and (test.single is not saddlepoint or _has_saddlepoint(trial.fit.outcome))
    ]


def choose_test(name: str, outcome: Outcome) -> NamedTest:
    has_saddlepoint = _has_saddlepoint(outcome)
    if name == "auto":
        name = "saddlepoint" if has_saddlepoint else "robust"
    if name == "saddlepoint" and not has_saddlepoint:
        raise ScopError(
            "test='saddlepoint' needs family='binomial', with no weights that vary "
            "within a class. Use test='robust'."
        )
    return TESTS[name]
