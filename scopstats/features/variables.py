"""An atom together with what the training rows taught: levels, means, knots."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints
from scopstats.errors import ScopError, counted, listed
from scopstats.features.columns import (
    as_factor,
    as_numbers,
    check_finite,
    distinct_values,
    match_levels,
    read_column,
)
from scopstats.features.evaluation import Memory, evaluate
from scopstats.formula.atoms import Atom, Expression

MISSING_LEVEL = "(missing)"


@dataclass(frozen=True)
class Variable:
    """Encodes any rows as the training rows were.

    Numbers are a matrix with a row for each column, NaN where they are unknown.
    A factor is a vector of level numbers, negative where they are unknown.
    """

    atom: Atom
    memory: Memory
    n_missing: int  # in training; only then are missing values filled later
    mean: Floats  # empty for a factor
    levels: tuple[Any, ...] = ()

    @property
    def is_factor(self) -> bool:
        return len(self.mean) == 0

    def encode(self, frame: pd.DataFrame, unseen: str = "raise") -> Floats:
        values = evaluate(self.atom, frame, self.memory).values
        if self.is_factor:
            return self._level_numbers(values, unseen)
        if isinstance(values, pd.Series):
            values = _numbers(values)
        if self.n_missing:
            return np.where(np.isnan(values), self.mean[:, None], values)
        return values

    def _level_numbers(self, column: pd.Series, unseen: str) -> Ints:
        codes = match_levels(column, self.levels)
        if unseen == "raise" and (codes == -2).any():
            values = listed(map(repr, distinct_values(column[codes == -2])[1]))
            raise ScopError(
                f"{column.name} has levels that the model never saw, in "
                f"{counted(int((codes == -2).sum()), 'row')}: {values}. It knows "
                f"{listed(map(repr, self.levels))}. Recode them, or pass "
                "unseen='nan' to leave those rows blank."
            )
        if self.n_missing:
            codes[codes == -1] = self.levels.index(MISSING_LEVEL)
        return codes


class Learnt(NamedTuple):
    variable: Variable
    values: Floats  # the training rows, encoded
    contrast: Any = None  # from C(g, contrast)


def learn(atom: Atom, frame: pd.DataFrame) -> Learnt:
    """Read an atom on its training rows, filling what is missing."""
    try:
        return _learn(atom, frame)
    except ScopError as error:
        if isinstance(atom, Expression):
            error.args = (f"{error}{atom.place}",)
        raise


def _learn(atom: Atom, frame: pd.DataFrame) -> Learnt:
    memory = Memory()
    values, declared = evaluate(atom, frame, memory)
    if isinstance(values, pd.Series):
        name = values.name
        values = as_factor(values, declared.levels) if declared else read_column(values)
        if not isinstance(values, pd.Categorical):
            check_finite(values, name, allowed=True)
    if isinstance(values, pd.Categorical):
        levels, codes = values.categories.tolist(), values.codes.astype(int)
        n_missing = int((codes < 0).sum())
        if n_missing:
            levels = list(dict.fromkeys([*levels, MISSING_LEVEL]))
            codes[codes < 0] = levels.index(MISSING_LEVEL)
        variable = Variable(atom, memory, n_missing, np.empty(0), tuple(levels))
        return Learnt(variable, codes, declared and declared.contrast)
    values = np.atleast_2d(values)
    missing = np.isnan(values).any(axis=0)
    known = values[:, ~missing] if missing.any() else values
    mean = accurate_mean(known) if known.size else np.zeros(len(values))
    if missing.any():
        values = np.where(missing, mean[:, None], values)
    return Learnt(Variable(atom, memory, int(missing.sum()), mean), values)


def accurate_mean(values: Floats) -> Floats:
    """Row means that are exact for a constant, and good far from the origin."""
    return values[:, 0] + (values - values[:, :1]).mean(axis=1)


def spread(centred: Floats) -> Floats:
    """Root mean squares of rows, safe from overflow; 1 for a row of zeros."""
    peak = np.abs(centred).max(axis=1, initial=0.0)
    scaled = centred / np.where(peak > 0, peak, 1)[:, None]
    return np.where(peak > 0, peak * np.sqrt((scaled**2).mean(axis=1)), 1)


def depends_on_other_rows(learnt: Learnt, frame: pd.DataFrame) -> bool:
    """Whether, as for `x - x.mean()`, new rows would be encoded on another scale."""
    if not isinstance(learnt.variable.atom, Expression):
        return False
    rows = slice(1, None, 3)
    try:
        again = learnt.variable.encode(frame.iloc[rows], unseen="nan")
    except ScopError:
        return True
    tolerance = 1e-9 * np.ptp(learnt.values)
    return not np.allclose(again, learnt.values[..., rows], rtol=1e-12, atol=tolerance)


def _numbers(column: pd.Series) -> Floats:
    """A column that was numeric in training."""
    numbers = as_numbers(column)
    if numbers is None:
        plain = column.astype(object).map(lambda v: int(v) if type(v) is bool else v)
        numbers = as_numbers(plain)
    if numbers is None:
        parsed = pd.to_numeric(plain, errors="coerce")
        odd = plain[parsed.isna() & plain.notna()].iloc[0]
        raise ScopError(
            f"{column.name} held numbers when the model was fitted, but now holds "
            f"{odd!r}. Convert it with pd.to_numeric."
        )
    check_finite(numbers, column.name, allowed=True)
    return numbers[None, :]
