"""What every refit offers."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.checks import check_choice, refuse_idle
from scopstats.errors import ScopWarning, counted
from scopstats.features.frames import as_frame
from scopstats.inference.covariance import interval_df
from scopstats.model.fit import Fit
from scopstats.model.outcome import Outcome
from scopstats.model.sampling import read_test_rows
from scopstats.refit import diagnostics
from scopstats.refit.description import sample_facts, share_explained
from scopstats.refit.limits import Limits
from scopstats.refit.predictor import Equation, Predictor
from scopstats.refit.scatter import Scatter
from scopstats.refit.scoring import Scored
from scopstats.refit.training import Training
from scopstats.render.axes import Axes
from scopstats.render.blocks import Block, Facts, Title
from scopstats.render.numbers import number_text
from scopstats.render.summary import Summarised, Summary


class Refit(Summarised, ABC):
    """A model estimated on the terms of a selection; see `Selection.refit`.

    Attributes
    ----------
    table : DataFrame
        A row for each coefficient (OLS and GLM) or term (GAM and index).
    aic : float
        2·df − 2·log-likelihood, on one scale for all refits of a family.
    mse : float
        The mean squared residual on the training rows.
    rsquared : float
        The share of the variance, or of a GLM's deviance, that is explained.
    df : float
        The number of parameters; for a smooth model, the effective number.
    family : str
    terms : list of str
    nobs : int
        The number of training rows.
    result : object
        The statsmodels or pygam object.
    """

    _title: str
    _training: Training
    _outcome: Outcome
    _eta: Floats  # the linear predictor of the training rows
    df: float

    @property
    @abstractmethod
    def table(self) -> pd.DataFrame: ...

    @property
    @abstractmethod
    def result(self) -> Any: ...

    @property
    @abstractmethod
    def _equation(self) -> Equation: ...

    @property
    def _is_straight(self) -> bool:
        return False

    @property
    def _interval_df(self) -> float:
        return interval_df(self._outcome, max(self.nobs - self.df, 1))

    @cached_property
    def _predictor(self) -> Predictor:
        training, outcome, eta = self._training, self._outcome, self._eta
        design, scatter = training.design, None
        if outcome.is_linear and not outcome.is_two_valued:
            df_resid = max(self.nobs - self.df, 1)
            scatter = Scatter.learn(eta, outcome.y - eta, outcome.weights, df_resid)
        variables = design.variables.values()
        return Predictor(
            training.sample.recipe.response.label,
            outcome.family,
            design,
            training.sample.offsets,
            self._equation,
            self._interval_df,
            scatter,
            Limits.learn(variables, training.frame, outcome, eta, self._is_straight),
        )

    @abstractmethod
    def _body(self) -> list[Block]: ...

    @abstractmethod
    def _plots(self) -> dict[str | None, Callable[[Axes | None], Axes]]:
        """The plots of this kind of model, by name; None is the default."""

    @property
    def family(self) -> str:
        return self._outcome.family.name

    @property
    def terms(self) -> list[str]:
        return list(map(self._training.design.label, self._training.design.terms))

    @property
    def effect_label(self) -> str:
        """What the linear predictor measures."""
        name = self._training.sample.recipe.response.label
        scales = {"binomial": "the log odds", "poisson": f"log mean {name}"}
        return f"Effect on {scales.get(self.family, name)}"

    @property
    def nobs(self) -> int:
        return len(self._eta)

    @property
    def aic(self) -> float:
        outcome = self._outcome
        return float(outcome.family.aic(outcome.y, self._eta, outcome.weights, self.df))

    @property
    def mse(self) -> float:
        errors = self._outcome.y - self._outcome.family.mean(self._eta)
        return float(self._outcome.weights @ errors**2 / self.nobs)

    @property
    def rsquared(self) -> float:
        outcome = self._outcome
        deviance = outcome.family.deviance(outcome.y, self._eta, outcome.weights)
        share = 1 - deviance / max(Fit.intercept_only(outcome).deviance, 1e-300)
        return share if abs(share) > 1e-12 else 0.0

    def predict(
        self, data: Any, interval: str | None = None, *, unseen: str = "raise"
    ) -> pd.Series | pd.DataFrame:
        """Predict the response: a mean, a probability or a mean count.

        Parameters
        ----------
        data : DataFrame, dict or list of dicts
            Rows, one record or several. They need only the model's variables.
        interval : {None, "confidence", "prediction"}
            A 95% interval for the mean, or for a new value of a continuous response,
            which is as wide as the training rows scatter near that fitted value.
        unseen : {"raise", "nan"}
            What to do about a level that the training rows did not have.

        Returns
        -------
        Series or DataFrame
            With the index of `data`; given `interval`, the columns are ``fit``,
            ``lower`` and ``upper``.

        Examples
        --------
        >>> from scopstats import load_dataset, stepwise
        >>> cement = load_dataset("cement")
        >>> ols = stepwise("y ~ x1 + x2", cement, rule="bic").refit("ols")
        >>> ols.predict(cement.head(2), interval="prediction").round(1)
            fit  lower  upper
        0  80.1   74.1   86.1
        1  73.3   67.1   79.4
        """
        return self._predictor.predict(data, interval, unseen)

    def scored(self, data: Any = None, unseen: str = "raise") -> Scored:
        """The responses and predictions of the training rows, or of `data`."""
        sample, own = self._training.sample, self._outcome
        classes = (own.y.min(), own.y.max()) if own.is_binary else None
        if data is None:
            mean = own.family.mean(self._eta)
            return Scored(own.y, mean, own.weights, sample.rows.positions, classes)
        frame = as_frame(data)
        y, weights, rows = read_test_rows(sample, frame)
        mean = self.predict(frame, unseen=unseen).to_numpy()[rows]
        scored = Scored(y, mean, weights, rows, classes)
        return scored.without(weights == 0)

    def plot(
        self, kind: str | None = None, ax: Axes | None = None, *, data: Any = None
    ) -> Axes:
        """Draw the model.

        Parameters
        ----------
        kind : str, optional
            By default the "coefficients" of an OLS or GLM, the "index" of an index
            model, or all the partial effects of a GAM. For a GAM, also the name of a
            variable, or "a:b" for two. For any model, "residuals"; and for a binary
            response, "lift" and "calibration".
        ax : matplotlib axes, optional
            An array of them for a plot of several panels.
        data : DataFrame, optional
            Test rows, for "residuals", "lift" and "calibration".

        Returns
        -------
        matplotlib axes, or an array of them

        Examples
        --------
        >>> from scopstats import load_dataset, scop
        >>> fit = scop("compressive_strength ~ cement + age", load_dataset("concrete"))
        >>> fit.refit("gam").plot("age").get_xlabel()
        'age'
        """
        own = self._plots()
        if kind is not None:
            check_choice("kind", kind, [*filter(None, own), *diagnostics.KINDS])
        if kind is None or kind in own:
            refuse_idle("to this plot", data=data is not None)
            return own[kind](ax)
        scored = self.scored(data, unseen="nan")
        if count := int(np.isnan(scored.mean).sum()):
            message = f"{counted(count, 'row')} cannot be predicted, and go undrawn."
            warnings.warn(message, ScopWarning, stacklevel=2)
            scored = scored.without(np.isnan(scored.mean))
        if kind != "residuals":
            return (diagnostics.lift if kind == "lift" else diagnostics.calibration)(
                scored, ax
            )
        name = self._training.sample.recipe.response.label
        name = "probability" if self._outcome.is_logistic else name
        return diagnostics.residuals(scored, self._outcome.family, name, ax)

    def summary(self) -> Summary:
        """The report, with `as_text`, `as_html` and `as_latex`."""
        sample, terms = self._training.sample, " + ".join(self.terms) or "1"
        title = f"{self._title}: {sample.recipe.response.label} ~ {terms}"
        quality = (
            f"{share_explained(self._outcome, self.rsquared)}, "
            f"MSE {number_text(self.mse)}, "
            f"AIC {self.aic:,.1f} on {round(self.df, 1):g} df"
        )
        facts = [*sample_facts(self._training, self._outcome), ("Fit", quality)]
        return Summary([Title(title), Facts(facts), *self._body()])
