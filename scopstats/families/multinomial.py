"""Unordered classes. Each but the first has a linear predictor: its log odds."""

from functools import cached_property

import numpy as np
from scipy import special

from scopstats.arrays import Floats
from scopstats.errors import ScopError, listed
from scopstats.families.classes import ClassFamily
from scopstats.families.likelihood import LEAST_INFORMATION, Likelihood, Root


class Multinomial(ClassFamily):
    name = "multinomial"
    most_classes = 50

    @property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return (len(self.classes) - 1,)

    def check(self, y: Floats, name: str) -> None:
        single = np.flatnonzero(np.bincount(y.astype(int)) == 1)
        if len(single):
            raise ScopError(
                f"{name} has a class with one row, which cannot support coefficients "
                f"of its own: {listed(repr(self.classes[k]) for k in single)}. Pool it "
                "with another class, or drop that row."
            )

    def at(self, y: Floats, eta: Floats, weights: Floats) -> Likelihood:
        return _MultinomialLikelihood(y, eta, weights)

    def level(self, y: Floats, weights: Floats) -> Floats:
        sizes = np.bincount(y.astype(int), weights)
        return np.log(sizes[1:, None] / sizes[0])

    def fewest_of_a_kind(self, y: Floats) -> int:
        return int(np.bincount(y.astype(int)).min())

    def effective_rows(self, y: Floats) -> float:
        return super().effective_rows(y) / max(len(self.classes) - 1, 1)

    def effect_name(self, response: str) -> str:
        return f"the log odds against {self.classes[0]}"


def log_probabilities(eta: Floats) -> Floats:
    return special.log_softmax(np.vstack([np.zeros(eta.shape[1]), eta]), axis=0)


class ClassRoot(Root):
    """The least squares has a row for each class of each row, class after class."""

    is_stacked = True

    def __init__(self, probabilities: Floats, weights: Floats) -> None:
        self.probabilities, self.weights = probabilities, weights
        self.scale, self.width = np.sqrt(weights), len(probabilities) - 1
        self.roots = np.sqrt(weights * probabilities)
        # What each class's coefficient does to the log probability of every class.
        changes = np.eye(self.width + 1)[1:, :, None] - probabilities[1:, None, :]
        self._effects = changes * self.roots

    def scaled(self, columns: Floats) -> Floats:
        scaled = columns[..., None, :, None, :] * self._effects[:, None]
        return scaled.reshape(*columns.shape[:-2], -1, self.roots.size)

    def unscaled(self, directions: Floats) -> Floats:
        parts = (
            directions.reshape(*directions.shape[:-1], *self.roots.shape) / self.roots
        )
        log_odds = parts[..., 1:, :] - parts[..., :1, :]
        return log_odds.reshape(*directions.shape[:-2], -1, len(self.scale))

    def row_weights(self, directions: Floats) -> Floats:
        """V × width × n weights, whose products with a column are those of the V
        directions with its scaled forms."""
        parts = directions.reshape(len(directions), *self.roots.shape)
        return np.einsum("vcn,lcn->vln", parts, self._effects)


class _MultinomialLikelihood(Likelihood):
    def __init__(self, y: Floats, eta: Floats, weights: Floats) -> None:
        self._weights, self._logs = weights, log_probabilities(eta)
        self._is_class = y == np.arange(len(self._logs))[:, None]

    @cached_property
    def deviance(self) -> float:
        return -2 * float((self._logs * self._is_class).sum(axis=0) @ self._weights)

    @cached_property
    def _probabilities(self) -> Floats:
        return np.maximum(np.exp(self._logs), LEAST_INFORMATION)

    @cached_property
    def scores(self) -> Floats:
        return self._weights * (self._is_class - self._probabilities)[1:]

    @cached_property
    def information(self) -> Floats:
        """Of each class's own predictor."""
        return self._weights * (self._probabilities * (1 - self._probabilities))[1:]

    @cached_property
    def root(self) -> ClassRoot:
        return ClassRoot(self._probabilities, self._weights)

    @property
    def residual(self) -> Floats:
        errors = self._weights * (self._is_class - self._probabilities)
        return (errors / self.root.roots).ravel()

    def hessian(self, columns: Floats) -> Floats:
        """Block by block, so that no rounding is left where a class is nearly sure."""
        p, count = self._probabilities, len(self._probabilities) - 1
        blocks = np.empty((count, len(columns), count, len(columns)))
        for j in range(count):
            others = np.delete(p, j + 1, axis=0).sum(axis=0)
            for k in range(j + 1):
                rows = self._weights * p[j + 1] * (others if j == k else -p[k + 1])
                blocks[j, :, k] = blocks[k, :, j] = columns * rows @ columns.T
        return blocks.reshape(count * len(columns), -1)

    def row_scores(self, columns: Floats) -> Floats:
        return (self.scores[:, None, :] * columns).reshape(-1, columns.shape[1])


def about_their_mean(count: int) -> Floats:
    """A penalty on the effects of so many classes against the first, that is the same
    whichever class is the first."""
    return 2 * (np.eye(count) - 1 / (count + 1))
