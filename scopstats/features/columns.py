"""One column as it comes, to numbers or to a factor."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from scopstats.arrays import Floats, Ints, Mask
from scopstats.errors import ScopError, ScopWarning, counted, listed

_DRESSED_NUMBER = re.compile(
    r"[-+−(<>~$€£¥\s]*[.,]?\d[\d\s,.'’]*(e[-+]?\d+)?[-%)*$€£¥\s]*"
)
_NUMBER_WITH_UNIT = re.compile(_DRESSED_NUMBER.pattern + r"[a-zµ°/²³]{0,4}")
_MISSING_MARKER = re.compile(
    r"#?n/?a|n\.a\.|<na>|nan|null|none|missing|#\S+[!?]|[-–—.?]+"
)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_OTHER_DATE = re.compile(
    r"(\d\d?([-/.])\d\d?\2\d{2,4}|\d{4}/\d\d?/\d\d?"
    rf"|(\d\d?[- ]?{_MONTH}|{_MONTH} \d\d?),?[- ]?\d{{2,4}})( \d\d?:\d\d.*)?"
)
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
    except (TypeError, NotImplementedError) as error:
        raise ScopError(
            f"{column.name} holds lists or other containers. Give it one value a row, "
            "or leave it out."
        ) from error
    values = uniques.tolist()
    blank = np.array([isinstance(v, str) and not v.strip() for v in values], dtype=bool)
    if blank.any():
        codes = np.append(np.where(blank, -1, np.cumsum(~blank) - 1), -1)[codes]
        values = [value for value, gone in zip(values, blank, strict=True) if not gone]
    return codes, values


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
    return column.to_numpy(dtype=float, na_value=np.nan)


def _days(times: pd.Series) -> Floats:
    if times.dtype.kind != "m":
        times = pd.to_datetime(times, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    return _floats(times.dt.total_seconds()) / 86_400


def _parse(values: pd.Series) -> Floats | None:
    kind = types.infer_dtype(values)
    if kind in _NUMBER_KINDS:
        return values.to_numpy(dtype=float)
    if kind in ("date", "datetime"):
        return _days(values)
    if kind == "timedelta":
        return _days(pd.to_timedelta(values))
    texts = pd.Series([str(value).strip() for value in values], dtype=object)
    if all(map(_ISO_DATE.fullmatch, texts)):
        parsed = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
        return _days(parsed) if parsed.notna().all() else None
    if pd.to_numeric(texts, errors="coerce").notna().all():
        return texts.to_numpy(dtype=float)  # exact, which to_numeric is not
    return None


def read_column(column: pd.Series) -> Floats | pd.Categorical:
    """Numbers if the column holds numbers, else a factor; an error if it is unclear."""
    numbers = as_numbers(column)
    if numbers is not None:
        return numbers
    if isinstance(column.dtype, pd.CategoricalDtype):
        return as_factor(column)
    values = distinct_values(column)[1]
    _refuse_damaged_numbers(column.name, values)
    refuse_lookalikes(column.name, values)
    return as_factor(column)


def as_factor(column: pd.Series, order: Sequence[Any] | None = None) -> pd.Categorical:
    """The column as a factor of the levels that occur, in declared or sorted order."""
    codes, values = distinct_values(column)
    if order is None and isinstance(column.dtype, pd.CategoricalDtype):
        order = column.cat.categories.tolist()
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
    if message := _lookalike_levels(column.name, levels):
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


def _loosely(value: Any) -> Any:
    """A key that is equal for 1, 1.0 and ' 1'."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return unicodedata.normalize("NFKC", str(value)).strip()


def check_finite(values: Floats, name: object, allowed: Mask | bool = False) -> None:
    """Refuse infinities, and NaN outside the `allowed` rows."""
    bad = np.isinf(values) | (np.isnan(values) & ~np.asarray(allowed))
    if count := int(np.atleast_2d(bad).any(axis=0).sum()):
        raise ScopError(
            f"{name} is infinite or undefined in {counted(count, 'row')}. Correct "
            "those values, set them to missing, or use a transform that allows them."
        )


def _refuse_damaged_numbers(name: object, values: list[Any]) -> None:
    texts = [str(value).strip().lower() for value in values]
    real = [text for text in texts if not _MISSING_MARKER.fullmatch(text)]
    if not real:
        return
    remedy = "If its values are categories, use .astype('category')."
    if all(_OTHER_DATE.fullmatch(text) or _ISO_DATE.fullmatch(text) for text in real):
        odd = next((t for t in texts if not _ISO_DATE.fullmatch(t)), texts[0])
        raise ScopError(
            f"{name} holds dates as text that is open to doubt, such as {odd!r}. "
            f"Convert it with pd.to_datetime(..., format=...). {remedy}"
        )
    numberlike = sum(bool(_NUMBER_WITH_UNIT.fullmatch(text)) for text in real)
    if all(map(_DRESSED_NUMBER.fullmatch, real)) or numberlike >= max(
        10, 0.8 * len(real)
    ):
        parsed = pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce")
        odd = values[int(parsed.isna().argmax())]
        raise ScopError(
            f"{name} looks like numbers, but holds {odd!r}. Convert it with "
            "pd.to_numeric, or read the file with decimal=, thousands= or "
            f"na_values=. {remedy}"
        )


def refuse_lookalikes(name: object, values: list[Any]) -> None:
    if message := _lookalike_levels(name, values):
        raise ScopError(
            f"{message} Make them equal with .str.normalize('NFKC').str.strip()"
            ".str.lower(), or declare that they differ with .astype('category')."
        )


def _lookalike_levels(name: object, values: list[Any]) -> str:
    spellings = defaultdict(list)
    for value in values:
        spellings[unicodedata.normalize("NFKC", str(value)).strip().casefold()].append(
            value
        )
    twins = [group for group in spellings.values() if len(group) > 1]
    if not twins:
        return ""
    named = listed(" and ".join(map(repr, group)) for group in twins)
    return (
        f"{name} has levels that differ only by case, spaces or Unicode form: {named}."
    )
