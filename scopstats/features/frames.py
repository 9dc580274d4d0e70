"""The user's data as a frame."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from scopstats.errors import ScopError, listed, suggestion
from scopstats.features.remote import RemoteFrame

Frame: TypeAlias = pd.DataFrame | RemoteFrame


def as_frame(data: Any) -> Frame:
    """A pandas, Polars or Arrow table, or a dict of arrays, as a pandas frame.

    A Dask frame stays where it is.
    """
    if hasattr(data, "map_partitions") and hasattr(data, "columns"):
        data = RemoteFrame(data)
    elif not isinstance(data, pd.DataFrame) and hasattr(data, "to_pandas"):
        data = data.to_pandas()
    elif isinstance(data, Mapping) or (
        isinstance(data, np.ndarray) and data.dtype.names
    ):
        try:
            data = pd.DataFrame(data)
        except ValueError as error:
            raise ScopError(
                f"The data must be columns of one length, but pandas says: {error}"
            ) from error
    if not isinstance(data, Frame):
        raise ScopError(
            f"The data must be a DataFrame or a dict of columns, not "
            f"{type(data).__name__}. Name the columns: pd.DataFrame(x, columns=...)."
        )
    if isinstance(data.columns, pd.MultiIndex):
        raise ScopError(
            "The columns have several levels of labels. Flatten them: "
            "data.columns = data.columns.map('_'.join)."
        )
    if not data.columns.is_unique:
        _refuse_twins(data.columns)
    return data


def fetch(frame: Frame, names: Sequence[Hashable]) -> pd.DataFrame:
    """A frame in memory that has these columns, and perhaps others."""
    require_columns(frame, names)
    return frame.fetch(names) if isinstance(frame, RemoteFrame) else frame


def scan(
    frame: Frame,
    names: Sequence[Hashable],
    function: Callable[..., Any],
    combine: Callable[[list[Any]], Any],
) -> Any:
    """Apply `function` to each block of rows where it lies, and combine the results."""
    if isinstance(frame, RemoteFrame):
        return frame.map(names, lambda part, _: function(part), None, combine)
    return function(frame)


def columns_by_text(frame: Frame) -> dict[str, Hashable]:
    """Column labels by the text that names them in a formula."""
    labels = frame.columns.tolist()
    columns = dict(zip(map(str, labels), labels, strict=True))
    if len(columns) < len(labels):
        _refuse_twins(pd.Index(map(str, labels)))
    return columns


def require_columns(frame: Frame, names: Iterable[Hashable]) -> None:
    for name in names:
        if name not in frame.columns:
            raise ScopError(
                f"The data has no column {name!r}, which the model needs. "
                + suggestion(name, frame.columns)
            )


def _refuse_twins(labels: pd.Index) -> None:
    twins = listed(map(repr, labels[labels.duplicated()].unique()))
    raise ScopError(f"Several columns are named {twins}. Rename or drop all but one.")
