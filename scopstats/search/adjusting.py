"""The search of `adjust`, and the same question asked of any search's kept terms."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from scopstats.arrays import Floats
from scopstats.errors import ScopError
from scopstats.families import FOR_EVENTS
from scopstats.fitting.fit import Fit
from scopstats.fitting.outcome import Outcome
from scopstats.formula.terms import Term
from scopstats.models.linear import LinearModel
from scopstats.search.confounders import Confounders, confounders
from scopstats.search.problem import Problem
from scopstats.search.record import Adjusted
from scopstats.search.search import Search
from scopstats.tolerances import LEAST_ROOM

_MOST_CHECKED = 10  # columns of kept terms
_MOVED = 0.5  # standard errors
_NEARLY_SURE, _MANY = 20, 0.1  # a factor in the odds of exposure; a share of the rows
_MOSTLY = 0.9  # of the variance of a numeric exposure


class AdjustingSearch(Search):
    title, ranks_by_gain = "Adjustment", False
    confounders: Confounders

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        assert problem.exposure is not None
        self.exposure: Term = problem.exposure

    def run(self) -> None:
        self.confounders = confounders(self.problem, [self.exposure], list(self.roles))
        self.path.begin_with(self.confounders.terms, "kept")
        self._others, space = self.fit.span, self.path.space
        if (space.terms[space.degrees > 1] == self.exposure[0]).any():
            self.notes.append(
                f"Products with {space.label(self.exposure)} are left out, so this is "
                "one overall effect. To see whether it differs between groups, use by=."
            )
        self.path.begin_with([self.exposure], "kept")
        if len(self._others.basis) == len(self.fit.span.basis):
            raise ScopError(
                f"The other terms determine {self.path.space.label(self.exposure)}, so "
                "its effect cannot be told from theirs. Leave out any that restate it."
            )

    def test_any(self, term: Term) -> None:
        return None

    def poor_overlap(self) -> str:
        """A sentence, if few rows that are otherwise alike differ in their exposure."""
        space, outcome = self.path.space, self.problem.sample.outcome
        name, codes = space.label(self.exposure), space.base.codes.get(self.exposure[0])
        column = space.columns(self.exposure)[0]
        if codes is None and len(np.unique(column)) > 2:
            errors = self._left_out_errors(outcome, column)
            share = 1 - errors.var() / outcome.within(column[None]).var()
            text = f"the other terms predict {share:.0%} of the variance of {name}"
            return text if share > _MOSTLY else ""
        codes = (column > 0) * 1 if codes is None else codes
        is_sure = np.zeros(len(codes), dtype=bool)
        for level in range(int(codes.max() == 1), codes.max() + 1):
            is_sure |= self._is_nearly_sure(outcome, (codes == level) * 1.0)
        text = f"in {is_sure.mean():.0%} of the rows the other terms all but rule out"
        return f"{text} one value of {name}" if is_sure.mean() > _MANY else ""

    def _left_out_errors(self, outcome: Outcome, values: Floats) -> Floats:
        """Many columns would else seem to predict any exposure."""
        fit = Fit(outcome.for_least_squares(values), self._others)
        return fit.residual / fit.scale / np.maximum(1 - fit.leverage, LEAST_ROOM**0.25)

    def _is_nearly_sure(self, outcome: Outcome, is_exposed: Floats) -> Floats:
        index = np.clip(is_exposed - self._left_out_errors(outcome, is_exposed), -1, 2)
        plain = Outcome(is_exposed, FOR_EVENTS, outcome.weights, 0 * index)
        log_odds = Fit.intercept_only(plain).plus({"index": index[None]}).eta
        # With nothing to go by, leaving a row out predicts its opposite.
        if np.cov(index, is_exposed)[0, 1] <= 0:
            return np.zeros(len(index), dtype=bool)
        return np.abs(log_odds - special.logit(is_exposed.mean())) > np.log(
            _NEARLY_SURE
        )


def moved_by_confounders(search: Search) -> dict[str, Adjusted]:
    """By the name of a kept term's coefficient, its adjusted estimate, where the
    candidates that were left out would move it."""
    problem, space = search.problem, search.path.space
    kept = [t for t, role in search.roles.items() if role == "kept" and len(t) == 1]
    widths = np.cumsum(sorted(map(space.width, kept)))
    kept = sorted(kept, key=space.width)[: int((widths <= _MOST_CHECKED).sum())]
    if (
        not (kept and search.ranks_by_gain)
        or search.path.inside.all()
        or search.fit.is_exact
    ):
        return {}
    given = [term for term in search.roles if term not in kept]
    try:
        found = confounders(problem, kept, given)
        if set(found.terms) <= set(given):
            return {}
        plain, adjusted = (
            _rows_of(LinearModel(search.training_on([*kept, *terms])), kept)
            for terms in (given, found.terms)
        )
    except ScopError:  # too few rows for any more terms
        return {}
    return {
        name: row
        for name, row in adjusted.items()
        if name in plain
        and abs(row.estimate - plain[name].estimate) > _MOVED * plain[name].std_error
    }


def _rows_of(model: LinearModel, terms: Sequence[Term]) -> dict[str, Adjusted]:
    table = model.inference()[list(Adjusted._fields)]
    return {
        column.label: Adjusted(*row)
        for column, row in zip(model.columns, table.to_numpy().tolist(), strict=True)
        if column.term in terms
    }
