"""What a model implies on the scale of its response, averaged over rows.

Each effect is a difference between two predictions of every row. Its standard error
is by the delta method.
"""

from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from scopstats.arrays import Floats
from scopstats.data.columns import as_factor, as_numbers, missing_rows
from scopstats.data.frames import as_frame, fetch
from scopstats.data.subgroups import subgroups
from scopstats.data.variables import Variable
from scopstats.errors import ScopError, listed
from scopstats.families.ordinal import OrdinalLikelihood
from scopstats.fitting.groups import GroupMeans
from scopstats.fitting.weights import weights_of_new_rows
from scopstats.formula.atoms import Expression, Missingness, columns_of, is_lagged
from scopstats.inference.wald import wald_table
from scopstats.models.baselines import Classes
from scopstats.models.model import Model

_STEP = 1e-5  # of a standard deviation
_WIDE_STEP = 0.25  # where a slope at a point means little
_MOST_LEVELS = 1_000


class _Change(NamedTuple):
    """Of one column, from `low` to `high` in each row, and what to divide by."""

    label: str
    low: Any
    high: Any
    size: Floats | float


class _Prediction(NamedTuple):
    """Of C classes, or of one mean, by L linear predictors."""

    values: Floats  # C × n
    slopes: Floats  # C × L × n, in the linear predictors
    gradients: Floats  # of a linear predictor, in its parameters
    on_cutpoints: Floats  # the density at each


def average_effects(model: Model, name: Any, by: Hashable, data: Any) -> pd.DataFrame:
    predictor, variables = model.predictor, model.training.design.variables.values()
    valued = [v for v in variables if not isinstance(v.atom, Missingness)]
    known = {str(each): each for each in columns_of(v.atom for v in valued)}
    for each in valued:
        if each.atom.label == str(name) and str(name) not in known:
            raise ScopError(
                f"effects() moves a column of the data, and {name} is a term. Name "
                f"{each.atom.columns[0]!r}, or read the term's coefficient in tidy()."
            )
    if str(name) not in known:
        raise ScopError(
            f"{name!r} is not among the model's variables ({listed(known) or 'none'}), "
            "so it has no effect there. To estimate one, use adjust()."
        )
    name, rows = known[str(name)], _Rows(model, data, by)
    own = [each for each in valued if name in each.atom.columns]
    groups = subgroups(rows.frame[by]) if by is not None else None
    classes, index, results = model.outcome.family.classes, [], []
    for change in _changes(name, own, model, rows):
        low, high = (rows.predicted(name, each) for each in (change.low, change.high))
        is_known = np.isfinite((high.values - low.values).sum(axis=0) / change.size)
        for code, group in enumerate([""] if groups is None else groups.categories):
            weights = rows.weights * is_known * (groups is None or groups.codes == code)
            shares = np.nan_to_num(weights / change.size) / (weights.sum() or np.nan)
            for k in range(len(low.values)):
                labels = [change.label] if groups is None else [change.label, group]
                index.append((*labels, *classes[k : k + 1]))
                results.append(rows.effect(low, high, k, shares))
    names = ["contrast"] if groups is None else ["contrast", by]
    if classes:
        names.append("class")
    labels = pd.MultiIndex.from_tuples(index, names=names)
    estimates, errors = np.transpose(results)
    table = wald_table(estimates, errors, predictor.df)
    return table.set_axis(labels if len(names) > 1 else labels.get_level_values(0))


def _changes(
    name: Hashable, variables: list[Variable], model: Model, rows: "_Rows"
) -> Iterator[_Change]:
    trained = model.training.frame[name]
    trained = trained[~missing_rows(trained)]
    numbers = as_numbers(trained)
    is_factor = any(each.is_factor for each in variables)
    if is_factor or numbers is None or len(np.unique(numbers)) == 2:
        levels = as_factor(trained).categories.tolist()
        if len(levels) > (_MOST_LEVELS if numbers is None else 50):
            raise ScopError(
                f"{name} enters the model in steps, so it has neither a slope nor "
                "a few levels. Make those steps a column of the data, and search again."
            )
        reference = rows.reference(name)
        first = levels[levels.index(reference) if reference in levels else 0]
        for level in levels:
            if level != first:
                yield _Change(f"{name}: {level} against {first}", first, level, 1.0)
        return
    x, sd = as_numbers(rows.frame[name]), numbers.std()
    if x is None:
        raise ScopError(f"{name} held numbers when the model was fitted. Convert it.")
    if any(is_lagged(each.atom) for each in variables):
        # A row feels the steps of earlier rows, so all take the same.
        step = sd * (_STEP / 100 if model.is_smooth else _WIDE_STEP)
        yield _Change(f"{name}: slope of a lasting change", x, x + step, step)
        return
    # Small beside x too, for its logarithm.
    steps = _STEP * np.where(x == 0, 1e-3 * sd, np.clip(np.abs(x), 1e-6 * sd, sd))
    narrow, wider = (_about(x, each, f"{name}: slope") for each in (steps, 100 * steps))
    expressions = [each for each in variables if isinstance(each.atom, Expression)]
    near = [rows.mean_slope(each, name, narrow) for each in expressions]
    far = [rows.mean_slope(each, name, wider) for each in expressions]
    if model.is_smooth and np.allclose(near, far, rtol=0.05, atol=0):
        yield narrow
        return
    step = 1 if (numbers % 1 == 0).all() and sd < 1 / _WIDE_STEP else _WIDE_STEP * sd
    yield _about(x, step, f"{name}: slope over ±{step:.3g}")


def _about(x: Floats, step: Floats | float, label: str) -> _Change:
    """Within the range of x, for its root."""
    low, high = np.maximum(x - step, np.nanmin(x)), np.minimum(x + step, np.nanmax(x))
    high = np.where(high > low, high, high + step)
    return _Change(label, low, high, high - low)


