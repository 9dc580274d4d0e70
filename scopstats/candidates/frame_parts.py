"""The numeric columns of a large frame as parts of the base, with few copies."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.arrays import SparseArray

from scopstats.arrays import Ints
from scopstats.candidates.encoders import Moments
from scopstats.candidates.matrix import Part
from scopstats.candidates.raw import RawPart
from scopstats.candidates.sparse import SparsePart
from scopstats.undocumented import stored_blocks

_LEAST_SIZE = 2**19  # numbers; smaller arrays are joined, in their own dtype


def parts_of(
    frame: pd.DataFrame, names: Sequence[Hashable]
) -> Iterator[tuple[Ints, Part, Moments]]:
    """Each part, after the places of its columns among `names`."""
    number = np.full(frame.shape[1], -1)
    number[frame.columns.get_indexer(names)] = np.arange(len(names))
    small: dict[Any, list[tuple[Ints, Any]]] = defaultdict(list)
    sparse: dict[int, SparseArray] = {}
    for positions, values in stored_blocks(frame):
        numbers = number[positions]
        if isinstance(values, SparseArray):
            sparse[numbers[0]] = values
            continue
        used = np.flatnonzero(numbers >= 0)
        if not len(used):
            continue
        if not isinstance(values, np.ndarray):  # nullable, or Arrow's
            is_short = values.dtype.itemsize <= 2
            values = values.to_numpy(np.float32 if is_short else float, na_value=np.nan)
            values = values[None]
        if len(used) * len(frame) >= _LEAST_SIZE:
            yield numbers[used], *RawPart.read(values, used)
        else:
            small[values.dtype].append((numbers[used], values[used]))
    for pieces in small.values():
        numbers, values = map(np.concatenate, zip(*pieces, strict=True))
        yield numbers, *RawPart.read(values, np.arange(len(values)))
    sparse.pop(-1, None)
    if sparse:
        yield np.array(list(sparse)), *SparsePart.read(list(sparse.values()))
