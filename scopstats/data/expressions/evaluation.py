"""An atom's values on a frame."""

import ast
from collections.abc import Hashable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints, Mask
from scopstats.data import columns
from scopstats.data.columns import missing_rows
from scopstats.data.expressions.interpreter import Argument, Interpreter, Value
from scopstats.data.expressions.operations import Declared, as_column, differs, in_days
from scopstats.data.expressions.vocabulary import unknown_parts
from scopstats.data.order import index_times
from scopstats.errors import ScopError
from scopstats.formula.atoms import (
    Atom,
    Column,
    Derived,
    Expression,
    Missingness,
    Reading,
    is_lagged,
)
from scopstats.formula.namespace import Captured


class Evaluated(NamedTuple):
    values: pd.Series | Floats  # a column still to be read, or a k × n matrix
    declared: Declared | None = None  # set for C(...)
    is_undefined: Mask | None = None  # such as log(-1), as against missing

    def take(self, rows: Ints) -> "Evaluated":
        values = self.values
        values = values.iloc[rows] if isinstance(values, pd.Series) else values[:, rows]
        is_undefined = None if self.is_undefined is None else self.is_undefined[rows]
        return Evaluated(values, self.declared, is_undefined)

    @property
    def is_missing(self) -> Mask:
        values = self.values
        is_column = isinstance(values, pd.Series)
        gaps: Any = missing_rows(values) if is_column else np.isnan(values).any(axis=0)
        return gaps if self.is_undefined is None else gaps & ~self.is_undefined


def missing_in(frame: pd.DataFrame, names: tuple[Hashable, ...]) -> Mask:
    masks = [missing_rows(frame[name]) for name in names]
    return np.logical_or.reduce([np.zeros(len(frame), dtype=bool), *masks])


def evaluate(atom: Atom, frame: pd.DataFrame, unseen: str = "raise") -> Evaluated:
    """An expression must have been fixed."""
    if isinstance(atom, Column):
        return Evaluated(_named(frame, atom.name))
    if isinstance(atom, Missingness):
        return Evaluated(missing_in(frame, atom.columns)[None, :].astype(float))
    if isinstance(atom, Derived):
        return Evaluated(pd.Series(atom.compute(frame), name=atom.label))
    if atom.check_rows is not None:
        _check_unchanged(atom)
    return _compute(atom, frame, unseen)[0]


def fix(expression: Expression, frame: pd.DataFrame) -> tuple[Expression, Evaluated]:
    """Settle what an expression means, from all the user's rows in their order."""
    readings = tuple(_reading(_named(frame, name)) for name in expression.columns)
    expression = replace(expression, readings=readings)
    result, fixed = _compute(expression, frame, learns=True)
    if is_lagged(fixed):  # new rows bring their own past
        return fixed, result
    if fixed.captured or unknown_parts(fixed.source):
        fixed = replace(fixed, is_row_wise=_acts_row_by_row(fixed, frame, result))
    if fixed.captured and fixed.is_row_wise:
        rows = np.unique(np.linspace(0, len(frame) - 1, 100).astype(int))
        check_rows = frame[list(fixed.columns)].iloc[rows], result.take(rows)
        fixed = replace(fixed, check_rows=check_rows)
    return fixed, result


