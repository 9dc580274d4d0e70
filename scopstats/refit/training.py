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
from scopstats.formula.atoms import Atom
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
        names = list(dict.fromkeys(name for a in atoms.values() for name in a.columns))
        frame = fetch(sample.frame, names)
        frame = frame.iloc[:, frame.columns.get_indexer(names)].copy()
        return cls(atoms, terms, centred, sample._replace(frame=frame))

    def on(self, data: Any) -> "Training":
        """The same terms on other rows."""
        frame, atoms = as_frame(data), list(self.atoms.values())
        require_columns(frame, (name for atom in atoms for name in atom.columns))
        sample = read_sample(self.sample.recipe, frame, atoms)
        training = Training.of(self.atoms, self.terms, self.centred, sample)
        return replace(training, is_searched=False)

    def holding_out(self, sample: Sample) -> "Training":
        """Estimate on `sample`. Levels, means and knots come from both sets of rows."""
        training = Training.of(self.atoms, self.terms, self.centred, sample)
        return replace(training, is_searched=False, searched=self.frame)

    @property
    def frame(self) -> pd.DataFrame:
        return self.sample.frame

    def rows_of(self, data: Any, with_offset: bool = True) -> pd.DataFrame:
        """New data in memory, with the columns that the model needs."""
        offsets = [each.atom for each in self.sample.offsets] * with_offset
        names = [
            name for atom in (*self.atoms.values(), *offsets) for name in atom.columns
        ]
        return fetch(as_frame(data), names)

    @cached_property
    def _learnt(self) -> tuple[Design, Values]:
        frame, first = self.frame, 0
        if self.searched is not None:
            frame, first = pd.concat([self.searched, frame]), len(self.searched)
        design, values = learn_design(self.atoms, self.terms, self.centred, frame)
        if self.ridges:  # their weights are for the scales that the search saw
            seen = {i: each[..., : first or None] for i, each in values.items()}
            design = RidgeDesign.around(design, self.ridges, seen)
        return design, {i: each[..., first:] for i, each in values.items()}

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
