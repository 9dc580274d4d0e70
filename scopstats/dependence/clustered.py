"""Rows that are dependent within clusters, and independent between them."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from scopstats.arrays import Floats, Ints, Mask
from scopstats.data.columns import distinct_values
from scopstats.data.damage import refuse_lookalikes
from scopstats.dependence.dependence import Dependence
from scopstats.errors import ScopError, refuse_gaps
from scopstats.tolerances import LEAST_ROOM, TINY

_FEW = 30  # clusters
_TINY_CLUSTER = 12  # rows, up to which a matrix product for each would be slow


class Clustered(Dependence):
    option = "cluster"
    option_doc = "The column of labels within which rows may be dependent."
    unit_name, error_name = "clusters", "Clustered"
    fold_name = "folds of whole clusters"

    def __init__(self, labels: Ints, name: object = "") -> None:
        self.labels, self.name = labels, name
        self._count = int(labels.max()) + 1

    @classmethod
    def read(cls, column: pd.Series) -> "Clustered":
        subject, (codes, labels) = f"cluster={column.name!r}", distinct_values(column)
        if not isinstance(column.dtype, pd.CategoricalDtype):
            refuse_lookalikes(subject, labels)
        refuse_gaps(subject, int((codes < 0).sum()))
        if len(labels) < 2:
            raise ScopError(f"{subject} has one cluster; it needs at least two.")
        return cls(codes, column.name)

    def subset(self, rows: Mask | slice) -> "Clustered":
        return Clustered(
            np.unique(self.labels[rows], return_inverse=True)[1], self.name
        )

    def shortfall(self) -> str:
        return "one cluster; it needs two" if self._count == 1 else ""

    def units(self, n_rows: int) -> Ints:
        return self.labels

    @cached_property
    def _members(self) -> sparse.csc_array:
        n_rows = len(self.labels)
        return sparse.csc_array((np.ones(n_rows), self.labels, np.arange(n_rows + 1)))

    def total(self, values: Floats) -> Floats:
        sums = self._members @ values.reshape(-1, values.shape[-1]).T
        return sums.T.reshape(*values.shape[:-1], self._count)

    def covariance(self, influence: Floats, leverage: Floats, df_loss: float) -> Floats:
        """As R's `vcovCL`."""
        totals = self.total(influence)
        return self._count / (self._count - 1) * df_loss * totals @ totals.T

    def df(self, if_independent: float) -> float:
        return self._count - 1

    def test_scores(
        self, directions: Floats, basis: Floats, before: Floats, after: Floats
    ) -> tuple[Floats, Floats]:
        """Fitting shrinks the score of cluster g by its leverage along the candidate,
        ‖[Q C]_g′ C_g‖² / ‖C_g‖². Dividing that out approximates leaving g out."""
        size = self.total((directions**2).sum(axis=1))

        own, model = self._overlaps(directions, basis) / np.maximum(size, TINY)
        room_before = 1 - model[:, None, :]
        room = room_before - own[:, None, :]
        scores = np.where(
            room > LEAST_ROOM,
            self.total(directions * after[:, None, :]) / np.maximum(room, LEAST_ROOM),
            self.total(directions * before) / np.maximum(room_before, LEAST_ROOM),
        )
        df = 2 * directions.shape[1] ** 2 / np.maximum((size**2).sum(axis=1), TINY)
        return scores, np.minimum(df, self._count - 1)

    def _overlaps(self, directions: Floats, basis: Floats) -> Floats:
        """‖C_g′ C_g‖² and ‖Q_g′ C_g‖², for each candidate C and each cluster g."""
        overlaps = np.zeros((2, len(directions), self._count))
        for clusters, rows in self._by_size:
            is_tiny = rows.shape[1] <= _TINY_CLUSTER and len(clusters) > _FEW
            overlap = _of_tiny_clusters if is_tiny else _of_large_clusters
            overlaps[:, :, clusters] = overlap(directions, basis, rows)
        return overlaps

    @cached_property
    def _by_size(self) -> list[tuple[Ints, Ints]]:
        """The clusters of each size, and for each of them a row of its row numbers."""
        order, sizes = np.argsort(self.labels, kind="stable"), np.bincount(self.labels)
        firsts, groups = sizes.cumsum() - sizes, []
        for size in np.unique(sizes[sizes > 0]).tolist():
            clusters = np.flatnonzero(sizes == size)
            groups.append((clusters, order[firsts[clusters, None] + np.arange(size)]))
        return groups

    def facts(self) -> list[tuple[str, str]]:
        return [("Clusters", f"{self._count:,}, by {self.name}")]

    def notes(self) -> list[str]:
        note = "With so few clusters, the clustered SEs tend to be too small."
        return [note] if self._count < _FEW else []

    def for_statsmodels(self) -> dict[str, Any]:
        return {"cov_type": "cluster", "cov_kwds": {"groups": self.labels}}


def _of_large_clusters(directions: Floats, basis: Floats, rows: Ints) -> list[Floats]:
    own = np.moveaxis(directions[..., rows], 2, 1)  # B × clusters × k × size
    model = basis[:, rows].swapaxes(0, 1)
    return [np.square(own @ each.mT).sum(axis=(2, 3)) for each in (own, model)]


def _of_tiny_clusters(directions: Floats, basis: Floats, rows: Ints) -> list[Floats]:
    own, model = directions.take(rows.T, axis=-1), basis.take(rows.T, axis=-1)
    if 3 * directions.shape[1] < rows.shape[1]:
        products = (
            np.einsum("bksg,bjsg->bkjg", own, own),
            np.einsum("bksg,jsg->bkjg", own, model),
        )
        return [np.square(each).sum(axis=(1, 2)) for each in products]
    # The same, from the products of each cluster's rows with each other.
    gram = np.einsum("bksg,bktg->bstg", own, own)
    grams = gram, np.einsum("jsg,jtg->stg", model, model)
    return [(gram * each).sum(axis=(1, 2)) for each in grams]
