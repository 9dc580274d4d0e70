"""The result of a search."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from scopstats.checks import check_choice
from scopstats.features.ridges import RidgeDesign
from scopstats.formula.atoms import term_label
from scopstats.refit.base import Refit
from scopstats.refit.gam import GamRefit
from scopstats.refit.index import CalibratedRefit, Index, IndexRefit
from scopstats.refit.linear import LinearRefit
from scopstats.refit.training import Training
from scopstats.render.summary import Summarised, Summary
from scopstats.results.record import Account, Record
from scopstats.results.report import report

_STEP_COLUMNS = (
    "action",
    "term",
    "df",
    "p_value",
    "threshold",
    "rsquared",
    "statistic",
)


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Summarised):
    """The terms that a search chose, and the model that they make.

    It prints as its report. It is immutable, computes costly parts on first use, and
    holds only the columns that the model uses.

    Examples
    --------
    >>> from scopstats import load_dataset, stepwise
    >>> cement = load_dataset("cement")
    >>> fit = stepwise("y ~ .", cement, rule="fixed", test="classical", alpha=0.06)
    >>> fit.selected
    ['x1', 'x2']
    >>> fit.steps[["action", "term", "statistic"]].round(2)
      action term  statistic
    1    add   x4      22.80
    2    add   x1     108.22
    3    add   x2       5.03
    4   drop   x4       1.86
    >>> fit.table[["estimate", "std_error"]].round(3)
               estimate  std_error
    Intercept    52.577      2.308
    x1            1.468      0.143
    x2            0.662      0.045
    """

    _record: Record
    _training: Training

    @cached_property
    def _model(self) -> LinearRefit:
        return LinearRefit(self._training)

    @property
    def selected(self) -> list[str]:
        """The terms that earned their place, in order of entry."""
        roles, atoms = self._record.roles, self._training.atoms
        return [term_label(term, atoms) for term in roles if roles[term] == "selected"]

    @property
    def terms(self) -> list[str]:
        """All terms of the model: kept, selected and parents."""
        return [
            term_label(t, self._training.atoms)
            for t in sorted(self._record.roles, key=len)
        ]

    @property
    def variables(self) -> list[Hashable]:
        """The data columns that the model's terms use."""
        return self._training.frame.columns.tolist()

    @property
    def formula(self) -> str:
        """The model as plain patsy text, without its offset."""
        return self._training.formula

    @property
    def n_candidates(self) -> int:
        """The number of terms that the search could choose among."""
        return sum(self._record.candidates.values())

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return len(self._training.frame)

    @property
    def rsquared(self) -> float:
        """The share of the variance, or of a GLM's deviance, that is explained."""
        return self._model.rsquared

    @property
    def params(self) -> pd.Series:
        """The coefficients, under patsy's names."""
        return self._model.params

    @property
    def table(self) -> pd.DataFrame:
        """The coefficients with HC3 or clustered errors, and Bennett p-values."""
        return self._model.table

    @property
    def steps(self) -> pd.DataFrame:
        """A row for each move, with its p-value, its threshold and its classical F."""
        steps = list(self._record.steps)
        columns = [*_STEP_COLUMNS, *self._record.method.step_columns]
        return pd.DataFrame(steps, pd.RangeIndex(1, len(steps) + 1), columns)

    @property
    def skipped(self) -> pd.DataFrame:
        """The candidates that could not be tested: their `term` and the `reason`."""
        return pd.DataFrame(self._record.skipped.items(), columns=["term", "reason"])

    @property
    def experts(self) -> pd.DataFrame:
        """For each expert of an auction, its `tests`, `discoveries` and `wealth`."""
        accounts = list(self._record.method.accounts)
        return pd.DataFrame(accounts, columns=Account._fields).set_index("expert")

    @property
    def theta(self) -> pd.Series:
        """SCOP's direction: the slopes, scaled so that θ′x has variance 1.

        For a nonlinear model it is the direction of the first ridge.
        """
        training = self._training.without_ridges()
        return Index(training, self._model, self._leading_ridge()).theta

    @property
    def ridges(self) -> pd.DataFrame:
        """A nonlinear model's `weight` on each standardised `term` of each `ridge`."""
        rows = [
            (number, self._training.atoms[atom].label, weight)
            for number, ridge in enumerate(self._training.ridges, 1)
            for atom, weight in zip(ridge.atoms, ridge.weights, strict=True)
        ]
        return pd.DataFrame(rows, columns=["ridge", "term", "weight"])

    def summary(self) -> Summary:
        """The report, with `as_text`, `as_html` and `as_latex`.

        Examples
        --------
        >>> from scopstats import load_dataset, scop
        >>> fit = scop("compressive_strength ~ .", load_dataset("concrete"))
        >>> fit.summary().as_text().splitlines()[0]
        'SCOP selection: compressive_strength ~ .'
        """
        return report(self._record, self._training, self._model)

    def predict(self, data: Any, unseen: str = "raise") -> pd.Series:
        """Predict the left side of the formula: a mean, a probability or a mean count.

        Parameters
        ----------
        data : DataFrame
            Needs only `variables`, and the columns of an offset.
        unseen : {"raise", "nan"}
            What to do about a level that the training rows did not have.

        Returns
        -------
        Series
            With the index of `data`. A row is NaN if it lacks a value that no
            training row lacked.

        Examples
        --------
        >>> from scopstats import load_dataset, stepwise
        >>> fit = stepwise("y ~ x1 + x2", load_dataset("cement"), rule="bic")
        >>> fit.predict({"x1": [7, 11], "x2": [26, 56]}).round(1).tolist()
        [80.1, 105.8]
        """
        return self._model.predict(data, unseen=unseen)

    def design(self, data: Any, unseen: str = "raise") -> pd.DataFrame:
        """The model's columns, intercept first, for use in any other tool.

        Parameters
        ----------
        data, unseen
            As for `predict`.

        Examples
        --------
        >>> from scopstats import load_dataset, stepwise
        >>> cement = load_dataset("cement")
        >>> stepwise("y ~ x1 + x2", cement, rule="bic").design(cement.head(1))
           Intercept    x2   x1
        0        1.0  26.0  7.0
        """
        frame = self._training.rows_of(data, with_offset=False)
        return self._model.design(
            self._training.design.encode(frame, unseen), frame.index
        )

    def refit(self, kind: str, data: Any = None) -> Refit:
        """Estimate another kind of model on the same terms.

        Parameters
        ----------
        kind : {"ols", "glm", "gam", "index"}
            "gam" gives each numeric variable a smooth and each product a tensor.
            "index" fits a smooth link on θ′x, or a monotone one after least squares
            on a binary response.
        data : DataFrame, optional
            Rows to use in place of those of the search.

        Returns
        -------
        Refit

        Examples
        --------
        >>> from scopstats import load_dataset, scop
        >>> concrete = load_dataset("concrete")
        >>> fit = scop("compressive_strength ~ cement + water + age", concrete)
        >>> gam = fit.refit("gam")
        >>> sorted(gam.table.index)
        ['s(age)', 's(cement)', 's(water)']
        >>> gam.mse < fit.refit("ols").mse
        True
        """
        check_choice("kind", kind, ("ols", "glm", "gam", "index"))
        training = self._training.without_ridges(pairs=kind == "gam")
        training = training if data is None else training.on(data)
        if kind in ("ols", "glm"):
            return LinearRefit(training, kind)
        linear = self._model if training is self._training else LinearRefit(training)
        if kind == "gam":
            return GamRefit(training, linear)
        index = Index(training, linear, self._leading_ridge())
        outcome = training.sample.outcome
        if outcome.is_linear and outcome.is_two_valued and not self._training.ridges:
            return CalibratedRefit(training, linear, index)
        return IndexRefit(training, linear, index)

    def _leading_ridge(self) -> pd.Series | None:
        """Its slopes, under the names of the linear model's columns."""
        design = self._training.design
        if not isinstance(design, RidgeDesign):
            return None
        names = {c.term: c.name for c in self._training.without_ridges().design.columns}
        return pd.Series(
            design.slopes[0], [names[(a,)] for a in design.ridges[0].atoms]
        )
