"""What reading a response gives."""

from typing import Any, NamedTuple

import numpy as np

from scopstats.arrays import Floats
from scopstats.data.variables import Learnt, Variable
from scopstats.errors import ScopError, counted
from scopstats.families.family import Family
from scopstats.options import Options


class Coded(NamedTuple):
    y: Floats
    family: Family
    options: Options  # with the family and the event settled
    variables: tuple[Variable, ...]  # the parts of the left side
    code: str  # the left side, as plain patsy if it has that
    classes: tuple[Any, ...] = ()  # the two values of a response coded as 0 and 1
    trials: Floats | float = 1.0


def numbers_in(learnt: Learnt, what: str) -> Floats:
    """A copy, as the caller may change the frame later."""
    variable = learnt.variable
    if variable.is_factor and set(map(type, variable.levels)) == {bool}:
        return np.array(variable.levels, dtype=float)[learnt.values]
    if len(variable.mean) != 1:
        raise ScopError(f"{variable.atom.label} must be one column of {what}.")
    return learnt.values.flatten()


def refuse_rows(subject: str, is_bad: Floats, remedy: str) -> None:
    if count := int(is_bad.sum()):
        raise ScopError(f"{subject} in {counted(count, 'row')}. {remedy}")


def plain_number(number: float) -> float:
    return int(number) if float(number).is_integer() else float(number)
