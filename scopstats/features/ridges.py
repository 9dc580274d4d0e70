"""The design of a nonlinear model: a spline of each index, then any additive terms."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats
from scopstats.features.design import Design, DesignColumn, Values
from scopstats.features.splines import NaturalSpline
from scopstats.features.variables import Variable, accurate_mean, spread
from scopstats.formula.terms import Term


class Ridge(NamedTuple):
    """An index of variance 1 over standardised atoms, and the knots of its spline."""

    atoms: tuple[int, ...]
    weights: Floats
    knots: Floats


@dataclass(frozen=True)
class RidgeDesign(Design):
    """Ridge r is the term (−r,), counting from 1."""

    ridges: Sequence[Ridge] = ()
    centres: Sequence[Floats] = ()
    slopes: Sequence[Floats] = ()  # the weights, in the atoms' own units
    mean_slopes: Sequence[Floats] = ()  # of each column of the spline, in its index

    @classmethod
    def around(
        cls, design: Design, ridges: Sequence[Ridge], values: Values
    ) -> "RidgeDesign":
        centres, slopes, mean_slopes, codes, columns = [], [], [], [], []
        for number, ridge in enumerate(ridges, 1):
            raw = _numbers(design, ridge, values)
            centres.append(accurate_mean(raw))
            slopes.append(ridge.weights / spread(raw - centres[-1][:, None]))
            index = slopes[-1] @ (raw - centres[-1][:, None])
            mean_slopes.append(NaturalSpline(ridge.knots).slopes(index).mean(axis=1))
            variables = [design.variables[atom] for atom in ridge.atoms]
            codes.append(_code(variables, centres[-1], slopes[-1], ridge.knots))
            names = (f"ridge{number}[{i}]" for i in range(len(ridge.knots) - 1))
            columns += [DesignColumn(name, name, (-number,)) for name in names]
        parts = {field.name: getattr(design, field.name) for field in fields(design)}
        parts["columns"] = (*columns, *design.columns)
        parts["right_side"] = " + ".join(
            codes + [design.right_side] * bool(design.terms)
        )
        return cls(
            **parts,
            ridges=ridges,
            centres=centres,
            slopes=slopes,
            mean_slopes=mean_slopes,
        )

    def label(self, term: Term) -> str:
        return f"ridge{-term[0]}" if term and term[0] < 0 else super().label(term)

    def index(self, place: int, values: Values) -> Floats:
        raw = _numbers(self, self.ridges[place], values)
        return self.slopes[place] @ (raw - self.centres[place][:, None])

    @property
    def is_straight(self) -> bool:
        return False

    def matrix(self, values: Values, n_rows: int) -> Floats:
        """A variable that has a column of its own gets its whole mean slope there, so
        the ridges' columns give up theirs."""
        bases = []
        for place, ridge in enumerate(self.ridges):
            has_column = [(atom,) in self.terms for atom in ridge.atoms]
            centred = _numbers(self, ridge, values) - self.centres[place][:, None]
            line = (self.slopes[place] * has_column) @ centred
            basis = NaturalSpline(ridge.knots).basis(self.index(place, values))
            bases.append(basis - self.mean_slopes[place][:, None] * line)
        return np.vstack([*bases, super().matrix(values, n_rows)])

    def heights(self, place: int, coefficients: Floats) -> Floats:
        """Of the coefficients of all the columns, those of one ridge."""
        return coefficients[[column.term == (-place - 1,) for column in self.columns]]

    def turns(self, coefficients: Floats, values: Values, n_rows: int) -> Floats:
        rows = [np.empty((0, n_rows))]
        for place, ridge in enumerate(self.ridges):
            if len(ridge.atoms) > 1:
                spline = NaturalSpline(ridge.knots).slopes(self.index(place, values))
                centred = _numbers(self, ridge, values) - self.centres[place][:, None]
                rows.append(self.heights(place, coefficients) @ spline * centred)
        return np.vstack(rows)


def _numbers(design: Design, ridge: Ridge, values: Values) -> Floats:
    """A factor in a ridge has two levels, and counts as 0 or 1."""
    return np.vstack([design.numbers(atom, values) for atom in ridge.atoms])


def _code(
    variables: list[Variable], centres: Floats, slopes: Floats, knots: Floats
) -> str:
    """The ridge in plain patsy, whose `cr` is the same natural spline."""
    parts = []
    for variable, centre, slope in zip(
        variables, centres.tolist(), slopes.tolist(), strict=True
    ):
        code = variable.atom.code
        if variable.is_factor:
            code = f"({code.removeprefix('C')} == {variable.levels[1]!r})"
        parts.append(f"{slope!r} * ({code} {'+-'[centre > 0]} {abs(centre)!r})")
    index = " + ".join(parts).replace(") + -", ") - ")
    lower, *inner, upper = knots.tolist()
    return (
        f"cr({index}, knots={inner}, lower_bound={lower!r}, "
        f"upper_bound={upper!r}, constraints='center')"
    )
