"""Chosen terms together with the rows on which to estimate them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Mask
from scopstats.data.design import Design, Values, learn_design
from scopstats.data.frames import as_frame, require_columns
from scopstats.data.rows import Rows
from scopstats.data.variables import Learnt, learn
from scopstats.fitting.sample import Sample
from scopstats.formula.atoms import Atom, Column, columns_of, is_lagged
from scopstats.formula.shadowing import safe_among, shadowed
from scopstats.formula.terms import Term


@dataclass(frozen=True)
class Training:
    atoms: Mapping[int, Atom]
    terms: Sequence[Term]
    centred: bool  # whether products are
    sample: Sample
    is_searched: bool = True  # whether the sample is the one that chose the terms
    # If the sample was held out: the searched rows with it, and which are which.
    all_rows: Rows | None = None
    is_held: Mask | None = None
    shadowed: frozenset[str] = frozenset()  # patsy's functions that name columns too
    # If it did: the p-value that each selected term had to beat, among so many.
    thresholds: Mapping[Term, float] = field(default_factory=dict)
    n_tests: float = 1

    @classmethod
    def of(
        cls,
        atoms: Mapping[int, Atom],
        terms: Sequence[Term],
        centred: bool,
        sample: Sample,
    ) -> "Training":
        """Keep a private copy of just the columns that the terms use."""
        own = sample._replace(rows=sample.rows.copy_for(atoms.values()))
        names = shadowed(sample.rows.frame.columns)
        return cls(atoms, terms, centred, own, shadowed=names)

    def on(self, data: Any) -> "Training":
        """The same terms on other rows."""
        frame, atoms = as_frame(data), list(self.atoms.values())
        require_columns(frame, columns_of(atoms))
        sample = self.sample.on(frame, atoms)
        training = Training.of(self.atoms, self.terms, self.centred, sample)
        return replace(training, is_searched=False)

    def holding_out(self, sample: Sample, all_rows: Rows) -> "Training":
        """Estimate on `sample`. Means come from `all_rows`, the searched ones too."""
        is_held = np.isin(all_rows.positions, sample.rows.positions)
        all_rows = all_rows.copy_for(self.atoms.values())
        return replace(
            self,
            sample=sample._replace(rows=all_rows[is_held]),
            is_searched=False,
            all_rows=all_rows,
            is_held=is_held,
        )

    @property
    def frame(self) -> pd.DataFrame:
        return self.sample.rows.frame

    @property
    def searched(self) -> Rows | None:
        """The other rows, if the sample was held out."""
        if self.all_rows is None or self.is_held is None:
            return None
        return self.all_rows[~self.is_held]

    @cached_property
    def _learnt(self) -> tuple[Design, Values]:
        rows = self.sample.rows
        if self.all_rows is None or self.is_held is None:
            learnt = seen = {i: learn(atom, rows) for i, atom in self.atoms.items()}
        else:
            learnt, seen = self._learnt_beside(self.all_rows, self.is_held)
        learnt = {i: self._filling(each) for i, each in learnt.items()}
        design = self._design_of(learnt, {i: each.values for i, each in seen.items()})
        return design, {i: each.values for i, each in learnt.items()}

    def _filling(self, learnt: Learnt) -> Learnt:
        """A gap is filled in new rows, though those with one were dropped here."""
        variable = learnt.variable
        had_gaps = not set(variable.atom.columns).isdisjoint(self.sample.unfilled)
        if variable.is_factor or variable.n_missing or not had_gaps:
            return learnt
        return learnt._replace(variable=replace(variable, n_missing=1))

    def _design_of(self, learnt: Mapping[int, Learnt], searched: Values) -> Design:
        return learn_design(learnt, self.terms, self.centred)

    def _keeps_all_levels(self, atom: int) -> bool:
        """Whether a factor has the levels of all the rows, held out or not."""
        return False

    def _learnt_beside(
        self, both: Rows, is_held: Mask
    ) -> tuple[dict[int, Learnt], dict[int, Learnt]]:
        """The atoms on the held-out rows, and on the searched ones."""
        held, seen = {}, {}
        for i, atom in self.atoms.items():
            whole = learn(atom, both)
            seen[i] = whole._replace(values=whole.values[..., ~is_held])
            held[i] = whole._replace(values=whole.values[..., is_held])
            if whole.variable.is_factor and not self._keeps_all_levels(i):
                held[i] = learn(atom, self.sample.rows)
        return held, seen

    @property
    def absent_levels(self) -> list[str]:
        """Those that the search saw, and the held-out rows lack."""
        return [
            f"{each.atom.label}[{level}]"
            for each in self.design.variables.values()
            if each.is_factor and self.searched is not None
            for level in learn(each.atom, self.searched).variable.levels
            if level not in each.levels
        ]

    @property
    def n_directions(self) -> int:
        """The parameters that the search itself has estimated."""
        return 0

    def linear(self, with_pairs: bool = False) -> "Training":
        """With any curves that the search found made into plain terms; and, if
        `with_pairs`, into the products that they imply."""
        return self

    def leading_slopes(self) -> pd.Series | None:
        """The chief direction that the search found, on the columns of `linear`."""
        return None

    @property
    def design(self) -> Design:
        return self._learnt[0]

    @property
    def values(self) -> Values:
        return self._learnt[1]

    @cached_property
    def with_lags_as_columns(self) -> tuple[Design, pd.DataFrame]:
        """So that a lag can move while the other variables stay."""
        variables, lags = dict(self.design.variables), {}
        for i, each in self.design.variables.items():
            if is_lagged(each.atom) and len(each.mean) <= 1:
                values, levels = self.values[i], np.array(each.levels, dtype=object)
                lags[each.atom.label] = levels[values] if each.is_factor else values[0]
                variables[i] = replace(each, atom=Column(each.atom.label))
        if not lags:
            return self.design, self.frame
        names = columns_of(each.atom for each in variables.values())
        frame = self.frame.assign(**lags)[names]
        return replace(self.design, variables=variables), frame

    @property
    def formula(self) -> str:
        response = self.sample.response
        code = f"{self.sample.response_code} ~ {self.design.right_side}"
        for atoms in response.groupings:
            if response.kind == "Surv":
                code += f" + strata({', '.join(atom.code for atom in atoms)})"
            else:
                code += " + " + ":".join(f"C({atom.code})" for atom in atoms)
        return safe_among(code, self.shadowed)
