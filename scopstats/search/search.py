"""What every kind of search does, and can be asked once it has run."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scopstats.fitting.added import AddedVariables
from scopstats.fitting.fit import Fit
from scopstats.fitting.outcome import Outcome
from scopstats.formula.terms import Term, count_by_kind
from scopstats.inference.tails import p_value
from scopstats.models.training import Training
from scopstats.search.aliases import aliases
from scopstats.search.alternatives import Alternative, alternatives
from scopstats.search.path import TermTest
from scopstats.search.problem import Problem
from scopstats.search.record import Miss, Record


class Search(ABC):
    title: str
    step_columns: Sequence[str] = ()  # beyond those that every search has
    ranks_by_gain = True  # whether it compares terms as a linear model does
    checks_curvature = False
    takes_products = True

    def __init__(self, problem: Problem, outcome: Outcome | None = None) -> None:
        self.problem, self.path = problem, problem.path(outcome)
        self.roles = self.path.roles
        self.nearest_miss: tuple[str, TermTest] | None = None  # with its label
        self.facts: list[tuple[str, str]] = []  # for the head of the report
        self.notes: list[str] = []
        self._sets: tuple[Fit | None, dict[Term, list[Alternative]]] = None, {}

    @property
    def fit(self) -> Fit:
        """Of the model as it stands."""
        return self.path.fit

    @property
    def alternatives(self) -> dict[Term, list[Alternative]]:
        if self.ranks_by_gain and self._sets[0] is not self.fit:
            self._sets = self.fit, alternatives(self.path)
        return self._sets[1]

    @property
    def n_tests(self) -> float:
        """How many candidates had their chance."""
        return max(len(self.path.space), 1)

    def threshold_of(self, term: Term) -> float:
        """The p-value below which a selected term had to fall."""
        label = self.path.space.label(term)
        own = [step["threshold"] for step in self.path.steps if step["term"] == label]
        return own[-1] if own else self._untested_level

    @property
    def _untested_level(self) -> float:
        """For a term that was in the model from the start."""
        return self.problem.options.alpha / self.n_tests

    @abstractmethod
    def run(self) -> None: ...

    @abstractmethod
    def test_any(self, term: Term) -> TermTest | None:
        """Its own test of a term, in the model or out; None for no candidate."""

    def stands_in_for(self, term: Term) -> list[Term]:
        """The variables whose curves or gaps keep a term out, if that is why."""
        return []

    def additions(self, term: Term) -> list[AddedVariables]:
        """What the term adds to each fit against which it has to pass."""
        columns = self.path.space.columns(term)
        return [fit.added(columns) for fit in self.path.fits_without(term)]

    def record(self) -> Record:
        path, base, miss = self.path, self.problem.base, None
        if self.nearest_miss and not path.stop_reason:
            label, result = self.nearest_miss
            miss = Miss(label, float(p_value(result.log_p)), result.threshold)
        return Record(
            title=self.title,
            formula=self.problem.formula,
            facts=self.facts,
            notes=self.notes,
            roles=self.roles,
            steps=path.steps,
            step_columns=self.step_columns,
            candidates=count_by_kind(path.space.terms),
            skipped=self.problem.skipped | aliases(path),
            filled={base.atoms[atom].label: n for atom, n in base.filled.items()},
            stop_reason=path.stop_reason or "no candidate is left to test",
            nearest_miss=miss,
            alternatives={
                path.space.label(term): {path.space.label(t): w for t, w in others}
                for term, others in self.alternatives.items()
            },
        )

    def training(self) -> Training:
        """The chosen terms, with the rows on which to estimate them."""
        training = self.training_on(list(self.roles))
        if self.problem.held_out is not None:
            return training
        chosen = (term for term, role in self.roles.items() if role == "selected")
        thresholds = {term: self.threshold_of(term) for term in chosen}
        return replace(training, thresholds=thresholds, n_tests=self.n_tests)

    def training_on(self, terms: list[Term]) -> Training:
        problem, terms = self.problem, sorted(terms, key=len)
        atoms = {atom: problem.base.atoms[atom] for term in terms for atom in term}
        searched = problem.sample._replace(rows=problem.base.rows)  # adopted ones too
        training = Training.of(atoms, terms, self.path.hierarchy == "parents", searched)
        if problem.held_out is None:
            return training
        return training.holding_out(problem.held_out, problem.all_rows)

    def training_with_all(self) -> Training:
        """The chosen terms, beside every variable that could be tested; on all rows."""
        base, sample = self.problem.base, self.problem.whole
        atoms = {i: base.atoms[i] for i in np.flatnonzero(base.width).tolist()}
        found = self.training().linear()
        if self.problem.held_out is None:
            sample = sample._replace(rows=base.rows)  # adopted ones too
        training = Training.of(atoms, found.terms, found.centred, sample)
        chosen = (term for term, role in self.roles.items() if role == "selected")
        thresholds = dict.fromkeys(chosen, self._untested_level)
        return replace(training, thresholds=thresholds, n_tests=self.n_tests)

    def _missed(self, result: TermTest) -> None:
        self.nearest_miss = self.path.space.label(result.term), result
