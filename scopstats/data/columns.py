"""One column as it comes, to numbers or to a factor."""

import datetime
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from scopstats.arrays import Floats, Ints, Mask
from scopstats.data.damage import (
    ISO_DATE,
    check_not_damaged,
    lookalike_levels,
    refuse_lookalikes,
)
from scopstats.errors import ScopError, ScopWarning, counted, listed

_SAS_ZERO = 16.0**-65  # what pandas reads for 0 in a SAS transport file
_NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


def missing_rows(column: pd.Series) -> Mask:
    """Missing values, among them text that is only spaces."""
    if column.dtype.kind in "iufbmM":
        missing = column.isna().to_numpy()
        # Arrow tells NaN from missing; we do not.
        return np.isnan(_floats(column)) if column.dtype.kind == "f" else missing
    return distinct_values(column)[0] < 0


def distinct_values(column: pd.Series) -> tuple[Ints, list[Any]]:
    """Each row's place among the distinct values, -1 if missing, and those values."""
    try:
        codes, uniques = pd.factorize(column)
        values = list(map(plain_value, uniques.tolist()))
    except (TypeError, NotImplementedError) as error:
        raise ScopError(
            f"{column.name} holds lists or other containers. Give it one value a row, "
            "or leave it out."
        ) from error
    except UnicodeDecodeError as error:
        raise ScopError(
            f"{column.name} holds bytes that are not UTF-8, such as {error.object!r}. "
            "Read the file with encoding=."
        ) from error
    known = (v for v in values if not isinstance(v, str) or v.strip())
    places = {value: i for i, value in enumerate(dict.fromkeys(known))}
    if len(places) < len(values):
        codes = np.array([*(places.get(value, -1) for value in values), -1])[codes]
    return codes, list(places)


def plain_value(value: Any) -> Any:
    """One value as Python's own type, whichever reader it came from."""
    if isinstance(value, np.bool_ | np.str_ | np.number) and value.dtype.kind != "m":
        value = value.item()
    if isinstance(value, bytes):
        return value.decode()
    return 0.0 if isinstance(value, float) and value == _SAS_ZERO else value


def is_text(column: pd.Series) -> bool:
    kind = types.infer_dtype(column)
    return kind in ("string", "bytes", "mixed", "mixed-integer")


