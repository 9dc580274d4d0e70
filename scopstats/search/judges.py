"""Who enters and who leaves, by a test with a known null distribution."""

import math
from collections.abc import Iterable, Iterator
from itertools import compress, islice

import numpy as np

from scopstats.arrays import BATCH_SIZE, Ints
from scopstats.features.space import Space
from scopstats.formula.terms import Term
from scopstats.inference.catalogue import NamedTest
from scopstats.inference.classical import f_statistic
from scopstats.inference.robust import first_try_within, robust
from scopstats.inference.trial import Trial
from scopstats.model.fit import Fit
from scopstats.search.path import Path, Verdict
from scopstats.search.ranking import strongest_first, weakest_first


class Judge:
    """The add-and-delete loop asks a judge three questions; subclasses may differ."""

    def __init__(self, path: Path, test: NamedTest) -> None:
        self.path, self.test = path, test

    def best_candidate(self, level: float) -> Verdict | None:
        """Of those that pass, the classically strongest; else the nearest miss."""
        return first_to_pass(self._verdicts(level, level))

    def worst_term(self, level: float, thorough: bool) -> Verdict | None:
        """A selected term that fails. Unless `thorough`, only the weakest is tried."""
        tried = self._suspects(level, thorough)
        # The newest term has just passed this very test, at a stricter level.
        verdicts = (self.retest(t, level) for t in tried if t != self.path.newest)
        return next((verdict for verdict in verdicts if not verdict.passes), None)

    def _suspects(self, level: float, thorough: bool) -> Iterator[Term]:
        """In a backward search the weakest mostly fails, and the rest need no look."""
        terms = weakest_first(self.path, self.path.removable())
        yield from terms[:1]
        if thorough:
            yield from self._in_doubt(terms[1:], level)

    def _in_doubt(self, terms: list[Term], level: float) -> list[Term]:
        """Those that one test of them all together does not clear."""
        fit, outcome = self.path.fit, self.path.fit.outcome
        own = {term: fit.span.own_directions[term] for term in terms}
        singles = [term for term in terms if len(own[term]) == 1]
        is_plain = (
            outcome.is_linear and outcome.clusters is None and not outcome.is_weighted
        )
        if not (singles and is_plain and self.test.single is robust):
            return terms
        log_p = first_try_within(fit, np.vstack([own[term] for term in singles]))
        cleared = set(compress(singles, log_p < math.log(level)))
        return [term for term in terms if term not in cleared]

    def retest(self, term: Term, level: float) -> Verdict:
        """Test a term of the model against the rest."""
        return self.ruling(self.path.fit.minus(term), term, level)

    def hearing(self, term: Term, level: float) -> Verdict:
        """Test any term, in the model or out."""
        rulings = (
            self.ruling(fit, term, level) for fit in self.path.fits_without(term)
        )
        return max(rulings, key=lambda each: each.log_p)

    def ruling(self, fit: Fit, term: Term, level: float) -> Verdict:
        """The last word on one term against `fit`."""
        return self.verdict(fit, term, level)

    def _verdicts(self, level: float, reach: float) -> Iterator[Verdict]:
        """Exact tests, as needed, of the candidates whose p-value may be in `reach`."""
        path, space = self.path, self.path.space
        screen_level = reach if self.test.screened else 1
        order = strongest_first(path, screen_level, self.unscreened(space))
        size, largest = 1, max(1, BATCH_SIZE // 4 // space.n_rows)
        while batch := list(islice(order, size)):
            singles = [index for index in batch if space.widths[index] == 1]
            ready = dict(
                zip(singles, self._single_verdicts(singles, level), strict=True)
            )
            for index in batch:
                term = space.term(index)
                verdict = ready.get(index) or self.verdict(path.fit, term, level)
                promising = verdict.log_p <= math.log(reach)
                yield self.given_parents(verdict) if promising else verdict
            size = min(4 * size, largest)
            path.tick()

    def given_parents(self, verdict: Verdict) -> Verdict:
        """A product may only be standing in for a parent: it must pass beside them."""
        if not self.path.missing_parents(verdict.term):
            return verdict
        fit = self.path.with_parents(verdict.term)
        again = self.verdict(fit, verdict.term, verdict.threshold)
        return max(verdict, again, key=lambda each: each.log_p)

    def unscreened(self, space: Space) -> Ints:
        """The factors, which can pass through one level whatever their F test."""
        if not space.base.codes or not self.test.tests_levels(self.path.fit.outcome):
            return np.zeros(0, dtype=int)
        blocks = np.flatnonzero((space.degrees == 1) & (space.widths > 1))
        return blocks[np.isin(space.terms[blocks, 0], list(space.base.codes))]

    def _single_verdicts(self, indices: list[int], level: float) -> list[Verdict]:
        if not indices:
            return []
        space = self.path.space
        trial = Trial.of_columns(self.path.fit, space.stack(np.array(indices))[:, 0])
        terms = [space.term(index) for index in indices]
        return verdicts_of(trial, terms, self.test(trial).tolist(), level)

    def verdict(self, fit: Fit, term: Term, level: float) -> Verdict:
        trial = Trial.of_block(fit, self.path.space.columns(term))
        return verdicts_of(trial, [term], [self.log_p(trial, term)], level)[0]

    def log_p(self, trial: Trial, term: Term) -> float:
        codes = self.path.space.base.codes
        return self.test.of_one(trial, codes.get(term[0]) if len(term) == 1 else None)


def verdicts_of(
    trial: Trial, terms: list[Term], log_p: list[float], level: float
) -> list[Verdict]:
    statistic = trial.gain / trial.rank
    if not trial.fit.outcome.is_logistic:
        statistic = f_statistic(trial.gain, trial.rank, trial.fit.rss, trial.df_resid)
    ranks = np.where(trial.is_aliased, 0, trial.rank)
    rows = zip(terms, ranks.tolist(), log_p, statistic.tolist(), strict=True)
    return [Verdict(term, df, p, level, {"statistic": f}) for term, df, p, f in rows]


def first_to_pass(verdicts: Iterable[Verdict]) -> Verdict | None:
    nearest = None
    for verdict in verdicts:
        if verdict.passes:
            return verdict
        if verdict.df and (nearest is None or verdict.log_p < nearest.log_p):
            nearest = verdict
    return nearest
