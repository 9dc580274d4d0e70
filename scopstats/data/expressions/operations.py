"""Operators and calls on whole columns, in which a missing value stays missing."""

import datetime
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Mask
from scopstats.data.columns import as_numbers, is_text, match_levels

TIMES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)


class Declared(NamedTuple):
    """What `C(...)` returns: values that are a factor whatever they look like."""

    data: Any
    contrast: Any = None
    levels: Any = None


def _kind(value: Any) -> str:
    """NumPy's letter for the type of a column's values, or of a single one."""
    return (value if isinstance(value, pd.Series) else pd.Series([value])).dtype.kind


def _is_time(value: Any) -> bool:
    is_column = isinstance(value, pd.Series)
    return value.dtype.kind in "mM" if is_column else isinstance(value, TIMES)


def in_days(value: Any) -> Any:
    """Dates and durations as numbers of days; anything else as it is."""
    if isinstance(value, list | tuple):
        return type(value)(map(in_days, value))
    return as_number(value) if _is_time(value) else value


def as_number(value: Any) -> Any:
    """A column or a single value as floats, if it can be read so."""
    column = value if isinstance(value, pd.Series) else pd.Series([value])
    numbers = as_numbers(column.astype("Float64") if _kind(value) == "b" else column)
    if numbers is None:
        return value
    return pd.Series(numbers) if column is value else float(numbers[0])


