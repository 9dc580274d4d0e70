"""The design of a nonlinear model: a spline of each index, then any additive terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats
from scopstats.data.design import Design, Values
from scopstats.data.splines import NaturalSpline


class Ridge(NamedTuple):
    """A spline of the index `slopes`′(x − `centre`), where x is some `atoms`."""

    atoms: tuple[int, ...]
    centre: Floats
    slopes: Floats
    knots: Floats
    mean_slopes: Floats  # of each column of the spline along the index, in training

    def centred(self, design: Design, values: Values) -> Floats:
        """A factor in a ridge has two levels, and counts as 0 or 1."""
        raw = np.vstack([design.numbers(atom, values) for atom in self.atoms])
        return raw - self.centre[:, None]

    def index_of(self, design: Design, values: Values) -> Floats:
        return self.slopes @ self.centred(design, values)


@dataclass(frozen=True)
class RidgeDesign(Design):
    """Its first columns are those of the ridges, which belong to no term."""

    ridges: Sequence[Ridge] = ()
    is_straight = False

    @property
    def needed(self) -> set[int]:
        return set(self.variables)

    def matrix(self, values: Values, n_rows: int) -> Floats:
        """A variable that has a column of its own gets its whole mean slope there, so
        the ridges' columns give up theirs."""
        bases = []
        for ridge in self.ridges:
            has_column = [(atom,) in self.terms for atom in ridge.atoms]
            line = (ridge.slopes * has_column) @ ridge.centred(self, values)
            basis = NaturalSpline(ridge.knots).basis(ridge.index_of(self, values))
            bases.append(basis - ridge.mean_slopes[:, None] * line)
        return np.vstack([*bases, super().matrix(values, n_rows)])

    def heights(self, coefficients: Floats) -> list[Floats]:
        """Of the coefficients of all the columns, those of each ridge."""
        ends = np.cumsum([len(ridge.mean_slopes) for ridge in self.ridges])
        return np.split(coefficients, ends)[:-1]

    def direction_gradients(
        self, coefficients: Floats, values: Values, n_rows: int
    ) -> Floats:
        rows = [np.empty((0, n_rows))]
        for ridge, heights in zip(self.ridges, self.heights(coefficients), strict=True):
            if len(ridge.atoms) > 1:
                slopes = NaturalSpline(ridge.knots).slopes(ridge.index_of(self, values))
                rows.append(heights @ slopes * ridge.centred(self, values))
        return np.vstack(rows)


def ridge_code(ridge: Ridge, design: Design) -> str:
    """The ridge in plain patsy, whose `cr` is the same natural spline."""
    parts = []
    for atom, centre, slope in zip(
        ridge.atoms, ridge.centre.tolist(), ridge.slopes.tolist(), strict=True
    ):
        variable = design.variables[atom]
        code = variable.atom.code
        if variable.is_factor:
            code = f"({code.removeprefix('C')} == {variable.levels[1]!r})"
        parts.append(
            f"{slope!r} * ({code} {'-' if centre > 0 else '+'} {abs(centre)!r})"
        )
    index = " + ".join(parts).replace(") + -", ") - ")
    lower, *inner, upper = ridge.knots.tolist()
    return (
        f"cr({index}, knots={inner}, lower_bound={lower!r}, "
        f"upper_bound={upper!r}, constraints='center')"
    )
