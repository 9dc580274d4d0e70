"""SCOP: who enters and who leaves, by permutation."""

import math
from copy import copy, deepcopy

import numpy as np

from scopstats.errors import ScopError
from scopstats.fitting.fit import Fit
from scopstats.formula.terms import Term
from scopstats.inference.catalogue import NamedTest, choose_test
from scopstats.multitest.rules import familywise, per_test
from scopstats.search.path import Path, TermTest
from scopstats.search.permutation import Permuter
from scopstats.search.problem import Problem
from scopstats.search.ranking import weakest_first
from scopstats.search.testers import Tester, first_to_pass
from scopstats.search.thresholds import ThresholdSearch
from scopstats.tolerances import TIE

# The most rows × candidate columns × permutations that sharpening may cost a step.
BUDGET = 10**9


class PermutationTester(Tester):
    """Scores are log p-values of `test`, or gains in R² if the response is shuffled."""

    has_bound = False  # whether the test's own p-value can decide
    permutes = True

    def __init__(self, path: Path, test: NamedTest, permuter: Permuter) -> None:
        super().__init__(path, test)
        self.permuter = permuter

    def test_any(self, term: Term, level: float) -> TermTest:
        """On a copy of the generator, so that asking twice gives one answer."""
        twin = copy(self)
        twin.permuter = deepcopy(self.permuter, {id(self.path.space): self.path.space})
        return Tester.test_any(twin, term, level)

    def _score(self, fit: Fit, result: TermTest) -> float:
        if self.permuter.what == "residuals" or fit.is_exact:
            return result.log_p
        added = fit.added(self.path.space.columns(result.term))
        vector = self.permuter.vector(fit)
        return float(
            self.permuter.score(fit, added.gain, added.rank, vector @ vector)[0]
        )

    def _method(self, fit: Fit) -> str:
        return "simulation" if self.permuter.simulates(fit) else "permutation"

    def _index(self, result: TermTest) -> int:
        index = self.path.space.index(result.term)
        assert index is not None
        return index


class MaximumTester(PermutationTester):
    """Refers a score to the best score of all candidates in each permutation.

    With residuals, the analytic bound holds the level too, so permutations only
    sharpen it: they run where it fails and they might not.
    """

    def __init__(self, path: Path, test: NamedTest, permuter: Permuter) -> None:
        super().__init__(path, test, permuter)
        self.has_bound = permuter.what == "residuals"
        self.n_tests = max(len(path.space), 1)
        if self.has_bound:
            cost = len(path.fit.residual) * path.space.n_columns * permuter.count
            cost *= path.fit.root.width
            self.permutes = (
                cost <= BUDGET
                and path.fit.outcome.dependence.is_independent
                and not path.space.base.is_remote
            )

    def best_candidate(self, level: float) -> TermTest | None:
        reach = familywise(level, self.n_tests) if self.permutes else level
        results = self._results(level, max(reach, level))
        best = first_to_pass(results) if self.has_bound else next(results, None)
        return best and self._decide(self.path.fit, best)

    def decide_on(self, fit: Fit, term: Term, level: float) -> TermTest:
        return self._decide(fit, Tester.decide_on(self, fit, term, level))

    def decide_within(self, fit: Fit, term: Term, level: float) -> TermTest:
        result = super().decide_within(fit, term, level)
        return _decided(result, result.log_p, "bound")

    def _decide(self, fit: Fit, result: TermTest) -> TermTest:
        level = familywise(result.threshold, self.n_tests)
        hopeless = (
            result.log_p > math.log(level) or level * (1 + self.permuter.count) < 1
        )
        if self.has_bound and (result.passes or hopeless or not self.permutes):
            return _decided(result, result.log_p, "bound")
        rivals = self.path.eligible()
        rivals[self._index(result)] = True
        p = self.permuter.familywise_p(
            fit, np.flatnonzero(rivals), self._score(fit, result), level
        )
        log_p = math.log(per_test(p, self.n_tests))
        if self.has_bound and result.log_p <= log_p:
            return _decided(result, result.log_p, "bound")
        return _decided(result, log_p, self._method(fit))