def arithmetic(function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if function in (operator.and_, operator.or_):
        return function(as_flag(left), as_flag(right))
    is_sum = function in (operator.add, operator.sub)
    if _is_time(left) or _is_time(right):
        if is_sum and all(_is_calendar(side) for side in (left, right)):
            return function(left, right)
        return function(as_number(left), as_number(right))
    if function is not operator.add and (_has_text(left) or _has_text(right)):
        raise TypeError("Arithmetic needs numbers, not text.")
    is_flag = isinstance(left, pd.Series) and left.dtype.kind == "b"
    if is_flag and not (function is operator.mul and _kind(right) == "b"):
        left = 1 * left  # so that flags add up, as in R
    return function(left, right)


def _is_calendar(value: Any) -> bool:
    return _is_time(value) or isinstance(value, pd.offsets.BaseOffset)


def _has_text(value: Any) -> bool:
    return is_text(value) if isinstance(value, pd.Series) else isinstance(value, str)


def as_flag(value: Any) -> Any:
    """A number is true unless it is 0."""
    if isinstance(value, pd.Series) and value.dtype.kind == "f":
        return _blanked(value != 0, value.isna().to_numpy())
    return value


def compare(function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    """Text with text and dates with dates; any other mixture as numbers."""
    gaps = gaps_in([left, right])
    left, right = _alike(left, right), _alike(right, left)
    result = function(left, right)
    return _blanked(result, gaps) if isinstance(result, pd.Series) else result


def _alike(value: Any, other: Any) -> Any:
    """`value` in the form in which it can be compared with `other`."""
    if isinstance(value, pd.Series):
        is_own = isinstance(other, str) or _is_time(value) and _is_time(other)
        return value if is_own or _is_factor(value) else in_days(value)
    if not isinstance(other, pd.Series):
        return value
    if _is_factor(other):
        levels = other.cat.categories
        place = match_levels(pd.Series([value], dtype=object), levels.tolist())[0]
        return levels[place] if place >= 0 else value
    if other.dtype.kind == "M" and isinstance(value, (str, *TIMES)):
        moment = pd.Timestamp(value)
        return moment if moment.tz else moment.tz_localize(other.dt.tz)
    if other.dtype.kind in "iufb" and isinstance(value, (str, *TIMES)):
        if isinstance(number := as_number(value), str):
            raise TypeError(f"Numbers cannot be compared with the text {value!r}.")
        return number
    return value


def _is_factor(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def is_in(column: pd.Series, members: Any) -> pd.Series:
    column = pd.Series(column)
    if _is_time(column) and not any(isinstance(m, (str, *TIMES)) for m in members):
        column = in_days(column)
    return column.isin([_alike(member, column) for member in members])


def choose(condition: Any, if_true: Any, if_false: Any) -> pd.Series:
    """`np.where`, but missing where the condition is."""
    condition = as_flag(pd.Series(condition))
    chosen = pd.Series(
        np.where(condition.fillna(False).astype(bool), if_true, if_false)
    )
    return _blanked(chosen, condition.isna().to_numpy())


def _blanked(column: pd.Series, gaps: Mask | bool) -> pd.Series:
    return _with_room_for_gaps(column).mask(gaps) if np.any(gaps) else column


def _with_room_for_gaps(column: pd.Series) -> pd.Series:
    """So that a gap turns neither True into 1.0, nor level 2 into 2.0."""
    dtype = {"b": "boolean", "i": "Int64", "u": "Int64"}.get(column.dtype.kind)
    return column.astype(dtype) if dtype else column


def gaps_in(arguments: Any) -> Mask | bool:
    """The rows in which any column among the arguments is missing."""
    gaps: Any = False
    if isinstance(arguments, pd.Series | pd.DataFrame):
        gaps = arguments.isna().to_numpy()
        return gaps if gaps.ndim == 1 else gaps.any(axis=1)
    if isinstance(arguments, list | tuple):
        for argument in arguments:
            gaps = gaps | gaps_in(argument)
    return gaps


def on_rows(arguments: Any, rows: Mask | slice) -> Any:
    """The arguments, with each column cut down to rows that have no gap."""
    if isinstance(arguments, list | tuple):
        return type(arguments)(on_rows(argument, rows) for argument in arguments)
    if not isinstance(arguments, pd.Series | pd.DataFrame):
        return arguments
    part = arguments[rows].reset_index(drop=True)
    if isinstance(part, pd.Series) and part.dtype.kind in "iufb":
        return part.astype(getattr(part.dtype, "numpy_dtype", part.dtype))
    return part


def as_column(result: Any, n_rows: int) -> pd.Series | pd.DataFrame | None:
    """A result with a value, or a row of them, for each row; None for any other."""
    kinds = (pd.Series, pd.DataFrame, pd.Index, pd.api.extensions.ExtensionArray)
    is_array = isinstance(result, np.ndarray) and result.ndim in (1, 2)
    if not (is_array or isinstance(result, (*kinds, list))) or len(result) != n_rows:
        return None
    if isinstance(result, pd.Series | pd.DataFrame):
        is_shuffled = result.index.dtype.kind == "i" and result.index.is_unique
        return (result.sort_index() if is_shuffled else result).reset_index(drop=True)
    return pd.DataFrame(result) if np.ndim(result) == 2 else pd.Series(result)


def spread_over(known: pd.Series | pd.DataFrame, gaps: Mask) -> Any:
    """Values for the rows without gaps, as a column of all rows."""
    if isinstance(known, pd.Series):
        known = _with_room_for_gaps(known)
    return known.set_axis(np.flatnonzero(~gaps)).reindex(range(len(gaps)))


def differs(first: Any, second: Any) -> Mask:
    """The rows in which two results differ by more than rounding."""
    first, second = pd.DataFrame(first), pd.DataFrame(second)
    if first.shape != second.shape:
        return np.ones(len(first), dtype=bool)
    if all(dtype.kind in "iufb" for dtype in (*first.dtypes, *second.dtypes)):
        ours, theirs = (f.to_numpy(float, na_value=np.nan) for f in (first, second))
        size = np.abs(ours).max(initial=0, where=np.isfinite(ours))
        same = np.isclose(ours, theirs, rtol=0, atol=1e-11 * size, equal_nan=True)
    else:
        ours, theirs = (
            f.astype(object).map(str).where(f.notna(), "") for f in (first, second)
        )
        same = ours.to_numpy() == theirs.to_numpy()
    return ~same.all(axis=1)
