"""A Dask frame, with the few operations that a search needs of it."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Mask
from scopstats.errors import ScopError


class RemoteFrame:
    """The rows of `data` that `mask` keeps. Nothing is cached on the workers, so a
    lost worker costs only its tasks, and the data may exceed their memory."""

    def __init__(self, data: Any, mask: Mask | None = None) -> None:
        self._data, self._mask = data, mask
        self.columns, self.dtypes = data.columns, data.dtypes
        self._parts: tuple[set[Hashable], list[Any], list[int]] | None = None

    def __len__(self) -> int:
        return self._total if self._mask is None else int(self._mask.sum())

    @cached_property
    def _total(self) -> int:
        return len(self._data) if self._mask is None else len(self._mask)

    def __getitem__(self, rows: Mask) -> "RemoteFrame":
        mask = (
            np.ones(len(rows), dtype=bool) if self._mask is None else self._mask.copy()
        )
        mask[mask] = rows
        return RemoteFrame(self._data, mask)

    def fetch(self, names: Sequence[Hashable]) -> pd.DataFrame:
        """Bring a few columns to the client."""
        wanted = list(dict.fromkeys(names))
        # With no column at all, Dask would lose the index.
        frame = self._data[wanted or [self.columns[0]]].compute()[wanted]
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
        masks = np.split(self._full_mask(), np.cumsum(lengths)[:-1])
        ends = np.cumsum([mask.sum() for mask in masks])
        pieces = (
            [None] * len(masks)
            if vectors is None
            else np.split(vectors, ends[:-1], axis=1)
        )
        shared = dask.delayed(function, traverse=False, pure=False)
        tasks = [
            dask.delayed(_apply, pure=False)(shared, part, mask, piece)
            for part, mask, piece in zip(parts, masks, pieces, strict=True)
            if mask.any()
        ]
        while True:  # a tree, so that no process holds every partition's result
            groups = (tasks[i : i + 8] for i in range(0, len(tasks), 8))
            tasks = [dask.delayed(combine, pure=False)(group) for group in groups]
            if len(tasks) == 1:
                break
        with warnings.catch_warnings():
            # Scattered vectors would die with their worker, so they go in the graph.
            warnings.filterwarnings("ignore", "Sending large graph")
            return tasks[0].compute()

    def _full_mask(self) -> Mask:
        return np.ones(self._total, dtype=bool) if self._mask is None else self._mask

    def _partitions(self, names: Sequence[Hashable]) -> tuple[list[Any], list[int]]:
        """Dask may merge partitions as it prunes columns, so count after pruning."""
        import dask

        if self._parts is None or not self._parts[0].issuperset(names):
            wanted = list(dict.fromkeys(names)) or [self.columns[0]]
            parts = self._data[wanted].to_delayed()
            lengths = list(dask.compute(*map(dask.delayed(len), parts)))
            if sum(lengths) != self._total:
                raise ScopError(
                    "The Dask frame changes between computations. Persist it."
                )
            self._parts = set(wanted), parts, lengths
        return self._parts[1:]


def _apply(
    function: Callable[..., Any], part: pd.DataFrame, mask: Mask, vectors: Any
) -> Any:
    return function(part if mask.all() else part[mask], vectors)
