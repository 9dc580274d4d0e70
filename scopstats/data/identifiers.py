"""Numeric columns that label the rows, and measure nothing."""

import re

import numpy as np
import pandas as pd

from scopstats.data.columns import as_numbers

_NAME = re.compile(
    r"(?i:^(\w*[\W_])?(id|idx|index|key|rowname|rownames|rownum|serial|obs)$"
    r"|^unnamed: \d+$"
    r"|^(row|case|record|subject|customer|patient)[\W_]?(no|num|number|id)?$)"
    r"|[a-z]Id$|ID$"
)
_FEWEST = 10  # distinct values, below which whole numbers say nothing


def is_like_identifier(column: pd.Series) -> bool:
    """Whole numbers that count the rows, or that go by an identifier's name."""
    values = as_numbers(column) if column.dtype.kind not in "mM" else None
    if values is None or (values != np.round(values)).any():
        return False
    distinct = np.unique(values)
    if len(distinct) < _FEWEST:
        return False
    is_unique = len(distinct) == len(values)
    # Dropped rows leave holes in a row number.
    is_dense = np.ptp(distinct) < 1.5 * len(distinct)
    is_sorted = (np.diff(values) > 0).all() and np.median(np.diff(values)) <= 4
    has_name = bool(_NAME.search(str(column.name)))
    return has_name or bool(is_unique and (is_dense or is_sorted))
