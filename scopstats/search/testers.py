"""Who enters and who leaves, by a test with a known null distribution."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from scopstats.arrays import BATCH_SIZE, Ints
from scopstats.candidates.space import Space
from scopstats.fitting.added import AddedVariables
from scopstats.fitting.fit import Fit
from scopstats.formula.terms import Term
from scopstats.inference.catalogue import NamedTest
from scopstats.inference.classical import f_statistic, log_p_of_gain
from scopstats.inference.levels import with_single_levels
from scopstats.search.failures import Failures
from scopstats.search.own_past import OwnPast
from scopstats.search.path import Path, TermTest
from scopstats.search.ranking import Ranking, strongest_first
from scopstats.search.stand_ins import StandIns
from scopstats.search.suspects import suspects

_NOTABLE = 0.05
_COSTLY_BLOCK = 5_000_000  # rows × columns
_MOST_UNSCREENED = 2_000_000  # rows × columns


class Tester:
    """The add-and-delete loop asks a tester three questions; subclasses may differ."""

    checks_stand_ins = True

    def __init__(self, path: Path, test: NamedTest) -> None:
        space, outcome = path.space, path.fit.outcome
        checks = self.checks_stand_ins and test.name != "classical"
        self._stand_ins = StandIns(space) if checks else None
        self._past, self._failures = OwnPast(space, outcome), Failures(space)
        # Filtered rows can show what the classical test, and so the screen, cannot.
        is_small = space.n_rows * space.n_columns <= _MOST_UNSCREENED
        if path.fit.dependence.filters_rows and is_small:
            test = replace(
                test, screened=test.screened and not outcome.is_least_squares
            )
        self.path, self.test = path, test

    def best_candidate(self, level: float) -> TermTest | None:
        """Of those that pass, the classically strongest; else the nearest miss."""
        return first_to_pass(self._results(level, level))

    def worst_term(self, level: float, thorough: bool) -> TermTest | None:
        """A selected term that fails. Unless `thorough`, only the weakest is tried."""
        tried = suspects(self.path, self.test, self._stand_ins, level, thorough)
        # The newest term has just passed this very test, at a stricter level.
        results = (self.retest(t, level) for t in tried if t != self.path.newest)
        return next((result for result in results if not result.passes), None)

    def retest(self, term: Term, level: float) -> TermTest:
        """Test a term of the model against the rest."""
        return self.decide_on(self.path.fit.minus(term), term, level)

    def test_any(self, term: Term, level: float) -> TermTest:
        """Test any term, in the model or out."""
        results = (
            self.decide_on(fit, term, level) for fit in self.path.fits_without(term)
        )
        return max(results, key=lambda each: each.log_p)

    def decide_on(self, fit: Fit, term: Term, level: float) -> TermTest:
        """The last word on one term against `fit`."""
        return self.beside_stand_ins(fit, self.test_term(fit, term, level))

    def decide_within(self, fit: Fit, term: Term, level: float) -> TermTest:
        """The same for a term that `fit` holds, by the test's own p-value."""
        return Tester.decide_on(self, fit.minus(term), term, level)

    def beside_stand_ins(self, fit: Fit, result: TermTest) -> TermTest:
        """A new variable must pass beside the curves and the gaps of the old ones."""
        if not self._stand_ins or result.log_p > math.log(max(result.threshold, 0.1)):
            return result
        wider = self._stand_ins.widened(fit, [result.term], fit.span.coordinates)
        if wider is None:
            return result
        again = self.test_term(wider, result.term, result.threshold)
        return result._replace(log_p=max(result.log_p, again.log_p))

    def stands_in_for(self, term: Term) -> list[Term]:
        """The model's variables beside whose curves or gaps a term is far weaker."""
        fit = self.path.fit
        if not self._stand_ins or term in self.path.roles:
            return []
        alone = self.test_term(fit, term, _NOTABLE)
        beside = self.beside_stand_ins(fit, alone)
        if not alone.passes or beside.log_p < alone.log_p + math.log(3):
            return []
        return [(atom,) for atom in self._stand_ins.explaining(fit, term)]

    def _results(self, level: float, reach: float) -> Iterator[TermTest]:
        """Exact tests, as needed, of the candidates whose p-value may be in `reach`."""
        path, screen_level = self.path, reach if self.test.screened else 1
        unscreened, failures = self.unscreened(path.space), self._failures
        for ranking in strongest_first(path, screen_level, unscreened, failures):
            for index, result in self._tested(ranking, level, reach):
                if result.log_p <= math.log(reach):
                    result = self.confirmed(result)
                if screen_level < 1:
                    failures.note(index, result, path.fit, ranking.gain[index])
                yield result

    def _tested(
        self, ranking: Ranking, level: float, reach: float
    ) -> Iterator[tuple[int, TermTest]]:
        """Single columns are tested in batches, which grow as the best ones fail."""
        path, space = self.path, self.path.space
        size, largest = 1, max(1, BATCH_SIZE // 4 // space.n_rows)
        while batch := list(islice(ranking.order, size)):
            singles = [
                index
                for index in batch
                if space.widths[index] == 1 and not self._past.holds(index)
            ]
            ready = dict(
                zip(singles, self._single_results(singles, level), strict=True)
            )
            for index in batch:
                result = ready.get(index) or self._ruled_out(
                    index, ranking, level, reach
                )
                yield (
                    index,
                    result or self.test_term(path.fit, space.term(index), level),
                )
            size = min(4 * size, largest)
            path.tick()

    def _ruled_out(
        self, index: int, ranking: Ranking, level: float, reach: float
    ) -> TermTest | None:
        """A huge block that fails its F test is never built. That test's p-value, which
        is the lower, then stands for the block's own."""
        fit, space = self.path.fit, self.path.space
        if space.widths[index] * space.n_rows < _COSTLY_BLOCK or not self.test.screened:
            return None
        term, gain, rank = space.term(index), ranking.gain[index], ranking.rank[index]
        log_p = float(log_p_of_gain(fit, gain, rank))
        if log_p <= math.log(reach):
            return None
        if index in self.unscreened(space):
            log_p = with_single_levels(log_p, self.test, fit, space.base.codes[term[0]])
        if log_p <= math.log(reach):
            return None
        return TermTest(term, int(rank), log_p, level, {})

    def confirmed(self, result: TermTest) -> TermTest:
        """A product may only be standing in for a parent: it must pass beside them."""
        fit = self.path.fit
        if self.path.missing_parents(result.term):
            wider = self.path.with_parents(result.term)
            again = self.test_term(wider, result.term, result.threshold)
            result = max(result, again, key=lambda each: each.log_p)
        return self.beside_stand_ins(fit, result)

    def unscreened(self, space: Space) -> Ints:
        """The factors, which can pass through one level whatever their F test."""
        if not space.base.codes or not self.test.tests_levels(self.path.fit.outcome):
            return np.zeros(0, dtype=int)
        blocks = np.flatnonzero((space.degrees == 1) & (space.widths > 1))
        return blocks[np.isin(space.terms[blocks, 0], list(space.base.codes))]

    def _single_results(self, indices: list[int], level: float) -> list[TermTest]:
        if not indices:
            return []
        space = self.path.space
        added = self.path.fit.each_added(space.stack(np.array(indices))[:, 0])
        terms = [space.term(index) for index in indices]
        return results_of(added, terms, self.test(added).tolist(), level)

    def test_term(self, fit: Fit, term: Term, level: float) -> TermTest:
        added = fit.added(self.path.space.columns(term))
        return results_of(added, [term], [self.log_p(added, term)], level)[0]

    def log_p(self, added: AddedVariables, term: Term) -> float:
        if self._past.is_all_of(term):
            return float(self.test.single(added)[0])
        codes = self.path.space.base.codes
        return self.test.of_one(added, codes.get(term[0]) if len(term) == 1 else None)


def results_of(
    added: AddedVariables, terms: list[Term], log_p: list[float], level: float
) -> list[TermTest]:
    statistic = added.gain / added.rank
    if added.fit.outcome.family.estimates_dispersion:
        statistic = f_statistic(added.gain, added.rank, added.fit.rss, added.df_resid)
    ranks = np.where(added.is_aliased, 0, added.rank)
    rows = zip(terms, ranks.tolist(), log_p, statistic.tolist(), strict=True)
    return [TermTest(term, df, p, level, {"statistic": f}) for term, df, p, f in rows]


def first_to_pass(results: Iterable[TermTest]) -> TermTest | None:
    nearest = None
    for result in results:
        if result.passes:
            return result
        if result.df and (nearest is None or result.log_p < nearest.log_p):
            nearest = result
    return nearest