class OwnDistributionTester(PermutationTester):
    """Minster's steps: each term is referred to its own permutation distribution.

    The smallest p-value enters and the largest leaves; scores break ties.
    """

    checks_stand_ins = False

    def best_candidate(self, level: float) -> TermTest | None:
        results = self._decide(self.path.fit, list(self._results(level, 1)))
        return min(results, key=_strength, default=(None, 0))[0]

    def worst_term(self, level: float, thorough: bool) -> TermTest | None:
        terms = weakest_first(self.path, self.path.removable())
        results = [self._scored(self.path.fit.minus(t), t, level) for t in terms]
        worst = max(results, key=_strength, default=(None, 0))[0]
        return None if worst is None or worst.passes else worst

    def decide_on(self, fit: Fit, term: Term, level: float) -> TermTest:
        return self._scored(fit, term, level)[0]

    def _scored(self, fit: Fit, term: Term, level: float) -> tuple[TermTest, float]:
        return self._decide(fit, [self.test_term(fit, term, level)])[0]

    def _decide(
        self, fit: Fit, results: list[TermTest]
    ) -> list[tuple[TermTest, float]]:
        if not results:
            return []
        indices = np.array([self._index(result) for result in results])
        scores = np.array([self._score(fit, result) for result in results])
        order, p = np.argsort(indices), np.empty(len(indices))
        p[order] = self.permuter.own_p(fit, indices[order], scores[order])
        return [
            (_decided(result, math.log(each), self._method(fit)), score)
            for result, each, score in zip(results, p, scores, strict=True)
        ]


def _strength(scored: tuple[TermTest | None, float]) -> tuple[float, float]:
    result, score = scored
    return result.log_p if result else 0.0, float(f"{score:.9g}")


def _decided(result: TermTest, log_p: float, by: str) -> TermTest:
    return result._replace(log_p=log_p, details={**result.details, "decided_by": by})


class ScopSearch(ThresholdSearch):
    title, step_columns = "SCOP selection", ("decided_by",)
    tester: PermutationTester

    def __init__(
        self, problem: Problem, rule: str, alpha_drop: float, permute: str, count: int
    ) -> None:
        super().__init__(problem, rule, alpha_drop)
        if permute == "response":
            outcome = self.path.fit.outcome
            outcome.require_plain("permute='response'", "Use the default.")
        rng = np.random.default_rng(problem.options.seed)
        test = choose_test(
            "auto" if permute == "residuals" else "classical", self.path.fit.outcome
        )
        kind = OwnDistributionTester if rule == "fixed" else MaximumTester
        self.tester = kind(
            self.path, test, Permuter(problem.space, permute, count, rng)
        )
        level = self.rule.entry_level(0)
        level = (
            level if rule == "fixed" else familywise(level, max(self.rule.n_tests, 1))
        )
        if not self.tester.has_bound and level * (1 + count) < 1 - TIE:
            raise ScopError(
                f"With permutations={count} no p-value can reach "
                f"alpha={self.rule.alpha}. Use at least {int(1 / level):,}."
            )

    def run(self) -> None:
        super().run()
        is_response = self.tester.permuter.what == "response"
        test = "gain in R²" if is_response else self.tester.test.description
        self.facts = [("Rule", self._rule_text + self._draws()), ("Test", test)]

    def _draws(self) -> str:
        permuter, fit = self.tester.permuter, self.path.fit
        kind = "simulations" if permuter.simulates(fit) else "permutations"
        if not self.tester.has_bound:
            return f", on {permuter.count:,} {kind} of the {permuter.what}"
        if self.tester.permutes:
            return f", sharpened by {permuter.count:,} {kind}"
        if not fit.outcome.dependence.is_independent:
            return "; dependent rows are not permuted"
        if self.problem.base.is_remote:
            return "; Dask frames are not permuted"
        return "; the search is too large to sharpen by permutation"
