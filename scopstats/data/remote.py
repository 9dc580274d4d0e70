"""A Dask frame, with the few operations that a search needs of it."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Mask
from scopstats.errors import ScopError

_CHECK_COLUMNS = 6  # columns by which the order of the rows is checked
_UNSTABLE = (
    "The Dask frame's rows change, or change order, from one computation to the next, "
    "as they can after merge, sort_values, set_index or shuffle. Call persist() on it, "
    "or write it to Parquet and read that."
)


class _RowOrder:
    """Columns are matched by position across computations, so all must agree on it."""

    def __init__(self, dtypes: pd.Series) -> None:
        # Floats tell rows apart best, and text is slow to hash.
        rank = [(dtype.kind != "f") + (dtype.kind not in "iuf") for dtype in dtypes]
        places = np.argsort(rank, kind="stable")[:_CHECK_COLUMNS]
        self.columns = dtypes.index[places].tolist()
        self._checksum: int | None = None

    def confirm(self, checksum: int) -> None:
        if self._checksum not in (None, checksum % 2**64):
            raise ScopError(_UNSTABLE)
        self._checksum = checksum % 2**64


def _checksum(frame: pd.DataFrame, first_row: int) -> int:
    """It depends on the place of each row, and adds up over blocks of rows."""
    places = np.arange(first_row, first_row + len(frame), dtype=np.uint64)
    for _, column in frame.items():
        kind = float if column.dtype.kind in "iufb" else str
        known = column.notna().to_numpy()
        hashes = pd.util.hash_array(column[known].astype(kind).to_numpy())
        places[known] = pd.util.hash_array(places[known] + hashes)
    return int(places.sum())


class RemoteFrame:
    """The rows of `data` that `mask` keeps. Nothing is cached on the workers, so a
    lost worker costs only its tasks, and the data may exceed their memory."""

    def __init__(
        self, data: Any, mask: Mask | None = None, order: _RowOrder | None = None
    ) -> None:
        self._data, self._mask = data, mask
        self.columns, self.dtypes = data.columns, data.dtypes
        self._order = order or _RowOrder(self.dtypes)
        self._last: pd.DataFrame | None = None
        self._parts: tuple[set[Hashable], list[Any], list[int]] | None = None

    def __len__(self) -> int:
        return self._total if self._mask is None else int(self._mask.sum())

    @cached_property
    def _total(self) -> int:
        return len(self._data) if self._mask is None else len(self._mask)

    def __getitem__(self, rows: Mask) -> "RemoteFrame":
        mask = self._full_mask().copy()
        mask[mask] = rows
        return RemoteFrame(self._data, mask, self._order)

    def _with_check_columns(self, names: Sequence[Hashable]) -> Any:
        return self._data[list(dict.fromkeys([*names, *self._order.columns]))]

    def fetch(self, names: Sequence[Hashable]) -> pd.DataFrame:
        """Bring a few columns to the client. The response is asked for several times
        in a row, so the last single column is kept."""
        if self._last is not None and self._last.columns.tolist() == list(names):
            return self._last.copy()
        frame = self._computed(names)
        self._last = frame.copy() if len(names) == 1 else None
        return frame

    def _computed(self, names: Sequence[Hashable]) -> pd.DataFrame:
        import dask

        lazy = self._with_check_columns(names)
        if all(dtype.kind in "iuf" for dtype in lazy.dtypes):
            # compute() would join them on one worker, which may have no room.
            frame = pd.concat(dask.compute(*lazy.to_delayed()))
        else:
            frame = lazy.compute()
        for name, dtype in frame.dtypes.items():
            if isinstance(dtype, pd.CategoricalDtype) and not _has_one_order(
                lazy[name]
            ):
                levels = dtype.categories.sort_values()
                frame[name] = frame[name].cat.reorder_categories(levels)
        self._order.confirm(_checksum(frame[self._order.columns], 0))
        frame = frame[list(dict.fromkeys(names))]
        return frame if self._mask is None else frame[self._mask]

    def map(
        self,
        names: Sequence[Hashable],
        function: Callable[..., Any],
        vectors: Floats | None,
        combine: Callable[[list[Any]], Any],
    ) -> Any:
        """Combine `function(partition, its part of vectors)` over the partitions."""
        import dask

        parts, lengths = self._partitions(names)
        firsts = np.cumsum([0, *lengths[:-1]]).tolist()
        masks = np.split(self._full_mask(), firsts[1:])
        ends = np.cumsum([mask.sum() for mask in masks])
        pieces = (
            [None] * len(masks)
            if vectors is None
            else np.split(vectors, ends[:-1], axis=1)
        )
        shared = dask.delayed(function, traverse=False, pure=False)
        apply = dask.delayed(partial(_apply, self._order.columns), pure=False)
        tasks = [
            apply(shared, *each)
            for each in zip(parts, firsts, masks, pieces, strict=True)
        ]
        join = dask.delayed(partial(_join, combine), pure=False)
        while True:  # a tree, so that no process holds every partition's result
            tasks = [join(tasks[i : i + 8]) for i in range(0, len(tasks), 8)]
            if len(tasks) == 1:
                break
        with warnings.catch_warnings():
            # Scattered vectors would die with their worker, so they go in the graph.
            warnings.filterwarnings("ignore", "Sending large graph")
            result, checksum = tasks[0].compute()
        self._order.confirm(checksum)
        return result

    def _full_mask(self) -> Mask:
        return np.ones(self._total, dtype=bool) if self._mask is None else self._mask

    def _partitions(self, names: Sequence[Hashable]) -> tuple[list[Any], list[int]]:
        """Dask may merge partitions as it prunes columns, so count after pruning."""
        import dask

        if self._parts is None or not self._parts[0].issuperset(names):
            parts = self._with_check_columns(names).to_delayed()
            lengths = list(dask.compute(*map(dask.delayed(len), parts)))
            if sum(lengths) != self._total:
                raise ScopError(_UNSTABLE)
            self._parts = set(names), parts, lengths
        return self._parts[1:]


def _has_one_order(column: Any) -> bool:
    """Whether all partitions agree on the categories. If not, Dask lists them as they
    first appear, which is no order that the user declared."""
    if column.cat.known:
        return True
    orders = column.map_partitions(
        lambda part: pd.Series([repr(part.cat.categories.tolist())]),
        meta=(None, object),
    )
    return orders.compute().nunique() == 1


def _apply(
    check_columns: list[Hashable],
    function: Callable[..., Any],
    part: pd.DataFrame,
    first_row: int,
    mask: Mask,
    vectors: Any,
) -> tuple[Any, int]:
    if len(part) != len(mask):
        raise ScopError(_UNSTABLE)
    rows = part if mask.all() else part[mask]
    result = function(rows, vectors) if len(rows) else None
    return result, _checksum(part[check_columns], first_row)


def _join(
    combine: Callable[[list[Any]], Any], parts: list[tuple[Any, int]]
) -> tuple[Any, int]:
    results = [result for result, _ in parts if result is not None]
    return combine(results) if results else None, sum(each for _, each in parts)
