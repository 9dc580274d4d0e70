"""A model that is estimated anew on the terms of a selection."""

from typing import Any

import pandas as pd

from scopstats.api.fitted import Fitted
from scopstats.models.linear import LinearModel
from scopstats.models.model import Model
from scopstats.report.axes import Axes
from scopstats.report.refits import plot_model, refit_report
from scopstats.report.render.summary import Summary


class Refit(Fitted):
    """A model estimated on the terms of a selection; see `Selection.refit`."""

    def __init__(self, model: Model) -> None:
        self._model = model

    @property
    def table(self) -> pd.DataFrame:
        """A row for each coefficient (OLS and GLM) or term (GAM and index); for a
        shrunk model, each variable or pair."""
        return self._model.table.copy()

    @property
    def params(self) -> pd.Series:
        """The coefficients of an OLS or a GLM."""
        if not isinstance(self._model, LinearModel):
            raise AttributeError("A smooth model has no params. Use table or plot().")
        return self._model.params

    @property
    def aic(self) -> float:
        """2·df − 2·log-likelihood, on one scale for all refits of a family."""
        return self._model.aic

    @property
    def mse(self) -> float:
        """The mean squared residual on the training rows."""
        return self._model.mse

    @property
    def rsquared(self) -> float:
        """The share of the variance, or of a GLM's deviance, that is explained."""
        return self._model.rsquared

    @property
    def df(self) -> float:
        """The number of parameters; for a smooth model, the effective number."""
        return self._model.df

    @property
    def family(self) -> str:
        """The name of the response's family."""
        return self._model.outcome.family.name

    @property
    def terms(self) -> list[str]:
        """The terms of the model."""
        return self._model.terms

    @property
    def nobs(self) -> int:
        """The number of training rows."""
        return self._model.nobs

    @property
    def result(self) -> Any:
        """The statsmodels or pygam object, which is made on first use."""
        return self._model.result

    def predict(
        self,
        data: Any,
        interval: str | None = None,
        *,
        unseen: str = "raise",
        times: Any = None,
        unlog: bool = False,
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
        times : list of numbers, optional
            For a Cox model, the times at which to give the probability of surviving.
            Without them it gives the hazard, relative to a row of the columns' means.
        unlog : bool, default False
            For a model of ``log(y)``, predict the mean of y itself.

        Returns
        -------
        Series or DataFrame
            With the index of `data`; given `interval`, the columns are ``fit``,
            ``lower`` and ``upper``. There is a column for each of several classes, or
            of `times`.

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
        return self._predictor.predict(data, interval, unseen, times, unlog)

    def plot(
        self, kind: str | None = None, ax: Axes | None = None, *, data: Any = None
    ) -> Axes:
        """Draw the model.

        Parameters
        ----------
        kind : str, optional
            By default the "coefficients" of an OLS or GLM, which also has a "forest";
            the "index" of an index model; or all the partial effects of a GAM. For a
            GAM, also the name of a variable, or "a:b" for two. A shrunk model has
            those for its nine chief variables, and "importance". For any model,
            "residuals"; for a response with classes, "lift" and "calibration"; for a
            Cox model, "survival".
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
        return plot_model(self._model, kind, ax, data)

    def summary(self) -> Summary:
        """The report, with `as_text`, `as_html` and `as_latex`."""
        return refit_report(self._model)
