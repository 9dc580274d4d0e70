"""The ridges that a search found, with the rows on which to estimate their curves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.data.design import Design, DesignColumn, Values
from scopstats.data.splines import NaturalSpline
from scopstats.data.variables import Learnt, accurate_mean, spread
from scopstats.formula.terms import Term
from scopstats.models.training import Training
from scopstats.nonlinear.design import Ridge, RidgeDesign, ridge_code


class FoundRidge(NamedTuple):
    """An index of variance 1 over standardised atoms, and the knots of its spline."""

    atoms: tuple[int, ...]
    weights: Floats
    knots: Floats


@dataclass(frozen=True)
class RidgeTraining(Training):
    """Its `terms` are the additive ones."""

    ridges: Sequence[FoundRidge] = ()

    @classmethod
    def around(cls, training: Training, ridges: Sequence[FoundRidge]) -> Training:
        return cls(**_plain_fields(training), ridges=ridges) if ridges else training

    @property
    def n_directions(self) -> int:
        return sum(len(ridge.atoms) - 1 for ridge in self.ridges)

    def _keeps_all_levels(self, atom: int) -> bool:
        return any(atom in ridge.atoms for ridge in self.ridges)

    def _design_of(self, learnt: Mapping[int, Learnt], searched: Values) -> Design:
        """The weights are for the scales that the search saw."""
        design, ridges, columns = super()._design_of(learnt, searched), [], []
        for number, (atoms, weights, knots) in enumerate(self.ridges, 1):
            raw = np.vstack([design.numbers(atom, searched) for atom in atoms])
            centre = accurate_mean(raw)
            slopes = weights / spread(raw - centre[:, None])
            rises = NaturalSpline(knots).slopes(slopes @ (raw - centre[:, None]))
            ridges.append(Ridge(atoms, centre, slopes, knots, rises.mean(axis=1)))
            names = (f"ridge{number}[{i}]" for i in range(len(rises)))
            columns += [DesignColumn(n, n, None, f"ridge{number}") for n in names]
        codes = [ridge_code(ridge, design) for ridge in ridges]
        code = " + ".join([*codes, design.right_side] if design.terms else codes)
        columns += design.columns
        return RidgeDesign(
            design.variables, design.terms, code, tuple(columns), design.blocks, ridges
        )

    def linear(self, with_pairs: bool = False) -> Training:
        terms: list[Term] = [
            (atom,) for atom in self.atoms if self._keeps_all_levels(atom)
        ]
        pairs = [
            pair
            for ridge in self.ridges
            if with_pairs and len(ridge.atoms) <= 3
            for pair in combinations(sorted(ridge.atoms), 2)
        ]
        terms = list(dict.fromkeys([*terms, *self.terms, *pairs]))
        return replace(Training(**_plain_fields(self)), terms=terms)

    def leading_slopes(self) -> pd.Series:
        assert isinstance(self.design, RidgeDesign)
        names = {column.term: column.name for column in self.linear().design.columns}
        ridge = self.design.ridges[0]
        return pd.Series(ridge.slopes, [names[(atom,)] for atom in ridge.atoms])

    def weights(self) -> list[tuple[int, str, float]]:
        """A ridge's number, a variable and its weight."""
        return [
            (number, self.atoms[atom].label, weight)
            for number, ridge in enumerate(self.ridges, 1)
            for atom, weight in zip(ridge.atoms, ridge.weights, strict=True)
        ]


def _plain_fields(training: Training) -> dict[str, Any]:
    return {each.name: getattr(training, each.name) for each in fields(Training)}
