"""The result of a search."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scopstats.api.explanation import Explanation
from scopstats.api.fitted import Fitted
from scopstats.api.refit import Refit
from scopstats.api.rerun import Rerun
from scopstats.api.shrunk import ShrunkRefit
from scopstats.api.stability import Stability
from scopstats.api.validation import Validation
from scopstats.checks import (
    check_choice,
    check_count,
    check_progress,
    check_seed,
    check_share,
    refuse_idle,
)
from scopstats.data.frames import as_new_rows, fetch
from scopstats.errors import ScopError
from scopstats.formula.atoms import term_label
from scopstats.models.index import Index
from scopstats.models.linear import LinearModel
from scopstats.models.refits import REFITS, SHRUNK, refitted
from scopstats.models.training import Training
from scopstats.nonlinear.report import plot_ridges
from scopstats.nonlinear.training import RidgeTraining
from scopstats.report import diagnostics, search_charts
from scopstats.report.axes import Axes
from scopstats.report.refits import plot_model
from scopstats.report.render.summary import Summary
from scopstats.report.selection import selection_report
from scopstats.search.record import Account, Record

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
class Selection(Fitted):
    """The terms that a search chose, and the model that they make.

    It prints as its report. It is immutable, and computes costly parts on first use.
    To keep its model without the rows, use `save`.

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
    _rerun: Rerun | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Selection, (self._record, self._training)

    @property
    def _again(self) -> Rerun:
        if self._rerun is None:
            raise ScopError(
                "This needs the candidates, which a pickle or a copy does not carry. "
                "Run the selection again."
            )
        return self._rerun

    @cached_property
    def _model(self) -> LinearModel:  # type: ignore[override]
        return LinearModel(self._training)

    @property
    def selected(self) -> list[str]:
        """The terms that earned their place, in order of entry."""
        roles, atoms = self._record.roles, self._training.atoms
        return [term_label(term, atoms) for term in roles if roles[term] == "selected"]

    @property
    def terms(self) -> list[str]:
        """All terms of the model, whether kept, selected or parents."""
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
        """The coefficients with sandwich errors, intervals and p-values.

        For a selected term `ci_low`, `ci_high` and `p_search` allow for the search.
        `p_value` and `p_bennett` do not.
        """
        return self._model.table.copy()

    @property
    def steps(self) -> pd.DataFrame:
        """A row for each move, with its p-value, its threshold and its `statistic`.

        That is the classical F, or its logistic form; for `cop` and `siri`, a χ².
        """
        steps = list(self._record.steps)
        columns = [*_STEP_COLUMNS, *self._record.step_columns]
        return pd.DataFrame(steps, pd.RangeIndex(1, len(steps) + 1), columns)

    @property
    def alternatives(self) -> dict[str, pd.Series]:
        """For each selected term, the terms that the data cannot tell from it.

        Each has a weight: its share of the likelihood in that place. They add up to
        at least 0.95. A nonlinear or a sliced search has none.
        """
        sets = self._record.alternatives.items()
        return {term: pd.Series(weights, name="weight") for term, weights in sets}

    @property
    def skipped(self) -> pd.DataFrame:
        """The candidates that could not be tested: their `term` and the `reason`."""
        return pd.DataFrame(self._record.skipped.items(), columns=["term", "reason"])

    @property
    def experts(self) -> pd.DataFrame:
        """For each expert of an auction, its `tests`, `discoveries` and `wealth`."""
        accounts = list(self._record.accounts)
        return pd.DataFrame(accounts, columns=Account._fields).set_index("expert")

    @property
    def theta(self) -> pd.Series:
        """SCOP's direction: the slopes, scaled so that θ′x has variance 1.

        For a nonlinear model it is the direction of the first ridge.
        """
        training = self._training
        return Index(training.linear(), self._model, training.leading_slopes()).theta

    @property
    def ridges(self) -> pd.DataFrame:
        """A nonlinear model's `weight` on each standardised `term` of each `ridge`."""
        rows = (
            self._training.weights()
            if isinstance(self._training, RidgeTraining)
            else []
        )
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
        return selection_report(self._record, self._model)

    def predict(
        self,
        data: Any,
        unseen: str = "raise",
        *,
        interval: str | None = None,
        times: Any = None,
        unlog: bool = False,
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
            of `times`. A row is NaN if it lacks a value that no training row lacked.

        Examples
        --------
        >>> from scopstats import load_dataset, stepwise
        >>> fit = stepwise("y ~ x1 + x2", load_dataset("cement"), rule="bic")
        >>> fit.predict({"x1": [7, 11], "x2": [26, 56]}).round(1).tolist()
        [80.1, 105.8]
        """
        return self._predictor.predict(data, interval, unseen, times, unlog)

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
        kind : {"ols", "glm", "gam", "index", "shrunk"}
            "gam" gives each numeric variable a smooth and each product a tensor.
            "index" fits a smooth link on θ′x, or a monotone one after least squares
            on a binary response. "shrunk" is the best predictor: it adds every other
            variable of the formula, with curves and pairs, all shrunk towards 0.
        data : DataFrame, optional
            Rows to use in place of those of the search, or of the held-out ones.

        Returns
        -------
        Refit
            For "shrunk", a `ShrunkRefit`.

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
        check_choice("kind", kind, REFITS)
        if kind == SHRUNK:
            return ShrunkRefit(self._again.shrunk(data))
        return Refit(refitted(kind, self._training, data, self._model))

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
        >>> why = stepwise("y ~ .", load_dataset("cement")).explain("x4")
        >>> why.status, why.rival, round(why.correlation, 2)
        ('rejected', 'x2', -0.97)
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
        return self._again.stability(
            runs, share, rng, progress, self.terms, self.variables
        )

    def validate(
        self,
        folds: int = 10,
        *,
        refit: str | None = None,
        seed: int | np.random.Generator = 0,
        progress: bool | str = "auto",
    ) -> Validation:
        """Score the whole search on rows that it has not seen.

        The rows are cut into folds. Each is predicted by a new search of the others.
        Clusters stay whole. A series is predicted only from its past, and its folds
        are its second half. Any `holdout` is ignored.

        Parameters
        ----------
        folds : int, default 10
        refit : {"gam", "index", "shrunk"}, optional
            Score that refit of each search, and not its own model.
        seed : int or numpy.random.Generator, default 0
        progress : {"auto", True, False}

        Returns
        -------
        Validation

        Examples
        --------
        >>> from scopstats import simulate, stepwise
        >>> market = simulate.stock_market().data  # nothing but noise
        >>> scores = stepwise("y ~ .", market, rule="aic").validate().table
        >>> bool(scores.apparent.rsquared > 0 > scores.validated.rsquared)
        True
        """
        check_count("folds", folds, least=2)
        if refit is not None:
            check_choice("refit", refit, ("gam", "index", SHRUNK))
        check_seed(seed)
        check_progress(progress)
        return self._again.validate(folds, refit, np.random.default_rng(seed), progress)

    def plot(
        self, kind: str = "path", ax: Axes | None = None, *, data: Any = None
    ) -> Axes:
        """Draw the search or its model.

        Parameters
        ----------
        kind : str, default "path"
            - "path": each move's p-value against its threshold
            - "alternatives": each selected term's weight, and those of its alternatives
            - "halfnormal": every listed candidate against what noise would give
            - "wealth": the wealth of each expert of an auction
            - "coefficients": for one standard deviation, with their 95% intervals
            - "forest": the estimates or ratios, with intervals and reference levels
            - "index": y against θ′x with its link, or each ridge of a nonlinear model
            - "residuals": against the fitted values
            - "lift", "calibration": for a response with classes
            - "survival": a Cox model's curves at three risks, or for the rows of `data`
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
        own = ("path", "halfnormal", "alternatives", "wealth", "index")
        check_choice(
            "kind",
            kind,
            (*own, "coefficients", "forest", "survival", *diagnostics.KINDS),
        )
        if kind not in own:
            return plot_model(self._model, kind, ax, data)
        refuse_idle("to this plot", data=data is not None)
        if kind == "path":
            moves = list(self._record.steps)
            if miss := self._record.nearest_miss:
                moves.append({"action": "miss", **miss._asdict()})
            return search_charts.path(pd.DataFrame(moves, columns=_STEP_COLUMNS), ax)
        if kind == "halfnormal":
            return search_charts.half_normal(self._again.every_z(), ax)
        if kind == "alternatives":
            return search_charts.alternatives(self._record.alternatives, ax)
        if kind == "wealth":
            if self._record.ledgers is None:
                raise ScopError("Only an auction has wealth. Use plot('path').")
            return search_charts.wealth(self._record.ledgers, ax)
        if isinstance(self._training, RidgeTraining):
            return plot_ridges(self._training, self._model, ax)
        return self.refit("index").plot(ax=ax)
