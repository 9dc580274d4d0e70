"""From a formula and data to candidates and an outcome."""

from collections import ChainMap
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints, Mask
from scopstats.candidates.base import Base
from scopstats.candidates.space import Space
from scopstats.data.columns import as_numbers
from scopstats.data.frames import Frame, as_frame, columns_by_text, dtype_of, fetch
from scopstats.data.frequency import repeated
from scopstats.data.order import running_date
from scopstats.errors import ScopError
from scopstats.fitting.findings import Findings
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.sample import read_sample
from scopstats.formula import terms as algebra
from scopstats.formula.atoms import Column, Derived, term_label
from scopstats.formula.expressions import Scope
from scopstats.formula.namespace import Namespace
from scopstats.formula.parser import Parser
from scopstats.options import Options
from scopstats.search.hierarchy import (
    always_in,
    kept_with_parents,
    parents_to_offer,
    uncentred_atoms,
)
from scopstats.search.path import Path
from scopstats.search.progress import Progress


class Problem:
    """`sample` has the rows to search, and `held_out` those kept from the search."""

    def __init__(
        self,
        formula: str,
        data: Any,
        options: Options,
        namespace: Namespace,
        progress: Progress | None = None,
        within: Mask | None = None,
        findings: Findings = Findings(),  # noqa: B008
    ) -> None:
        """`within` marks a subsample of the rows that would be searched."""
        frame = as_frame(data)
        columns, self.findings = columns_by_text(frame), findings
        self.options = options = options.among(columns)
        frame = repeated(frame, options.frequency)
        keys = (
            _lag_keys(frame, options) if "lag" in str(formula) else options.dependence
        )
        self.scope = Scope(
            columns, namespace, len(frame), partial(dtype_of, frame), keys
        )
        self.formula, self._progress = formula, progress
        self._parser = parser = Parser(self.scope, options.squares, options.columns)
        streams = options.is_open_ended and options.hierarchy != "strict"
        response, terms, self.powers = parser.formula(formula, streams)
        kept, start = (
            parser.term_list("1" if text is None else text, subject)
            for text, subject in ((options.keep, "keep="), (options.start, "start="))
        )
        exposure = parser.term_list(options.exposure or "1", "exposure=")
        if options.exposure is not None:
            if exposure.shape != (1, 1):
                raise ScopError(f"exposure={options.exposure!r} must be one variable.")
            response = response._replace(exposure=(parser.atoms[exposure[0, 0]],))
            kept = algebra.difference(kept, exposure)
        self.exposure = algebra.as_tuple(exposure[0]) if len(exposure) else None
        atoms, powered = parser.atoms, (power.atoms[:, None] for power in self.powers)
        used = algebra.atoms_in(
            algebra.stacked([terms, kept, start, exposure, *powered])
        )
        predictors = [atoms[i] for i in used.tolist()]
        sample = read_sample(frame, response, predictors, options, findings)
        self.whole, (self.sample, self.held_out) = sample, sample.split()
        self.all_rows = sample.rows
        if within is not None:
            self.sample = self.whole = self.sample.subset(within, "It")
        self.base = Base(atoms, used, self.sample.rows, options.missing == "indicator")
        self._refuse_skipped(exposure, "exposure")
        if within is None:  # in a subsample, a rare flag may just be constant
            self._refuse_skipped(kept, "keep")
            self._refuse_skipped(start, "start")
        self._kept, self._start = (
            list(map(algebra.as_tuple, self.base.usable(each, indicators=False)))
            for each in (kept, start)
        )
        self._too_wide: list[str] = []
        self.space = Space(self.base, self._candidates(self.base.usable(terms)))

    def _refuse_skipped(self, terms: Ints, option: str) -> None:
        for atom in self.base.skipped.keys() & algebra.atoms_in(terms).tolist():
            raise ScopError(
                f"{option}= names {self.base.atoms[atom].label}, which cannot be "
                f"used ({self.base.skipped[atom]}). Leave it out."
            )

    def _candidates(self, terms: Ints) -> Ints:
        base, options, hierarchy = self.base, self.options, self.options.hierarchy
        self._kept = kept_with_parents(self._kept, terms, hierarchy)
        given = always_in(self._kept, hierarchy)
        if hierarchy != "none" and options.adds_parents:
            parents = parents_to_offer(base, terms, self._kept, hierarchy)
            parents = algebra.difference(
                parents, algebra.stacked([given, *self._parser.removed])
            )
            terms = algebra.stacked([terms, parents]) if len(parents) else terms
        if hierarchy != "parents" and options.is_open_ended:
            base.uncentre(np.flatnonzero(base.width))
        elif hierarchy != "parents" and len(
            atoms := uncentred_atoms(terms, self._kept, hierarchy)
        ):
            base.uncentre(atoms)
        return algebra.difference(self.narrow(terms), given)

    def path(self, outcome: Outcome | None = None) -> Path:
        """A search that stands at the kept terms."""
        outcome = outcome or self.sample.outcome.for_search()
        return Path(
            self.space,
            outcome,
            self.options.hierarchy,
            self._kept,
            self.options.max_terms,
            self._progress,
        )

    def begin(self, path: Path, direction: str) -> None:
        """Move a path to `start=`, or for a backward search to all the terms."""
        for term in self._start:
            if term not in self._kept and self.space.index(term) is None:
                raise ScopError(
                    f"start= names {self.space.label(term)}, which is not among the "
                    "formula's terms. Add it to the formula, or use keep=."
                )
        if direction == "backward" and self.options.start is None:
            path.begin_with_all()
        else:
            path.begin_with(self._start, "selected")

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

    def adopt(self, name: str, values: Floats) -> int:
        """Make an expert's feature a column of the data, and return its atom."""
        known = as_numbers(self.frame[name]) if name in self.frame else None
        if known is None or not np.array_equal(known, values):
            self.check_new_name(name)
            self.base.rows = self.base.rows.with_column(name, values)
            self.scope.columns[name] = name
        return int(self.base.include([Column(name)])[0])

    def check_new_name(self, name: str) -> None:
        derived = (atom.label for atom in self.base.atoms if isinstance(atom, Derived))
        if name in self.scope.columns or name in derived:
            raise ScopError(
                f"An expert offers a feature called {name!r}, but a column or another "
                "feature has that name. Rename one of them."
            )

    def narrow(self, terms: Ints) -> Ints:
        """Skip the terms that have too many columns to test."""
        base = self.base
        if base.product_coding.width.max(initial=0) <= 1:
            return terms
        is_wide = base.widths(terms) > base.max_width
        wide = map(algebra.as_tuple, terms[is_wide])
        self._too_wide += [term_label(term, base.atoms) for term in wide]
        return terms[~is_wide]


def _lag_keys(frame: Frame, options: Options) -> Mapping[str, Hashable]:
    """If the newest row comes first, a lag must be told the dates."""
    keys = {k: v for k, v in options.dependence.items() if k in ("order", "cluster")}
    if "order" not in keys and isinstance(frame, pd.DataFrame):
        name = running_date(frame)
        if name is not None and not frame[name].is_monotonic_increasing:
            keys["order"] = name
    return keys
