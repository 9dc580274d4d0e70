"""Array types. Matrices hold one variable a row, so that its values are contiguous."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]

# The most numbers that a temporary batch of columns should hold.
BATCH_SIZE = 2**19
