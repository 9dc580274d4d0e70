"""A penalised GLM whose smoothing parameters are chosen from the data.

They maximise the restricted likelihood, by Fellner and Schall's fixed-point update.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats
from scopstats.fitting.newton import Newton, iterations
from scopstats.fitting.outcome import Outcome

_RIDGE = float(np.sqrt(np.finfo(float).eps))  # pygam adds this to every penalty
_LEAST, _MOST = 1e-4, 1e5  # beyond these pygam's Cholesky factor of the penalty fails


class Penalty(NamedTuple):
    columns: slice
    matrix: Floats


class PenalisedFit:
    """Fits `outcome` on K × n `columns`, of which the last is the intercept.

    Attributes
    ----------
    level, beta : the linear predictor is level + beta′columns + offset
    smoothing : the weight of each penalty
    edf, dispersion, penalty : of the final fit
    inverse : of the information plus the penalty
    """

    def __init__(
        self,
        columns: Floats,
        penalties: Sequence[Penalty],
        outcome: Outcome,
        ridge: float,
    ) -> None:
        self._outcome, self._penalties, self._ridge = outcome, penalties, ridge
        self.level, self.beta = outcome.level, np.zeros(len(columns))
        self.smoothing = np.full(len(penalties), 10.0)
        newton = Newton(columns, outcome, self.level + outcome.offset)
        score, self._gram = newton.derivatives(self.level + outcome.offset)
        # Terms overlap, each smooth holding a constant. Pinning the directions that
        # neither data nor penalty sees changes no fit, and keeps the algebra stable.
        sizes, axes = np.linalg.eigh(columns @ columns.T + self._total_penalty())
        unseen = axes[:, sizes < 2 * _RIDGE + 1e-14 * sizes[-1]]
        pin, moment = unseen @ unseen.T, score
        ranks = [np.linalg.matrix_rank(p.matrix, hermitian=True) for p in penalties]
        for _ in iterations(200, "The smoothing"):
            self.penalty = newton.penalty = self._total_penalty()
            self.inverse = np.linalg.inv(self._gram + self.penalty + pin)
            before, target = self.beta, self.inverse @ moment
            if outcome.is_least_squares:  # one step is exact, and changes no weight
                self.beta, eta, *_ = newton.at(target)
            else:
                self.beta, eta, *_ = newton.moved(newton.at(before), target - before)
                score, self._gram = newton.derivatives(eta)
                moment = self._gram @ self.beta + score
            self.edf = float((self.inverse * self._gram).sum())
            self.dispersion, step = self._dispersion(eta), self.beta - before
            if step @ self._gram @ step < 1e-4 * self.dispersion:
                break
            self._update_smoothing(ranks)

    def _update_smoothing(self, ranks: Sequence[int]) -> None:
        for i, (own, matrix) in enumerate(self._penalties):
            spare = (
                ranks[i] - self.smoothing[i] * (self.inverse[own, own] * matrix).sum()
            )
            wiggle = max(self.beta[own] @ matrix @ self.beta[own], 1e-100)
            self.smoothing[i] = np.clip(self.dispersion * spare / wiggle, _LEAST, _MOST)

    def _total_penalty(self) -> Floats:
        total = np.diag(np.append(np.full(len(self.beta) - 1, self._ridge), 0) + _RIDGE)
        for weight, (own, matrix) in zip(self.smoothing, self._penalties, strict=True):
            total[own, own] += weight * matrix
        return total

    def _dispersion(self, eta: Floats) -> float:
        outcome = self._outcome
        if not outcome.family.estimates_dispersion:
            return 1.0
        pearson = outcome.scores(eta) / outcome.row_scale(eta)
        least = 1e-12 * outcome.y.var() if outcome.is_least_squares else 0
        return float(
            max(pearson @ pearson / max(len(eta) - self.edf, 1), least, 1e-200)
        )

    def edf_of(self, columns: Floats) -> float:
        """The effective degrees of freedom of a fit on just these columns."""
        used = np.ix_(columns, columns)
        gram = self._gram[used]
        # Without it, rounding would count in the directions that terms share.
        ridge = 1e-6 * np.trace(gram) / len(gram) * np.eye(len(gram))
        return float(np.trace(np.linalg.solve(gram + self.penalty[used] + ridge, gram)))
