"""A penalised GLM whose smoothing parameters are chosen from the data.

They maximise the restricted likelihood, by Fellner and Schall's fixed-point update.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats, Ints
from scopstats.fitting.fit import Fit
from scopstats.fitting.newton import Newton, iterations
from scopstats.fitting.outcome import Outcome

_RIDGE = float(np.sqrt(np.finfo(float).eps))  # pygam adds this to every penalty
_LEAST, _MOST = 1e-4, 1e5  # beyond these pygam's Cholesky factor of the penalty fails


class Penalty(NamedTuple):
    columns: Ints  # among the coefficients
    matrix: Floats


class PenalisedFit:
    """Fits `outcome` on K × n `columns`, of which the last is the intercept.

    Attributes
    ----------
    level, beta : the linear predictor is level + beta′columns + offset
    eta : that predictor, with any fixed effects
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
        count = math.prod(outcome.family.shape)
        self.level, self.beta = outcome.level, np.zeros(count * len(columns))
        self._is_slope = np.tile(np.arange(len(columns)) < len(columns) - 1, count)
        self.smoothing = np.full(len(penalties), 10.0)
        newton = Newton(columns, outcome, self.level + outcome.offset)
        point = newton.at(self.beta, self._effects(outcome.y - outcome.offset))
        score, self._gram = newton.derivatives(point)
        # Terms overlap, each smooth holding a constant. Pinning the directions that
        # neither data nor penalty sees changes no fit, and keeps the algebra stable.
        seen = outcome.within(columns)
        gram = np.kron(np.eye(count), seen @ seen.T)
        sizes, axes = np.linalg.eigh(gram + self._total_penalty())
        unseen = axes[:, sizes < 2 * _RIDGE + 1e-14 * sizes[-1]]
        pin, moment = unseen @ unseen.T, score
        ranks = [np.linalg.matrix_rank(p.matrix, hermitian=True) for p in penalties]
        for _ in iterations(200, "The smoothing"):
            self.penalty = newton.penalty = self._total_penalty()
            self.inverse = np.linalg.inv(self._gram + self.penalty + pin)
            before, target = self.beta, self.inverse @ moment
            if outcome.is_least_squares:  # one step is exact, and changes no weight
                rest = outcome.y - outcome.offset - target @ columns
                point = newton.at(target, self._effects(rest))
            else:
                point = newton.moved(newton.at(before, point.effects), target - before)
                score, self._gram = newton.derivatives(point)
                moment = self._gram @ point.coefficients + score
            self.beta, self.eta = point.coefficients, point.eta
            self.edf = float((self.inverse * self._gram).sum())
            self.dispersion, step = self._dispersion(self.eta), self.beta - before
            if step @ self._gram @ step < 1e-4 * self.dispersion:
                break
            self._update_smoothing(ranks)

    def _effects(self, rest: Floats) -> Floats | float:
        """The fixed effects of least squares on `rest`; else those of a null model."""
        outcome = self._outcome
        if not (outcome.group_means and outcome.has_fixed_effects):
            return 0.0
        if outcome.is_least_squares:
            return outcome.group_means.explained(rest)
        return Fit.intercept_only(outcome).eta - outcome.offset - self.level

    def _update_smoothing(self, ranks: Sequence[int]) -> None:
        for i, (own, matrix) in enumerate(self._penalties):
            block = self.inverse[np.ix_(own, own)]
            spare = ranks[i] - self.smoothing[i] * (block * matrix).sum()
            wiggle = max(self.beta[own] @ matrix @ self.beta[own], 1e-100)
            self.smoothing[i] = np.clip(self.dispersion * spare / wiggle, _LEAST, _MOST)

    def _total_penalty(self) -> Floats:
        total = np.diag(self._ridge * self._is_slope + _RIDGE)
        for weight, (own, matrix) in zip(self.smoothing, self._penalties, strict=True):
            total[np.ix_(own, own)] += weight * matrix
        return total

    def _dispersion(self, eta: Floats) -> float:
        outcome = self._outcome
        if not outcome.family.estimates_dispersion:
            return 1.0
        pearson = outcome.scores(eta) / outcome.row_scale(eta)
        least = 1e-12 * outcome.y.var() if outcome.is_least_squares else 0
        df_resid = max(len(eta) - outcome.n_parameters(self.edf), 1)
        return float(max(pearson @ pearson / df_resid, least, 1e-200))

    def edf_of(self, columns: Floats) -> float:
        """The effective degrees of freedom of a fit on just these columns."""
        used = np.ix_(columns, columns)
        gram = self._gram[used]
        # Without it, rounding would count in the directions that terms share.
        ridge = 1e-6 * np.trace(gram) / len(gram) * np.eye(len(gram))
        return float(np.trace(np.linalg.solve(gram + self.penalty[used] + ridge, gram)))
