"""The user's data as a frame."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from scopstats.data.remote import RemoteFrame
from scopstats.errors import ScopError, listed, suggestion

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
    return _in_native_byte_order(data) if isinstance(data, pd.DataFrame) else data


def as_new_rows(data: Any) -> Frame:
    """As `as_frame`; or one record, or a list of them."""
    if isinstance(data, pd.Series):
        return as_frame(pd.DataFrame([data.to_dict()], index=[data.name or 0]))
    is_record = isinstance(data, Mapping) and not any(map(is_list_like, data.values()))
    if is_record or hasattr(data, "_asdict"):
        data = [data]
    if isinstance(data, list | tuple) and data:
        records = [row._asdict() if hasattr(row, "_asdict") else row for row in data]
        if all(isinstance(row, Mapping | pd.Series) for row in records):
            data = pd.DataFrame(list(map(dict, records)))
    return as_frame(data)


def _in_native_byte_order(frame: pd.DataFrame) -> pd.DataFrame:
    """FITS and some binary files come big-endian, which pandas cannot index."""
    dtypes = frame.dtypes.tolist()
    foreign = {d for d in set(dtypes) if isinstance(d, np.dtype) and not d.isnative}
    if not foreign:
        return frame
    pairs = zip(frame.columns, dtypes, strict=True)
    return frame.astype({name: d.newbyteorder() for name, d in pairs if d in foreign})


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


def dtype_of(frame: Frame, name: Hashable) -> object:
    return fetch(frame, [name])[name].dtype if name in frame.columns else None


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
