"""The subgroups that `by=` names."""

import numpy as np
import pandas as pd

from scopstats.data.columns import as_factor, kind_of, read_column
from scopstats.data.variables import MISSING_LEVEL
from scopstats.errors import ScopError

_FEW_VALUES, _MOST_GROUPS = 6, 100


def subgroups(column: pd.Series) -> pd.Categorical:
    """Its levels, as text; the thirds of a number that has many values."""
    values = read_column(column)
    if not isinstance(values, pd.Categorical):
        if len(np.unique(known := values[~np.isnan(values)])) <= _FEW_VALUES:
            values = as_factor(column)
        else:
            cuts = np.unique(np.quantile(known, [1 / 3, 2 / 3], method="lower"))
            codes = np.where(np.isnan(values), -1, np.searchsorted(cuts, values))
            spans = pd.Series(known).groupby(codes[codes >= 0]).agg(["min", "max"])
            if kind_of(column) == "date":
                spans = spans.map(lambda days: pd.Timestamp(days, unit="D").date())
            else:
                spans = spans.map("{:.6g}".format)
            names = [f"{low} to {high}" for low, high in spans.to_numpy()]
            values = pd.Categorical.from_codes(codes, names)
    labels = [f"{v:g}" if isinstance(v, float) else str(v) for v in values.categories]
    codes = np.where(values.codes < 0, len(labels), values.codes)
    if (values.codes < 0).any():
        labels.append(MISSING_LEVEL)
    if not 2 <= len(labels) <= _MOST_GROUPS:
        raise ScopError(
            f"by={column.name!r} must make from 2 to {_MOST_GROUPS} subgroups, not "
            f"{len(labels):,}. Pool its levels, or name another column."
        )
    return pd.Categorical.from_codes(codes, labels)
