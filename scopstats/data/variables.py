"""An atom together with what the training rows taught: levels, means, knots."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints
from scopstats.data.columns import (
    as_factor,
    match_levels,
    numbers_as_in_training,
    read_column,
    refuse_undefined,
    refuse_unseen,
)
from scopstats.data.expressions.evaluation import Evaluated, evaluate
from scopstats.data.rows import Rows
from scopstats.errors import ScopError
from scopstats.formula.atoms import Atom, Expression

MISSING_LEVEL = "(missing)"


@dataclass(frozen=True)
class Variable:
    """Encodes any rows as the training rows were.

    Numbers are a matrix with a row for each column, NaN where they are unknown.
    A factor is a vector of level numbers, negative where they are unknown.
    """

    atom: Atom
    n_missing: int  # in training; only then are missing values filled later
    mean: Floats  # empty for a factor
    levels: tuple[Any, ...] = ()

    @property
    def is_factor(self) -> bool:
        return len(self.mean) == 0

    def encode(self, frame: pd.DataFrame, unseen: str = "raise") -> Floats:
        if not is_row_wise(self.atom):
            raise ScopError(
                f"The value of {self.atom.label} in a row depends on the other rows, "
                "so on new data it would mean something else. Make it a column of "
                "the data, and search again."
            )
        values = _defined(self.atom, evaluate(self.atom, frame, unseen)).values
        if self.is_factor:
            return self._level_numbers(values, unseen)
        if isinstance(values, pd.Series):
            name, values = values.name, numbers_as_in_training(values)
            refuse_undefined(name, np.isinf(values))
        values = np.broadcast_to(values, (len(self.mean), len(frame)))
        if self.n_missing:
            return np.where(np.isnan(values), self.mean[:, None], values)
        return values

    def encode_or_average(self, frame: pd.DataFrame) -> tuple[Floats, int]:
        """And the number of rows that are unknown. Those get the mean, or a level
        beyond all the others."""
        values = self.encode(frame, "nan")
        is_unknown = values < 0 if self.is_factor else np.isnan(values)
        if not is_unknown.any():
            return values, 0
        usual = len(self.levels) if self.is_factor else self.mean[:, None]
        count = np.atleast_2d(is_unknown).any(axis=0).sum()
        return np.where(is_unknown, usual, values), int(count)

    def _level_numbers(self, column: pd.Series, unseen: str) -> Ints:
        codes = match_levels(column, self.levels)
        if unseen == "raise":
            refuse_unseen(column, codes == -2, self.levels)
        if self.n_missing:
            codes[codes == -1] = self.levels.index(MISSING_LEVEL)
        return codes


class Learnt(NamedTuple):
    variable: Variable
    values: Floats  # the training rows, encoded
    contrast: Any = None  # from C(g, contrast)


def is_row_wise(atom: Atom) -> bool:
    return not isinstance(atom, Expression) or atom.is_row_wise


def _defined(atom: Atom, evaluated: Evaluated) -> Evaluated:
    if evaluated.is_undefined is not None:
        refuse_undefined(atom.label, evaluated.is_undefined)
    return evaluated


@contextmanager
def underlined(atom: Atom) -> Iterator[None]:
    """Let an error show the atom's place in the formula."""
    try:
        yield
    except ScopError as error:
        if isinstance(atom, Expression):
            error.args = (f"{error}{atom.place}",)
        raise


def learn(atom: Atom, rows: Rows) -> Learnt:
    """Read an atom on its training rows, filling what is missing."""
    with underlined(atom):
        return _learn(*rows.values_of(atom))


def _learn(atom: Atom, evaluated: Evaluated) -> Learnt:
    values, declared, _ = _defined(atom, evaluated)
    contrast, order = getattr(atom, "coding", None) or (None, None)
    if isinstance(values, pd.Series):
        name = values.name
        values = as_factor(values, order) if declared else read_column(values)
        if not isinstance(values, pd.Categorical):
            refuse_undefined(name, np.isinf(values))
    if isinstance(values, pd.Categorical):
        levels, codes = values.categories.tolist(), values.codes.astype(int)
        n_missing = int((codes < 0).sum())
        if n_missing:
            levels = list(dict.fromkeys([*levels, MISSING_LEVEL]))
            codes[codes < 0] = levels.index(MISSING_LEVEL)
        variable = Variable(atom, n_missing, np.empty(0), tuple(levels))
        return Learnt(variable, codes, contrast)
    values = np.atleast_2d(values)
    missing = np.isnan(values).any(axis=0)
    known = values[:, ~missing] if missing.any() else values
    mean = accurate_mean(known) if known.size else np.zeros(len(values))
    if missing.any():
        values = np.where(missing, mean[:, None], values)
    return Learnt(Variable(atom, int(missing.sum()), mean), values)


def accurate_mean(values: Floats) -> Floats:
    """Row means that are exact for a constant, and good far from the origin."""
    return values[:, 0] + (values - values[:, :1]).mean(axis=1)


def spread(centred: Floats) -> Floats:
    """Root mean squares of rows, safe from overflow; 1 for a row of zeros."""
    peak = np.abs(centred).max(axis=1, initial=0.0)
    scaled = centred / np.where(peak > 0, peak, 1)[:, None]
    return np.where(peak > 0, peak * np.sqrt((scaled**2).mean(axis=1)), 1)
