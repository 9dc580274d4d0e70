"""What every kind of fitted model has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd

from scopstats.arrays import Floats
from scopstats.data.frames import as_frame
from scopstats.families import FAMILIES
from scopstats.fitting.fit import Fit
from scopstats.fitting.new_rows import outcome_on
from scopstats.fitting.outcome import Outcome
from scopstats.inference.covariance import standard_errors
from scopstats.inference.tails import t_95
from scopstats.models.baselines import Classes, baseline_of
from scopstats.models.equations import ClassEquations, Equation
from scopstats.models.group_effects import FixedEffect, GroupIndex
from scopstats.models.limits import Limits
from scopstats.models.predictor import Predictor
from scopstats.models.scatter import Scatter
from scopstats.models.scoring import Scored, scored
from scopstats.models.smearing import Logarithm, Smearing
from scopstats.models.training import Training
from scopstats.tolerances import TINY


class Model(ABC):
    """A model with its training rows. Its `predictor` is the same without them."""

    title: str
    training: Training
    outcome: Outcome
    eta: Floats  # the linear predictor of the training rows
    df: float
    least_df = 1  # for the t distribution of an interval
    is_straight = False  # whether it is a sum of plain columns
    is_smooth = True  # whether its slope at a point is worth reading

    @cached_property
    @abstractmethod
    def table(self) -> pd.DataFrame: ...

    @cached_property
    @abstractmethod
    def equation(self) -> Equation: ...

    @cached_property
    @abstractmethod
    def result(self) -> Any:
        """The same model as another library's object."""

    @cached_property
    def predictor(self) -> Predictor:
        training, outcome, eta = self.training, self.outcome, self.eta
        design, scatter, df_resid = training.design, None, max(self.nobs - self.df, 1)
        if outcome.is_least_squares and not outcome.is_two_valued:
            scatter = Scatter.learn(eta, outcome.y - eta, outcome.weights, df_resid)
            scatter = scatter._replace(df=max(scatter.df, self.least_df))
        smearing = None
        if scatter and self.log_of:
            smearing = Smearing.learn(
                self.log_of, eta, outcome.y - eta, outcome.weights
            )
        shift, fixed_effects = outcome.offset, []
        if outcome.group_means and outcome.has_fixed_effects:
            shift = eta - self.equation.eta(design, training.values, self.nobs)
            effects = outcome.group_means.effects(shift - outcome.offset)
            indices = map(GroupIndex.of, training.sample.groupings)
            fixed_effects = list(map(FixedEffect, indices, effects))
        fitted = observed = outcome.family.mean(eta - shift)
        if outcome.family.is_glm:
            observed = replace(outcome, offset=shift).net_of_offset()
        # Probabilities, of classes or of survival, are bounded in any case.
        is_straight = self.is_straight or not outcome.family.is_glm
        variables = design.variables.values()
        return Predictor(
            training.sample.response.label,
            FAMILIES[outcome.family.name],
            design,
            training.sample.offsets,
            self.equation,
            outcome.interval_df(max(df_resid, self.least_df)),
            scatter,
            Limits.learn(variables, training.frame, fitted, observed, is_straight),
            fixed_effects,
            baseline_of(outcome, eta, training.sample.groupings),
            smearing,
        )

    @property
    def log_of(self) -> Logarithm | None:
        """If the left side is a logarithm."""
        return Logarithm.of(self.training.sample.response.parts[0])

    @property
    def terms(self) -> list[str]:
        return list(map(self.training.design.label, self.training.terms))

    @property
    def nobs(self) -> int:
        return len(self.outcome.y)

    @property
    def aic(self) -> float:
        """As statsmodels counts it: the dispersion is not a parameter."""
        y, weights = self.outcome.y, self.outcome.weights
        return float(
            2 * (self.df - self.outcome.family.log_likelihood(y, self.eta, weights))
        )

    @property
    def mse(self) -> float:
        return self.scored().mse

    @cached_property
    def rsquared(self) -> float:
        null = max(Fit.intercept_only(self.outcome).deviance, TINY)
        share = 1 - self.outcome.deviance(self.eta) / null
        return share if abs(share) > 1e-12 else 0.0

    def scored(self, data: Any = None, unseen: str = "raise") -> Scored:
        """The responses and predictions of the training rows, or of `data`."""
        sample, own = self.training.sample, self.outcome
        classes = (own.y.min(), own.y.max()) if own.is_binary else None
        if data is None:
            mean = own.family.mean(self.eta)
            if own.family.classes and isinstance(self.predictor.baseline, Classes):
                mean = self.predictor.baseline.probabilities(self.eta)
            return scored(own, mean, sample.rows.positions, classes)
        frame = as_frame(data)
        outcome, rows = outcome_on(sample, frame)
        mean = self.predictor.predict(frame, None, unseen).to_numpy()[rows]
        return scored(outcome, mean, rows, classes).without(outcome.weights == 0)


class CurvedModel(Model):
    """One that is read from plots of its effects."""

    @cached_property
    @abstractmethod
    def equations(self) -> Sequence[Any]:
        """One for each linear predictor."""

    @cached_property
    def equation(self) -> Equation:
        has_classes = self.outcome.family.shape
        return ClassEquations(self.equations) if has_classes else self.equations[0]

    def contrast(self, equation: Any, *frames: pd.DataFrame) -> tuple[Floats, Floats]:
        """The predictor less its mean over the second frame, and half its interval."""
        design, _ = self.training.with_lags_as_columns
        x, others = (
            equation.gradients(design, design.encode(f), len(f)) for f in frames
        )
        x -= others.mean(axis=1, keepdims=True)
        sd = standard_errors(equation.covariance_root, x)
        return equation.coefficients @ x, t_95(self.predictor.df) * sd
