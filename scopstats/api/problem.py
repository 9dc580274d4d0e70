"""From a formula and data to candidates and an outcome."""

from collections import ChainMap
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from scopstats.api.options import Options
from scopstats.api.request import Request
from scopstats.arrays import Ints
from scopstats.errors import ScopError, suggestion
from scopstats.features.base import Base
from scopstats.features.frames import as_frame, columns_by_text, dtype_of, fetch
from scopstats.features.space import Space
from scopstats.formula import terms as algebra
from scopstats.formula.atoms import term_label
from scopstats.formula.expressions import Scope
from scopstats.formula.parser import Parser
from scopstats.formula.terms import Term
from scopstats.model.outcome import Outcome
from scopstats.model.recipe import Recipe
from scopstats.model.sampling import Sample, read_sample
from scopstats.model.splitting import balanced_share
from scopstats.search.path import Path
from scopstats.search.progress import Progress


class Problem:
    """`sample` has the rows to search, and `held_out` those kept from the search."""

    def __init__(self, request: Request, progress: Progress) -> None:
        formula, data, options, namespace, start, open_ended, within, _ = request
        self.formula, self.options, self._progress = formula, options, progress
        if isinstance(data, str) and not isinstance(formula, str):
            raise ScopError("The formula comes first, and then the data. Swap them.")
        self.data = frame = as_frame(data)
        self.scope = scope = Scope(
            columns_by_text(frame), namespace, len(frame), partial(dtype_of, frame)
        )
        weights, cluster = (
            _column(options, name, scope) for name in ("weights", "cluster")
        )
        self._parser = parser = Parser(
            scope, options.squares, {weights, cluster} - {None}
        )
        streams = open_ended and options.hierarchy != "strict"
        response, terms, offsets, self.powers = parser.formula(formula, streams)
        kept = parser.term_list("1" if options.keep is None else options.keep, "keep=")
        begin = parser.term_list("1" if start is None else start, "start=")
        atoms = parser.atoms
        powered = [power.atoms[:, None] for power in self.powers]
        used = algebra.atoms_in(algebra.stacked([terms, kept, begin, *powered]))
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
        sample = read_sample(recipe, frame, [atoms[i] for i in used.tolist()])
        self.all_rows = sample.rows
        self.sample, self.held_out = _split(sample, options)
        if within is not None:
            self.sample = self.sample.subset(within, "It")
        self.base = base = Base(
            atoms, used, self.sample.rows, options.missing == "indicator"
        )
        self._too_wide: list[str] = []
        if within is not None:  # a rare flag may be constant in a subsample
            kept, begin = (base.usable(t, indicators=False) for t in (kept, begin))
        self.kept, self.start = self._named(kept, "keep"), self._named(begin, "start")
        self.centred = options.hierarchy == "parents"
        terms = base.usable(terms)
        if options.hierarchy != "none" and not request.as_r_step:
            terms = self._with_parents(terms)
        if not self.centred:
            self._uncentre(terms, open_ended)
        self.space = Space(
            base, algebra.difference(self.narrow(terms), self._given(terms))
        )
        for term in self.start:
            if term not in self.kept and self.space.index(term) is None:
                raise ScopError(
                    f"start= names {self.space.label(term)}, which is not among the "
                    "formula's terms. Add it to the formula, or use keep=."
                )

    def path(self, outcome: Outcome | None = None) -> Path:
        """A search that stands at the kept terms."""
        options, outcome = self.options, outcome or self.sample.outcome.for_selection()
        return Path(
            self.space,
            outcome,
            options.hierarchy,
            self.kept,
            options.max_terms,
            self._progress,
        )

    @property
    def frame(self) -> pd.DataFrame:
        """The rows in use, for what has refused Dask."""
        return self.base.frame

    def row_labels(self, rows: Ints) -> list[Hashable]:
        return fetch(self.base.frame, []).index[rows].tolist()

    def refuse_dask(self, subject: str) -> None:
        if self.base.is_remote:
            raise ScopError(f"{subject} needs the data in memory. Pass data.compute().")

    def refuse_products(self, reason: str) -> None:
        if len(products := np.flatnonzero(self.space.degrees > 1)):
            example = self.space.label(self.space.term(products[0]))
            raise ScopError(
                f"{reason}, so the formula cannot have products such as {example}. "
                "List the variables: 'y ~ a + b' or 'y ~ .'."
            )

    @property
    def skipped(self) -> dict[str, str]:
        base = self.base
        reasons = {base.atoms[i].label: why for i, why in base.skipped.items()}
        return reasons | dict.fromkeys(
            self._too_wide, f"more than {base.max_width:,} columns"
        )

    def further_terms(self, text: str, subject: str) -> Ints:
        """The candidates that more formula text adds."""
        return self.narrow(self.base.usable(self.parsed(text, subject)))

    @contextmanager
    def also_seeing(self, namespace: Mapping[str, Any]) -> Iterator[None]:
        """Let formula text use further variables, without keeping them alive."""
        names: Any = ChainMap(self.scope.namespace, namespace)  # type: ignore[arg-type]
        self._parser.scope = self.scope._replace(namespace=names)
        try:
            yield
        finally:
            self._parser.scope = self.scope

    def parsed(self, text: str, subject: str) -> Ints:
        """The terms of formula text, on the rows that are already fixed."""
        terms = self._parser.term_list(text, subject)
        base, used = self.base, algebra.atoms_in(terms)
        atoms, numbers = (
            self._parser.atoms,
            np.full(used.max(initial=0) + 2, algebra.PAD),
        )
        numbers[used] = base.include([atoms[i] for i in used.tolist()])
        if self.options.missing != "indicator":
            for atom in base.filled.keys() & numbers[used].tolist():
                raise ScopError(
                    f"{base.atoms[atom].label} has missing values in the rows in use. "
                    "Add its columns to the formula, or use missing='indicator'."
                )
        renumbered = np.sort(numbers[np.minimum(terms, len(numbers) - 1)], axis=1)
        return renumbered.astype(np.int32)

    def _named(self, terms: Ints, option: str) -> list[Term]:
        for atom in algebra.atoms_in(terms).tolist():
            if atom in self.base.skipped:
                raise ScopError(
                    f"{option}= names {self.base.atoms[atom].label}, which cannot be "
                    f"used ({self.base.skipped[atom]}). Leave it out."
                )
        return [
            algebra.as_tuple(row) for row in self.base.usable(terms, indicators=False)
        ]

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

    def _with_parents(self, terms: Ints) -> Ints:
        """A product is tested beside its parents, so they must have their chance too.

        Under a strict hierarchy it brings none, but g:x spans x if g is a factor.
        """
        products = algebra.difference(terms, algebra.from_tuples(self.kept))
        is_factor = np.isin(np.arange(len(self.base.atoms)), list(self.base.codes))
        parents = algebra.unlisted_parents(
            products, None if self.centred else is_factor
        )
        unwanted = algebra.stacked([self._given(terms), *self._parser.removed])
        parents = algebra.difference(parents, unwanted)
        return algebra.stacked([terms, parents]) if len(parents) else terms

    def _uncentre(self, terms: Ints, open_ended: bool) -> None:
        """Centred products are safer, and the same model once all parents are in."""
        if open_ended:
            self.base.uncentre(np.flatnonzero(self.base.width))
            return
        terms = algebra.union([terms, algebra.from_tuples(self.kept)])
        is_strict = self.options.hierarchy == "strict"
        if not (is_strict and (algebra.parent_positions(terms) >= 0).all()):
            self.base.uncentre(algebra.atoms_in(terms[algebra.degrees(terms) > 1]))

    def narrow(self, terms: Ints) -> Ints:
        """Skip the terms that have too many columns to test."""
        base = self.base
        if base.product_coding.width.max(initial=0) <= 1:
            return terms
        is_wide = base.widths(terms) > base.max_width
        wide = map(algebra.as_tuple, terms[is_wide])
        self._too_wide += [term_label(term, base.atoms) for term in wide]
        return terms[~is_wide]


def _split(sample: Sample, options: Options) -> tuple[Sample, Sample | None]:
    if options.holdout is None:
        return sample, None
    rng = np.random.default_rng(options.seed)
    held = balanced_share(sample.outcome, options.holdout, rng)
    subject = f"With holdout={options.holdout}, the "
    return (
        sample.subset(~held, subject + "search"),
        sample.subset(held, subject + "held-out part"),
    )


def _column(options: Options, option: str, scope: Scope) -> Any:
    name = getattr(options, option)
    if name is not None and str(name) not in scope.columns:
        raise ScopError(
            f"{option}={name!r} is not a column of the data. "
            + suggestion(name, scope.columns)
        )
    return None if name is None else scope.columns[str(name)]
