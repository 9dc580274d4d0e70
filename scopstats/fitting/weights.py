"""Sampling weights, from their column."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.data.columns import read_column
from scopstats.data.frequency import frequencies
from scopstats.errors import ScopError, counted, refuse_gaps
from scopstats.options import Options


def known_weights(name: Hashable, frame: pd.DataFrame) -> Floats:
    if name is None:
        return np.ones(len(frame))
    weights = read_weights(name, frame)
    refuse_gaps(f"weights={name!r}", int(np.isnan(weights).sum()))
    return weights


def weights_of_new_rows(options: Options, frame: pd.DataFrame) -> Floats:
    """They are not repeated as the training rows are, so a frequency is a weight."""
    weights = known_weights(options.weights, frame)
    if options.frequency is None:
        return weights
    return weights * frequencies(frame, options.frequency)


def read_weights(name: Hashable, frame: pd.DataFrame) -> Floats:
    values = read_column(frame[name].rename(f"weights={name!r}"))
    if isinstance(values, pd.Categorical):
        raise ScopError(f"weights={name!r} must name a column of numbers.")
    if count := int(((values < 0) | np.isinf(values)).sum()):
        raise ScopError(
            f"weights={name!r} is negative or infinite in {counted(count, 'row')}. "
            "Correct or drop those rows."
        )
    return values
