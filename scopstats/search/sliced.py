"""COP and SIRI: tests of how a candidate's distribution changes across slices of y."""

import math
from dataclasses import replace

import numpy as np

from scopstats.arrays import Floats, Ints
from scopstats.errors import ScopError
from scopstats.families import LEAST_SQUARES
from scopstats.fitting.added import AddedVariables
from scopstats.fitting.fit import Fit
from scopstats.fitting.span import Span, norms, residualise
from scopstats.formula.terms import Term
from scopstats.inference.catalogue import TESTS
from scopstats.inference.tails import LOG_2, log_chi2_tail
from scopstats.search.path import Path, TermTest
from scopstats.search.problem import Problem
from scopstats.search.ranking import testable
from scopstats.search.testers import Tester
from scopstats.search.thresholds import ThresholdSearch

_MANY = 15  # terms
_NOTE = (
    "This search tests dependence of any kind, not only in the mean, and assumes "
    "roughly normal predictors. The table is a linear fit to what it chose."
)


def slice_numbers(y: Floats, count: int) -> Ints:
    """Slices of about equal size, in which tied responses stay together."""
    _, place, ties = np.unique(y, return_inverse=True, return_counts=True)
    if len(ties) <= count:
        return place
    middles = ties.cumsum() - ties / 2
    return np.unique((middles * count // len(y))[place], return_inverse=True)[1]


class SlicedTester(Tester):
    """COP's test of the slices' means; with `variances`, SIRI's second stage too."""

    def __init__(self, path: Path, slices: int, variances: bool) -> None:
        super().__init__(path, TESTS["classical"])
        numbers = slice_numbers(path.fit.outcome.y, slices)
        self.slices = [np.flatnonzero(numbers == h) for h in range(numbers.max() + 1)]
        self._variances = variances
        base = path.space.base
        self._is_discrete = base.has_no_powers(np.flatnonzero(base.width))

    def best_candidate(self, level: float) -> TermTest | None:
        space = self.path.space
        batches = space.batches(
            np.flatnonzero(testable(self.path, self.path.gains()[1]))
        )
        results = []
        for batch in batches:
            groups = [batch] if space.widths[batch[0]] == 1 else batch[:, None]
            for group in groups:
                terms = list(map(space.term, group))
                results += self._test(self.path.fit, terms, space.stack(group), level)
        # The second stage has its turn only when the first has nothing to add.
        first = [v for v in results if v.passes and v.details["decided_by"] == "means"]
        return min(first or results, key=self._strength, default=None)

    def worst_term(self, level: float, thorough: bool) -> TermTest | None:
        terms = self.path.removable()
        if len(terms) > _MANY and not thorough:  # they wait for the last round
            return None
        results = [self.retest(term, level) for term in terms]
        worst = max(results, key=self._strength, default=None)
        return None if worst is None or worst.passes else worst

    def decide_on(self, fit: Fit, term: Term, level: float) -> TermTest:
        columns = self.path.space.columns(term)[None]
        return self._test(fit, [term], columns, level)[0]

    def _strength(self, result: TermTest) -> tuple[float, tuple[int, list[str]]]:
        return float(f"{result.log_p:.9g}"), self.path.space.tie_key(result.term)

    def _test(
        self, fit: Fit, terms: list[Term], stack: Floats, level: float
    ) -> list[TermTest]:
        is_single = stack.shape[1] == 1
        added = fit.each_added(stack[:, 0]) if is_single else fit.added(stack[0])
        stages = [self._means(added)]
        if self._variances:
            is_continuous = ~self._is_discrete[[term[0] for term in terms]]
            statistic, df = self._spreads(added)
            stages.append((statistic * is_continuous, df))
        log_p = (
            np.array([log_chi2_tail(*stage) for stage in stages])
            + LOG_2 * self._variances
        )
        # A pass in the first stage stands, however strong the second.
        chosen = np.where(log_p[0] <= math.log(level), 0, log_p.argmin(axis=0))
        is_new = ~added.is_aliased
        return [
            TermTest(
                term,
                stages[s][1] * int(is_new[i]),
                min(float(log_p[s, i]), 0.0) * int(is_new[i]),
                level,
                {
                    "statistic": float(stages[s][0][i]),
                    "decided_by": ("means", "variances")[s],
                },
            )
            for i, (term, s) in enumerate(zip(terms, chosen.tolist(), strict=True))
        ]

    def _slice_sums(self, columns: Floats) -> Floats:
        sums = [
            columns[..., rows].sum(axis=-1) / np.sqrt(len(rows)) for rows in self.slices
        ]
        return np.stack(sums, axis=-1)

    def _means(self, added: AddedVariables) -> tuple[Floats, int]:
        """n·Σ(λ_new − λ_old)/(1 − λ_new), over inverse regression's eigenvalues."""
        old, new = self._slice_sums(added.fit.basis), self._slice_sums(added.directions)
        kernel = old.T @ old
        # The largest eigenvalue, 1, is the intercept's.
        before = np.linalg.eigvalsh(kernel)[:-1]
        after = np.linalg.eigvalsh(kernel + new.mT @ new)[:, :-1]
        growth = np.maximum(after - before - 1e-13, 0) / np.maximum(1 - after, 1e-12)
        return added.fit.n_rows * growth.sum(axis=1), (
            len(self.slices) - 1
        ) * added.rank

    def _spreads(self, added: AddedVariables) -> tuple[Floats, int]:
        """n·log v − Σ n_h·log v_h, where v is the candidate's residual variance."""
        basis, columns = added.fit.basis, added.directions[:, 0]
        n, width, count = added.fit.n_rows, len(basis) + 1, len(self.slices)
        df = (count - 1) * width
        if min(map(len, self.slices)) <= width + 1:
            return np.zeros(len(columns)), df
        statistic = np.full(len(columns), -n * np.log(n))
        for rows in self.slices:
            local = (
                Span.intercept(np.ones(len(rows))).plus("model", basis[:, rows]).basis
            )
            variance = norms(residualise(columns[:, rows], local)) ** 2 / len(rows)
            statistic -= len(rows) * np.log(np.maximum(variance, 1e-12 / n))
        return statistic * (1 - count * width / n), df


class SlicedSearch(ThresholdSearch):
    step_columns = ("decided_by",)
    ranks_by_gain = checks_curvature = False

    def __init__(self, problem: Problem, name: str, slices: int, rule: str) -> None:
        problem.refuse_products(f"{name}() selects variables")
        problem.sample.outcome.require_plain(f"{name}()", "Use scop().")
        if problem.sample.offsets:
            raise ScopError(
                f"{name}() takes no offset. Model the rate instead: I(y / t) ~ ..."
            )
        if 2 * slices > problem.space.n_rows:
            raise ScopError(
                f"slices={slices} leaves under two rows a slice. Use fewer."
            )
        # The tests project on the predictors alone, with no family's row weights.
        outcome = replace(problem.sample.outcome, family=LEAST_SQUARES)
        super().__init__(
            problem, rule, problem.options.drop_level(None), outcome=outcome
        )
        self.tester = tester = SlicedTester(self.path, slices, variances=name == "siri")
        if len(tester.slices) < 2:
            raise ScopError(
                "Ties put the whole response in one slice. Use more slices."
            )
        compared = "means and variances" if name == "siri" else "means"
        test = f"the {compared} of the predictors in {len(tester.slices)} slices"
        self.title, self.notes = f"{name.upper()} selection", [_NOTE, *self.notes]
        self.facts = [("Rule", self._rule_text), ("Test", test)]
