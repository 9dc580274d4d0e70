"""Coefficients with sandwich standard errors.

All algebra is done on an orthonormal basis of the standardised columns, so units and
origins cost no precision; one matrix carries the results back.
"""

from abc import ABC, abstractmethod

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.data.design import Design, DesignColumn, Values
from scopstats.data.variables import accurate_mean, spread
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.span import Span, independent_columns, qr, unit
from scopstats.models.equations import Equation, LinearEquation, standardised


class Estimates(ABC):
    """The fit of `outcome` on an intercept and the K × n `columns`.

    A column that those before it span is left out, and is False in `estimable`.
    """

    params: Floats
    eta: Floats
    separated: Mask  # the rows that maximum likelihood would predict perfectly
    df: float  # for the t distribution of a coefficient; infinite for the normal

    def __init__(self, columns: Floats, outcome: Outcome) -> None:
        self.outcome = outcome
        self._centre = accurate_mean(columns)
        self._scale = spread(columns - self._centre[:, None])
        self._standard = standardised(columns, self._centre, self._scale)
        weighted = outcome.within(self._standard) * outcome.root_weights
        q, r = qr(weighted)
        self.estimable = self._estimable(independent_columns(unit(r.T)))
        if not self.estimable.all():
            q, r = qr(weighted[self.estimable])
        self._to_basis = np.linalg.inv(r).T
        self._aliases = weighted[~self.estimable] @ q
        unstandardise = np.diag(1 / np.append(1, self._scale))
        unstandardise[0, 1:] = -self._centre / self._scale
        self._unstandardise = unstandardise[self.estimable][:, self.estimable]
        keys = [(), *range(1, len(r))]
        coordinates = dict(zip(keys, unit(r.T)[:, None, :], strict=True))
        self._span = Span(np.ascontiguousarray(q.T), coordinates)
        self._solve()
        del self._standard

    def _estimable(self, independent: Mask) -> Mask:
        return independent

    @abstractmethod
    def _solve(self) -> None: ...

    @property
    def _columns(self) -> Floats:
        return self.outcome.unweighted(self._span.basis)

    def _equation(self, coefficients: Floats, root: Floats) -> LinearEquation:
        """From the coefficients of the estimable standardised columns."""
        identity = np.eye(len(self.estimable))
        places = identity[self.estimable]
        aliases = identity[~self.estimable] - self._aliases @ self._to_basis @ places
        if not self.outcome.is_plain and not self.outcome.family.classes:
            aliases = aliases[:0]  # the groups, or the baseline, may stand for them
        return LinearEquation(
            self._centre, self._scale, coefficients @ places, root @ places, aliases
        )

    @abstractmethod
    def equation(self, design: Design, values: Values) -> Equation: ...

    @abstractmethod
    def named(self, columns: list[DesignColumn]) -> list[DesignColumn]:
        """The parameters, given the intercept and the estimable columns."""

    @abstractmethod
    def covariance(self) -> Floats: ...

    @property
    def std_errors(self) -> Floats:
        return np.sqrt(np.maximum(self.covariance().diagonal(), 0))

    @property
    def pivotal_rows(self) -> Mask:
        """Those that decide a coefficient alone, which so has no standard error."""
        return np.zeros(len(self.outcome.y), dtype=bool)

    @abstractmethod
    def understatement(self, places: list[int]) -> Floats:
        """The factors by which a sandwich that has no correction for the other
        columns makes some standard errors too small."""

    def log_bennett(self, places: list[int]) -> Floats:
        """Of some parameters; NaN if there is no such test."""
        return np.full(len(places), np.nan)
