"""Array types. Matrices hold one variable a row, so that its values are contiguous."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]

# The most numbers that a temporary batch of columns should hold.
BATCH_SIZE = 2**19


def inner_products(vectors: Floats, columns: Floats) -> Floats:
    """`vectors @ columns.T`. For two or three, BLAS is quicker one at a time."""
    if 1 < len(vectors) <= 3 and columns.size > BATCH_SIZE // 8:
        return np.array([columns @ vector for vector in vectors])
    return vectors @ columns.T


def as_slice(places: Ints) -> Ints | slice:
    """As a slice if they are adjacent, as that gives a view and no copy."""
    if len(places) == 1 or (len(places) and (places[1:] - places[:-1] == 1).all()):
        return slice(places[0], places[-1] + 1)
    return places
