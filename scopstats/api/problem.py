"""From a formula and data to candidates and an outcome."""

import inspect
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from scopstats.api.options import Options
from scopstats.arrays import Ints
from scopstats.errors import ScopError, suggestion
from scopstats.features.base import MAX_WIDTH, Base
from scopstats.features.frames import as_frame, columns_by_text
from scopstats.features.space import Coding, Space, term_widths
from scopstats.formula import terms as algebra
from scopstats.formula.atoms import term_label
from scopstats.formula.expressions import Scope
from scopstats.formula.parser import Parser
from scopstats.formula.terms import Term
from scopstats.model.sampling import Recipe, read_sample
from scopstats.search.path import Path
from scopstats.search.progress import Progress


def callers_namespace() -> Mapping[str, Any]:
    """The variables of the code that called the public function that calls this."""
    frame = inspect.currentframe()
    assert frame and frame.f_back and frame.f_back.f_back
    caller = frame.f_back.f_back
    return ChainMap(caller.f_locals, caller.f_globals)


class Problem:
    def __init__(
        self,
        formula: str,
        data: Any,
        options: Options,
        namespace: Mapping[str, Any],
        start: str | None = None,
    ) -> None:
        self.formula, self.options = formula, options
        frame = as_frame(data)
        scope = Scope(columns_by_text(frame), namespace, len(frame))
        weights, cluster = (
            _column(options, name, scope) for name in ("weights", "cluster")
        )
        parser = Parser(scope, options.squares, {weights, cluster} - {None})
        response, terms, offsets = parser.formula(formula)
        kept = parser.term_list("1" if options.keep is None else options.keep, "keep")
        begin = parser.term_list("1" if start is None else start, "start")
        atoms = parser.atoms
        used = algebra.atoms_in(algebra.stacked([terms, kept, begin]))
        recipe = Recipe(
            response,
            options.family,
            options.event,
            offsets,
            weights,
            cluster,
            options.missing,
            options.bounds,
        )
        self.sample = read_sample(recipe, frame, [atoms[i] for i in used.tolist()])
        self.base = base = Base(
            atoms, used, self.sample.frame, options.missing == "indicator"
        )
        self.skipped = {base.atoms[i].label: why for i, why in base.skipped.items()}
        self.kept, self.start = self._named(kept, "keep"), self._named(begin, "start")
        terms = self._usable(algebra.with_companions(terms, base.companion))
        self.centred = options.hierarchy == "parents"
        coding = self._coding(
            algebra.union([terms, algebra.from_tuples(self.kept)])
            if self.kept
            else terms
        )
        terms = algebra.difference(self._narrow(terms, coding), self._given(terms))
        self.space = Space(base, terms, coding)
        for term in self.start:
            if term not in self.kept and self.space.index(term) is None:
                raise ScopError(
                    f"start= names {self.space.label(term)}, which is not among the "
                    "formula's terms. Add it to the formula, or use keep=."
                )

    def path(self, progress: Progress) -> Path:
        """A search that stands at the kept terms."""
        options, outcome = self.options, self.sample.outcome.for_selection()
        return Path(
            self.space,
            outcome,
            options.hierarchy,
            self.kept,
            options.max_terms,
            progress,
        )

    def _usable(self, terms: Ints) -> Ints:
        """Without the terms of skipped atoms, or powers that would add nothing."""
        base = self.base
        if base.skipped:
            terms = terms[~algebra.flagged(terms, base.width == 0).any(axis=1)]
        powered = algebra.atoms_in(terms[algebra.repeats(terms)])
        if len(powered):
            terms = algebra.without_powers(terms, base.has_no_powers(powered))
        return terms

    def _named(self, terms: Ints, option: str) -> list[Term]:
        for atom in algebra.atoms_in(terms).tolist():
            if atom in self.base.skipped:
                raise ScopError(
                    f"{option}= names {self.base.atoms[atom].label}, which cannot be "
                    f"used ({self.base.skipped[atom]}). Leave it out."
                )
        return [algebra.as_tuple(row) for row in self._usable(terms)]

    def _given(self, terms: Ints) -> Ints:
        """The terms that are in every model. Kept products bring their parents."""
        parts = [part for term in self.kept for part in algebra.lower_order(term)]
        if self.options.hierarchy == "strict" and parts:
            listed = algebra.positions(algebra.from_tuples(parts), terms) >= 0
            self.kept = [
                *dict.fromkeys(
                    [p for p, ok in zip(parts, listed, strict=True) if ok] + self.kept
                )
            ]
        return algebra.from_tuples(self.kept + parts * self.centred)

    def _coding(self, terms: Ints) -> Coding:
        """Centre products wherever their parents make that the same model."""
        is_closed = (
            self.options.hierarchy == "strict"
            and (algebra.parent_positions(terms) >= 0).all()
        )
        if self.centred or is_closed:
            return Coding(self.base.start, self.base.width)
        in_products = algebra.atoms_in(terms[algebra.degrees(terms) > 1])
        return Coding(*self.base.add_uncentred(in_products))

    def _narrow(self, terms: Ints, coding: Coding) -> Ints:
        """Skip the terms that have too many columns to test."""
        if coding.width.max(initial=0) <= 1:
            return terms
        widths = term_widths(self.base, terms, coding)
        most = min(MAX_WIDTH, 2 * len(self.sample.frame))
        for row in terms[widths > most]:
            label = term_label(algebra.as_tuple(row), self.base.atoms)
            self.skipped[label] = f"more than {most:,} columns"
        return terms[widths <= most]


def _column(options: Options, option: str, scope: Scope) -> Any:
    name = getattr(options, option)
    if name is not None and str(name) not in scope.columns:
        raise ScopError(
            f"{option}={name!r} is not a column of the data. "
            + suggestion(name, scope.columns)
        )
    return None if name is None else scope.columns[str(name)]
