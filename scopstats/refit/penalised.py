"""A penalised GLM whose smoothing parameters are chosen from the data.

They maximise the restricted likelihood, by Fellner and Schall's fixed-point update.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats
from scopstats.model.outcome import Outcome

_RIDGE = float(np.sqrt(np.finfo(float).eps))  # pygam adds this to every penalty
_LEAST, _MOST = 1e-4, 1e5  # beyond these pygam's Cholesky factor of the penalty fails


class Penalty(NamedTuple):
    columns: slice
    matrix: Floats


class PenalisedFit:
    """Fits `outcome` on the n × K matrix `x`, whose last column is the intercept.

    Attributes
    ----------
    level, beta : the linear predictor is level + x·beta + offset
    smoothing : the weight of each penalty
    edf, dispersion, penalty : of the final fit
    inverse : of the information plus the penalty
    """

    def __init__(
        self, x: Floats, penalties: Sequence[Penalty], outcome: Outcome, ridge: float
    ) -> None:
        self._outcome, self._penalties, self._ridge = outcome, penalties, ridge
        mean = outcome.weights @ outcome.y / len(x)
        self.level = outcome.family.link(mean) - outcome.offset.mean()
        self.beta, self.smoothing = np.zeros(x.shape[1]), np.full(len(penalties), 10.0)
        self._linearise(x)
        # Terms overlap, each smooth holding a constant. Pinning the directions that
        # neither data nor penalty sees changes no fit, and keeps the algebra stable.
        sizes, axes = np.linalg.eigh(x.T @ x + self._total_penalty())
        unseen = axes[:, sizes < 2 * _RIDGE + 1e-14 * sizes[-1]]
        pin = unseen @ unseen.T
        ranks = [np.linalg.matrix_rank(p.matrix, hermitian=True) for p in penalties]
        for _ in range(200):
            self.penalty = self._total_penalty()
            inverse = np.linalg.inv(self._gram + self.penalty + pin)
            moved = self._step(x, inverse @ self._moment)
            self.edf = float((inverse * self._gram).sum())
            self.dispersion = self._dispersion(x)
            self.inverse = inverse
            if moved < 1e-4 * self.dispersion:
                break
            for i, (own, matrix) in enumerate(penalties):
                spare = (
                    ranks[i] - self.smoothing[i] * (inverse[own, own] * matrix).sum()
                )
                wiggle = max(self.beta[own] @ matrix @ self.beta[own], 1e-100)
                self.smoothing[i] = np.clip(
                    self.dispersion * spare / wiggle, _LEAST, _MOST
                )

    def _total_penalty(self) -> Floats:
        total = np.diag(np.append(np.full(len(self.beta) - 1, self._ridge), 0) + _RIDGE)
        for weight, (own, matrix) in zip(self.smoothing, self._penalties, strict=True):
            total[own, own] += weight * matrix
        return total

    def _eta(self, x: Floats, beta: Floats) -> Floats:
        return x @ beta + self.level + self._outcome.offset

    def _linearise(self, x: Floats) -> None:
        """The weighted least-squares problem at the current fit."""
        outcome = self._outcome
        mean = outcome.family.mean(self._eta(x, self.beta))
        scaled = x * np.sqrt(outcome.weights * outcome.family.variance(mean))[:, None]
        self._gram = scaled.T @ scaled
        score = x.T @ (outcome.weights * (outcome.y - mean))
        self._moment = self._gram @ self.beta + score

    def _step(self, x: Floats, target: Floats) -> float:
        """Move towards `target`, and return the squared size of the move."""
        outcome, step = self._outcome, target - self.beta

        def loss(beta: Floats) -> float:
            eta = self._eta(x, beta)
            deviance = outcome.family.deviance(outcome.y, eta, outcome.weights)
            return deviance + beta @ self.penalty @ beta

        if outcome.is_linear:
            self.beta = target
        else:
            current = loss(self.beta)
            while loss(self.beta + step) > current and np.abs(step).max() > 1e-10:
                step /= 2
            self.beta = self.beta + step
            self._linearise(x)
        return float(step @ self._gram @ step)

    def _dispersion(self, x: Floats) -> float:
        outcome = self._outcome
        if outcome.is_logistic:
            return 1.0
        mean = outcome.family.mean(self._eta(x, self.beta))
        squares = (outcome.y - mean) ** 2 / outcome.family.variance(mean)
        estimate = outcome.weights @ squares / max(len(x) - self.edf, 1)
        return float(max(estimate, 1e-12 * outcome.y.var() * outcome.is_linear, 1e-200))

    def edf_of(self, columns: Floats) -> float:
        """The effective degrees of freedom of a fit on just these columns."""
        used = np.ix_(columns, columns)
        gram = self._gram[used]
        return float(np.trace(np.linalg.solve(gram + self.penalty[used], gram)))
