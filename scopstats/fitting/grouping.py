"""The strata or the fixed effects that a formula names, from their columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Ints, Mask
from scopstats.data.columns import distinct_values, is_text
from scopstats.data.damage import refuse_lookalikes
from scopstats.data.rows import Rows
from scopstats.data.variables import Variable, underlined
from scopstats.errors import ScopError
from scopstats.formula.atoms import Atom


class Grouping(NamedTuple):
    """Some factors, crossed. `codes` has each one's level in each row."""

    variables: tuple[Variable, ...]
    codes: Ints

    @classmethod
    def read(cls, atoms: Sequence[Atom], rows: Rows) -> "Grouping":
        variables, codes = zip(*(_factor(atom, rows) for atom in atoms), strict=True)
        return cls(variables, np.array(codes))

    @property
    def label(self) -> str:
        return ":".join(each.atom.label for each in self.variables)

    def numbers(self) -> Ints:
        """Each row's group, from 0."""
        numbers = np.zeros(self.codes.shape[1], dtype=int)
        for codes in self.codes:
            numbers = pd.factorize(numbers * (int(codes.max()) + 1) + codes)[0]
        return numbers

    def subset(self, rows: Mask) -> "Grouping":
        return self._replace(codes=self.codes[:, rows])


def _factor(atom: Atom, rows: Rows) -> tuple[Variable, Ints]:
    with underlined(atom):
        atom, evaluated = rows.values_of(atom)
    column = evaluated.values
    if not isinstance(column, pd.Series):
        if len(column) > 1:
            raise ScopError(
                f"{atom.label} has several columns, so it labels no groups."
            )
        column = pd.Series(column[0], name=atom.label)
    codes, levels = distinct_values(column)
    if is_text(column):
        refuse_lookalikes(atom.label, levels)
    return Variable(atom, 0, np.empty(0), tuple(levels)), codes
