"""Estimators for scikit-learn's pipelines and searches."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from scopstats.api.auction import auction
from scopstats.api.scop import scop
from scopstats.api.selection import Selection
from scopstats.api.sliced import cop, siri
from scopstats.api.stepwise import stepwise
from scopstats.arrays import Floats, Mask
from scopstats.checks import check_choice
from scopstats.data.frames import as_frame
from scopstats.errors import ScopError, counted, listed
from scopstats.families import FOR_EVENTS, LEAST_SQUARES
from scopstats.families.multinomial import Multinomial
from scopstats.fitting.usable import MIN_ROWS
from scopstats.formula.atoms import Column
from scopstats.undocumented import stored_blocks

_METHODS: dict[str, Any] = {f.__name__: f for f in (scop, stepwise, auction, cop, siri)}


def _sparse_frame(matrix: Any) -> pd.DataFrame:
    matrix = matrix.astype(float)  # flags are numbers, as they are in an array
    matrix.sum_duplicates()
    frame = pd.DataFrame.sparse.from_spmatrix(matrix)
    for _, column in stored_blocks(frame):  # pandas 3 would take the zeros as missing
        if column.fill_value != 0:
            column.fill_value = 0.0
    return frame


class _Estimator(BaseEstimator):
    def __init__(
        self,
        formula: str = ".",
        *,
        method: str = "scop",
        alpha: float = 0.05,
        max_terms: int | None = None,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.formula, self.method, self.alpha = formula, method, alpha
        self.max_terms, self.options = max_terms, options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        tags.input_tags.sparse = True
        return tags

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """A frame keeps its text and categories; an array's columns are x0, x1, ..."""
        is_frame = hasattr(X, "columns")
        if is_frame and not isinstance(as_frame(X), pd.DataFrame):
            raise ScopError("The estimators need X in memory. Pass X.compute().")
        checked = validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csc",
            skip_check_array=is_frame,
            ensure_all_finite="allow-nan",
            ensure_min_samples=MIN_ROWS if reset else 1,
        )
        if sparse.issparse(checked):
            frame = _sparse_frame(checked)
        else:  # a new frame, on the same values
            frame = pd.DataFrame(as_frame(X) if is_frame else checked, copy=False)
            frame = frame.copy(deep=False)
        numbered = [f"x{j}" for j in range(frame.shape[1])]
        frame.columns = getattr(self, "feature_names_in_", numbered)
        return frame

    def _response(self, y: Any) -> Any:
        if y is None:
            raise ScopError("fit requires y to be passed, but the target y is None.")
        name = getattr(y, "name", None)
        self._response_name = name if isinstance(name, str) else "y"
        y = column_or_1d(y, warn=True)
        return check_array(y, ensure_2d=False, dtype=None, input_name="y")

    def _select(self, frame: pd.DataFrame, y: Any, **implied: Any) -> Selection:
        check_choice("method", self.method, _METHODS)
        check_consistent_length(frame, y)
        if not isinstance(self.formula, str) or "~" in self.formula.partition("`")[0]:
            raise ScopError("formula= is the right side alone, such as '.' or '.**2'.")
        for option in {"alpha", "max_terms"} & set(self.options or {}):
            raise ScopError(
                f"{option}= is the estimator's own. Take it out of options=."
            )
        name = self._response_name
        while name in frame.columns:
            name += "_"
        data = frame.copy(deep=False)
        with warnings.catch_warnings():  # to join them as pandas advises would copy
            warnings.simplefilter("ignore", pd.errors.PerformanceWarning)
            data[name] = y
        return _METHODS[self.method](
            f"{Column(name).label} ~ {self.formula}",
            data,
            alpha=self.alpha,
            max_terms=self.max_terms,
            **(implied | (self.options or {})),
        )


class ScopSelector(SelectorMixin, _Estimator):
    """Keeps the columns that the selected terms use.

    y is a quantity or has classes. The codes of three classes count as numbers, unless
    ``options={"family": "multinomial"}``.

    Parameters
    ----------
    formula : str, default "."
        The right side of a formula. The columns of an array are x0, x1, ...
    method : {"scop", "stepwise", "auction", "cop", "siri"}
    alpha : float, default 0.05
    max_terms : int, optional
    options : dict, optional
        Any other options of the method.

    Attributes
    ----------
    selection_ : Selection

    Examples
    --------
    >>> from scopstats import simulate
    >>> data = simulate.minster(3).data
    >>> selector = ScopSelector(options={"nonlinear": True})
    >>> selector.fit(data.drop(columns="y"), data.y).get_feature_names_out().tolist()
    ['x1', 'x2', 'x6', 'x7']
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Run the search."""
        frame = self._frame(X, reset=True)
        self.selection_ = self._select(frame, self._response(y))
        self._support = frame.columns.isin(self.selection_.variables)
        return self

    def transform(self, X: Any) -> Any:
        """The selected columns."""
        # scikit-learn keeps the dtypes of pandas frames only.
        return super().transform(as_frame(X) if hasattr(X, "columns") else X)

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self._support


