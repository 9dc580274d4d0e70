"""An additive model with named pieces, each with its own smoothing."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.fitting.fit import Fit
from scopstats.fitting.groups import GroupMeans
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.span import Span
from scopstats.inference.covariance import left_out_influence
from scopstats.inference.tails import p_value
from scopstats.models.penalised import PenalisedFit, Penalty, Smoothing
from scopstats.models.pieces import Piece, basis_of
from scopstats.models.smooth_tests import contains, piece_tests

# Beyond these weights, pygam's Cholesky factor of the penalty fails.
_SMOOTHING = Smoothing(least=1e-4, most=1e5, start=10.0, tolerance=1e-4)


def _unseen(basis: Floats, penalties: Sequence[Penalty], fixed: Floats) -> Floats:
    """Terms overlap, each smooth holding a constant. Pinning the directions that
    neither data nor penalty sees changes no fit, and keeps the algebra stable."""
    total = fixed + np.kron(np.eye(len(fixed) // len(basis)), basis @ basis.T)
    for penalty in penalties:
        total[penalty.rows, penalty.columns] += _SMOOTHING.start * penalty.values
    sizes, axes = np.linalg.eigh(total)
    unseen = axes[:, sizes < 1.5e-8 + 1e-14 * sizes[-1]]
    return unseen @ unseen.T


class Smoother:
    """`features` is p × n. A `ridge` keeps the estimates finite under separation."""

    def __init__(
        self, pieces: Sequence[Piece], features: Floats, outcome: Outcome, ridge: float
    ) -> None:
        self.pieces, self.features = pieces, features
        self.outcome, self.ridge = outcome, ridge
        basis, count = self.basis(), math.prod(outcome.family.shape)
        ends = np.cumsum([0, *(piece.size for piece in pieces)]).tolist()
        # Among the coefficients, which each linear predictor has in turn.
        places = np.arange(count * len(basis)).reshape(count, -1)
        self._places = [places[:, a:b].ravel() for a, b in pairwise(ends)]
        smooth = [i for i, piece in enumerate(pieces) if piece.is_smooth]
        penalties = []
        for i in smooth:
            matrix, own = pieces[i].penalty(), self._places[i].reshape(count, -1)
            rank = np.linalg.matrix_rank(matrix, hermitian=True)
            penalties.append(Penalty.of(own, matrix, int(rank)))
        fixed = np.diag(ridge * (places < places[:, -1:]).ravel())
        start = np.full(len(penalties), _SMOOTHING.start)
        self._pin = _unseen(outcome.within(basis), penalties, fixed)
        self.fit = PenalisedFit(
            basis, penalties, outcome, fixed + self._pin, start, _SMOOTHING
        )
        self.smoothing = np.full(len(pieces), np.nan)
        self.smoothing[smooth] = self.fit.smoothing
        self.coefficients = self.fit.beta.reshape(*outcome.family.shape, -1).copy()
        self.coefficients[..., -1:] += self.fit.level
        self.eta = self.fit.eta
        if outcome.family.has_baseline:  # any level will do, so take that of the mean
            level = (self.eta - outcome.offset).mean()
            self.coefficients[-1] -= level
            self.eta = self.eta - level
        self.scale = outcome.row_scale(self.eta)
        self.scores = outcome.scores(self.eta)

    def basis(self) -> Floats:
        return basis_of(self.pieces, self.features)

    def influence(self) -> Floats:
        """How the coefficients would move, were each unit left out."""
        outcome, basis = self.outcome, self.basis()
        if not outcome.family.is_glm:
            scores = outcome.at(self.eta).row_scores(basis)
            return self.fit.inverse @ outcome.dependence.in_units().total(scores)
        if outcome.groups:
            basis = GroupMeans(outcome.groups, self.scale**2).within(basis)
        return left_out_influence(
            outcome, basis, self.fit.inverse, self.scale, self.scores
        )

    def covariance(self, influence: Floats) -> Floats:
        """The sandwich, and the variance that the penalty implies for its own bias.

        `influence` may be of further parameters too, after the pieces'.
        """
        covariance, inverse = influence @ influence.T, self.fit.inverse
        bias = inverse @ (self.fit.penalty - self._pin) @ inverse
        if self.ridge:  # residuals near 0 would flatter the sandwich
            bias = inverse
        covariance[: len(bias), : len(bias)] += self.fit.dispersion * bias
        return covariance

    @cached_property
    def edfs(self) -> Floats:
        """What each piece adds to those that do not contain it. The smooth ones share
        the little that their overlap leaves over, so that the parts add up."""
        edfs, places = np.zeros(len(self.pieces)), np.arange(self.coefficients.size)
        for i, piece in enumerate(self.pieces):
            used = np.ones(len(places), dtype=bool)
            for other, own in zip(self.pieces, self._places, strict=True):
                used[own] = not contains(other, piece)
            larger = (
                self.fit.edf if used.all() else self.fit.edf_of(places[used], self._pin)
            )
            used[self._places[i]] = False
            edfs[i] = max(larger - self.fit.edf_of(places[used], self._pin), 0)
        smooth = ~np.isnan(self.smoothing)
        if edfs[smooth].any():
            left = max(
                self.fit.edf
                - math.prod(self.outcome.family.shape)
                - edfs[~smooth].sum(),
                0,
            )
            edfs[smooth] *= left / edfs[smooth].sum()
        return edfs

    @cached_property
    def _working(self) -> Outcome:
        """The fit's own least-squares problem, with its rows already scaled."""
        predictor = self.eta - self.outcome.offset
        target = self.scale * (predictor - predictor.mean()) + self.scores / self.scale
        outcome = self.outcome.for_least_squares(target)
        return replace(outcome, weights=np.ones(len(target)))

    def _fit_on(self, basis: Floats) -> Fit:
        if self.outcome.is_plain:
            return Fit(self._working, Span(basis, {}))
        return Fit.intercept_only(self.outcome).plus({"pieces": basis})

    def table(self, pieces: Sequence[Piece], features: Floats) -> pd.DataFrame:
        """Each of our pieces, tested as the one of `pieces` in its place."""
        outcome, bases = self.outcome, [piece.basis(features) for piece in pieces]
        even_bases = [piece.basis(piece.evened(features)) for piece in pieces]
        scale = self.scale if outcome.is_plain else np.ones(len(outcome.y))
        # Each class has a curve of its own, of about this size.
        edfs = self.edfs / math.prod(outcome.family.shape)
        statistic, log_p = piece_tests(
            pieces, bases, even_bases, edfs, self._fit_on, scale
        )
        columns = {
            "n_coefs": [piece.size for piece in self.pieces],
            "edf": self.edfs,
            "smoothing": self.smoothing,
            "statistic": statistic,
            "p_value": p_value(log_p),
        }
        return pd.DataFrame(columns, index=[piece.name for piece in self.pieces])