def _named(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    return frame[name].rename(f"Column {name!r}")


def _compute(
    atom: Expression, frame: pd.DataFrame, unseen: str = "raise", learns: bool = False
) -> tuple[Evaluated, Expression]:
    times = index_times(frame) if is_lagged(atom) else None
    if times is not None:  # a lag goes back in time, whichever way the rows run
        sequence = np.argsort(times, kind="stable")
        in_time = frame[list(atom.columns)].iloc[sequence].reset_index(drop=True)
        evaluated, atom = _compute(atom, in_time, unseen, learns)
        return evaluated.take(np.argsort(sequence)), atom
    arguments = [
        _argument(_named(frame, name).reset_index(drop=True), reading, unseen, atom)
        for name, reading in zip(atom.columns, atom.readings, strict=True)
    ]
    gaps = np.logical_or.reduce([each.usual.isna().to_numpy() for each in arguments])
    interpreter = Interpreter(arguments, atom.captured, learns)
    try:
        with np.errstate(all="ignore"):
            result = interpreter.compute(_tree(atom.source))
    except ScopError:
        raise
    except Exception as error:
        if gaps.all():  # no function can be expected to work on no rows
            nothing = pd.Series(np.nan, index=range(len(frame)), name=atom.label)
            return Evaluated(nothing), atom
        for name in atom.columns:  # damaged numbers have a better message
            columns.read_column(_named(frame, name))
        raise ScopError(
            f"{atom.label} could not be computed. Check its arguments. "
            f"{type(error).__name__}: {error}"
        ) from error
    evaluated = _checked(result, atom.label, gaps | is_lagged(atom))
    return evaluated, _rewritten(atom, result, interpreter) if learns else atom


@lru_cache(maxsize=256)
def _tree(source: str) -> ast.expr:
    return ast.parse(source, mode="eval").body


def _rewritten(atom: Expression, result: Value, interpreter: Interpreter) -> Expression:
    node, declared = result.node, None
    if isinstance(result.value, Declared) and ast.unparse(node.func) == "C":
        node, declared = ast.Call(node.func, node.args[:1], []), result.value[1:]
    names = {
        ast.unparse(each.func if isinstance(each, ast.Call) else each)
        for each in ast.walk(node)
        if isinstance(each, ast.Call | ast.Name)
    }
    captured = Captured({k: v for k, v in interpreter.captured.items() if k in names})
    return replace(atom, source=ast.unparse(node), captured=captured, coding=declared)


def _checked(result: Value, label: str, gaps: Mask) -> Evaluated:
    """`gaps` are the rows in which a column of the expression is missing."""
    value, declared = result.value, None
    if isinstance(value, Declared):
        value, declared = value.data, value._replace(data=None)
    values = as_column(value, len(gaps)) if result.by_row else None
    if values is None:
        raise ScopError(f"{label} must give one value for each row of the data.")
    if isinstance(values, pd.DataFrame):
        try:
            matrix = values.to_numpy(dtype=float, na_value=np.nan).T
        except (TypeError, ValueError) as error:
            raise ScopError(f"{label} must give numbers.") from error
        undefined = np.isinf(matrix).any(0) | (np.isnan(matrix).any(0) & ~gaps)
        return Evaluated(matrix, None, undefined)
    values = values.rename(label)
    if declared or values.dtype.kind not in "iufbmM":
        return Evaluated(values, declared)
    numbers = in_days(values).to_numpy(dtype=float, na_value=np.nan)
    return Evaluated(values, None, np.isinf(numbers) | (np.isnan(numbers) & ~gaps))


def _reading(column: pd.Series) -> Reading:
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = tuple(map(columns.plain_value, column.cat.categories.tolist()))
        return Reading("ordered" if column.cat.ordered else "factor", levels)
    return Reading(columns.kind_of(column))


def _argument(
    column: pd.Series, reading: Reading, unseen: str, atom: Expression
) -> Argument:
    """A column in the form that it had in training, whatever it has now."""
    if atom.source == "C(_column0)":  # its levels are matched later
        return Argument(column.mask(missing_rows(column)), column, column.copy)
    as_text = partial(_as_text, column, reading.kind)
    if reading.levels:
        usual = _as_categories(column, reading, unseen)
        return Argument(usual, usual, usual.copy)
    if reading.kind == "text":
        return Argument(as_text(), column, as_text)
    return Argument(columns.as_kind(column, reading.kind), column, as_text)


def _as_text(column: pd.Series, kind: str) -> pd.Series:
    if kind == "code" and not columns.is_text(column) and column.notna().any():
        raise ScopError(
            f"{column.name} held text when the model was fitted, but now holds "
            "numbers, which may have lost their zeros. Read it with dtype=str."
        )
    if kind not in ("text", "code"):
        return columns.as_kind(column, kind)
    codes, values = columns.distinct_values(column)
    if column.dtype.kind in "iuf":
        values = [f"{value:.15g}" for value in values]
    return pd.Series([*values, None], dtype=object).iloc[codes].reset_index(drop=True)


def _as_categories(column: pd.Series, reading: Reading, unseen: str) -> pd.Series:
    codes = columns.match_levels(column, reading.levels)
    if unseen == "raise":
        columns.refuse_unseen(column, codes == -2, reading.levels)
    levels = pd.Index(reading.levels, tupleize_cols=False)
    is_ordered = reading.kind == "ordered"
    return pd.Series(pd.Categorical.from_codes(codes.clip(-1), levels, is_ordered))


def _differ(first: Evaluated, second: Evaluated) -> bool:
    return bool(differs(first.values.T, second.values.T).any())


def _acts_row_by_row(atom: Expression, frame: pd.DataFrame, whole: Evaluated) -> bool:
    """Whether some rows, by themselves, get the values that they had among all."""
    n_rows = len(frame)
    singles = np.unique(np.linspace(0, n_rows - 1, 6).astype(int))[:, None]
    for rows in (np.arange(min(n_rows, 3_000))[::-3], *singles):
        expected = whole.take(rows)
        try:
            again = _compute(atom, frame.iloc[rows])[0]
        except ScopError:
            return False
        if _differ(again, expected) and not expected.is_missing.all():
            return False
    return True


def _check_unchanged(atom: Expression) -> None:
    """A function of a module cannot be copied, and may read a variable of it."""
    check_rows: Any = atom.check_rows
    frame, expected = check_rows
    if _differ(_compute(atom, frame)[0], expected):
        raise ScopError(
            f"{atom.label} no longer gives the values that it gave in the search: "
            "something that it reads has changed. Restore that, or search again."
        )
