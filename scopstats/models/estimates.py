"""Coefficients with sandwich standard errors and Bennett p-values.

All algebra is done on an orthonormal basis of the standardised columns, so units and
origins cost no precision; one matrix carries the results back.
"""

import warnings
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.data.design import Design, Values
from scopstats.data.variables import accurate_mean, spread
from scopstats.errors import ScopWarning, counted
from scopstats.fitting.added import ratio
from scopstats.fitting.fit import Fit
from scopstats.fitting.newton import firth, firth_outcome
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.span import Span, independent_columns, norms, unit, whitening
from scopstats.inference.bennett import bennett
from scopstats.inference.covariance import (
    left_out_influence,
    root_of,
    row_scores,
    sandwich_covariance,
    standard_errors,
)
from scopstats.inference.dependent import under_dependence
from scopstats.inference.tails import log_chi2_tail, log_f_tail, p_value, t_95
from scopstats.tolerances import LEAST_ROOM, TINY


class Sandwich(NamedTuple):
    covariance: Floats  # on the basis
    std_errors: Floats  # of the coefficients; NaN where one row decides
    pivotal_rows: Mask  # those of leverage 1


class LinearEquation(NamedTuple):
    """On the intercept and the design's columns, less `centre` and over `scale`."""

    centre: Floats
    scale: Floats
    coefficients: Floats  # 0 for a column that the others determine
    covariance_root: Floats  # of those, and of any directions of ridges
    aliases: Floats  # combinations of the columns that were 0 in every training row

    def _columns(self, design: Design, values: Values, n_rows: int) -> Floats:
        return _standardised(design.matrix(values, n_rows), self.centre, self.scale)

    def eta(self, design: Design, values: Values, n_rows: int) -> Floats:
        columns = self._columns(design, values, n_rows)
        gaps = np.abs(self.aliases @ columns).max(axis=0, initial=0)
        if count := int((gaps > 1e-3 * np.abs(columns).max(axis=0)).sum()):
            warnings.warn(
                f"The training data could not estimate the combination of values in "
                f"{counted(count, 'row')}, such as an empty cell of two factors. Their "
                "predictions take its effect to be 0.",
                ScopWarning,
                stacklevel=4,
            )
        return np.where(
            np.isnan(columns).any(axis=0), np.nan, self.coefficients @ columns
        )

    def gradients(self, design: Design, values: Values, n_rows: int) -> Floats:
        turns = design.direction_gradients(
            self.coefficients[1:] / self.scale, values, n_rows
        )
        return np.vstack([self._columns(design, values, n_rows), turns])

    def sd(self, design: Design, values: Values, n_rows: int) -> Floats:
        gradients = self.gradients(design, values, n_rows)
        return standard_errors(self.covariance_root, gradients)


def _standardised(columns: Floats, centre: Floats, scale: Floats) -> Floats:
    standard = (columns - centre[:, None]) / scale[:, None]
    return np.vstack([np.ones(columns.shape[1]), standard])


