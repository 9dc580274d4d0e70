"""Maximum likelihood, with or without a penalty, by Newton's method."""

import math
import warnings
from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.errors import ScopWarning
from scopstats.families.likelihood import Likelihood
from scopstats.fitting.groups import GroupMeans
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.span import Basis, Factored, multiplied_out

_MOST_STEPS, _MOST_HALVINGS = 100, 40
_SETTLED = 1e-9  # a smaller rise in the likelihood is none
_WELL_CONDITIONED = 100
# Changes in a row's linear predictor: none; one that goes on; and one that leaves the
# curvature nearly as it was.
_STILL, _RUNNING, _SLIGHT = 1e-6, 0.01, 0.1
MANY_COLUMNS = 32  # from which the curvature costs as much as several steps
_CHEAP = 50_000  # rows × coefficients, up to which the curvature is always renewed


class Maximum(NamedTuple):
    coefficients: Floats
    eta: Floats  # the linear predictor, with the offset
    deviance: float  # with any penalty
    diverging: Mask  # the rows whose fitted mean tends to a limit: separation
    likelihood: Likelihood
    effects: Floats | float  # each row's fixed effects, which `eta` includes


def iterations(most: int, subject: str) -> Iterator[None]:
    """For a loop that breaks when it has converged. Warns if it never does."""
    yield from repeat(None, most)
    warnings.warn(
        f"{subject} did not converge in {most} iterations, so the result may be "
        "inexact. Look for extreme values, or use fewer terms.",
        ScopWarning,
        stacklevel=2,
    )


class Newton:
    """Minimises the deviance of `origin` + β′`columns`, plus β′`penalty`β.

    With several linear predictors, β has the coefficients of each in turn. Any fixed
    effects take their own Newton step with each step of β.
    """

    def __init__(self, columns: Floats, outcome: Outcome, origin: Floats) -> None:
        self._columns, self._outcome, self._origin = columns, outcome, origin
        size = len(columns) * math.prod(outcome.family.shape)
        self.penalty: Floats = np.zeros((size, size))
        self._means: GroupMeans | None = None

    def at(self, beta: Floats, effects: Floats | float = 0.0) -> Maximum:
        by_predictor = beta.reshape(*self._outcome.family.shape, -1)
        eta = by_predictor @ self._columns + (self._origin + effects)
        likelihood = self._outcome.at(eta)
        deviance = self.penalised(likelihood, beta)
        nowhere = np.zeros(eta.shape[-1], dtype=bool)
        return Maximum(beta, eta, deviance, nowhere, likelihood, effects)

    def penalised(self, likelihood: Likelihood, beta: Floats) -> float:
        return float(likelihood.deviance + beta @ self.penalty @ beta)

    def derivatives(self, point: Maximum) -> tuple[Floats, Floats]:
        """The score and the curvature of the log-likelihood, without the penalty."""
        likelihood, columns, outcome = point.likelihood, self._columns, self._outcome
        hessian = likelihood.hessian(columns)
        if outcome.groups and outcome.has_fixed_effects:
            self._curvature = likelihood.curvature
            self._means = GroupMeans(outcome.groups, self._curvature)
            hessian -= self._means.explained_grams(columns[None])[0]
        return self.score(point), hessian

    def score(self, point: Maximum) -> Floats:
        """To go with the curvature that `derivatives` last gave."""
        gradient = point.likelihood.gradient(self._columns)
        if self._means:
            self._drift = self._means.explained(
                point.likelihood.scores / self._curvature
            )
            gradient -= self._columns @ (self._curvature * self._drift)
        return gradient

    def moved(self, start: Maximum, step: Floats) -> Maximum:
        """By the step, halved until it does no harm; or not at all."""
        shift: Floats | float = 0.0
        if self._means:
            shift = self._drift - self._means.explained(step @ self._columns)
        for halvings in range(_MOST_HALVINGS):
            share = 0.5**halvings
            moved = self.at(
                start.coefficients + share * step, start.effects + share * shift
            )
            if moved.deviance <= start.deviance + 1e-11 * (1 + abs(start.deviance)):
                change = np.atleast_2d(np.abs(moved.eta - start.eta)).max(axis=0)
                return moved._replace(diverging=change > _RUNNING)
        return start

    def nearest(self, eta: Floats | float) -> Maximum:
        """To a linear predictor less the origin, if the columns are orthonormal."""
        outcome, means = self._outcome, self._outcome.group_means
        beta = ((outcome.weights * eta) @ self._columns.T).ravel()
        if means and outcome.has_fixed_effects and isinstance(eta, np.ndarray):
            return self.at(beta, means.explained(eta))
        return self.at(beta)


