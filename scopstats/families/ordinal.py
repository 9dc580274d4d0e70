"""Proportional odds, for ordered classes: P(y ≤ k) = expit(cutpoint k − eta)."""

from functools import cached_property

import numpy as np
from scipy import special

from scopstats.arrays import Floats, Ints
from scopstats.families.binomial import softplus
from scopstats.families.classes import ClassFamily
from scopstats.families.likelihood import LEAST_INFORMATION, ProfileLikelihood

_MOST_STEPS = 100
_LAST_STEP, _SAFE_STEP = 1e-6, 0.01  # each leaves an error of about its square


class Ordinal(ClassFamily):
    name, model_name = "ordinal", "proportional odds"
    has_baseline = True
    most_classes = 200

    def at(self, y: Floats, eta: Floats, weights: Floats) -> "OrdinalLikelihood":
        """Newton's method finds the cutpoints."""
        codes = y.astype(int)
        shares = np.bincount(codes, weights).cumsum()
        centre, variance = np.median(eta), min(float(eta.var()), 100)
        # A spread of the predictor stretches the cutpoints by about this much.
        start = special.logit(shares[:-1] / shares[-1]) * np.sqrt(1 + 0.35 * variance)
        best = OrdinalLikelihood(codes, eta, weights, centre + start)
        for _ in range(_MOST_STEPS):
            size = np.abs(step := best.newton_step()).max()
            best, before = best.moved(step), best
            if size < _LAST_STEP or best is before:
                break
        return best

    def n_parameters(self, n_coefficients: float) -> float:
        return n_coefficients + len(self.classes) - 2

    def effect_name(self, response: str) -> str:
        return "the log odds of a higher class"


class OrdinalLikelihood(ProfileLikelihood):
    """A row's class lies between a lower and an upper cutpoint, at b and a from its
    `eta`. Its probability is expit(a) · expit(−b) · (1 − exp(b − a))."""

    def __init__(
        self, codes: Ints, eta: Floats, weights: Floats, cutpoints: Floats
    ) -> None:
        self._codes, self._eta, self._weights = codes, eta, weights
        self.cutpoints, ends = cutpoints, np.r_[-np.inf, cutpoints, np.inf]
        self._a, self._b = ends[1:][codes] - eta, ends[:-1][codes] - eta
        self._gaps, self._sizes = np.diff(ends), np.bincount(codes, weights)
        self._above, self._below = special.expit(-self._a), special.expit(self._b)
        self._pulls = 1 / np.expm1(np.minimum(self._gaps, 700))  # of close cutpoints

    @cached_property
    def deviance(self) -> float:
        rows = self._weights @ (softplus(-self._a) + softplus(self._b))
        return 2 * float(rows - self._sizes @ np.log(-np.expm1(-self._gaps)))

    @cached_property
    def scores(self) -> Floats:
        return self._weights * (self._below - self._above)

    @cached_property
    def _densities(self) -> tuple[Floats, Floats]:
        """Each row's information at its upper and its lower cutpoint."""
        above, below = self._above, self._below
        return self._weights * above * (1 - above), self._weights * below * (1 - below)

    @cached_property
    def information(self) -> Floats:
        return np.maximum(np.add(*self._densities), LEAST_INFORMATION)

    @cached_property
    def _cutpoint_scores(self) -> tuple[Floats, Floats]:
        """Each row's score for its upper and its lower cutpoint."""
        weights, pulls = self._weights, self._pulls[self._codes]
        return weights * (self._above + pulls), -weights * (self._below + pulls)

    def _by_cutpoint(self, upper: Floats, lower: Floats) -> Floats:
        sums = [np.bincount(self._codes, each) for each in (upper, lower)]
        return sums[0][:-1] + sums[1][1:]

    @cached_property
    def _inverse_root(self) -> Floats:
        """Of the cutpoints' information."""
        bonds = self._sizes * self._pulls * (1 + self._pulls)
        own = self._by_cutpoint(*self._densities) + bonds[:-1] + bonds[1:]
        information = np.diag(own * (1 + 1e-14) + LEAST_INFORMATION)
        information -= np.diag(bonds[1:-1], 1) + np.diag(bonds[1:-1], -1)
        return np.linalg.inv(np.linalg.cholesky(information))

    def newton_step(self) -> Floats:
        root = self._inverse_root
        return root.T @ (root @ self._by_cutpoint(*self._cutpoint_scores))

    def moved(self, step: Floats) -> "OrdinalLikelihood":
        """By the step, halved until it keeps the order and does no harm."""
        step = step / max(np.abs(step).max() / (10 + np.ptp(self._eta)), 1)
        for halvings in range(40):
            cutpoints = self.cutpoints + step / 2**halvings
            if (np.diff(cutpoints) > 0).all():
                new = OrdinalLikelihood(
                    self._codes, self._eta, self._weights, cutpoints
                )
                if np.abs(step).max() < _SAFE_STEP or new.deviance <= self.deviance * (
                    1 + 1e-13
                ):
                    return new
        return self

    def _overlap(self, columns: Floats) -> Floats:
        upper, lower = self._densities
        sums = [self._by_cutpoint(x * upper, x * lower) for x in columns]
        return np.reshape(sums, (-1, len(self.cutpoints))) @ self._inverse_root.T

    def shifts(self, columns: Floats) -> Floats:
        """How far the cutpoints move with the coefficient of each column."""
        return self._overlap(columns) @ self._inverse_root

    def _along(self, moves: Floats) -> Floats:
        """Each row's score for some moves of the cutpoints."""
        padded, (upper, lower) = np.pad(moves, ((0, 0), (1, 1))), self._cutpoint_scores
        return padded[:, self._codes + 1] * upper + padded[:, self._codes] * lower

    def baseline_scores(self, columns: Floats) -> Floats:
        return -self._along(self.shifts(columns))

    def cutpoint_influence(self) -> Floats:
        """Of each row, were the coefficients known."""
        return self._along(self._inverse_root.T @ self._inverse_root)
