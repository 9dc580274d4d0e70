"""Columns that would be read as factors, but were probably not meant as such."""

import re
import unicodedata
import warnings
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Ints, Mask
from scopstats.errors import ScopError, ScopWarning, listed

_DRESSED_NUMBER = re.compile(
    r"[-+−(<>~$€£¥\s]*[.,]?\d[\d\s,.'’]*(e[-+]?\d+)?[-%)*$€£¥\s]*"
)
_NUMBER_WITH_UNIT = re.compile(_DRESSED_NUMBER.pattern + r"[a-zµ°/²³]{0,4}")
_MISSING_MARKER = re.compile(
    r"#?n/?a|n\.a\.|<na>|nan|null|none|missing|#\S+[!?]|[-–—.?]+"
)
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_OTHER_DATE = re.compile(
    r"(\d\d?([-/.])\d\d?\2\d{2,4}|\d{4}/\d\d?/\d\d?"
    rf"|(\d\d?[- ]?{_MONTH}|{_MONTH} \d\d?),?[- ]?\d{{2,4}})( \d\d?:\d\d.*)?"
)
_PERIOD = re.compile(
    rf"\d{{4}}[-/ ]?(q[1-4]|[-/mw]\d\d?|{_MONTH})|(q[1-4]|{_MONTH})[- ]?\d{{4}}"
)
_MANY = 10  # distinct numbers, which are more than the levels of a usual factor
_AS_FACTOR = "If its values are categories, write factor(...) around it."


def check_not_damaged(
    name: object, values: list[Any], counts: Ints, is_declared: bool
) -> None:
    """One note or value label must not make a level of every number or date.

    `counts` are the rows of each distinct value. If the user `is_declared` to want
    categories, only numbers and text side by side are an error.
    """
    texts = [str(value).strip().lower() for value in values]
    is_marker = _matching(_MISSING_MARKER, texts)
    if is_marker.all():
        return
    is_text = np.array([isinstance(value, str) for value in values])
    is_date = _matching(ISO_DATE, texts) | _matching(_OTHER_DATE, texts)
    is_number = _matching(_NUMBER_WITH_UNIT, texts)
    is_plain = pd.to_numeric(pd.Series(texts), errors="coerce").notna().to_numpy()

    def prevails(kind: Mask, least: int) -> bool:
        shares = kind[~is_marker].mean(), counts[kind].sum() / counts[~is_marker].sum()
        return bool(kind.sum() >= least and max(shares) >= 0.8)

    if not is_declared and (prevails(is_date, 3) or is_date[~is_marker].all()):
        odd = _first(values, ~is_date, ~_matching(ISO_DATE, texts))
        raise ScopError(
            f"{name} holds dates as text that is open to doubt, such as {odd!r}. "
            f"Convert it with pd.to_datetime(..., format=..., errors='coerce'). "
            f"{_AS_FACTOR}"
        )
    is_mixed = is_text.any() and not is_text.all()
    message = (
        f"{name} looks like numbers, but holds {_first(values, ~is_plain)!r}. Convert "
        "it with pd.to_numeric, or read the file with decimal=, thousands=, "
        f"na_values= or convert_categoricals=False. {_AS_FACTOR}"
    )
    is_dressed = _matching(_DRESSED_NUMBER, texts)[~is_marker].all()
    if (is_mixed or not is_declared) and prevails(is_number, _MANY):
        raise ScopError(message)
    if is_dressed and not is_declared:
        raise ScopError(message)
    has_note = any(not re.search(r"\d", text) for text in texts)
    least = _MANY if is_declared and not is_mixed else 3
    if has_note and prevails(is_plain, least):
        warnings.warn(f"{message} It is read as a factor.", ScopWarning, stacklevel=2)
    elif not is_declared and prevails(_matching(_PERIOD, texts), 2 * _MANY):
        warnings.warn(
            f"{name} holds periods as text, such as {values[0]!r}, and is read as a "
            f"factor of {len(values):,} levels. For a trend, convert it with "
            f"pd.to_datetime. {_AS_FACTOR}",
            ScopWarning,
            stacklevel=2,
        )
    elif len(values) > 2 * _MANY and all(type(value) is float for value in values):
        warnings.warn(
            f"{name} is categorical, with {len(values):,} numbers as its levels, as a "
            f"value label can make it. For a slope, use .astype(float). {_AS_FACTOR}",
            ScopWarning,
            stacklevel=2,
        )


def _matching(pattern: re.Pattern[str], texts: list[str]) -> Mask:
    return np.array([bool(pattern.fullmatch(text)) for text in texts], dtype=bool)


def _first(values: list[Any], *kinds: Mask) -> Any:
    """The first value of the first kind that has any."""
    return values[next((kind.argmax() for kind in kinds if kind.any()), 0)]


def refuse_lookalikes(name: object, values: list[Any]) -> None:
    if message := lookalike_levels(name, values):
        raise ScopError(
            f"{message} Make them equal with .str.normalize('NFKC').str.strip()"
            ".str.lower(), or declare that they differ with .astype('category')."
        )


def lookalike_levels(name: object, values: list[Any]) -> str:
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