def kind_of(column: pd.Series) -> str:
    """ "number", "code" (a number as text), "text", "flag", "date" or "duration"."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return "date"
    kinds = dict.fromkeys("iuf", "number") | {"b": "flag", "M": "date", "m": "duration"}
    if column.dtype.kind in kinds:
        return kinds[column.dtype.kind]
    values = distinct_values(column)[1]
    if values and all(isinstance(value, bool) for value in values):
        return "flag"
    if as_numbers(column) is None:
        return "text"
    if values and isinstance(values[0], datetime.timedelta):
        return "duration"
    if values and ISO_DATE.fullmatch(str(values[0]).strip()):
        return "date"
    return "code" if is_text(column) else "number"


def as_kind(column: pd.Series, kind: str) -> pd.Series:
    """A column that was numbers, flags, dates or durations in training, as that."""
    if kind == "flag":
        codes = match_levels(column, (False, True))
        refuse_unseen(column, codes == -2, (False, True))
        flags = pd.Series(codes == 1)
        return flags.astype("boolean").mask(codes < 0) if (codes < 0).any() else flags
    is_numpy = isinstance(column.dtype, np.dtype | pd.DatetimeTZDtype)
    if is_numpy and (column.dtype.kind, kind) in (("M", "date"), ("m", "duration")):
        return column
    numbers = numbers_as_in_training(column)
    if kind in ("number", "code"):
        return pd.Series(numbers)
    is_known = ~np.isnan(numbers)
    micros = np.round(np.where(is_known, numbers, 0) * 86_400e3).astype(np.int64) * 1000
    times = pd.Series(micros.view("M8[us]" if kind == "date" else "m8[us]"))
    return times.where(is_known)


def numbers_as_in_training(column: pd.Series) -> Floats:
    numbers = as_numbers(column)
    if numbers is None:
        plain = column.astype(object).map(lambda v: int(v) if type(v) is bool else v)
        numbers = as_numbers(plain)
    if numbers is None:
        values = distinct_values(plain)[1]
        odd = (v for v in values if _parse(pd.Series([v], dtype=object)) is None)
        raise ScopError(
            f"{column.name} held numbers when the model was fitted, but now holds "
            f"{next(odd, values[0])!r}. Convert it with pd.to_numeric."
        )
    return numbers


def as_numbers(column: pd.Series) -> Floats | None:
    """The column as floats, with dates in days; None unless it holds only such."""
    dtype = column.dtype
    if dtype.kind in "iuf":
        return _floats(column)
    if dtype.kind == "c":
        raise ScopError(f"{column.name} is complex. Use its real part or its modulus.")
    if dtype.kind == "b" or isinstance(dtype, pd.CategoricalDtype):
        return None
    if isinstance(dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind in "mM":
        return _days(column)
    codes, values = distinct_values(column)
    numbers = _parse(pd.Series(values, dtype=object))
    return None if numbers is None else np.append(numbers, np.nan)[codes]


def _floats(column: pd.Series) -> Floats:
    values = column.to_numpy(dtype=float, na_value=np.nan)
    is_zero = values == _SAS_ZERO
    return np.where(is_zero, 0.0, values) if is_zero.any() else values


def _days(times: pd.Series) -> Floats:
    """In microseconds, which reach from the year 1 to 9999; nanoseconds do not."""
    is_duration = times.dtype.kind == "m"
    if isinstance(times.dtype, pd.ArrowDtype):
        times = times.astype(object).where(times.notna(), None)
        times = pd.to_timedelta(times) if is_duration else times
    if times.dtype.kind == "O":
        moments = map(pd.Timestamp, times)
        times = pd.Series(
            [t.tz_convert(None) if t.tz else t for t in moments], dtype="O"
        )
    elif not is_duration and times.dt.tz is not None:
        times = times.dt.tz_convert(None)
    unit = "timedelta64[us]" if is_duration else "datetime64[us]"
    values = times.to_numpy(dtype=unit, na_value=np.array("NaT", unit)[()])
    return np.where(np.isnat(values), np.nan, values.view(np.int64) / 1e6 / 86_400)


def _parse(values: pd.Series) -> Floats | None:
    kind = types.infer_dtype(values)
    if kind in _NUMBER_KINDS:
        return values.to_numpy(dtype=float)
    if kind in ("date", "datetime"):
        return _days(values)
    if kind == "timedelta":
        return _days(pd.to_timedelta(values))
    texts = pd.Series([str(value).strip() for value in values], dtype=object)
    if all(map(ISO_DATE.fullmatch, texts)):
        try:
            return _days(texts)
        except ValueError:
            return None
    if pd.to_numeric(texts, errors="coerce").notna().all():
        return texts.to_numpy(dtype=float)  # exact, which to_numeric is not
    return None


def read_column(column: pd.Series) -> Floats | pd.Categorical:
    """Numbers if the column holds numbers, else a factor; an error if it is unclear."""
    numbers = as_numbers(column)
    if numbers is not None:
        return numbers
    codes, values = distinct_values(column)
    is_declared = isinstance(column.dtype, pd.CategoricalDtype)
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    check_not_damaged(column.name, values, counts, is_declared)
    if not is_declared:
        refuse_lookalikes(column.name, values)
    return as_factor(column)


def as_factor(column: pd.Series, order: Sequence[Any] | None = None) -> pd.Categorical:
    """The column as a factor of the levels that occur, in declared or sorted order."""
    codes, values = distinct_values(column)
    if order is None and isinstance(column.dtype, pd.CategoricalDtype):
        order = list(map(plain_value, column.cat.categories.tolist()))
    if order is not None:
        declared, present = set(order), set(values)
        if strays := [value for value in values if value not in declared]:
            raise ScopError(
                f"{column.name} has values that its levels= lacks: "
                f"{listed(map(repr, strays))}. Add them."
            )
        levels = [level for level in order if level in present]
    else:
        try:
            levels = sorted(values)
        except TypeError:
            levels = sorted(values, key=str)
    if message := lookalike_levels(column.name, levels):
        warnings.warn(f"{message} They are kept apart.", ScopWarning, stacklevel=2)
    place = {level: i for i, level in enumerate(levels)}
    codes = np.array([*(place[value] for value in values), -1])[codes]
    categories = pd.Index(levels, dtype=object, tupleize_cols=False)
    return pd.Categorical.from_codes(codes, categories=categories)


def match_levels(column: pd.Series, levels: Sequence[Any]) -> Ints:
    """Each row's level: -1 if it is missing, -2 if it is none of them."""
    place = {_loosely(level): i for i, level in enumerate(levels)}
    exact = {level: i for i, level in enumerate(levels)}
    codes, values = distinct_values(column)
    found = [exact.get(value, place.get(_loosely(value), -2)) for value in values]
    return np.array([*found, -1])[codes]


def refuse_unseen(column: pd.Series, is_new: Mask, levels: Sequence[Any]) -> None:
    if is_new.any():
        values = listed(map(repr, distinct_values(column[is_new])[1]))
        raise ScopError(
            f"{column.name} has levels that the model never saw, in "
            f"{counted(int(is_new.sum()), 'row')}: {values}. It knows "
            f"{listed(map(repr, levels))}. Recode them, or pass "
            "unseen='nan' to leave those rows blank."
        )


def _loosely(value: Any) -> Any:
    """A key that is equal for 1, 1.0 and ' 1'."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return unicodedata.normalize("NFKC", str(value)).strip()


def refuse_undefined(name: object, is_undefined: Mask) -> None:
    if count := int(is_undefined.sum()):
        raise ScopError(
            f"{name} is infinite or undefined in {counted(count, 'row')}. Correct "
            "those values, set them to missing, or use a transform that allows them."
        )
