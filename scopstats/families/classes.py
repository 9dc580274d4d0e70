"""What the families for a response with several classes share."""

from typing import Any, Self

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.families.family import Family


class ClassFamily(Family):
    """The response numbers its `classes` from 0, and each of them occurs."""

    link_name = "logit"
    most_classes: int
    ratio_name = "Odds ratio"

    def __init__(self, classes: tuple[Any, ...] = ()) -> None:
        self.classes = classes

    def on_rows(self, rows: Mask | slice, y: Floats) -> tuple[Self, Floats]:
        present, codes = np.unique(y[rows], return_inverse=True)
        return type(self)(tuple(self.classes[int(k)] for k in present)), codes * 1.0

    def effective_rows(self, y: Floats) -> float:
        return min(len(y), 4 * (len(y) - np.bincount(y.astype(int)).max()))