class _Predictor(_Estimator):
    def __init__(
        self,
        formula: str = ".",
        *,
        method: str = "scop",
        alpha: float = 0.05,
        max_terms: int | None = None,
        options: dict[str, Any] | None = None,
        refit: str | None = None,
        unseen: str = "raise",
    ) -> None:
        super().__init__(
            formula, method=method, alpha=alpha, max_terms=max_terms, options=options
        )
        self.refit, self.unseen = refit, unseen

    def _fit(self, frame: pd.DataFrame, y: Any, family: str) -> None:
        check_choice("unseen", self.unseen, ("raise", "mean"))
        self.selection_ = fit = self._select(frame, y, family=family)
        self.model_ = fit if self.refit is None else fit.refit(self.refit)

    def _predict_mean(self, X: Any) -> Floats:
        check_is_fitted(self)
        frame = self._frame(X, reset=False)
        mean = self.model_.predict(frame, unseen="nan")
        is_blank = pd.DataFrame(mean).isna().any(axis=1).to_numpy()
        if self.unseen == "raise" and is_blank.any():
            row, design = frame[is_blank][:1], self.model_._predictor.design
            blank = [
                design.variables[atom].atom.label
                for atom, values in design.encode(row, "nan").items()
                if np.isnan(design.numbers(atom, {atom: values})).any()
            ]
            raise ScopError(
                f"{counted(int(is_blank.sum()), 'row')} cannot be predicted. The "
                f"first has a new level or a gap in {listed(blank, 2)}. "
                "Recode or fill it, or set unseen='mean'."
            )
        return mean.to_numpy()


class ScopRegressor(RegressorMixin, _Predictor):
    """Selects terms, and predicts from them.

    Parameters
    ----------
    formula, method, alpha, max_terms, options
        As for `ScopSelector`. Counts need ``options={"family": "poisson"}``.
    refit : {None, "ols", "glm", "gam", "index", "shrunk"}
        The model that predicts; by default the selection's own.
    unseen : {"raise", "mean"}
        For a row with a level or a gap that training lacked: an error, or the mean
        response. Cross-validation on rare levels needs "mean".

    Attributes
    ----------
    selection_ : Selection
    model_ : Selection or Refit

    Examples
    --------
    >>> from scopstats import load_dataset
    >>> X = load_dataset("concrete")
    >>> y = X.pop("compressive_strength")
    >>> ScopRegressor(refit="gam").fit(X, y).score(X, y) > 0.85
    True
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Run the search, and the refit if there is one."""
        frame, y = self._frame(X, reset=True), self._response(y)
        self._fit(frame, y.astype(float), LEAST_SQUARES.name)
        self._mean = float(y.astype(float).mean())
        return self

    def predict(self, X: Any) -> Floats:
        """The predicted means."""
        return np.nan_to_num(self._predict_mean(X), nan=self._mean)


class ScopClassifier(ClassifierMixin, _Predictor):
    """Selects terms for a logistic or a multinomial model, and predicts from them.

    Parameters
    ----------
    formula, method, alpha, max_terms, options, refit, unseen
        As for `ScopRegressor`. Classes that are in order as `classes_` has them may
        take ``options={"family": "ordinal"}``.

    Attributes
    ----------
    classes_ : ndarray
        Of two, the second is the event.
    selection_ : Selection
    model_ : Selection or Refit

    Examples
    --------
    >>> from scopstats import load_dataset
    >>> X = load_dataset("credit")
    >>> y = X.pop("Status")
    >>> ScopClassifier().fit(X, y).predict(X.head(3)).tolist()
    ['good', 'good', 'bad']
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Run the search, and the refit if there is one."""
        frame, y = self._frame(X, reset=True), self._response(y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ScopError("y has only one class, so there is nothing to explain.")
        if "event" in (self.options or {}):
            raise ScopError("The event is always classes_[1]. Remove event=.")
        family = FOR_EVENTS.name if len(self.classes_) == 2 else Multinomial.name
        self._fit(frame, codes, family)
        self._shares = np.bincount(codes) / len(codes)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        table = np.clip(self._predict_mean(X), 0, 1)  # least squares can leave [0, 1]
        if table.ndim == 1:
            table = np.column_stack([1 - table, table])
        return np.where(np.isnan(table), self._shares, table)

    def predict(self, X: Any) -> Any:
        """The more probable class."""
        place = self.predict_proba(X).argmax(axis=1)
        return self.classes_[place]
