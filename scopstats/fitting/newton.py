"""Maximum likelihood, with or without a penalty, by Newton's method."""

import warnings
from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.errors import ScopWarning
from scopstats.fitting.outcome import Outcome

_MOST_STEPS, _MOST_HALVINGS = 100, 40
_SETTLED = 1e-9  # a smaller rise in the likelihood is none
_STILL, _RUNNING = 1e-6, 0.01  # changes in a row's linear predictor


class Maximum(NamedTuple):
    coefficients: Floats
    eta: Floats  # the linear predictor, with the offset
    deviance: float  # with any penalty
    diverging: Mask  # the rows whose fitted mean tends to a limit: separation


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
    """Minimises the deviance of `origin` + β′`columns`, plus β′`penalty`β."""

    def __init__(self, columns: Floats, outcome: Outcome, origin: Floats) -> None:
        self._columns, self._outcome, self._origin = columns, outcome, origin
        self.penalty: Floats = np.zeros((len(columns), len(columns)))

    def at(self, beta: Floats) -> Maximum:
        eta = beta @ self._columns + self._origin
        deviance = self._outcome.deviance(eta) + beta @ self.penalty @ beta
        return Maximum(beta, eta, deviance, np.zeros(len(eta), dtype=bool))

    def derivatives(self, eta: Floats) -> tuple[Floats, Floats]:
        """The score and the curvature of the log-likelihood, without the penalty."""
        outcome = self._outcome
        curvature = outcome.weights * outcome.family.curvature(outcome.y, eta)
        scaled = self._columns * np.sqrt(curvature)
        return self._columns @ outcome.scores(eta), scaled @ scaled.T

    def moved(self, start: Maximum, step: Floats) -> Maximum:
        """By the step, halved until it does no harm; or not at all."""
        for halvings in range(_MOST_HALVINGS):
            moved = self.at(start.coefficients + step / 2**halvings)
            if moved.deviance <= start.deviance + 1e-11 * (1 + abs(start.deviance)):
                return moved._replace(
                    diverging=np.abs(moved.eta - start.eta) > _RUNNING
                )
        return start


def maximise(columns: Floats, outcome: Outcome, start: Floats | None = None) -> Maximum:
    """Fit on `columns`, which are orthonormal under the weights and span a constant.

    `start` is the linear predictor of a similar model.
    """
    newton, settled = Newton(columns, outcome, outcome.offset), 0
    guesses = [outcome.level] + ([] if start is None else [start - outcome.offset])
    starts = (newton.at(columns @ (outcome.weights * guess)) for guess in guesses)
    best = min(starts, key=lambda each: each.deviance)
    for _ in iterations(_MOST_STEPS, "The fit"):
        score, curvature = newton.derivatives(best.eta)
        before, best = (
            best,
            newton.moved(best, np.linalg.solve(_nudged(curvature), score)),
        )
        # Under separation the likelihood settles while the coefficients run on.
        settled += score @ (best.coefficients - before.coefficients) < _SETTLED
        if np.abs(best.eta - before.eta).max() < _STILL or settled == 2:
            break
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
    return outcome.smoothed(
        (orthonormal(columns * outcome.row_scale(eta)) ** 2).sum(axis=0)
    )


def orthonormal(basis: Floats) -> Floats:
    for _ in range(2):  # Cholesky QR needs a second pass when weights are extreme
        basis = np.linalg.inv(np.linalg.cholesky(_nudged(basis @ basis.T))) @ basis
    return basis


def _nudged(gram: Floats) -> Floats:
    """Keep a Gram matrix positive definite in spite of rounding."""
    return gram + 1e-15 * np.trace(gram) * np.eye(len(gram))
