"""A penalised GLM whose smoothing parameters are chosen from the data.

They maximise the restricted likelihood, by Fellner and Schall's fixed-point update.
That needs only the quadratic form of the likelihood, and so none of the rows.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from scopstats.arrays import Floats, Ints
from scopstats.families.multinomial import about_their_mean
from scopstats.fitting.fit import Fit
from scopstats.fitting.newton import Maximum, Newton, iterations
from scopstats.fitting.outcome import Outcome

_RIDGE = float(np.sqrt(np.finfo(float).eps))  # pygam adds this to every penalty
_MOST_UPDATES = 200
_COSTLY = 10**9  # rows × coefficients²
_SLIGHT = 0.1  # a standard deviation of changes in the linear predictor


class Penalty(NamedTuple):
    """A symmetric matrix over all the coefficients, by its entries that are not 0."""

    rows: Ints
    columns: Ints
    values: Floats
    rank: int
    caution: float = 1.0  # by which dependent rows swell the variance of its scores

    @classmethod
    def of(cls, places: Ints, matrix: Floats, rank: int) -> "Penalty":
        """`places` has a row for each linear predictor."""
        count, own = len(places), sparse.coo_array(matrix)
        whole = sparse.kron(about_their_mean(count), own, "coo")
        rows, columns = places.ravel()[np.array(whole.coords)]
        return cls(rows, columns, whole.data, count * rank)


class Smoothing(NamedTuple):
    """The range of the weight of a penalty, and when the fit has settled: at a change
    of so many squared standard errors."""

    least: float
    most: float
    start: float
    tolerance: float
    least_dispersion: float = 1e-200


class PenalisedFit:
    """Fits `outcome` on K × n `columns`, of which the last is the intercept.

    `fixed` is a further penalty. `near` is a fit of the same columns to start from.

    Attributes
    ----------
    level, beta : the linear predictor is level + beta′columns + offset
    eta : that predictor, with any fixed effects
    smoothing : the weight of each penalty
    edf, dispersion, penalty : of the final fit
    inverse : of the information plus the penalty
    """

    _point: Maximum
    _score: Floats
    _gram: Floats
    _gram_eta: Floats  # where it was worked out

    def __init__(
        self,
        columns: Floats,
        penalties: Sequence[Penalty],
        outcome: Outcome,
        fixed: Floats,
        smoothing: Floats,
        limits: Smoothing,
        near: "PenalisedFit | None" = None,
    ) -> None:
        self._outcome, self._penalties, self._limits = outcome, penalties, limits
        self._fixed = fixed + _RIDGE * np.eye(len(fixed))
        self.level, self.smoothing = outcome.level, smoothing.copy()
        self._newton = Newton(columns, outcome, self.level + outcome.offset)
        if near:
            self._newton, self._point = near._newton, near._point
            self._score, self._gram = near._score, near._gram
            self._gram_eta = near._gram_eta
        else:
            zero = np.zeros(len(fixed))
            self._stand_at(self._newton.at(zero, self._null_effects()))
        self.beta, self.dispersion = self._point.coefficients, 1.0
        # A new quadratic form costs as much as this many updates.
        patience = max(
            columns.shape[1] // len(fixed) // math.prod(outcome.family.shape), 2
        )
        for _ in iterations(_MOST_UPDATES, "The smoothing"):
            before = self.beta
            self._solve(_MOST_UPDATES if outcome.is_least_squares else patience)
            self._move()
            if outcome.is_least_squares or self._is_near(before):
                break

    def _null_effects(self) -> Floats | float:
        outcome = self._outcome
        if not outcome.has_fixed_effects:
            return 0.0
        return Fit.intercept_only(outcome).eta - outcome.offset - self.level

    def _stand_at(self, point: Maximum) -> None:
        self._point, (self._score, self._gram) = point, self._newton.derivatives(point)
        self._gram_eta = point.eta

    def _step_to(self, point: Maximum) -> None:
        """A costly quadratic form keeps its curvature while the rows' weights last."""
        is_costly = point.eta.size * len(self._gram) ** 2 > _COSTLY
        if is_costly and (point.eta - self._gram_eta).std() < _SLIGHT:
            self._point, self._score = point, self._newton.score(point)
        else:
            self._stand_at(point)

    def _is_near(self, beta: Floats) -> bool:
        step = self.beta - beta
        return bool(step @ self._gram @ step < self._limits.tolerance * self.dispersion)

    def _solve(self, most_updates: int) -> None:
        """Find the smoothing and the coefficients that suit the quadratic form."""
        moment = self._gram @ self._point.coefficients + self._score
        for update in range(most_updates):
            if hasattr(self, "inverse"):
                self._update_smoothing()
            self.penalty = self._total_penalty()
            self._invert(self._gram + self.penalty)
            before, self.beta = self.beta, self.inverse @ moment
            self.edf = float(np.vdot(self.inverse, self._gram))
            self.dispersion = self._dispersion()
            if update and self._is_near(before):
                return

    def _invert(self, matrix: Floats) -> None:
        root, failed = lapack.dpotrf(matrix, lower=True)
        if failed:  # rounding can leave it short of positive definite
            self.inverse = np.linalg.pinv(matrix, hermitian=True)
            self._log_determinant = float(np.linalg.slogdet(matrix)[1])
            return
        self._log_determinant = 2 * float(np.log(root.diagonal()).sum())
        half = lapack.dpotri(root, lower=True, overwrite_c=True)[0]
        self.inverse = half + half.T
        self.inverse.flat[:: len(half) + 1] /= 2

    def _move(self) -> None:
        """To `beta`, as far as the likelihood itself allows."""
        newton, start = self._newton, self._point
        newton.penalty = self.penalty
        start = start._replace(
            deviance=newton.penalised(start.likelihood, start.coefficients)
        )
        point = newton.moved(start, self.beta - start.coefficients)
        if not self._outcome.is_least_squares:  # else the quadratic form stays exact
            self._step_to(point)
        self.beta, self.eta = point.coefficients, point.eta
        self._deviance = point.deviance

    def _update_smoothing(self) -> None:
        least, most = self._limits.least, self._limits.most
        for i, (rows, columns, values, rank, caution) in enumerate(self._penalties):
            spare = rank - self.smoothing[i] * self.inverse[rows, columns] @ values
            wiggle = max(self.beta[rows] * values @ self.beta[columns], 1e-100)
            weight = caution * self.dispersion * max(spare, 1e-12) / wiggle
            self.smoothing[i] = min(max(weight, least), most)

    def _total_penalty(self) -> Floats:
        total = self._fixed.copy()
        for weight, penalty in zip(self.smoothing, self._penalties, strict=True):
            total[penalty.rows, penalty.columns] += weight * penalty.values
        return total

    def _dispersion(self) -> float:
        outcome, point = self._outcome, self._point
        if not outcome.family.estimates_dispersion:
            return 1.0
        squares, least = point.likelihood.residual @ point.likelihood.residual, 0.0
        if outcome.is_least_squares:
            step, least = self.beta - point.coefficients, 1e-12 * outcome.y.var()
            squares -= step @ (2 * self._score - self._gram @ step)
        df_resid = max(len(outcome.y) - outcome.n_parameters(self.edf), 1)
        return float(max(squares / df_resid, least, self._limits.least_dispersion))

    @property
    def log_evidence(self) -> float:
        """The likelihood with the coefficients integrated out, by Laplace's method;
        but for the determinants of the penalties, which must be of full rank."""
        outcome, n_rows = self._outcome, len(self._outcome.y)
        misfit = self._deviance
        if outcome.family.estimates_dispersion:
            df = n_rows - outcome.n_parameters(1)
            dispersion = max(misfit / df, self._limits.least_dispersion)
            misfit = df * np.log(dispersion) + misfit / dispersion
        ranks = [penalty.rank for penalty in self._penalties]
        fixed = self._fixed.diagonal()
        prior = ranks @ np.log(self.smoothing) + np.log(fixed[fixed > 2 * _RIDGE]).sum()
        return float(prior - misfit - self._log_determinant) / 2

    def edf_of(self, columns: Floats, idle: Floats) -> float:
        """The effective degrees of freedom of a fit on just these columns, without
        the `idle` part of the penalty."""
        used = np.ix_(columns, columns)
        gram = self._gram[used]
        # Without it, rounding would count in the directions that terms share.
        ridge = 1e-6 * np.trace(gram) / len(gram) * np.eye(len(gram))
        return float(
            np.trace(np.linalg.solve(gram + (self.penalty - idle)[used] + ridge, gram))
        )
