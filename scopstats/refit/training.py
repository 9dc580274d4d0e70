"""Chosen terms together with the rows on which to estimate them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.features.design import Design, Values, learn_design
from scopstats.features.frames import as_frame, fetch, require_columns
from scopstats.features.ridges import Ridge, RidgeDesign
from scopstats.features.variables import Learnt, learn
from scopstats.formula.atoms import Atom, columns_of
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
    searched: pd.DataFrame | None = None  # the other rows, if the sample was held out

    @classmethod
    def of(
        cls,
        atoms: Mapping[int, Atom],
        terms: Sequence[Term],
        centred: bool,
        sample: Sample,
    ) -> "Training":
        """Keep a private copy of just the columns that the terms use."""
        names = columns_of(atoms.values())
        frame = fetch(sample.frame, names)
        frame = frame.iloc[:, [*map(frame.columns.get_loc, names)]].copy()
        return cls(atoms, terms, centred, sample._replace(frame=frame))

    def on(self, data: Any) -> "Training":
        """The same terms on other rows."""
        frame, atoms = as_frame(data), list(self.atoms.values())
        require_columns(frame, columns_of(atoms))
        sample = read_sample(self.sample.recipe, frame, atoms)
        training = Training.of(self.atoms, self.terms, self.centred, sample)
        return replace(training, is_searched=False)

    def holding_out(self, sample: Sample) -> "Training":
        """Estimate on `sample`. Means and knots come from both sets of rows."""
        training = Training.of(self.atoms, self.terms, self.centred, sample)
        return replace(training, is_searched=False, searched=self.frame)

    @property
    def frame(self) -> pd.DataFrame:
        return self.sample.frame

    def rows_of(self, data: Any, with_offset: bool = True) -> pd.DataFrame:
        """New data in memory, with the columns that the model needs."""
        offsets = [each.atom for each in self.sample.offsets] * with_offset
        return fetch(as_frame(data), columns_of([*self.atoms.values(), *offsets]))

    @cached_property
    def _learnt(self) -> tuple[Design, Values]:
        frame = self.frame
        if self.searched is None:
            learnt = seen = {i: learn(atom, frame) for i, atom in self.atoms.items()}
        else:
            learnt, seen = self._learnt_beside(self.searched)
        design = learn_design(learnt, self.terms, self.centred, frame)
        if self.ridges:  # their weights are for the scales that the search saw
            scales = {i: each.values for i, each in seen.items()}
            design = RidgeDesign.around(design, self.ridges, scales)
        return design, {i: each.values for i, each in learnt.items()}

    def _learnt_beside(
        self, searched: pd.DataFrame
    ) -> tuple[dict[int, Learnt], dict[int, Learnt]]:
        """The atoms on the held-out rows, and on the searched ones."""
        both, first = pd.concat([searched, self.frame]), len(searched)
        in_ridges = {atom for ridge in self.ridges for atom in ridge.atoms}
        held, seen = {}, {}
        for i, atom in self.atoms.items():
            whole = learn(atom, both)
            seen[i] = whole._replace(values=whole.values[..., :first])
            held[i] = whole._replace(values=whole.values[..., first:])
            if whole.variable.is_factor and i not in in_ridges:
                held[i] = learn(atom, self.frame)  # only its levels can be estimated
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
        return f"{self.sample.response_code} ~ {self.design.right_side}"

    def offset(self, frame: pd.DataFrame) -> Floats:
        offsets = self.sample.offsets
        return sum((each.encode(frame)[0] for each in offsets), np.zeros(len(frame)))
