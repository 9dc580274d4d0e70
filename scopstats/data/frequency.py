"""Rows that each stand for several identical ones."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.data.columns import read_column
from scopstats.data.frames import Frame, require_columns
from scopstats.errors import ScopError, counted, refuse_gaps

MOST_ROWS, MOST_CELLS = 10_000_000, 200_000_000


def frequencies(frame: pd.DataFrame, name: Hashable) -> Floats:
    subject = f"frequency={name!r}"
    counts = read_column(frame[name].rename(subject))
    if isinstance(counts, pd.Categorical):
        raise ScopError(f"{subject} must name a column of counts.")
    refuse_gaps(subject, int(np.isnan(counts).sum()))
    is_count = np.isfinite(counts) & (counts >= 0) & (counts == counts.round())
    if count := int((~is_count).sum()):
        raise ScopError(
            f"{subject} is negative or not whole in {counted(count, 'row')}. Correct "
            "those rows; or if these are sampling weights, pass them as weights=."
        )
    return counts


def repeated(frame: Frame, name: Hashable) -> Frame:
    """Each row as often as it says. One that says 0 stays, to be dropped and counted.

    Then every test, split and tie is exactly that of the long table.
    """
    if name is None:
        return frame
    require_columns(frame, [name])
    if not isinstance(frame, pd.DataFrame):
        raise ScopError("frequency= needs the data in memory. Pass data.compute().")
    counts = np.maximum(frequencies(frame, name), 1)
    most = max(min(MOST_ROWS, MOST_CELLS // frame.shape[1]), len(frame))
    if counts.sum() > most:
        raise ScopError(
            f"frequency={name!r} stands for {counts.sum():,.0f} rows; with these "
            f"columns the limit is {most:,}. Model the counts themselves, by "
            "cbind(successes, failures) or family='poisson'."
        )
    return frame.iloc[np.repeat(np.arange(len(frame)), counts.astype(int))]
