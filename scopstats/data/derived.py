"""Features made from many columns at once: principal components and clusters."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.data.rows import Rows
from scopstats.data.variables import Variable, learn, spread
from scopstats.errors import ScopError
from scopstats.formula.atoms import Column, Derived


@dataclass(frozen=True)
class Standardiser:
    """Numeric columns as a p × n matrix, filled and scaled as in training."""

    variables: tuple[Variable, ...]
    scale: Floats

    @classmethod
    def learn(cls, frame: pd.DataFrame, names: Sequence[Hashable]) -> "Standardiser":
        learnt = [learn(Column(name), Rows.all_of(frame)) for name in names]
        if factors := [
            each.variable.atom.label for each in learnt if each.variable.is_factor
        ]:
            raise ScopError(
                f"columns= takes numeric columns, but {factors[0]} is a factor."
            )
        centred = np.vstack([each.values - each.variable.mean for each in learnt])
        return cls(tuple(each.variable for each in learnt), spread(centred))

    @property
    def columns(self) -> tuple[Hashable, ...]:
        return tuple(variable.atom.columns[0] for variable in self.variables)

    def __call__(self, frame: pd.DataFrame) -> Floats:
        centred = [each.encode(frame) - each.mean for each in self.variables]
        return np.vstack(centred) / self.scale[:, None]


@dataclass(frozen=True)
class Component:
    standardise: Standardiser
    axis: Floats

    def __call__(self, frame: pd.DataFrame) -> Floats:
        return self.axis @ self.standardise(frame)


@dataclass(frozen=True)
class NearestCentre:
    standardise: Standardiser
    centres: Floats

    def __call__(self, frame: pd.DataFrame) -> pd.Categorical:
        sizes = (self.centres**2).sum(axis=1)[:, None]
        distances = sizes - 2 * self.centres @ self.standardise(frame)
        codes = np.where(np.isnan(distances[0]), -1, distances.argmin(axis=0))
        return pd.Categorical.from_codes(codes, range(1, len(self.centres) + 1))


def principal_components(
    standardise: Standardiser, frame: pd.DataFrame, count: int
) -> list[Derived]:
    axes, sizes, _ = np.linalg.svd(standardise(frame), full_matrices=False)
    axes = axes.T[sizes > 1e-7 * sizes[0]][:count]
    return [
        Derived(
            f"PC{number}",
            standardise.columns,
            Component(standardise, axis * np.sign(axis[np.abs(axis).argmax()])),
        )
        for number, axis in enumerate(axes, 1)
    ]


def clusters(
    standardise: Standardiser, frame: pd.DataFrame, count: int, rng: np.random.Generator
) -> Derived:
    """A factor: the nearest of `count` centres, the best of a few k-means runs."""
    from scipy.cluster.vq import kmeans2

    # Sorted, so that the order of the rows does not steer the random starts.
    points = np.unique(standardise(frame).T, axis=0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        runs = [
            kmeans2(points, min(count, len(points)), 30, minit="++", seed=rng)
            for _ in range(5)
        ]
    centres, labels = min(runs, key=lambda run: ((points - run[0][run[1]]) ** 2).sum())
    compute = NearestCentre(standardise, centres[np.unique(labels)])
    return Derived(f"cluster{count}", standardise.columns, compute)
