"""The order in time that a frame declares, and values taken back along it."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.data.columns import as_numbers, distinct_values
from scopstats.errors import ScopError, refuse_gaps


def times_in(column: pd.Series) -> Floats:
    """Numbers that run as the column does."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        times: Floats | None = column.cat.codes.where(column.notna()).to_numpy(float)
    else:
        is_factor = isinstance(column.dtype, pd.CategoricalDtype)
        times = as_numbers(column.astype(object) if is_factor else column)
    if times is None:
        raise ScopError(
            f"order={column.name!r} must hold dates, numbers or ordered categories. "
            "Convert it with pd.to_datetime."
        )
    refuse_gaps(f"order={column.name!r}", int(np.isnan(times).sum()))
    return times


def index_times(frame: pd.DataFrame) -> Floats | None:
    """Those of an index of dates, if it has every one and they vary."""
    index = frame.index
    if not isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) or index.hasnans:
        return None
    return np.asarray(index.asi8, dtype=float) if index.min() < index.max() else None


def running_date(frame: pd.DataFrame) -> Hashable | None:
    """The first column of dates that runs with the rows, either way. Most of its dates
    must differ: a few that repeat mark batches, and not a series."""
    dtypes = frame.dtypes.tolist()
    dated = {d for d in set(dtypes) if d.kind == "M" or isinstance(d, pd.PeriodDtype)}
    for name, dtype in zip(frame.columns, dtypes, strict=True) if dated else ():
        if dtype in dated:
            dates = frame[name]
            runs = dates.is_monotonic_increasing or dates.is_monotonic_decreasing
            if runs and 2 * dates.nunique() > len(dates):
                return name
    return None


def lagged(values: Any, steps: int, order: Any = None, cluster: Any = None) -> Any:
    """Each row's value of `steps` rows before, in its cluster."""
    values = values if isinstance(values, pd.Series) else pd.Series(values)
    keys = pd.DataFrame(
        {
            "cluster": 0 if cluster is None else distinct_values(cluster)[0],
            "time": np.arange(len(values)) if order is None else _known_times(order),
        }
    )
    keys = keys[(keys.cluster >= 0) & keys.time.notna()]
    if keys.duplicated().any():
        raise ScopError(
            "lag() needs one row for each time, but some times repeat. If the data "
            "hold several series, name them with cluster=."
        )
    keys = keys.sort_values("time").assign(row=lambda each: each.index)
    source = keys.groupby("cluster").row.shift(steps).dropna()
    taken = values.iloc[source.to_numpy(int)].set_axis(source.index)
    taken = taken.astype(float) if taken.dtype.kind == "b" else taken
    return taken.reindex(range(len(values)))


def _known_times(column: pd.Series) -> Floats:
    times, is_known = np.full(len(column), np.nan), column.notna().to_numpy()
    times[is_known] = times_in(column[is_known])
    return times
