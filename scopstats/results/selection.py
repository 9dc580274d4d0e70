"""The result of a search."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from scopstats.checks import (
    check_choice,
    check_count,
    check_progress,
    check_seed,
    check_share,
    refuse_idle,
)
from scopstats.errors import ScopError
from scopstats.features.frames import as_new_rows, fetch
from scopstats.features.ridges import RidgeDesign
from scopstats.formula.atoms import term_label
from scopstats.refit import diagnostics
from scopstats.refit.base import Refit
from scopstats.refit.gam import GamRefit
from scopstats.refit.index import CalibratedRefit, Index, IndexRefit
from scopstats.refit.linear import LinearRefit
from scopstats.refit.ridge_plots import plot_ridges
from scopstats.refit.training import Training
from scopstats.render import search_charts
from scopstats.render.axes import Axes
from scopstats.render.summary import Summarised, Summary
from scopstats.results.explanation import Explanation
from scopstats.results.record import Account, Record
from scopstats.results.report import report
from scopstats.results.stability import Stability

_STEP_COLUMNS = (
    "action",
    "term",
    "df",
    "p_value",
    "threshold",
    "rsquared",
    "statistic",
)


class Searcher(Protocol):
    """Runs the search again, for what needs the candidates."""

    def explain(self, term: str) -> Explanation: ...

    def every_z(self) -> pd.DataFrame: ...

    def stability(
        self,
        runs: int,
        share: float,
        rng: np.random.Generator,
        progress: bool | str,
        own: "Selection",
    ) -> Stability: ...


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Summarised):
    """The terms that a search chose, and the model that they make.

    It prints as its report. It is immutable, and computes costly parts on first use.
    A pickle of it holds only the columns that the model uses.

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
    _searcher: Searcher | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Selection, (self._record, self._training)

    @property
    def _again(self) -> Searcher:
        if self._searcher is None:
            raise ScopError(
                "This needs the candidates, which a pickle or a copy does not carry. "
                "Run the selection again."
            )
        return self._searcher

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
        """The number of rows on which the model is estimated."""
        return len(self._training.frame)

    @property
    def held_out(self) -> pd.Index:
        """The labels of the rows that `holdout=` kept from the search."""
        index = self._training.frame.index
        return index[:0] if self._training.searched is None else index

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
        """A row for each move, with its p-value, its threshold and its `statistic`.

        That is the classical F, or its logistic form; for `cop` and `siri`, a χ².
        """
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

    def predict(
        self, data: Any, unseen: str = "raise", *, interval: str | None = None
    ) -> pd.Series | pd.DataFrame:
        """Predict the left side of the formula: a mean, a probability or a mean count.

        Parameters
        ----------
        data : DataFrame, dict or list of dicts
            Rows, one record or several. They need only `variables`, and the columns
            of an offset.
        unseen : {"raise", "nan"}
            What to do about a level that the training rows did not have.
        interval : {None, "confidence", "prediction"}
            A 95% interval for the mean, or for a new value of a continuous response.

        Returns
        -------
        Series or DataFrame
            With the index of `data`; given `interval`, the columns are ``fit``,
            ``lower`` and ``upper``. A row is NaN if it lacks a value that no training
            row lacked.

        Examples
        --------
        >>> from scopstats import load_dataset, stepwise
        >>> fit = stepwise("y ~ x1 + x2", load_dataset("cement"), rule="bic")
        >>> fit.predict({"x1": [7, 11], "x2": [26, 56]}).round(1).tolist()
        [80.1, 105.8]
        """
        return self._model._predictor.predict(data, interval, unseen)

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
        frame = fetch(as_new_rows(data), self.variables)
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
            Rows to use in place of those of the search, or of the held-out ones.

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

    def explain(self, term: str) -> Explanation:
        """Say why a term is in the model, or is not.

        The first call runs the search again.

        Parameters
        ----------
        term : str
            One term, as in a formula: ``"age"``, ``"a:b"``, ``"I(x**2)"``.

        Returns
        -------
        Explanation

        Examples
        --------
        >>> from scopstats import load_dataset, stepwise
        >>> why = stepwise("y ~ .", load_dataset("cement")).explain("x2")
        >>> why.status, why.rival, round(why.correlation, 2)
        ('rejected', 'x4', -0.97)
        """
        return self._again.explain(term)

    def stability(
        self,
        runs: int = 100,
        *,
        share: float = 0.5,
        seed: int | np.random.Generator = 0,
        progress: bool | str = "auto",
    ) -> Stability:
        """Repeat the search on subsamples, and count what it selects.

        No row is drawn twice, as that would inflate the tests. Clusters stay whole,
        events are shared out evenly, and held-out rows stay out.

        Parameters
        ----------
        runs : int, default 100
        share : float, default 0.5
            The share of the rows, or clusters, in each subsample.
        seed : int or numpy.random.Generator, default 0
        progress : {"auto", True, False}

        Returns
        -------
        Stability

        Examples
        --------
        >>> from scopstats import simulate, stepwise
        >>> fit = stepwise("y ~ .", simulate.minster(1).data)
        >>> shares = fit.stability(runs=20).variables
        >>> sorted(shares[shares > 0.9].index)
        ['x1', 'x2', 'x6', 'x7']
        """
        check_count("runs", runs, least=1)
        check_share("share", share)
        check_seed(seed)
        check_progress(progress)
        rng = np.random.default_rng(seed)
        return self._again.stability(runs, share, rng, progress, self)

    def plot(
        self, kind: str = "path", ax: Axes | None = None, *, data: Any = None
    ) -> Axes:
        """Draw the search or its model.

        Parameters
        ----------
        kind : str, default "path"
            - "path": each move's p-value against its threshold
            - "halfnormal": every listed candidate against what noise would give
            - "wealth": the wealth of each expert of an auction
            - "coefficients": with their 95% intervals
            - "index": y against θ′x with its link, or each ridge of a nonlinear model
            - "residuals": against the fitted values
            - "lift", "calibration": for a binary response
        ax : matplotlib axes, optional
            An array of them for several ridges.
        data : DataFrame, optional
            Test rows, for "residuals", "lift" and "calibration".

        Returns
        -------
        matplotlib axes, or an array of them

        Examples
        --------
        >>> from scopstats import load_dataset, scop
        >>> scop("Status ~ .", load_dataset("credit")).plot("lift").get_ylabel()
        'Share of events found'
        """
        own = ("path", "halfnormal", "wealth", "index")
        check_choice("kind", kind, (*own, "coefficients", *diagnostics.KINDS))
        if kind not in own:
            return self._model.plot(kind, ax, data=data)
        refuse_idle("to this plot", data=data is not None)
        if kind == "path":
            moves = list(self._record.steps)
            if miss := self._record.nearest_miss:
                moves.append({"action": "miss", **miss._asdict()})
            return search_charts.path(pd.DataFrame(moves, columns=_STEP_COLUMNS), ax)
        if kind == "halfnormal":
            return search_charts.half_normal(self._again.every_z(), ax)
        if kind == "wealth":
            if self._record.method.ledgers is None:
                raise ScopError("Only an auction has wealth. Use plot('path').")
            return search_charts.wealth(self._record.method.ledgers, ax)
        if self._training.ridges:
            return plot_ridges(self._training, self._model, ax)
        return self.refit("index").plot(ax=ax)

    def _leading_ridge(self) -> pd.Series | None:
        """Its slopes, under the names of the linear model's columns."""
        design = self._training.design
        if not isinstance(design, RidgeDesign):
            return None
        names = {c.term: c.name for c in self._training.without_ridges().design.columns}
        return pd.Series(
            design.slopes[0], [names[(a,)] for a in design.ridges[0].atoms]
        )
