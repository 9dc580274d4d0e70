"""Projection pursuit: the linear predictor is Σ g_r(θ_r′z) plus an additive part."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.data.splines import NaturalSpline, known_values, place_knots
from scopstats.fitting.fit import Fit
from scopstats.fitting.newton import maximise
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.span import Span, whitening

KNOTS = 9


class Direction(NamedTuple):
    """θ, on some rows of z."""

    support: tuple[int, ...]
    weights: Floats

    def project(self, z: Floats) -> Floats:
        return self.weights @ z[list(self.support)]

    def has_gaps(self, flags: Mask) -> bool:
        """Whether filled values pile up at one point of the index."""
        return len(self.support) == 1 and bool(flags[self.support[0]])


class Pursuit:
    """The best splines for fixed directions. `additive` is k × n, without intercept."""

    def __init__(
        self,
        outcome: Outcome,
        z: Floats,
        has_gaps: Mask,
        directions: Sequence[Direction],
        additive: Floats,
        start: Floats | None = None,
    ) -> None:
        self.outcome, self.z, self.additive = outcome, z, additive
        self._has_gaps = has_gaps
        self.directions: list[Direction] = []
        self.indices: list[Floats] = []
        for direction in directions:
            index = direction.project(z)
            if (sd := index.std()) > 1e-8:
                self.directions.append(
                    direction._replace(weights=direction.weights / sd)
                )
                self.indices.append(index / sd)
        knots = min(KNOTS, max(4, len(outcome.y) // 30))
        self.splines = [
            NaturalSpline(place_knots(known_values(index, d.has_gaps(has_gaps)), knots))
            for d, index in zip(self.directions, self.indices, strict=True)
        ]
        bases = map(NaturalSpline.basis, self.splines, self.indices)
        self.columns = np.vstack([*bases, additive, np.ones(len(outcome.y))])
        self._solve(start)

    def _solve(self, start: Floats | None) -> None:
        outcome = self.outcome
        scaled = self.columns * outcome.root_weights
        size = np.linalg.norm(scaled)
        whiten = whitening(scaled / size) / size
        if outcome.is_least_squares:
            level = (outcome.y - outcome.offset).mean()
            target = outcome.root_weights * (outcome.y - outcome.offset - level)
            self.coefficients = whiten.T @ (whiten @ (scaled @ target))
            self.eta = self.coefficients @ self.columns + level + outcome.offset
        else:
            # A trace of each outcome in each row keeps the curves finite in the tails.
            steadied = outcome.smoothed(np.full(len(outcome.y), 1 / len(outcome.y)))
            found = maximise(whiten @ self.columns, steadied, start)
            self.coefficients, self.eta = whiten.T @ found.coefficients, found.eta
        self.deviance = outcome.deviance(self.eta)

    def _own(self, r: int) -> slice:
        sizes = [len(spline.knots) - 1 for spline in self.splines]
        return slice(sum(sizes[:r]), sum(sizes[: r + 1]))

    @property
    def curves(self) -> list[Floats]:
        """Each g_r at each row."""
        places = map(self._own, range(len(self.splines)))
        return [self.coefficients[own] @ self.columns[own] for own in places]

    @cached_property
    def slopes(self) -> list[Floats]:
        """Each g_r′ at each row."""
        return [
            self.coefficients[self._own(r)] @ spline.slopes(self.indices[r])
            for r, spline in enumerate(self.splines)
        ]

    @cached_property
    def turns(self) -> Floats:
        """The derivatives of the predictor in the weights of the directions."""
        rows = [
            slope * self.z[list(direction.support)] * (len(direction.support) > 1)
            for slope, direction in zip(self.slopes, self.directions, strict=True)
        ]
        return np.vstack([self.columns[:0], *rows])

    @cached_property
    def linearised(self) -> Fit:
        """The fit on the Jacobian, against which further columns are tested."""
        outcome, columns = self.outcome, np.vstack([self.columns[:-1], self.turns])
        jacobian = outcome.within(columns) * outcome.root_weights
        span = Span.intercept(outcome.root_weights)
        return Fit(
            self.outcome, span.plus("jacobian", jacobian) if len(jacobian) else span
        )

    def improved(self) -> "Pursuit":
        """Turn the directions by Levenberg–Marquardt, renewing the knots each time."""
        best, damping = self, 1e-3
        for _ in range(30):
            if not best.turns.any():
                break
            curvature, score = best._normal_equations()
            for _ in range(4):
                damped = curvature + np.diag(
                    damping * np.diag(curvature) + 1e-9 * curvature.max()
                )
                turned = best._turned(np.linalg.lstsq(damped, score)[0])
                if turned.deviance < best.deviance:
                    break
                damping *= 10
            else:
                break
            is_estimated = self.outcome.family.estimates_dispersion
            dispersion = best.deviance / len(best.eta) if is_estimated else 1
            gained, best, damping = (
                best.deviance - turned.deviance,
                turned,
                damping / 10,
            )
            if gained < max(0.1 * dispersion, 1e-4 * best.deviance):
                break
        return best

    def _normal_equations(self) -> tuple[Floats, Floats]:
        """For the weights alone, with the splines' coefficients profiled out."""
        outcome, count = self.outcome, len(self.columns)
        jacobian = np.vstack([self.columns, self.turns])
        score = self.turns @ outcome.scores(self.eta)
        jacobian *= outcome.row_scale(self.eta)
        gram = jacobian @ jacobian.T
        inverse = np.linalg.pinv(gram[:count, :count], rcond=1e-11, hermitian=True)
        cross = gram[count:, :count]
        return gram[count:, count:] - cross @ inverse @ cross.T, score

    def _turned(self, step: Floats) -> "Pursuit":
        ends = np.cumsum([len(direction.support) for direction in self.directions])
        directions = [
            direction._replace(weights=direction.weights + change)
            for direction, change in zip(
                self.directions, np.split(step, ends[:-1]), strict=True
            )
        ]
        return Pursuit(
            self.outcome, self.z, self._has_gaps, directions, self.additive, self.eta
        )
