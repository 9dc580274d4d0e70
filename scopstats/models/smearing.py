"""The mean of a response, from a model of its logarithm.

The exponential of a prediction is a median. Duan's smearing multiplies it by the mean
of the exponentials of the residuals.
"""

import re
from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats
from scopstats.formula.atoms import Atom, Expression
from scopstats.models.scatter import bins_of_scatter

_LOGARITHM = re.compile(
    r"np\.log(?P<kind>2|10|1p)?\((?:(?P<before>[\d.e-]+) \+ )?_column0"
    r"(?: \+ (?P<after>[\d.e-]+))?\)"
)


class Logarithm(NamedTuple):
    """Of y + `shift`. `base` is the natural logarithm of its base."""

    base: float
    shift: float

    @classmethod
    def of(cls, atom: Atom) -> "Logarithm | None":
        found = isinstance(atom, Expression) and _LOGARITHM.fullmatch(atom.source)
        if not found:
            return None
        base = (
            float(np.log(int(found["kind"]))) if found["kind"] in ("2", "10") else 1.0
        )
        shifts = (float(found[key] or 0) for key in ("before", "after"))
        return cls(base, sum(shifts) + (found["kind"] == "1p"))


class Smearing(NamedTuple):
    """The factor at some `fitted` values, between which it is interpolated."""

    logarithm: Logarithm
    fitted: Floats
    factors: Floats

    @classmethod
    def learn(
        cls, logarithm: Logarithm, fitted: Floats, errors: Floats, weights: Floats
    ) -> "Smearing":
        bins = bins_of_scatter(fitted, errors)
        totals, grown = np.bincount(bins, weights), np.exp(logarithm.base * errors)
        means = (np.bincount(bins, weights * each) / totals for each in (fitted, grown))
        return cls(logarithm, *means)

    def factor(self, eta: Floats) -> Floats:
        return np.interp(eta, self.fitted, self.factors)

    def undone(self, eta: Floats, factor: Floats | float) -> Floats:
        base, shift = self.logarithm
        return factor * np.exp(np.minimum(base * eta, 700)) - shift
