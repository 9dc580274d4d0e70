"""The estimates of a GLM, with HC3 or clustered errors and Bennett p-values."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Mask
from scopstats.data.design import Design, DesignColumn, Values
from scopstats.fitting.fit import Fit
from scopstats.fitting.groups import GroupMeans
from scopstats.fitting.last_added import each_added_last
from scopstats.fitting.newton import firth, firth_outcome
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.span import norms, whitening
from scopstats.inference.bennett import bennett
from scopstats.inference.covariance import (
    left_out_influence,
    root_of,
    row_scores,
    sandwich_covariance,
)
from scopstats.inference.dependent import under_dependence
from scopstats.models.equations import LinearEquation
from scopstats.models.estimates import Estimates
from scopstats.tolerances import LEAST_ROOM, TINY

_FEW_CLUSTERS = 500


class Sandwich(NamedTuple):
    covariance: Floats  # on the basis
    std_errors: Floats  # of the coefficients; NaN where one row decides
    pivotal_rows: Mask  # those of leverage 1


class GlmEstimates(Estimates):
    def _solve(self) -> None:
        outcome = self.outcome
        self._fit = Fit(outcome, self._span, Fit.intercept_only(outcome))
        self.df = outcome.interval_df(self._fit.df_resid)
        # Fixed effects take the place of the intercept.
        self._first = int(outcome.has_fixed_effects)
        self._to_params = (self._unstandardise @ self._to_basis.T)[self._first :]
        self.separated = np.zeros(len(outcome.y), dtype=bool)
        self.eta = self._fit.eta
        if not outcome.is_least_squares and self._fit.maximum.diverging.any():
            self.separated = self._fit.maximum.diverging
            self.eta = firth(self._columns, outcome)
        self._scores = outcome.scores(self.eta)
        # Projecting the level apart keeps a distant origin out of the slopes.
        level = self.eta - outcome.offset
        self._coefficients = self._columns @ (outcome.weights * (level - level.mean()))
        self._coefficients[0] += level.mean() / self._to_basis[0, 0]
        self.params = self._to_params @ self._coefficients

    def named(self, columns: list[DesignColumn]) -> list[DesignColumn]:
        return columns[self._first :]

    @cached_property
    def _group_means(self) -> GroupMeans | None:
        """Under the weights of the fit, which are Firth's under separation."""
        groups = self.outcome.groups
        if groups and self.separated.any():
            return GroupMeans(groups, self.outcome.at(self.eta).information)
        return self._fit.group_means

    @property
    def _within(self) -> Floats:
        means, is_done = self._group_means, self.outcome.is_least_squares
        return means.within(self._columns) if means and not is_done else self._columns

    def equation(self, design: Design, values: Values) -> LinearEquation:
        root = root_of(self.sandwich.covariance) @ self._to_basis
        equation = self._equation(self._coefficients @ self._to_basis, root)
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
        scaled = self._within * self.outcome.row_scale(self.eta)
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
    def std_errors(self) -> Floats:
        return self.sandwich.std_errors

    @property
    def pivotal_rows(self) -> Mask:
        return self.sandwich.pivotal_rows

    @cached_property
    def sandwich(self) -> Sandwich:
        scale, bread = self.outcome.row_scale(self.eta), self._bread
        columns, means = self._within, self._group_means
        solved, absorbed = bread @ columns, means.leverage if means else 0.0
        own = np.einsum("kn,kn->n", solved, columns) * scale**2
        leverage = own + absorbed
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
        # A row that is alone in its group decides nothing but that group's effect.
        is_alone = own - scale**2 / (scale @ scale) < LEAST_ROOM
        return Sandwich(covariance, std_errors, pivotal & ~is_alone)

    def understatement(self, places: list[int]) -> Floats:
        """HC3 has its correction. For clusters, the jackknife is one."""
        units = self.outcome.dependence.units(len(self.eta))
        if not 2 < units.max() + 1 <= min(_FEW_CLUSTERS, len(units) - 1):
            return np.ones(len(places))
        columns, scale = self._within, self.outcome.row_scale(self.eta)
        information, moves = np.linalg.inv(self._bread), []
        # A column that lies within one cluster has no information without it.
        information += 1e-9 * np.diag(information.diagonal())
        for rows in pd.Series(units).groupby(units).indices.values():
            own = columns[:, rows] * scale[rows]
            step = np.linalg.solve(
                information - own @ own.T, columns[:, rows] @ self._scores[rows]
            )
            moves.append(self._to_params[places] @ step)
        errors = np.sqrt(np.square(moves).sum(axis=0) * (1 - 1 / len(moves)))
        return np.fmax(errors / np.maximum(self.std_errors[places], TINY), 1)

    def log_bennett(self, places: list[int]) -> Floats:
        """Each coefficient is tested against the model without it."""
        if not self.outcome.is_plain:
            return super().log_bennett(places)
        keys, own = list(self._fit.span.coordinates), self._to_params[places]
        additions = each_added_last(
            self._fit, [keys[place] for place in places], own / norms(own)[:, None]
        )
        return np.array([under_dependence(bennett, each)[0] for each in additions])
