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

    @classmethod
    def around(
        cls, design: Design, ridges: Sequence[Ridge], values: Values
    ) -> "RidgeDesign":
        centres, slopes, codes, columns = [], [], [], []
        for number, ridge in enumerate(ridges, 1):
            raw = _numbers(design, ridge, values)
            centres.append(accurate_mean(raw))
            slopes.append(ridge.weights / spread(raw - centres[-1][:, None]))
            variables = [design.variables[atom] for atom in ridge.atoms]
            codes.append(_code(variables, centres[-1], slopes[-1], ridge.knots))
            names = (f"ridge{number}[{i}]" for i in range(len(ridge.knots) - 1))
            columns += [DesignColumn(name, name, (-number,)) for name in names]
        parts = {field.name: getattr(design, field.name) for field in fields(design)}
        parts["columns"] = (*columns, *design.columns)
        parts["right_side"] = " + ".join(
            codes + [design.right_side] * bool(design.terms)
        )
        return cls(**parts, ridges=ridges, centres=centres, slopes=slopes)

    def label(self, term: Term) -> str:
        return f"ridge{-term[0]}" if term and term[0] < 0 else super().label(term)

    def index(self, place: int, values: Values) -> Floats:
        raw = _numbers(self, self.ridges[place], values)
        return self.slopes[place] @ (raw - self.centres[place][:, None])

    def matrix(self, values: Values, n_rows: int) -> Floats:
        bases = [
            NaturalSpline(ridge.knots).basis(self.index(place, values))
            for place, ridge in enumerate(self.ridges)
        ]
        return np.vstack([*bases, super().matrix(values, n_rows)])


def _numbers(design: Design, ridge: Ridge, values: Values) -> Floats:
    """A factor in a ridge has two levels, and counts as 0 or 1."""
    return np.vstack(
        [
            np.where(values[a] < 0, np.nan, values[a])
            if design.variables[a].is_factor
            else values[a]
            for a in ridge.atoms
        ]
    )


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
