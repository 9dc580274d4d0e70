"""Search by AIC or BIC, as R's `step` does it: make the best move until none helps."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from scopstats.arrays import BATCH_SIZE, Floats, Ints
from scopstats.fitting.fit import Fit
from scopstats.fitting.gains import stack_gains
from scopstats.formula.terms import Term
from scopstats.inference.classical import f_statistic, f_test
from scopstats.inference.tails import log_chi2_tail
from scopstats.multitest.rules import chance_note
from scopstats.search.path import DIRECTIONS, MIN_DF_RESID, TermTest
from scopstats.search.problem import Problem
from scopstats.search.ranking import testable, weakest_first, with_ties_broken
from scopstats.search.search import Search
from scopstats.tolerances import TINY

CRITERIA = ("aic", "bic")
# A GLM is refitted for this many of the moves that its score test ranks best.
MAX_REFITS = 100


class _Move(NamedTuple):
    value: float  # the criterion after it
    result: TermTest


class CriterionSearch(Search):
    checks_curvature = True

    def __init__(self, problem: Problem, name: str, direction: str) -> None:
        super().__init__(problem)
        problem.begin(self.path, direction)
        self.name, self._direction, fit = name, direction, self.path.fit
        self.title, self.step_columns = DIRECTIONS[direction], [name]
        size = max(fit.outcome.family.n_observations(fit.outcome.y), 2)
        self.penalty = 2.0 if name == "aic" else math.log(size)
        self.facts = [("Rule", name.upper())]
        level = float(np.exp(log_chi2_tail(self.penalty, 1)))
        self._level = level
        self.notes = [chance_note(level, len(problem.space))]
        if not (dependence := fit.outcome.dependence).is_independent:
            self.notes.append(
                f"{name.upper()} takes no account of the {dependence.unit_name}."
            )

    @property
    def _untested_level(self) -> float:
        return self._level

    def run(self) -> None:
        direction = self._direction
        path = self.path
        while True:
            drop = self._best_drop() if direction != "forward" else None
            add = self._best_addition() if direction != "backward" else None
            if add and not add.result.passes:
                self._missed(add.result)
                add = None
            if drop and (not add or not drop.result.df or drop.value <= add.value):
                path.drop(drop.result, lambda term: self._retest(term).result)
            elif add:
                path.add(add.result)
            else:
                break
        if direction != "forward":
            path.demote_untested(lambda term: self._retest(term).result)
        if direction == "backward":
            path.end_backward_search()

    def test_any(self, term: Term) -> TermTest | None:
        path = self.path
        if path.space.index(term) is None:
            return None
        if term in path.roles:
            return self._retest(term).result
        larger = path.extended(term)
        return self._move(term, path.fit, larger, larger).result

    def _value(self, deviance: Floats, rank: Ints) -> Floats:
        """The criterion, up to a constant."""
        fit = self.path.fit
        deviance = np.maximum(deviance, 1e-22 * fit.null_deviance + TINY)
        return fit.outcome.family.misfit(deviance, fit.n_rows) + self.penalty * rank

    def _move(self, term: Term, small: Fit, large: Fit, after: Fit) -> _Move:
        """The criterion is a likelihood-ratio test; say at what level."""
        df = large.rank - small.rank
        k, gain = max(df, 1), np.array(max(small.deviance - large.deviance, 0))
        if small.outcome.is_least_squares:
            needed = -small.rss * np.expm1(-self.penalty * k / small.n_rows)
            gains = np.array([gain * (not small.is_exact), needed])
            log_p, log_level = f_test(gains, k, max(small.rss, TINY), small.df_resid)
            statistic = f_statistic(gain, k, small.rss, max(large.df_resid, 1))
        else:
            misfits = self._value(
                np.array([small.deviance, large.deviance]), np.zeros(2)
            )
            gain = np.maximum(misfits[0] - misfits[1], 0)
            log_p, log_level = log_chi2_tail(np.array([gain, self.penalty * k]), k)
            statistic = gain / k
        outcome = after.outcome
        count = outcome.n_parameters(after.rank)
        value = float(self._value(np.array(after.deviance), np.array(count)))
        shown = value  # as R's `step` shows it, which for least squares has no constant
        if not outcome.is_least_squares:
            log_likelihood = outcome.family.log_likelihood(
                outcome.y, after.eta, outcome.weights
            )
            shown = self.penalty * count - 2 * log_likelihood
        details = {"statistic": float(statistic), self.name: shown}
        level = max(math.exp(log_level), TINY)
        return _Move(value, TermTest(term, df, float(log_p), level, details))

    def _retest(self, term: Term) -> _Move:
        rest = self.path.fit.minus(term)
        return self._move(term, rest, self.path.fit, rest)

    def _best_drop(self) -> _Move | None:
        fit = self.path.fit
        terms = weakest_first(self.path, self.path.removable())
        if terms and not fit.wald(terms[0])[1]:
            return self._retest(terms[0])
        if terms and fit.outcome.is_least_squares:
            gain, rank = np.array([fit.wald(term) for term in terms]).T
            terms = [terms[int(self._value(fit.rss + gain, fit.rank - rank).argmin())]]
        best = min(map(self._retest, terms), key=lambda move: move.value, default=None)
        return None if best is None or best.result.passes else best

    def _best_addition(self) -> _Move | None:
        path, fit = self.path, self.path.fit
        path.stop_reason, self.nearest_miss = path.obstacle(), None
        if path.stop_reason:
            return None
        gain, rank = path.gains()
        indices = np.flatnonzero(testable(path, rank))
        self._count_parents(indices, gain, rank)
        indices = indices[rank[indices] <= fit.df_resid - MIN_DF_RESID]
        values = self._value(fit.deviance - gain[indices], rank[indices])
        order = indices[np.lexsort((-gain[indices], values))]
        ranked = with_ties_broken(path.space, order, gain[order])
        best = None
        for _, index in zip(
            range(1 if fit.outcome.is_least_squares else MAX_REFITS),
            ranked,
            strict=False,
        ):
            term = path.space.term(index)
            larger = path.extended(term)
            move = self._move(term, fit, larger, larger)
            if best is None or move.value < best.value - 1e-7:
                best = move
        return best

    def _count_parents(self, indices: Ints, gain: Floats, rank: Ints) -> None:
        """Give each product the joint gain and rank of itself and its new parents."""
        path, space, fit = self.path, self.path.space, self.path.fit
        if path.hierarchy != "parents":
            return
        by_width = defaultdict(list)
        for index in indices[space.degrees[indices] > 1].tolist():
            if parents := path.missing_parents(space.term(index)):
                width = space.widths[index] + sum(map(space.width, parents))
                by_width[int(width)].append((index, [*parents, space.term(index)]))
        for width, moves in by_width.items():
            step = max(1, 8 * BATCH_SIZE // (width * fit.n_rows))
            for first in range(0, len(moves), step):
                batch, terms = zip(*moves[first : first + step], strict=True)
                columns = np.vstack([space.columns(t) for each in terms for t in each])
                stack = columns.reshape(len(batch), width, -1)
                gain[list(batch)], rank[list(batch)] = stack_gains(fit, stack)
