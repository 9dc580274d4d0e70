"""The search that adds and deletes terms by their p-values."""

from scopstats.fitting.outcome import Outcome
from scopstats.formula.terms import Term
from scopstats.inference.catalogue import choose_test
from scopstats.multitest.rules import Rule, chance_note
from scopstats.search.path import DIRECTIONS, TermTest
from scopstats.search.problem import Problem
from scopstats.search.refinements import Refinements
from scopstats.search.search import Search
from scopstats.search.testers import Tester


class ThresholdSearch(Search):
    """A subclass gives it a `tester`."""

    checks_curvature = True
    tester: Tester

    def __init__(
        self,
        problem: Problem,
        rule: str,
        alpha_drop: float,
        direction: str = "both",
        outcome: Outcome | None = None,
    ) -> None:
        super().__init__(problem, outcome)
        self.rule = Rule(rule, problem.options.alpha, alpha_drop, len(problem.space))
        self._direction = direction
        level = alpha_drop if direction == "backward" else self.rule.alpha
        self._rule_text = self.rule.description(level)
        if rule == "fixed":
            self.notes.append(chance_note(level, self.rule.n_tests))

    def run(self) -> None:
        """Add the best term and delete the worst, until neither can be done.

        While terms are entering only the weakest is retested. The search ends only
        after every one of them has been.
        """
        adds, deletes = self._direction != "backward", self._direction != "forward"
        last_moves = Refinements(self.tester, self._level_for)
        is_refined = (
            self._direction == "both"
            and self.rule.name in ("bonferroni", "adaptive")
            and not self.problem.options.is_textbook
        )
        while True:
            added = adds and self._add()
            deleted = deletes and self._delete(thorough=not added)
            if added or deleted or (deletes and self._demote()):
                continue
            if not is_refined or not (
                last_moves.add_together() or last_moves.swap(self.alternatives)
            ):
                break
        if not adds:
            self.path.end_backward_search()

    @property
    def _entry_level(self) -> float:
        return self.rule.entry_level(len(self.path.selected))

    def _level_for(self, count: int) -> float:
        """For the last of so many more terms."""
        return self.rule.entry_level(max(len(self.path.selected) + count - 1, 0))

    @property
    def _untested_level(self) -> float:
        return self._stay_level

    @property
    def _stay_level(self) -> float:
        return self.rule.stay_level(max(len(self.path.selected), 1))

    def test_any(self, term: Term) -> TermTest | None:
        if self.path.space.index(term) is None:
            return None
        is_selected = self.roles.get(term) == "selected"
        return self.tester.test_any(
            term, self._stay_level if is_selected else self._entry_level
        )

    def stands_in_for(self, term: Term) -> list[Term]:
        return self.tester.stands_in_for(term)

    def _add(self) -> bool:
        path = self.path
        path.stop_reason, self.nearest_miss = path.obstacle(), None
        while not path.stop_reason and (
            best := self.tester.best_candidate(self._entry_level)
        ):
            if not best.passes:
                self._missed(best)
                return False
            if path.add(best):
                return True
        return False

    def _delete(self, thorough: bool) -> bool:
        worst = self.tester.worst_term(self._stay_level, thorough)
        if worst:
            self.path.drop(
                worst, lambda term: self.tester.retest(term, self._entry_level)
            )
        return bool(worst)

    def _demote(self) -> bool:
        """Parents do not count as selected, so the rest must meet a stricter level."""
        level = self._stay_level
        return self.path.demote_untested(lambda term: self.tester.retest(term, level))


class StepwiseSearch(ThresholdSearch):
    def __init__(
        self, problem: Problem, rule: str, alpha_drop: float, direction: str, test: str
    ) -> None:
        super().__init__(problem, rule, alpha_drop, direction)
        self.title = DIRECTIONS[direction]
        problem.begin(self.path, direction)
        self.tester = Tester(self.path, choose_test(test, self.path.fit.outcome))
        self.facts = [("Rule", self._rule_text), ("Test", self.tester.test.description)]