class Estimates:
    """The fit of `outcome` on an intercept and the K × n `columns`.

    A column that those before it span is left out, and is False in `estimable`.
    """

    def __init__(self, columns: Floats, outcome: Outcome) -> None:
        self.outcome = outcome
        self._centre = accurate_mean(columns)
        self._scale = spread(columns - self._centre[:, None])
        standard = (
            _standardised(columns, self._centre, self._scale) * outcome.root_weights
        )
        q, r = np.linalg.qr(standard.T)
        self.estimable = independent_columns(unit(r.T))
        if not self.estimable.all():
            q, r = np.linalg.qr(standard[self.estimable].T)
        self._to_basis = np.linalg.inv(r).T
        self._aliases = standard[~self.estimable] @ q
        unstandardise = np.diag(1 / np.append(1, self._scale))
        unstandardise[0, 1:] = -self._centre / self._scale
        self._to_params = (
            unstandardise[self.estimable][:, self.estimable] @ self._to_basis.T
        )
        keys = [(), *range(1, len(r))]
        span = Span(q.T.copy(), dict(zip(keys, unit(r.T)[:, None, :], strict=True)))
        self._fit = Fit(outcome, span, Fit.intercept_only(outcome))
        self.separated = np.zeros(len(outcome.y), dtype=bool)
        self.eta = self._fit.eta
        if not outcome.is_least_squares and self._fit.maximum.diverging.any():
            self.separated = self._fit.maximum.diverging
            self.eta = firth(self._columns, outcome)
        self._scores = outcome.scores(self.eta)
        # Projecting the level apart keeps a distant origin out of the slopes.
        level = self.eta - outcome.offset
        self._coefficients = self._columns @ (outcome.weights * (level - level.mean()))
        self._coefficients[0] += level.mean() * r[0, 0]
        self.params = self._to_params @ self._coefficients

    @property
    def _columns(self) -> Floats:
        return self._fit.span.basis / self.outcome.root_weights

    def equation(self, design: Design, values: Values) -> LinearEquation:
        to_basis = np.zeros((len(self._to_basis), len(self.estimable)))
        to_basis[:, self.estimable] = self._to_basis
        equation = LinearEquation(
            self._centre,
            self._scale,
            self._coefficients @ to_basis,
            root_of(self.sandwich.covariance) @ to_basis,
            np.eye(len(self.estimable))[~self.estimable] - self._aliases @ to_basis,
        )
        gradients = equation.gradients(design, values, len(self.eta))
        if len(gradients) == len(self.estimable):
            return equation
        # The directions of ridges were estimated too.
        scale = self.outcome.row_scale(self.eta)
        scaled = gradients * scale
        sizes = np.maximum(norms(scaled), TINY)
        whiten = whitening(scaled / sizes[:, None]) / sizes
        leverage = ((whiten @ scaled) ** 2).sum(axis=0)
        influence = row_scores(self.outcome, whiten @ gradients, scale, self._scores)
        df_resid = len(self.eta) - len(whiten)
        covariance = sandwich_covariance(self.outcome, influence, leverage, df_resid)
        return equation._replace(covariance_root=root_of(covariance) @ whiten)

    @cached_property
    def _bread(self) -> Floats:
        scaled = self._columns * self.outcome.row_scale(self.eta)
        return np.linalg.inv(scaled @ scaled.T)

    def influence(self) -> Floats:
        """How the coefficients would move, were each unit left out."""
        scale = self.outcome.row_scale(self.eta)
        return self._to_params @ left_out_influence(
            self.outcome, self._columns, self._bread, scale, self._scores
        )

    def covariance(self, is_hc0: bool = False) -> Floats:
        if is_hc0:
            influence = self._to_params @ self._bread @ (self._columns * self._scores)
            return influence @ influence.T
        return self._to_params @ self.sandwich.covariance @ self._to_params.T

    @property
    def working_outcome(self) -> Outcome:
        """The data of which these are the maximum-likelihood estimates."""
        if self.separated.any():
            return firth_outcome(self._columns, self.outcome, self.eta)
        return self.outcome

    @property
    def df(self) -> float:
        """For the t distribution of a coefficient; infinite for the normal."""
        return self.outcome.interval_df(self._fit.df_resid)

    @cached_property
    def sandwich(self) -> Sandwich:
        scale, bread = self.outcome.row_scale(self.eta), self._bread
        solved = bread @ self._columns
        leverage = np.einsum("kn,kn->n", solved, self._columns) * scale**2
        pivotal = leverage > 1 - LEAST_ROOM
        covariance = sandwich_covariance(
            self.outcome,
            row_scores(self.outcome, solved, scale, self._scores * ~pivotal),
            leverage,
            self._fit.df_resid,
        )
        size = norms(self._to_params)
        rows = self._to_params / size[:, None]
        variance, model_based = (
            (rows @ v * rows).sum(axis=1) for v in (covariance, bread)
        )
        if self.separated.any():  # residuals near 0 would flatter the sandwich
            variance = np.maximum(variance, model_based)
        decided = ((rows @ (solved[:, pivotal] * scale[pivotal])) ** 2).sum(
            axis=1
        ) > 1e-10 * model_based
        std_errors = np.where(decided, np.nan, size * np.sqrt(np.maximum(variance, 0)))
        return Sandwich(covariance, std_errors, pivotal)

    def inference(self) -> dict[str, Floats]:
        """The numeric columns of the coefficient table."""
        std_errors = self.sandwich.std_errors
        statistic = ratio(self.params, std_errors)
        squared = np.nan_to_num(statistic) ** 2
        is_normal = np.isinf(self.df)
        log_p = (
            log_chi2_tail(squared, 1) if is_normal else log_f_tail(squared, 1, self.df)
        )
        margin, log_bennett = t_95(self.df) * std_errors, self._log_bennett()
        if not self.outcome.dependence.is_independent:  # its test may be the sharper
            log_bennett = np.maximum(log_bennett, log_p)
        return {
            "estimate": self.params,
            "std_error": std_errors,
            "statistic": statistic,
            "p_value": np.where(np.isnan(std_errors), np.nan, p_value(log_p)),
            "p_bennett": p_value(log_bennett),
            "ci_low": self.params - margin,
            "ci_high": self.params + margin,
        }

    def _log_bennett(self) -> Floats:
        """Each coefficient is tested against the model without it."""
        fit, log_p = self._fit, []
        directions = self._to_params / norms(self._to_params)[:, None]
        for key, own in zip(fit.span.coordinates, directions[:, None, :], strict=True):
            rest = Fit(self.outcome, fit.span.without(key, own), fit)
            column = own @ fit.span.basis / self.outcome.root_weights
            added = rest.each_added(column)
            log_p.append(under_dependence(bennett, added)[0])
        return np.array(log_p)
