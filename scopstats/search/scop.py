"""SCOP's judges: who enters and who leaves, by permutation."""

import math
from copy import copy, deepcopy

import numpy as np

from scopstats.formula.terms import Term
from scopstats.inference.catalogue import NamedTest
from scopstats.inference.trial import Trial
from scopstats.model.fit import Fit
from scopstats.search.judges import Judge, first_to_pass
from scopstats.search.path import Path, Verdict
from scopstats.search.permutation import Shuffler, familywise, per_test
from scopstats.search.ranking import weakest_first

# The most rows × candidate columns × permutations that sharpening may cost a step.
BUDGET = 10**9


class PermutationJudge(Judge):
    """Scores are log p-values of `test`, or gains in R² if the response is shuffled."""

    has_bound = False  # whether the test's own p-value can decide
    permutes = True

    def __init__(self, path: Path, test: NamedTest, shuffler: Shuffler) -> None:
        super().__init__(path, test)
        self.shuffler = shuffler

    def hearing(self, term: Term, level: float) -> Verdict:
        """On a copy of the generator, so that asking twice gives one answer."""
        twin = copy(self)
        twin.shuffler = deepcopy(self.shuffler, {id(self.path.space): self.path.space})
        return Judge.hearing(twin, term, level)

    def _score(self, fit: Fit, verdict: Verdict) -> float:
        if self.shuffler.what == "residuals" or fit.is_exact:
            return verdict.log_p
        trial = Trial.of_block(fit, self.path.space.columns(verdict.term))
        vector = self.shuffler.vector(fit)
        return float(
            self.shuffler.score(fit, trial.gain, trial.rank, vector @ vector)[0]
        )

    def _method(self, fit: Fit) -> str:
        return "simulation" if self.shuffler.simulates(fit) else "permutation"

    def _index(self, verdict: Verdict) -> int:
        index = self.path.space.index(verdict.term)
        assert index is not None
        return index


class MaximumJudge(PermutationJudge):
    """Refers a score to the best score of all candidates in each permutation.

    With residuals, the analytic bound holds the level too, so permutations only
    sharpen it: they run where it fails and they might not.
    """

    def __init__(self, path: Path, test: NamedTest, shuffler: Shuffler) -> None:
        super().__init__(path, test, shuffler)
        self.n_tests = max(len(path.space), 1)
        self.has_bound = shuffler.what == "residuals"
        if self.has_bound:
            cost = path.space.n_rows * path.space.n_columns * shuffler.count
            self.permutes = (
                cost <= BUDGET
                and path.fit.outcome.clusters is None
                and not path.space.base.is_remote
            )

    def best_candidate(self, level: float) -> Verdict | None:
        reach = familywise(level, self.n_tests) if self.permutes else level
        verdicts = self._verdicts(level, max(reach, level))
        best = first_to_pass(verdicts) if self.has_bound else next(verdicts, None)
        return best and self._decide(self.path.fit, best)

    def ruling(self, fit: Fit, term: Term, level: float) -> Verdict:
        return self._decide(fit, self.verdict(fit, term, level))

    def _decide(self, fit: Fit, verdict: Verdict) -> Verdict:
        level = familywise(verdict.threshold, self.n_tests)
        hopeless = (
            verdict.log_p > math.log(level) or level * (1 + self.shuffler.count) < 1
        )
        if self.has_bound and (verdict.passes or hopeless or not self.permutes):
            return _decided(verdict, verdict.log_p, "bound")
        rivals = self.path.eligible()
        rivals[self._index(verdict)] = True
        p = self.shuffler.familywise_p(
            fit, np.flatnonzero(rivals), self._score(fit, verdict), level
        )
        log_p = math.log(per_test(p, self.n_tests))
        if self.has_bound and verdict.log_p <= log_p:
            return _decided(verdict, verdict.log_p, "bound")
        return _decided(verdict, log_p, self._method(fit))


class OwnDistributionJudge(PermutationJudge):
    """Minster's steps: each term is referred to its own permutation distribution.

    The smallest p-value enters and the largest leaves; scores break ties.
    """

    def best_candidate(self, level: float) -> Verdict | None:
        verdicts = self._decide(self.path.fit, list(self._verdicts(level, 1)))
        return min(verdicts, key=_strength, default=(None, 0))[0]

    def worst_term(self, level: float, thorough: bool) -> Verdict | None:
        terms = weakest_first(self.path, self.path.removable())
        verdicts = [self._scored(self.path.fit.minus(t), t, level) for t in terms]
        worst = max(verdicts, key=_strength, default=(None, 0))[0]
        return None if worst is None or worst.passes else worst

    def ruling(self, fit: Fit, term: Term, level: float) -> Verdict:
        return self._scored(fit, term, level)[0]

    def _scored(self, fit: Fit, term: Term, level: float) -> tuple[Verdict, float]:
        return self._decide(fit, [self.verdict(fit, term, level)])[0]

    def _decide(self, fit: Fit, verdicts: list[Verdict]) -> list[tuple[Verdict, float]]:
        if not verdicts:
            return []
        indices = np.array([self._index(verdict) for verdict in verdicts])
        scores = np.array([self._score(fit, verdict) for verdict in verdicts])
        order, p = np.argsort(indices), np.empty(len(indices))
        p[order] = self.shuffler.own_p(fit, indices[order], scores[order])
        return [
            (_decided(verdict, math.log(each), self._method(fit)), score)
            for verdict, each, score in zip(verdicts, p, scores, strict=True)
        ]


def _strength(scored: tuple[Verdict | None, float]) -> tuple[float, float]:
    verdict, score = scored
    return verdict.log_p if verdict else 0.0, float(f"{score:.9g}")


def _decided(verdict: Verdict, log_p: float, by: str) -> Verdict:
    return verdict._replace(log_p=log_p, details={**verdict.details, "decided_by": by})
