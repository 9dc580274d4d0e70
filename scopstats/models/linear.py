"""Least squares and generalised linear models."""

import math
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
from scopstats.fitting.added import ratio
from scopstats.fitting.outcome import Outcome
from scopstats.formula.atoms import columns_of, is_lagged
from scopstats.inference.after_search import interval_given_selection
from scopstats.inference.tails import p_value
from scopstats.inference.wald import wald_columns
from scopstats.models.equations import Equation
from scopstats.models.estimates import Estimates
from scopstats.models.glm_estimates import GlmEstimates
from scopstats.models.likelihood_estimates import LikelihoodEstimates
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
        outcome, family = self.outcome, self.outcome.family
        self.title = "GLM" if self._is_glm else "Least squares"
        if not family.is_glm:
            self.title = f"{family.name.title()} model"
        matrix = training.design.matrix(training.values, len(outcome.y))
        estimator = GlmEstimates if family.is_glm else LikelihoodEstimates
        self.estimates: Estimates = estimator(matrix, outcome)
        count = int(self.estimates.estimable.sum())
        self.eta = self.estimates.eta
        self.df = outcome.n_parameters(count * math.prod(family.shape))
        if count >= self.nobs or (family.is_glm and self.df >= self.nobs):
            raise ScopError(
                f"{counted(self.nobs, 'row')} cannot support {len(matrix) + 1} "
                "coefficients. Estimate on more rows."
            )
        self.df += training.n_directions
        self.is_straight = training.design.is_straight
        estimable = self.estimates.estimable
        self._inputs = list(compress((_INTERCEPT, *training.design.columns), estimable))
        self.columns = self.estimates.named(self._inputs)  # one for each parameter
        self._bennett: dict[int, float] = {}

    @property
    def slopes(self) -> pd.Series:
        if self.outcome.family.shape:
            self.outcome.refuse("One index θ′x", "Use params, or refit('gam').")
        return self.params[[column.name for column in self._inputs[1:]]]

    @property
    def params(self) -> pd.Series:
        names = [column.name for column in self.columns]
        return pd.Series(self.estimates.params, index=names, name="estimate", copy=True)

    def inference(self, level: float = 0.95) -> pd.DataFrame:
        """The table, without Bennett's p-values, which cost more."""
        estimates, n_tests = self.estimates, self.training.n_tests
        errors, df = estimates.std_errors, estimates.df
        table = wald_columns(estimates.params, errors, df, level)
        z, p = ratio(estimates.params, errors), table["p_value"]
        ends, p_search = np.array([table["ci_low"], table["ci_high"]]), p.copy()
        own = np.array([c.term in self.training.thresholds for c in self.columns], bool)
        if own.any():
            tails = (1 - level) / 2, per_test(1 - level, n_tests) / 2
            margins = -special.stdtrit(df, tails)
            given = interval_given_selection(
                np.nan_to_num(z), self._bars(), tails[0], *margins
            )
            ends[:, own] = (errors * given)[:, own]
            p_search[own] = [familywise(each, n_tests) for each in p[own]]
        columns = {
            "estimate": estimates.params,
            "std_error": errors,
            "statistic": z,
            "p_value": p,
            "ci_low": ends[0],
            "ci_high": ends[1],
            "p_search": p_search,
            "term": np.array([c.term_label for c in self.columns], dtype=object),
        }
        return pd.DataFrame(columns, [column.name for column in self.columns])

    def p_bennett(self, places: list[int], plain: Floats) -> Floats:
        """Of some coefficients. For dependent rows its test may be the sharper, so
        their `plain` p-values are its floor."""
        if new := [place for place in places if place not in self._bennett]:
            found = p_value(self.estimates.log_bennett(new))
            self._bennett.update(zip(new, found.tolist(), strict=True))
        p = np.array([self._bennett[place] for place in places], dtype=float)
        if self.outcome.dependence.is_independent:
            return p
        # A series is filtered, which takes away what its own past would explain.
        p[[self._is_own_past(self.columns[place]) for place in places]] = np.nan
        return np.maximum(p, np.nan_to_num(plain))

    def _is_own_past(self, column: DesignColumn) -> bool:
        response = set(columns_of(self.training.sample.response.parts))
        atoms = (self.training.atoms[atom] for atom in column.term or ())
        is_series = self.outcome.dependence.sequence is not None
        return is_series and any(
            is_lagged(a) and response & {*a.columns} for a in atoms
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        table = self.inference()
        bounds = self.p_bennett(list(range(len(table))), table.p_value.to_numpy())
        table.insert(4, "p_bennett", bounds)
        return table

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
        frame = pd.DataFrame(matrix.T, index, [column.name for column in self._inputs])
        has_intercept = not (self.outcome.groups or self.outcome.family.has_baseline)
        return frame if has_intercept else frame.iloc[:, 1:]

    @cached_property
    def result(self) -> Any:
        x = self.design(self.training.values, self.training.frame.index)
        name = self.training.sample.response.label
        return statsmodels_result(self.estimates, x, name, self._is_glm)

    @cached_property
    def equation(self) -> Equation:
        return self.estimates.equation(self.training.design, self.training.values)


def _outcome_for(kind: str | None, training: Training) -> Outcome:
    outcome = training.sample.outcome
    if kind == "ols" and not outcome.family.is_glm:
        outcome.refuse("refit('ols')", "Use refit('glm') or refit('gam').")
    family = LEAST_SQUARES if kind == "ols" else outcome.family
    is_linear_probability = (
        outcome.is_least_squares and np.isin(outcome.y, (0, 1)).all()
    )
    if kind == "glm" and outcome.is_plain and is_linear_probability:
        family = FOR_EVENTS
    if family.name != outcome.family.name and training.sample.offsets:
        other = "glm" if kind == "ols" else "ols"
        raise ScopError(
            f"The offset is on the scale of the {outcome.family.link_name} link, which "
            f"refit({kind!r}) does not use. Use refit({other!r})."
        )
    return replace(outcome, family=family)
