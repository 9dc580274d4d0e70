"""The rows of a least squares that has several for each row of the data."""

import numpy as np

from scopstats.arrays import Floats
from scopstats.dependence.clustered import Clustered
from scopstats.dependence.dependence import Dependence


class Stacked(Clustered):
    """The data's rows, `count` times over. All the copies of a unit are one cluster."""

    option = ""

    def __init__(self, dependence: Dependence, n_rows: int, count: int) -> None:
        self._own, self._n_rows = dependence.in_units(), n_rows
        super().__init__(np.tile(self._own.units(n_rows), count))

    def total(self, values: Floats) -> Floats:
        by_copy = values.reshape(*values.shape[:-1], -1, self._n_rows)
        return self._own.total(by_copy.sum(axis=-2))
