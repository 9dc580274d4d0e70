"""An atom's values on a frame."""

import importlib
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Mask
from scopstats.errors import ScopError
from scopstats.features.columns import (
    as_numbers,
    check_finite,
    missing_rows,
    read_column,
)
from scopstats.formula.atoms import Atom, Column, Derived, Expression, Missingness
from scopstats.formula.expressions import ModuleName
from scopstats.formula.helpers import HELPERS, Declared

_HANDLES_MISSING = re.compile(
    r"\b(fillna|isna|isnull|notna|notnull|isnan|nan_to_num)\("
)


@dataclass
class Memory:
    """What an expression learnt from its first data, such as a mean or knots."""

    # patsy's transforms refuse to be pickled, so we keep their attributes.
    transforms: dict[int, dict[str, Any]] = field(default_factory=dict)
    is_text: dict[Hashable, bool] = field(default_factory=dict)


class Evaluated(NamedTuple):
    values: pd.Series | Floats  # a column still to be read, or a matrix of numbers
    declared: Declared | None = None  # set for C(...)


def missing_in(frame: pd.DataFrame, names: tuple[Hashable, ...]) -> Mask:
    masks = [missing_rows(frame[name]) for name in names]
    return np.logical_or.reduce([np.zeros(len(frame), dtype=bool), *masks])


def unusable_rows(atom: Atom, frame: pd.DataFrame) -> Mask:
    """The rows that lack a value which the atom needs."""
    if isinstance(atom, Missingness | Derived) or (
        isinstance(atom, Expression) and _HANDLES_MISSING.search(atom.source)
    ):
        return np.zeros(len(frame), dtype=bool)
    return missing_in(frame, atom.columns)


def evaluate(atom: Atom, frame: pd.DataFrame, memory: Memory) -> Evaluated:
    if isinstance(atom, Column):
        return Evaluated(frame[atom.name].rename(f"Column {atom.name!r}"))
    if isinstance(atom, Missingness):
        return Evaluated(missing_in(frame, atom.columns)[None, :].astype(float))
    if isinstance(atom, Derived):
        return Evaluated(pd.Series(atom.compute(frame), name=atom.label))
    # Only complete rows are evaluated: `x > 0` would turn NaN into False.
    usable = ~unusable_rows(atom, frame)
    if not usable.any():
        return Evaluated(pd.Series(np.nan, index=range(len(frame)), name=atom.label))
    result = _run(atom, frame[list(atom.columns)][usable], memory)
    declared = result if isinstance(result, Declared) else None
    result = result.data if declared else result
    if np.ndim(result) not in (1, 2) or len(result) != usable.sum():
        raise ScopError(f"{atom.label} must give one value for each row of the data.")
    if np.ndim(result) == 2:
        matrix = np.full((np.shape(result)[1], len(frame)), np.nan)
        try:
            matrix[:, usable] = np.asarray(result, dtype=float).T
        except (TypeError, ValueError) as error:
            raise ScopError(f"{atom.label} must give numbers.") from error
        check_finite(matrix, atom.label, allowed=~usable)
        return Evaluated(matrix)
    series = pd.Series(result, name=atom.label).set_axis(np.flatnonzero(usable))
    if series.dtype.kind == "f" and not declared:
        check_finite(series.to_numpy(dtype=float, na_value=np.nan), atom.label)
    if series.dtype.kind in "iu":
        series = series.astype("Int64")  # so that gaps do not turn level 2 into 2.0
    return Evaluated(series.reindex(range(len(frame))), declared)


def _run(expression: Expression, frame: pd.DataFrame, memory: Memory) -> Any:
    names = dict(HELPERS)
    for name, value in expression.captured.items():
        is_module = isinstance(value, ModuleName)
        names[name] = importlib.import_module(value) if is_module else value
    for i, kind in enumerate(expression.transforms):
        names[f"_transform{i}"] = partial(_transform, kind, memory.transforms, i)
    for i, column in enumerate(expression.columns):
        as_given = re.search(
            rf"C\(_column{i}[,)]|_column{i}\.(dt|str|cat)\.", expression.source
        )
        series = frame[column].reset_index(drop=True).rename(f"Column {column!r}")
        names[f"_column{i}"] = series if as_given else _argument(series, memory)
    try:
        with np.errstate(all="ignore"):
            return eval(expression.source, names)
    except Exception as error:
        for column in expression.columns:  # damaged numbers have a better message
            read_column(frame[column].rename(f"Column {column!r}"))
        raise ScopError(
            f"{expression.label} could not be computed. Check its arguments. "
            f"{type(error).__name__}: {error}"
        ) from error


def _argument(column: pd.Series, memory: Memory) -> pd.Series:
    """Numbers become float64, so that no integer type overflows."""
    numbers = None if memory.is_text.get(column.name) else as_numbers(column)
    memory.is_text.setdefault(column.name, numbers is None)
    if numbers is not None:
        return pd.Series(numbers)
    return column.astype(bool) if _is_boolean(column) else column


def _is_boolean(column: pd.Series) -> bool:
    kind = pd.api.types.infer_dtype(column, skipna=False)
    return kind == "boolean" and not column.hasnans


def _transform(
    kind: Callable[[], Any],
    learnt: dict[int, dict[str, Any]],
    key: int,
    *arguments: Any,
    **options: Any,
) -> Any:
    transform = kind()
    if key not in learnt:
        transform.memorize_chunk(*arguments, **options)
        transform.memorize_finish()
        learnt[key] = vars(transform)
    transform.__dict__ = learnt[key]
    return transform.transform(*arguments, **options)