class _Rows:
    """Those to average over: the model's own, or the user's."""

    def __init__(self, model: Model, data: Any, by: Hashable) -> None:
        self._model, self._predictor = model, model.predictor
        training, outcome, equation = model.training, model.outcome, model.equation
        self._equations = getattr(equation, "equations", [equation])
        self._explained: Floats | None = None
        if data is None:
            self.frame, self.weights = training.frame, outcome.weights
            if by is not None and by not in self.frame:
                raise ScopError(
                    f"by={by!r} is not among the model's variables, so the model has "
                    "not kept it. Pass the rows too: effects(..., data=df)."
                )
            own = equation.eta(training.design, training.values, model.nobs)
            self._shift: Floats | float = model.eta - own
        else:
            options = training.sample.options
            more = (by, options.weights, options.frequency)
            names = [*self._predictor.columns, *(c for c in more if c is not None)]
            self.frame = fetch(as_frame(data), names)[list(dict.fromkeys(names))]
            self.weights = weights_of_new_rows(options, self.frame)
            self._shift = self._predictor.shift(self.frame, "raise")
        if outcome.groups and outcome.has_fixed_effects and data is None:
            # The fixed effects would give way to a change in the coefficients.
            gradients = equation.gradients(training.design, training.values, model.nobs)
            means = GroupMeans(outcome.groups, outcome.at(model.eta).information)
            self._explained = gradients - means.within(gradients)

    def reference(self, name: Hashable) -> Any:
        design = self._model.training.design
        levels = design.reference_levels.items()
        return next(
            (v for k, v in levels if name in design.variables[k].atom.columns), None
        )

    def _with(self, name: Hashable, values: Any) -> pd.DataFrame:
        frame = self.frame.copy(deep=False)
        frame[name] = values
        return frame

    def mean_slope(self, variable: Variable, name: Hashable, change: _Change) -> float:
        """Of the absolute values. It depends on the step at a jump or a root."""
        ends = change.low, change.high
        low, high = (variable.encode(self._with(name, each)) for each in ends)
        return float(np.nanmean(np.abs(high - low) / change.size))

    def _change_of_offset(self, name: Hashable, frame: pd.DataFrame) -> Floats | float:
        own = [each for each in self._predictor.offsets if name in each.atom.columns]
        if any(c not in frame for c in columns_of(each.atom for each in own)):
            raise ScopError(
                f"{name} is in an offset, whose other columns the model has not kept. "
                "Pass the rows too: effects(..., data=df)."
            )
        return sum(each.encode(frame)[0] - each.encode(self.frame)[0] for each in own)

    def predicted(self, name: Hashable, values: Any) -> _Prediction:
        frame, design = self._with(name, values), self._predictor.design
        parts = design, design.encode(frame), len(frame)
        eta = self._model.equation.eta(*parts) + self._shift
        eta = eta + self._change_of_offset(name, frame)
        gradients = np.nan_to_num(self._equations[0].gradients(*parts))
        if self._explained is not None:
            gradients -= self._explained
        baseline, family, none = (
            self._predictor.baseline,
            self._predictor.family,
            np.empty((0, len(frame))),
        )
        if not isinstance(baseline, Classes):
            # A relative hazard has no level of its own, so its logarithm is the scale.
            mean = family.mean if family.is_glm else np.asarray
            step = 1e-6 * (1 + np.abs(eta))
            slopes = (mean(eta + step) - mean(eta - step)) / (2 * step)
            return _Prediction(mean(eta)[None], slopes[None, None], gradients, none)
        p = baseline.probabilities(eta).T
        if baseline.cutpoints is None:
            slopes = p[:, None] * (np.eye(len(p))[:, 1:, None] - p[1:])
            return _Prediction(p, slopes, gradients, none)
        below = special.expit(baseline.cutpoints[:, None] - eta)
        densities = below * (1 - below)
        slopes = -np.diff(np.pad(densities, ((1, 1), (0, 0))), axis=0)
        return _Prediction(p, slopes[:, None], gradients, densities)

    def effect(
        self, low: _Prediction, high: _Prediction, k: int, shares: Floats
    ) -> tuple[float, float]:
        """The estimate for class k, and its standard error."""

        def change(part: Any) -> Floats:
            return np.nan_to_num(part(high)) - np.nan_to_num(part(low))

        estimate = float(change(lambda p: p.values[k]) @ shares)
        gradient = change(lambda p: np.nan_to_num(p.slopes[k]) * shares @ p.gradients.T)
        variance = 0.0
        if len(low.on_cutpoints):
            # Class k lies above cutpoint k − 1, and below cutpoint k.
            signs = np.diff(np.eye(len(low.values))[k]) * -1
            on_cutpoints = signs * (change(lambda p: p.on_cutpoints) @ shares)
            shifts, influence = self._cutpoints
            gradient = gradient + shifts @ on_cutpoints
            variance = float(((on_cutpoints @ influence) ** 2).sum())
        pairs = zip(self._equations, gradient, strict=True)
        moves = sum(equation.covariance_root @ own for equation, own in pairs)
        return estimate, float(np.sqrt(variance + np.sum(moves**2)))

    @cached_property
    def _cutpoints(self) -> tuple[Floats, Floats]:
        """How they move with the coefficients; and apart from those, with each unit."""
        model, training = self._model, self._model.training
        likelihood = model.outcome.at(model.eta)
        assert isinstance(likelihood, OrdinalLikelihood)
        gradients = model.equation.gradients(
            training.design, training.values, model.nobs
        )
        units = model.outcome.dependence.in_units()
        return likelihood.shifts(gradients), units.total(
            likelihood.cutpoint_influence()
        )
