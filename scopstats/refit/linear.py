"""Least squares and generalised linear models."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.errors import ScopError, counted, listed
from scopstats.features.design import DesignColumn, Values
from scopstats.formula.terms import Term
from scopstats.model.families import FAMILIES
from scopstats.model.outcome import Outcome
from scopstats.refit.base import Refit
from scopstats.refit.description import selection_note
from scopstats.refit.estimates import Estimates, LinearEquation
from scopstats.refit.statsmodels_result import statsmodels_result
from scopstats.refit.training import Training
from scopstats.render import model_charts
from scopstats.render.axes import Axes
from scopstats.render.blocks import Block, Notes, Table
from scopstats.render.numbers import number_text, p_text, statistic_text

_INTERCEPT = DesignColumn("Intercept", "Intercept", ())


class LinearRefit(Refit):
    """`kind` is "ols" or "glm"; by default, whichever the family calls for."""

    def __init__(self, training: Training, kind: str | None = None) -> None:
        self._training = training
        self._outcome = _outcome_for(kind, training)
        self._is_glm = kind == "glm" or not self._outcome.is_linear
        self._title = "GLM" if self._is_glm else "Least squares"
        matrix = training.design.matrix(training.values, len(self._outcome.y))
        self.estimates = Estimates(matrix, self._outcome)
        self._eta, self.df = self.estimates.eta, len(self.estimates.params)
        if self.df >= self.nobs:
            raise ScopError(
                f"{counted(self.nobs, 'row')} cannot support {len(matrix) + 1} "
                "coefficients. Estimate on more rows."
            )
        self.df += sum(len(ridge.atoms) - 1 for ridge in training.ridges)  # directions
        columns = zip(
            (_INTERCEPT, *training.design.columns),
            self.estimates.estimable,
            strict=True,
        )
        self.columns = [column for column, estimable in columns if estimable]

    @property
    def params(self) -> pd.Series:
        names = [column.name for column in self.columns]
        return pd.Series(self.estimates.params, index=names, name="estimate", copy=True)

    @property
    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(self._inference, index=self.params.index, copy=True)
        label = self._training.design.label
        return table.assign(term=[label(c.term) or "Intercept" for c in self.columns])

    @cached_property
    def _inference(self) -> dict[str, Floats]:
        return self.estimates.inference()

    def design(self, values: Values, index: pd.Index) -> pd.DataFrame:
        matrix = self._training.design.matrix(values, len(index))
        matrix = np.vstack([np.ones(len(index)), matrix])[self.estimates.estimable]
        return pd.DataFrame(matrix.T, index=index, columns=self.params.index)

    @property
    def all_coefficients(self) -> Floats:
        """Of the design's columns, with 0 for any that the others determine."""
        return self._equation.coefficients[1:] / self._equation.scale

    @cached_property
    def result(self) -> Any:
        x = self.design(self._training.values, self._training.frame.index)
        name = self._training.sample.recipe.response.label
        return statsmodels_result(self.estimates, x, name, self._is_glm)

    @cached_property
    def _equation(self) -> LinearEquation:
        return self.estimates.equation(self._training.design, self._training.values)

    @property
    def _is_straight(self) -> bool:
        return self._training.design.is_straight

    def _plots(self) -> dict[str | None, Callable[[Axes | None], Axes]]:
        return dict.fromkeys((None, "coefficients"), self._plot_coefficients)

    def _plot_coefficients(self, ax: Axes | None) -> Axes:
        """Per standard deviation, so that columns in any units can share an axis."""
        training = self._training
        if training.ridges and not training.terms:
            raise ScopError("Ridges have curves, not coefficients. Use plot('index').")
        x = self.design(training.values, training.frame.index)
        sizes = x.std().where(~x.isin((0, 1)).all(), 1)
        table = self.table[["estimate", "ci_low", "ci_high"]].mul(sizes, axis=0)
        table.index = [column.label for column in self.columns]
        shown = np.array([column.term in training.terms for column in self.columns])
        if not shown.any():
            return model_charts.coefficients(
                table, "Estimate, with its 95% interval", ax
            )
        label = f"{self.effect_label} of one SD, or of a level, with its 95% interval"
        return model_charts.coefficients(table[shown], label, ax)

    def _body(self) -> list[Block]:
        return [self.coefficient_table({}), Notes(self.notes())]

    def coefficient_table(self, remarks: Mapping[Term, str]) -> Table:
        numbers = self._inference
        kind = "Sandwich" if self._outcome.clusters is None else "Clustered"
        statistic = "z" if np.isinf(self.estimates.df) else "t"
        rows = [
            [
                column.label
                + (f" ({remarks[column.term]})" if column.term in remarks else ""),
                number_text(numbers["estimate"][i]),
                number_text(numbers["std_error"][i]),
                statistic_text(numbers["statistic"][i]),
                p_text(numbers["p_value"][i]),
                p_text(numbers["p_bennett"][i]),
            ]
            for i, column in enumerate(self.columns)
            # The heights of a ridge's knots would tell a reader nothing.
            if column.term in self._training.terms or not self._training.ridges
        ]
        return Table(["", "Estimate", f"{kind} SE", statistic, "p", "Bennett p"], rows)

    def _reference_levels(self) -> list[str]:
        design, references = self._training.design, []
        for atom, variable in design.variables.items():
            levels = [f"{variable.atom.label}[{level}]" for level in variable.levels]
            shown = [c.label for c in design.columns if c.term == (atom,)]
            references += levels[:1] if shown == levels[1:] else []
        return references

    def _centring_note(self) -> str:
        design = self._training.design
        is_factor = {atom: each.is_factor for atom, each in design.variables.items()}
        factors = dict.fromkeys(
            design.label((atom,))
            for term in design.terms
            for atom in term
            if len(term) > 1 and is_factor[atom]
        )
        opening = "Products and powers are of centred variables"
        if not factors:
            return f"{opening}: a main effect is the slope at the means."
        return (
            f"{opening}, but not of centred factors. A term that also stands in a "
            f"product shows its effect at the reference level of {listed(factors)}, "
            "and at the mean of any number in that product."
        )

    def notes(self) -> list[str]:
        """What a reader of the coefficient table must know."""
        estimates, outcome, training = self.estimates, self._outcome, self._training
        notes: list[str] = []
        if training.ridges and not training.terms:
            return notes
        if training.centred and any(len(term) > 1 for term in training.terms):
            notes.append(self._centring_note())
        if references := self._reference_levels():
            notes.append(f"Reference levels: {listed(references, 12)}.")
        if absent := training.absent_levels:
            notes.append(
                f"No held-out row has {listed(absent)}: no estimate, and no prediction."
            )
        if aliased := [
            c.label
            for c in training.design.columns
            if c not in self.columns and c.term in training.terms
        ]:
            notes.append(
                f"Left out, as the other columns determine them: {listed(aliased)}."
            )
        if count := int(estimates.separated.sum()):
            notes.append(
                f"Separation: the terms predict {counted(count, 'row')} perfectly, so "
                "maximum likelihood has no finite solution. These are Firth's "
                "penalised estimates."
            )
        if len(rows := training.frame.index[estimates.sandwich.pivotal_rows]):
            notes.append(
                "A coefficient that rests on a single row has no sandwich SE (n/a): "
                f"row{'s' * (len(rows) > 1)} {listed(rows)}."
            )
        if 0 < outcome.n_clusters < 30:
            notes.append(
                "With so few clusters, the clustered SEs tend to be too small."
            )
        if any((a,) in training.terms for r in training.ridges for a in r.atoms):
            notes.append(
                "A kept variable in a ridge shows its slope, averaged over the rows."
            )
        if outcome.n_clusters or not outcome.is_two_valued:
            notes.append(
                "Bennett p-values are approximate, as the variance is estimated."
            )
        return [*notes, selection_note(self._training)]


def _outcome_for(kind: str | None, training: Training) -> Outcome:
    outcome = training.sample.outcome
    family = outcome.family.name
    if kind == "ols":
        family = "gaussian"
    elif kind == "glm" and outcome.is_linear and np.isin(outcome.y, (0, 1)).all():
        family = "binomial"
    if family != outcome.family.name and training.sample.offsets:
        other = "glm" if kind == "ols" else "ols"
        raise ScopError(
            f"The offset is on the scale of the {outcome.family.link_name} link, which "
            f"refit({kind!r}) does not use. Use refit({other!r})."
        )
    return replace(outcome, family=FAMILIES[family])
