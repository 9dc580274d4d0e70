"""Single-index models: the response as an unknown function of θ′x."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.data.design import Design, Values
from scopstats.data.variables import accurate_mean, spread
from scopstats.errors import ScopError
from scopstats.fitting.calibration import calibrate
from scopstats.inference.covariance import left_out_influence, root_of, standard_errors
from scopstats.models.gam import MIN_DISTINCT, SmoothModel, coefficient_budget
from scopstats.models.glm_estimates import GlmEstimates
from scopstats.models.linear import LinearModel
from scopstats.models.model import Model
from scopstats.models.pieces import Line, Piece, Spline, basis_of
from scopstats.models.training import Training


class Direction(NamedTuple):
    """θ′x, over some `columns` of a design, less their `centre`."""

    columns: Sequence[int]
    centre: Floats
    theta: Floats

    def centred(self, design: Design, values: Values, n_rows: int) -> Floats:
        return design.matrix(values, n_rows)[list(self.columns)] - self.centre[:, None]


class Index:
    """θ′x, centred and of variance 1, along `slopes` on the model's columns.

    By default they are the model's own.
    """

    def __init__(
        self, training: Training, linear: LinearModel, slopes: pd.Series | None = None
    ) -> None:
        self._design, self.is_linear_models = training.design, slopes is None
        slopes = linear.slopes if slopes is None else slopes
        names = [column.name for column in self._design.columns]
        places = [names.index(name) for name in slopes.index]
        columns = self._design.matrix(training.values, linear.nobs)[places]
        centre, self.n_slopes = accurate_mean(columns), len(slopes)
        self.centred = columns - centre[:, None]
        index = slopes.to_numpy() @ self.centred
        self.sd = index.std(ddof=1) or 1.0
        self.theta, self.fitted = (slopes / self.sd).rename("theta"), index / self.sd
        self.direction = Direction(places, centre, self.theta.to_numpy())
        self.labels = [self._design.columns[place].label for place in places]


class IndexEquation(NamedTuple):
    direction: Direction
    pieces: Sequence[Piece]  # the link; none if the index is constant
    coefficients: Floats
    covariance_root: Floats  # of the coefficients, and then of θ

    def _basis(self, index: Floats) -> Floats:
        return basis_of(self.pieces, index[None, :])

    def turns(self, centred: Floats) -> Floats:
        """The derivatives of the predictor in θ."""
        index, step = self.direction.theta @ centred, 1e-4
        rise = self.coefficients @ (
            self._basis(index + step) - self._basis(index - step)
        )
        return rise / (2 * step) * centred

    def eta(self, design: Design, values: Values, n_rows: int) -> Floats:
        index = self.direction.theta @ self.direction.centred(design, values, n_rows)
        return self.coefficients @ self._basis(index) + 0 * index

    def gradients(self, design: Design, values: Values, n_rows: int) -> Floats:
        centred = self.direction.centred(design, values, n_rows)
        basis = self._basis(self.direction.theta @ centred)
        return np.vstack([basis, self.turns(centred)])

    def sd(self, design: Design, values: Values, n_rows: int) -> Floats:
        gradients = self.gradients(design, values, n_rows)
        return standard_errors(self.covariance_root, gradients)


class MonotoneEquation(NamedTuple):
    direction: Direction
    knots: Floats
    heights: Floats

    def eta(self, design: Design, values: Values, n_rows: int) -> Floats:
        index = self.direction.theta @ self.direction.centred(design, values, n_rows)
        return np.interp(index, self.knots, self.heights) + 0 * index

    def sd(self, design: Design, values: Values, n_rows: int) -> Floats:
        raise ScopError(
            "Calibration gives no intervals. Use refit('glm') or refit('gam')."
        )

    def gradients(self, design: Design, values: Values, n_rows: int) -> Floats:
        return self.sd(design, values, n_rows)


class IndexModel(SmoothModel):
    title = "Single-index model"

    def __init__(self, training: Training, linear: LinearModel, index: Index) -> None:
        self.training, self.outcome = training, training.sample.outcome
        self.index, self._linear = index, linear
        distinct = len(np.unique(index.fitted.round(8)))
        size = min(20, distinct, int(coefficient_budget(self.outcome)) - 1)
        pieces = [Piece("index", (), [[Line(0)]])] if distinct > 1 else []
        if size >= MIN_DISTINCT:
            pieces = [Piece("s(index)", (), [[Spline.over(0, index.fitted, size)]])]
        self._fit(pieces, index.fitted[None, :], linear)
        self.df += max(index.n_slopes - 1, 0)  # the direction was estimated too

    @cached_property
    def table(self) -> pd.DataFrame:
        """An index that was fitted to these rows is tested as all its columns."""
        smoother, index = self.smoother, self.index
        if index.n_slopes < 2 or not index.is_linear_models or not smoother.pieces:
            return super().table
        columns = index.centred / spread(index.centred)[:, None]
        lines = [[Line(i)] for i in range(len(columns))]
        return smoother.table([Piece("", (), lines)], columns)

    @cached_property
    def equation(self) -> IndexEquation:
        """An error in θ moves each row along the link, and the link's fit with it."""
        smoother, index = self.smoother, self.index
        equation = IndexEquation(
            index.direction, smoother.pieces, smoother.coefficients, np.empty(0)
        )
        basis, turns = smoother.basis(), equation.turns(index.centred)
        solved = smoother.fit.inverse @ basis
        absorbed = solved * smoother.scale**2 @ turns.T
        if index.is_linear_models:
            assert isinstance(self._linear.estimates, GlmEstimates)
            on_theta = self._linear.estimates.influence()[1:] / index.sd
        else:  # a ridge's direction is the best for its curve
            sizes = spread(turns)[:, None]
            rest = (turns - absorbed.T @ basis) / sizes
            information = rest * smoother.scale**2 @ rest.T
            inverse = np.linalg.pinv(information, rcond=1e-3, hermitian=True)
            on_theta = (
                left_out_influence(
                    self.outcome, rest, inverse, smoother.scale, smoother.scores
                )
                / sizes
            )
        on_link = smoother.influence() - absorbed @ on_theta
        covariance = smoother.covariance(np.vstack([on_link, on_theta]))
        return equation._replace(covariance_root=root_of(covariance))


