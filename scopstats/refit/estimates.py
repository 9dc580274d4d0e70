"""Coefficients with sandwich standard errors and Bennett p-values.

All algebra is done on an orthonormal basis of the standardised columns, so units and
origins cost no precision; one matrix carries the results back.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from scopstats.arrays import Floats, Mask
from scopstats.features.variables import accurate_mean, spread
from scopstats.inference.bennett import bennett
from scopstats.inference.tails import log_chi2_tail, log_f_tail, p_value
from scopstats.inference.trial import Trial, ratio
from scopstats.model import glm
from scopstats.model.fit import Fit
from scopstats.model.outcome import Outcome
from scopstats.model.span import Span, independent_columns, norms, unit


class Sandwich(NamedTuple):
    covariance: Floats  # on the basis
    std_errors: Floats  # of the coefficients; NaN where one row decides
    pivotal_rows: Mask  # those of leverage 1


class Estimates:
    """The fit of `outcome` on an intercept and the K × n `columns`.

    A column that those before it span is left out, and is False in `estimable`.
    """

    def __init__(self, columns: Floats, outcome: Outcome) -> None:
        self.outcome = outcome
        self._centre = accurate_mean(columns)
        self._scale = spread(columns - self._centre[:, None])
        standard = self._standardised(columns) * outcome.root_weights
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
        if not outcome.is_linear and self._fit.maximum.diverging.any():
            self.separated = self._fit.maximum.diverging
            self.eta = glm.firth(self._columns, outcome).eta
        # Projecting the level apart keeps a distant origin out of the slopes.
        level = self.eta - outcome.offset
        self._coefficients = self._columns @ (outcome.weights * (level - level.mean()))
        self._coefficients[0] += level.mean() * r[0, 0]
        self.params = self._to_params @ self._coefficients

    @property
    def _columns(self) -> Floats:
        return self._fit.span.basis / self.outcome.root_weights

    def _standardised(self, columns: Floats) -> Floats:
        standard = (columns - self._centre[:, None]) / self._scale[:, None]
        return np.vstack([np.ones(columns.shape[1]), standard])

    def _on_basis(self, columns: Floats) -> Floats:
        return self._to_basis @ self._standardised(columns)[self.estimable]

    def predict(self, columns: Floats) -> Floats:
        """The linear predictor, without the offset."""
        slopes = self._coefficients @ self._to_basis
        return slopes @ self._standardised(columns)[self.estimable]

    def prediction_sd(self, columns: Floats) -> Floats:
        rows = self._on_basis(columns)
        return np.sqrt(
            np.maximum((rows * (self.sandwich.covariance @ rows)).sum(axis=0), 0)
        )

    def not_estimable(self, columns: Floats) -> Mask:
        """Rows whose prediction would depend on which aliased column was left out."""
        if self.estimable.all():
            return np.zeros(columns.shape[1], dtype=bool)
        standard = self._standardised(columns)
        gap = standard[~self.estimable] - self._aliases @ self._on_basis(columns)
        return np.abs(gap).max(axis=0) > 1e-3 * np.abs(standard).max(axis=0)

    @property
    def working_outcome(self) -> Outcome:
        """The data of which these are the maximum-likelihood estimates."""
        if self.separated.any():
            return glm.firth_outcome(self._columns, self.outcome, self.eta)
        return self.outcome

    @property
    def df(self) -> float:
        """For the t distribution of a coefficient; infinite for the normal."""
        if self.outcome.clusters is not None:
            return self.outcome.n_clusters - 1
        return self._fit.df_resid if self.outcome.is_linear else np.inf

    @cached_property
    def sandwich(self) -> Sandwich:
        from statsmodels.stats import sandwich_covariance as sandwiches

        outcome, columns = self.outcome, self._columns
        scaled = columns * glm.row_scale(outcome, self.eta)
        bread = np.linalg.inv(scaled @ scaled.T)
        influence = bread @ scaled
        room = 1 - (scaled * influence).sum(axis=0)
        pivotal = room < 1e-8
        errors = (
            outcome.weights * (outcome.y - outcome.family.mean(self.eta)) * ~pivotal
        )
        if outcome.clusters is None:
            # statsmodels' own HC3 is HC0 for a GLM, so we hand it the scores.
            scores = columns * (errors / np.where(pivotal, 1, room))
            covariance = sandwiches.cov_white_simple(
                (scores.T, bread), use_correction=False
            )
        else:
            covariance = sandwiches.cov_cluster(
                ((columns * errors).T, bread), outcome.clusters, use_correction=False
            )
            covariance *= outcome.n_clusters / (outcome.n_clusters - 1)
            if outcome.is_linear:  # as R's vcovCL does
                covariance *= (self._fit.n_rows - 1) / max(self._fit.df_resid, 1)
        size = norms(self._to_params)
        rows = self._to_params / size[:, None]
        variance, model_based = (
            (rows @ v * rows).sum(axis=1) for v in (covariance, bread)
        )
        if self.separated.any():  # residuals near 0 would flatter the sandwich
            variance = np.maximum(variance, model_based)
        decided = ((rows @ influence[:, pivotal]) ** 2).sum(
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
        margin = special.stdtrit(self.df, 0.975) * std_errors
        return {
            "estimate": self.params,
            "std_error": std_errors,
            "statistic": statistic,
            "p_value": np.where(np.isnan(std_errors), np.nan, p_value(log_p)),
            "p_bennett": p_value(self._log_bennett()),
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
            log_p.append(bennett(Trial.of_columns(rest, column))[0])
        return np.array(log_p)
