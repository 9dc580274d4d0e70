"""Least squares and generalised linear models."""

from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from scopstats.arrays import Floats
from scopstats.data.design import DesignColumn, Values
from scopstats.errors import ScopError, counted
from scopstats.families import FOR_EVENTS, LEAST_SQUARES
from scopstats.fitting.outcome import Outcome
from scopstats.inference.after_search import interval_given_selection
from scopstats.inference.tails import t_95
from scopstats.models.estimates import Estimates, LinearEquation
from scopstats.models.model import Model
from scopstats.models.statsmodels_result import statsmodels_result
from scopstats.models.training import Training
from scopstats.multitest.rules import familywise, per_test
from scopstats.tolerances import TINY

_INTERCEPT = DesignColumn("Intercept", "Intercept", (), "Intercept")


class LinearModel(Model):
    """`kind` is "ols" or "glm"; by default, whichever the family calls for."""

    def __init__(self, training: Training, kind: str | None = None) -> None:
        self.training = training
        self.outcome = _outcome_for(kind, training)
        self._is_glm = kind == "glm" or not self.outcome.is_least_squares
        self.title = "GLM" if self._is_glm else "Least squares"
        matrix = training.design.matrix(training.values, len(self.outcome.y))
        self.estimates = Estimates(matrix, self.outcome)
        self.eta, self.df = self.estimates.eta, len(self.estimates.params)
        if self.df >= self.nobs:
            raise ScopError(
                f"{counted(self.nobs, 'row')} cannot support {len(matrix) + 1} "
                "coefficients. Estimate on more rows."
            )
        self.df += training.n_directions
        self.is_straight = training.design.is_straight
        self.columns = list(
            compress((_INTERCEPT, *training.design.columns), self.estimates.estimable)
        )

    @property
    def params(self) -> pd.Series:
        names = [column.name for column in self.columns]
        return pd.Series(self.estimates.params, index=names, name="estimate", copy=True)

    @cached_property
    def table(self) -> pd.DataFrame:
        terms = [column.term_label for column in self.columns]
        plain = self.estimates.inference()
        own = [column.term in self.training.thresholds for column in self.columns]
        df, n_tests = self.estimates.df, self.training.n_tests
        best = [familywise(p, n_tests) for p in plain["p_value"]]
        margins = t_95(df), -special.stdtrit(df, per_test(0.05, n_tests) / 2)
        low, high = plain["std_error"] * interval_given_selection(
            np.nan_to_num(plain["statistic"]), self._bars(), *margins
        )
        allowing = {
            "ci_low": np.where(own, low, plain["ci_low"]),
            "ci_high": np.where(own, high, plain["ci_high"]),
            "p_search": np.where(own, best, plain["p_value"]),
        }
        return pd.DataFrame({**plain, **allowing, "term": terms}, self.params.index)

    def _bars(self) -> Floats:
        """The |t| that each coefficient needed for its term to be selected. In a term
        of several columns, the others may have done part of that, or all."""
        bars, covariance = np.zeros(len(self.columns)), self.estimates.covariance()
        errors, df = np.sqrt(np.maximum(covariance.diagonal(), TINY)), self.estimates.df
        z = self.estimates.params / errors
        for term, level in self.training.thresholds.items():
            own = [i for i, column in enumerate(self.columns) if column.term == term]
            if len(own) == 1:
                bars[own] = -special.stdtrit(df, max(level, TINY) / 2)
            elif own:
                sizes = errors[own]
                inverse = np.linalg.pinv(
                    covariance[np.ix_(own, own)] / sizes / sizes[:, None]
                )
                others = z[own] @ inverse @ z[own] - z[own] ** 2
                needed = special.chdtri(len(own), max(level, TINY)) - others
                bars[own] = np.sqrt(np.maximum(needed, 0))
        return bars

    def design(self, values: Values, index: pd.Index) -> pd.DataFrame:
        matrix = self.training.design.matrix(values, len(index))
        matrix = np.vstack([np.ones(len(index)), matrix])[self.estimates.estimable]
        return pd.DataFrame(matrix.T, index=index, columns=self.params.index)

    @cached_property
    def result(self) -> Any:
        x = self.design(self.training.values, self.training.frame.index)
        name = self.training.sample.response.atom.label
        return statsmodels_result(self.estimates, x, name, self._is_glm)

    @cached_property
    def equation(self) -> LinearEquation:
        return self.estimates.equation(self.training.design, self.training.values)


def _outcome_for(kind: str | None, training: Training) -> Outcome:
    outcome = training.sample.outcome
    family = LEAST_SQUARES if kind == "ols" else outcome.family
    if kind == "glm" and outcome.is_least_squares and np.isin(outcome.y, (0, 1)).all():
        family = FOR_EVENTS
    if family.name != outcome.family.name and training.sample.offsets:
        other = "glm" if kind == "ols" else "ols"
        raise ScopError(
            f"The offset is on the scale of the {outcome.family.link_name} link, which "
            f"refit({kind!r}) does not use. Use refit({other!r})."
        )
    return replace(outcome, family=family)