class CalibratedModel(Model):
    """Stine's route to probabilities: a monotone link on a least-squares index."""

    title = "Monotone calibration"

    def __init__(self, training: Training, linear: LinearModel, index: Index) -> None:
        self.training, self.outcome = training, training.sample.outcome
        if training.sample.offsets:
            raise ScopError("Calibration takes no offset. Use refit('ols').")
        self._linear, self.index = linear, index
        outcome = self.outcome
        self._low, self._high = outcome.y.min(), outcome.y.max()
        events = (outcome.y == self._high).astype(float)
        _, risks, self._knots, shares = calibrate(
            self.index.fitted, events, outcome.weights
        )
        if len(shares) > 1:  # a finite sample never proves a risk of 0 or 1
            first, last = (
                risks[self.index.fitted.argmin()],
                risks[self.index.fitted.argmax()],
            )
            low, high = min(first, shares[1] / 2), max(last, (1 + shares[-2]) / 2)
            shares = np.where(shares == 0, low, np.where(shares == 1, high, shares))
        self._heights = self._low + (self._high - self._low) * shares
        self.eta = np.interp(self.index.fitted, self._knots, self._heights)
        self.df = len(shares) + max(self.index.n_slopes - 1, 0)

    @cached_property
    def result(self) -> Any:
        return self._linear.result

    @cached_property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"index": self._knots, "fit": self._heights})

    @cached_property
    def equation(self) -> MonotoneEquation:
        return MonotoneEquation(self.index.direction, self._knots, self._heights)
