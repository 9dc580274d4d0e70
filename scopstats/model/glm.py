"""Maximum likelihood for a GLM, by Newton's method on well-conditioned columns."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.model.outcome import Outcome


class Maximum(NamedTuple):
    coefficients: Floats
    eta: Floats  # the linear predictor, with the offset
    deviance: float
    diverging: Mask  # the rows whose fitted mean tends to a limit: separation


def maximise(columns: Floats, outcome: Outcome, start: Floats | None = None) -> Maximum:
    """Fit on `columns`, which are orthonormal under the weights and span a constant.

    `start` is the linear predictor of a similar model.
    """
    y, weights, offset, family = (
        outcome.y,
        outcome.weights,
        outcome.offset,
        outcome.family,
    )

    def at(coefficients: Floats) -> Maximum:
        eta = coefficients @ columns + offset
        deviance = family.deviance(y, eta, weights)
        return Maximum(coefficients, eta, deviance, np.zeros(len(y), dtype=bool))

    flat = family.link(weights @ y / weights.sum()) - offset.mean()
    guesses = [np.full(len(y), flat)] + ([] if start is None else [start - offset])
    best = min((at(columns @ (weights * g)) for g in guesses), key=lambda m: m.deviance)
    settled = 0
    for _ in range(100):
        mean = family.mean(best.eta)
        score = columns @ (weights * (y - mean))
        scaled = columns * np.sqrt(weights * family.variance(mean))
        step = np.linalg.solve(_nudged(scaled @ scaled.T), score)
        for _ in range(40):
            moved = at(best.coefficients + step)
            if moved.deviance <= best.deviance + 1e-11 * (1 + abs(best.deviance)):
                break
            step /= 2
        else:
            break
        change = np.abs(moved.eta - best.eta)
        best = moved._replace(diverging=change > 0.01)
        # Under separation the likelihood settles while the coefficients run on.
        settled += score @ step < 1e-9
        if change.max() < 1e-6 or settled == 2:
            break
    return best


def firth(columns: Floats, outcome: Outcome) -> Maximum:
    """Firth's penalised fit, which is finite under separation."""
    fit = maximise(columns, augmented(outcome, np.full(len(outcome.y), 0.1)))
    for _ in range(200):
        before = fit.eta
        fit = maximise(columns, firth_outcome(columns, outcome, before), before)
        if (
            np.abs(outcome.family.mean(fit.eta) - outcome.family.mean(before)).max()
            < 1e-9
        ):
            break
    deviance = outcome.family.deviance(outcome.y, fit.eta, outcome.weights)
    return fit._replace(deviance=deviance)


def firth_outcome(columns: Floats, outcome: Outcome, eta: Floats) -> Outcome:
    """The data whose ordinary score at `eta` is Firth's modified score."""
    return augmented(outcome, (weighted_basis(columns, outcome, eta) ** 2).sum(axis=0))


def augmented(outcome: Outcome, leverage: Floats) -> Outcome:
    """Each row gains half its leverage in events, and as much in non-events."""
    weights = outcome.weights + leverage * outcome.is_logistic
    y = (outcome.weights * outcome.y + leverage / 2) / weights
    return replace(outcome, y=y, weights=weights)


def row_scale(outcome: Outcome, eta: Floats) -> Floats:
    """√(w·V(μ)), which turns a GLM into least squares at its current fit."""
    family = outcome.family
    return np.sqrt(outcome.weights * family.variance(family.mean(eta)))


def weighted_basis(columns: Floats, outcome: Outcome, eta: Floats) -> Floats:
    basis = columns * row_scale(outcome, eta)
    for _ in range(2):  # Cholesky QR needs a second pass when weights are extreme
        basis = np.linalg.inv(np.linalg.cholesky(_nudged(basis @ basis.T))) @ basis
    return basis


def _nudged(gram: Floats) -> Floats:
    """Keep a Gram matrix positive definite in spite of rounding."""
    return gram + 1e-15 * np.trace(gram) * np.eye(len(gram))
