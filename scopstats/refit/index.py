"""Single-index models: the response as an unknown function of θ′x."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.errors import ScopError
from scopstats.features.design import Values
from scopstats.features.variables import accurate_mean
from scopstats.model.calibration import calibrate
from scopstats.refit.base import Refit
from scopstats.refit.gam import MIN_DISTINCT, SmoothRefit, coefficient_budget, spline
from scopstats.refit.linear import LinearRefit
from scopstats.refit.smoother import Piece
from scopstats.refit.training import Training
from scopstats.render import model_charts
from scopstats.render.axes import Axes, one_axes
from scopstats.render.blocks import Block, Notes, Table
from scopstats.render.numbers import number_text


class Index:
    """θ′x, centred and of variance 1, along `slopes` on the model's columns.

    By default they are the model's own.
    """

    def __init__(
        self, training: Training, linear: LinearRefit, slopes: pd.Series | None = None
    ) -> None:
        self._design = training.design
        slopes = linear.params.iloc[1:] if slopes is None else slopes
        names = [column.name for column in self._design.columns]
        self._places = [names.index(name) for name in slopes.index]
        columns = self._design.matrix(training.values, linear.nobs)[self._places]
        self._centre, self.n_slopes = accurate_mean(columns)[:, None], len(slopes)
        index = slopes.to_numpy() @ (columns - self._centre)
        sd = index.std(ddof=1) or 1.0
        self.theta, self.fitted = (slopes / sd).rename("theta"), index / sd

    def __call__(self, values: Values, n_rows: int) -> Floats:
        columns = self._design.matrix(values, n_rows)[self._places]
        return self.theta.to_numpy() @ (columns - self._centre)

    def weights_table(self) -> Table:
        labels = (self._design.columns[place].label for place in self._places)
        rows = [
            [label, number_text(w)] for label, w in zip(labels, self.theta, strict=True)
        ]
        return Table(["", "θ"], rows, footer="The index θ′x has variance 1.")


def _link_plots(
    index: Index, training: Training, eta: Floats
) -> dict[str | None, Callable[[Axes | None], Axes]]:
    return dict.fromkeys((None, "index"), partial(_plot_link, index, training, eta))


def _plot_link(index: Index, training: Training, eta: Floats, ax: Axes | None) -> Axes:
    outcome, recipe = training.sample.outcome, training.sample.recipe
    y, name = outcome.y, recipe.response.label
    if recipe.event is not None:
        name = f"Probability that {name} = {recipe.event}"
    elif recipe.offsets:
        y = y - outcome.offset if outcome.is_linear else y / np.exp(outcome.offset)
        name += ", net of the offset"
    curve = index.fitted, outcome.family.mean(eta - outcome.offset)
    labels = "Index θ′x", name
    return model_charts.link((index.fitted, y), curve, labels, one_axes(ax))


class IndexRefit(SmoothRefit):
    _title = "Single-index model"

    def __init__(self, training: Training, linear: LinearRefit, index: Index) -> None:
        import pygam

        self._training, self._outcome = training, training.sample.outcome
        self._index = index
        distinct = len(np.unique(self._index.fitted.round(8)))
        size = min(20, distinct, int(coefficient_budget(self._outcome)) - 1)
        pieces = [Piece("index", [pygam.l(0, penalties=None)])] * (distinct > 1)
        if size >= MIN_DISTINCT:
            pieces = [Piece("s(index)", [spline(0, self._index.fitted, size)], True)]
        self._fit(pieces, linear)
        self.df += max(self._index.n_slopes - 1, 0)  # the direction was estimated too

    def features(self, values: Values, n_rows: int) -> Floats:
        return self._index(values, n_rows)[:, None]

    def _plots(self) -> dict[str | None, Callable[[Axes | None], Axes]]:
        return _link_plots(self._index, self._training, self._eta)

    def _body(self) -> list[Block]:
        weights = [self._index.weights_table()] * bool(self._index.n_slopes)
        return [*weights, *super()._body()]


class CalibratedRefit(Refit):
    """Stine's route to probabilities: a monotone link on a least-squares index."""

    _title = "Monotone calibration"

    def __init__(self, training: Training, linear: LinearRefit, index: Index) -> None:
        self._training, self._outcome = training, training.sample.outcome
        if training.sample.offsets:
            raise ScopError("Calibration takes no offset. Use refit('ols').")
        self._linear, self._index = linear, index
        outcome = self._outcome
        self._low, self._high = outcome.y.min(), outcome.y.max()
        events = (outcome.y == self._high).astype(float)
        _, risks, self._knots, shares = calibrate(
            self._index.fitted, events, outcome.weights
        )
        if len(shares) > 1:  # a finite sample never proves a risk of 0 or 1
            first, last = (
                risks[self._index.fitted.argmin()],
                risks[self._index.fitted.argmax()],
            )
            low, high = min(first, shares[1] / 2), max(last, (1 + shares[-2]) / 2)
            shares = np.where(shares == 0, low, np.where(shares == 1, high, shares))
        self._heights = self._low + (self._high - self._low) * shares
        self._eta = np.interp(self._index.fitted, self._knots, self._heights)
        self.df = len(shares) + max(self._index.n_slopes - 1, 0)

    @property
    def result(self) -> Any:
        return self._linear.result

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"index": self._knots, "fit": self._heights})

    def _predict(self, values: Values, n_rows: int) -> Floats:
        index = self._index(values, n_rows)
        return np.where(
            np.isnan(index), np.nan, np.interp(index, self._knots, self._heights)
        )

    def _plots(self) -> dict[str | None, Callable[[Axes | None], Axes]]:
        return _link_plots(self._index, self._training, self._eta)

    def _prediction_sd(self, values: Values, n_rows: int) -> Floats:
        raise ScopError(
            "Calibration gives no intervals. Use refit('glm') or refit('gam')."
        )

    def _body(self) -> list[Block]:
        rows = [
            [number_text(k), number_text(h)]
            for k, h in zip(self._knots, self._heights, strict=True)
        ]
        weights = [self._index.weights_table()] * bool(self._index.n_slopes)
        note = (
            "Predictions join these points with straight lines, and are flat outside."
        )
        return [*weights, Table(["θ′x", "Fit"], rows), Notes([note])]
