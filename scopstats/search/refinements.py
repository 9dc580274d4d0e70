"""The moves that a search tries once no single term can enter or leave."""

from collections.abc import Callable, Mapping
from typing import Any

from scopstats.formula.terms import Term
from scopstats.search.alternatives import Alternative
from scopstats.search.joint import passing_together
from scopstats.search.testers import Tester


class Refinements:
    """`level_for` gives the threshold for so many new terms; 0 is one in the place of
    another. `details` go to the table of steps."""

    def __init__(
        self, tester: Tester, level_for: Callable[[int], float], **details: Any
    ) -> None:
        self._tester, self._path, self._level_for = tester, tester.path, level_for
        self._details = details
        self._made: set[frozenset[Term]] = set()  # so that no move is made twice

    def _is_new(self, *terms: Term) -> bool:
        is_new = frozenset(terms) not in self._made
        self._made.add(frozenset(terms))
        return is_new

    def add_together(self) -> bool:
        path, results = self._path, passing_together(self._tester, self._level_for)
        count = len(path.selected) + len(results)
        if path.max_terms is not None and count > path.max_terms:
            return False
        if not (results and self._is_new(*(result.term for result in results))):
            return False
        for result in results:
            details = {**result.details, **self._details, "move": "jointly"}
            path.add(result._replace(details=details))
        path.newest = None
        return True

    def swap(self, sets: Mapping[Term, list[Alternative]]) -> bool:
        """Give a term's place to the likeliest of its alternatives, if that passes."""
        path, tester, level = self._path, self._tester, self._level_for(0)
        for term in path.removable():
            best, weights = sets[term][0], dict(sets[term])
            is_plain = path.hierarchy == "none" or len(term) == len(best.term) == 1
            is_better = best.weight > weights[term] * (1 + 1e-6)
            if not (is_plain and is_better and self._is_new(term, best.term)):
                continue
            entry = tester.decide_on(path.fit.minus(term), best.term, level)
            if entry.passes:
                details = {**self._details, "move": "swap"}
                beside = path.extended(best.term).minus(term)
                leaving = tester.test_term(beside, term, level)
                leaving = leaving._replace(details={**leaving.details, **details})
                path.drop(leaving, lambda part: tester.retest(part, level))
                return path.add(entry._replace(details={**entry.details, **details}))
        return False
