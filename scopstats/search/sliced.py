"""COP and SIRI: tests of how a candidate's distribution changes across slices of y."""

import math

import numpy as np

from scopstats.arrays import Floats, Ints
from scopstats.formula.terms import Term
from scopstats.inference.catalogue import TESTS
from scopstats.inference.tails import LOG_2, log_chi2_tail
from scopstats.inference.trial import Trial
from scopstats.model.fit import Fit
from scopstats.model.span import Span, norms, residualise
from scopstats.search.judges import Judge
from scopstats.search.path import Path, Verdict
from scopstats.search.ranking import testable, tie_key


def slice_numbers(y: Floats, count: int) -> Ints:
    """Slices of about equal size, in which tied responses stay together."""
    _, place, ties = np.unique(y, return_inverse=True, return_counts=True)
    if len(ties) <= count:
        return place
    middles = ties.cumsum() - ties / 2
    return np.unique((middles * count // len(y))[place], return_inverse=True)[1]


class SlicedJudge(Judge):
    """COP's test of the slices' means; with `variances`, SIRI's second stage too."""

    def __init__(self, path: Path, slices: int, variances: bool) -> None:
        super().__init__(path, TESTS["classical"])
        numbers = slice_numbers(path.fit.outcome.y, slices)
        self.slices = [np.flatnonzero(numbers == h) for h in range(numbers.max() + 1)]
        self._variances = variances
        base = path.space.base
        self._is_discrete = base.has_no_powers(np.flatnonzero(base.width))

    def best_candidate(self, level: float) -> Verdict | None:
        space = self.path.space
        batches = space.batches(
            np.flatnonzero(testable(self.path, self.path.gains()[1]))
        )
        verdicts = []
        for batch in batches:
            groups = [batch] if space.widths[batch[0]] == 1 else batch[:, None]
            for group in groups:
                terms = list(map(space.term, group))
                verdicts += self._test(self.path.fit, terms, space.stack(group), level)
        # The second stage has its turn only when the first has nothing to add.
        first = [v for v in verdicts if v.passes and v.details["decided_by"] == "means"]
        return min(first or verdicts, key=self._strength, default=None)

    def worst_term(self, level: float, thorough: bool) -> Verdict | None:
        verdicts = [self.retest(term, level) for term in self.path.removable()]
        worst = max(verdicts, key=self._strength, default=None)
        return None if worst is None or worst.passes else worst

    def ruling(self, fit: Fit, term: Term, level: float) -> Verdict:
        columns = self.path.space.columns(term)[None]
        return self._test(fit, [term], columns, level)[0]

    def _strength(self, verdict: Verdict) -> tuple[float, tuple[int, list[str]]]:
        return float(f"{verdict.log_p:.9g}"), tie_key(self.path.space, verdict.term)

    def _test(
        self, fit: Fit, terms: list[Term], stack: Floats, level: float
    ) -> list[Verdict]:
        is_single = stack.shape[1] == 1
        trial = (
            Trial.of_columns(fit, stack[:, 0])
            if is_single
            else Trial.of_block(fit, stack[0])
        )
        stages = [self._means(trial)]
        if self._variances:
            is_continuous = ~self._is_discrete[[term[0] for term in terms]]
            statistic, df = self._spreads(trial)
            stages.append((statistic * is_continuous, df))
        log_p = (
            np.array([log_chi2_tail(*stage) for stage in stages])
            + LOG_2 * self._variances
        )
        # A pass in the first stage stands, however strong the second.
        chosen = np.where(log_p[0] <= math.log(level), 0, log_p.argmin(axis=0))
        is_new = ~trial.is_aliased
        return [
            Verdict(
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

    def _means(self, trial: Trial) -> tuple[Floats, int]:
        """n·Σ(λ_new − λ_old)/(1 − λ_new), over inverse regression's eigenvalues."""
        old, new = self._slice_sums(trial.fit.basis), self._slice_sums(trial.directions)
        kernel = old.T @ old
        # The largest eigenvalue, 1, is the intercept's.
        before = np.linalg.eigvalsh(kernel)[:-1]
        after = np.linalg.eigvalsh(kernel + new.mT @ new)[:, :-1]
        growth = np.maximum(after - before - 1e-13, 0) / np.maximum(1 - after, 1e-12)
        return trial.fit.n_rows * growth.sum(axis=1), (
            len(self.slices) - 1
        ) * trial.rank

    def _spreads(self, trial: Trial) -> tuple[Floats, int]:
        """n·log v − Σ n_h·log v_h, where v is the candidate's residual variance."""
        basis, columns = trial.fit.basis, trial.directions[:, 0]
        n, width, count = trial.fit.n_rows, len(basis) + 1, len(self.slices)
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