def maximise(
    columns: Floats,
    outcome: Outcome,
    start: Floats | None = None,
    penalty: Floats | None = None,
    curvature: Floats | None = None,
) -> Maximum:
    """Fit on `columns`, which are orthonormal under the weights and span a constant.

    `start` is the linear predictor of a similar model, and `curvature` is that there.
    A large fit keeps its curvature for as long as the steps shrink quickly.
    """
    newton, settled = Newton(columns, outcome, outcome.offset), 0
    newton.penalty = newton.penalty if penalty is None else penalty
    if start is None and outcome.has_fixed_effects:
        start = outcome.family.link(outcome.y + outcome.y.mean() / 10)
    best = newton.nearest(outcome.level if start is None else start - outcome.offset)
    if start is not None and not best.deviance <= outcome.level_deviance:
        best, curvature = newton.nearest(outcome.level), None
    change = np.inf
    for _ in iterations(_MOST_STEPS, "The fit"):
        if curvature is None:
            score, curvature = newton.derivatives(best)
            curvature = _nudged(curvature + newton.penalty)
        else:
            score = newton.score(best)
        score -= newton.penalty @ best.coefficients
        step = np.linalg.solve(curvature, score)
        before, best = best, newton.moved(best, step)
        # Under separation the likelihood settles while the coefficients run on.
        rise = score @ (best.coefficients - before.coefficients)
        if outcome.has_fixed_effects:
            rise = before.likelihood.scores @ (best.eta - before.eta)
        settled += rise < _SETTLED * max(1, best.deviance / 1_000)
        last, change = change, np.abs(best.eta - before.eta).max()
        if change < _STILL or settled == 2:
            break
        is_near = change < _SLIGHT or len(columns) >= MANY_COLUMNS
        if not (is_near and change < last / 4 and columns.size > _CHEAP):
            curvature = None
    return best


def firth(columns: Floats, outcome: Outcome) -> Floats:
    """The linear predictor of Firth's fit, which is finite under separation."""
    eta = maximise(columns, outcome.smoothed(np.full(len(outcome.y), 0.1))).eta
    for _ in iterations(2 * _MOST_STEPS, "Firth's fit"):
        before, eta = (
            eta,
            maximise(columns, firth_outcome(columns, outcome, eta), eta).eta,
        )
        if (
            np.abs(outcome.family.mean(eta) - outcome.family.mean(before)).max()
            < _SETTLED
        ):
            break
    return eta


def firth_outcome(columns: Floats, outcome: Outcome, eta: Floats) -> Outcome:
    """The data whose ordinary score at `eta` is Firth's modified score."""
    scale = outcome.row_scale(eta)
    if outcome.groups:
        columns = GroupMeans(outcome.groups, scale**2).within(columns)
    basis = multiplied_out(orthonormal(columns * scale)[0])
    return outcome.smoothed((basis**2).sum(axis=0))


def orthonormal(columns: Floats) -> tuple[Basis, Floats]:
    """An orthonormal basis of the columns, and the matrix that makes it of them."""
    root = np.linalg.cholesky(_nudged(columns @ columns.T))
    transform = np.linalg.inv(root)
    condition = np.abs(root).max(initial=0) * np.abs(transform).max(initial=0)
    if condition < _WELL_CONDITIONED:
        return Factored(transform, columns), transform
    basis = transform @ columns  # Cholesky QR needs a second pass
    second = np.linalg.inv(np.linalg.cholesky(_nudged(basis @ basis.T)))
    return second @ basis, second @ transform


def _nudged(gram: Floats) -> Floats:
    """Keep a Gram matrix positive definite in spite of rounding."""
    return gram + 1e-15 * np.trace(gram) * np.eye(len(gram))
