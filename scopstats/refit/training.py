"""Chosen terms together with the rows on which to estimate them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Mask
from scopstats.features.design import Design, Values, learn_design
from scopstats.features.frames import as_frame, require_columns
from scopstats.features.ridges import Ridge, RidgeDesign
from scopstats.features.rows import Rows
from scopstats.features.variables import Learnt, learn
from scopstats.formula.atoms import Atom, columns_of
from scopstats.formula.shadowing import safe_among, shadowed
from scopstats.formula.terms import Term
from scopstats.model.sampling import Sample, read_sample


@dataclass(frozen=True)
class Training:
    atoms: Mapping[int, Atom]
    terms: Sequence[Term]
    centred: bool  # whether products are
    sample: Sample
    ridges: Sequence[Ridge] = ()  # of a nonlinear model, whose `terms` are additive
    is_searched: bool = True  # whether the sample is the one that chose the terms
    # If the sample was held out: the searched rows with it, and which are which.
    all_rows: Rows | None = None
    is_held: Mask | None = None
    shadowed: frozenset[str] = frozenset()  # patsy's functions that name columns too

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
        sample = read_sample(self.sample.recipe, frame, atoms)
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
        design = learn_design(learnt, self.terms, self.centred)
        if self.ridges:  # their weights are for the scales that the search saw
            scales = {i: each.values for i, each in seen.items()}
            design = RidgeDesign.around(design, self.ridges, scales)
        return design, {i: each.values for i, each in learnt.items()}

    def _learnt_beside(
        self, both: Rows, is_held: Mask
    ) -> tuple[dict[int, Learnt], dict[int, Learnt]]:
        """The atoms on the held-out rows, and on the searched ones."""
        in_ridges = {atom for ridge in self.ridges for atom in ridge.atoms}
        held, seen = {}, {}
        for i, atom in self.atoms.items():
            whole = learn(atom, both)
            seen[i] = whole._replace(values=whole.values[..., ~is_held])
            held[i] = whole._replace(values=whole.values[..., is_held])
            if whole.variable.is_factor and i not in in_ridges:
                held[i] = learn(atom, self.sample.rows)  # only its levels count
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

    def without_ridges(self, pairs: bool = False) -> "Training":
        """A main effect for each variable of a ridge; if `pairs`, the products that
        small ridges imply as well."""
        if not self.ridges:
            return self
        terms: list[Term] = [
            (atom,) for atom in self.atoms if any(atom in r.atoms for r in self.ridges)
        ]
        terms += self.terms
        for ridge in self.ridges:
            if pairs and len(ridge.atoms) <= 3:
                terms += combinations(sorted(ridge.atoms), 2)
        return replace(self, terms=list(dict.fromkeys(terms)), ridges=())

    @property
    def design(self) -> Design:
        return self._learnt[0]

    @property
    def values(self) -> Values:
        return self._learnt[1]

    @property
    def formula(self) -> str:
        code = f"{self.sample.response_code} ~ {self.design.right_side}"
        return safe_among(code, self.shadowed)
