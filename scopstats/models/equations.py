"""A linear predictor that is a sum of a design's columns; and one for each class."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from scopstats.arrays import Floats
from scopstats.data.design import Design, Values
from scopstats.errors import ScopWarning, counted
from scopstats.inference.covariance import standard_errors


class Equation(Protocol):
    """The linear predictor as a function of the variables, without the offset."""

    def eta(self, design: Design, values: Values, n_rows: int) -> Floats: ...

    def gradients(self, design: Design, values: Values, n_rows: int) -> Floats:
        """The derivatives of `eta` in its parameters."""

    def sd(self, design: Design, values: Values, n_rows: int) -> Floats:
        """The standard error of `eta`."""


class ClassEquations(NamedTuple):
    """The log odds of each class but the first, against that one. Their
    covariance roots are parts of one, so the product of two is their covariance."""

    equations: Sequence[Equation]

    def eta(self, design: Design, values: Values, n_rows: int) -> Floats:
        return np.array([each.eta(design, values, n_rows) for each in self.equations])

    def gradients(self, design: Design, values: Values, n_rows: int) -> Floats:
        return self.equations[0].gradients(design, values, n_rows)

    def sd(self, design: Design, values: Values, n_rows: int) -> Floats:
        return np.array([each.sd(design, values, n_rows) for each in self.equations])


class LinearEquation(NamedTuple):
    """On the intercept and the design's columns, less `centre` and over `scale`."""

    centre: Floats
    scale: Floats
    coefficients: Floats  # 0 for a column that the others determine
    covariance_root: Floats  # of those, and of any directions of ridges
    aliases: Floats  # combinations of the columns that were 0 in every training row

    def _columns(self, design: Design, values: Values, n_rows: int) -> Floats:
        return standardised(design.matrix(values, n_rows), self.centre, self.scale)

    def eta(self, design: Design, values: Values, n_rows: int) -> Floats:
        columns = self._columns(design, values, n_rows)
        gaps = np.abs(self.aliases @ columns).max(axis=0, initial=0)
        if count := int((gaps > 1e-3 * np.abs(columns).max(axis=0)).sum()):
            warnings.warn(
                f"The training data could not estimate the combination of values in "
                f"{counted(count, 'row')}, such as an empty cell of two factors. Their "
                "predictions take its effect to be 0.",
                ScopWarning,
                stacklevel=6,
            )
        return np.where(
            np.isnan(columns).any(axis=0), np.nan, self.coefficients @ columns
        )

    def gradients(self, design: Design, values: Values, n_rows: int) -> Floats:
        turns = design.direction_gradients(
            self.coefficients[1:] / self.scale, values, n_rows
        )
        return np.vstack([self._columns(design, values, n_rows), turns])

    def sd(self, design: Design, values: Values, n_rows: int) -> Floats:
        gradients = self.gradients(design, values, n_rows)
        return standard_errors(self.covariance_root, gradients)


def standardised(columns: Floats, centre: Floats, scale: Floats) -> Floats:
    standard = (columns - centre[:, None]) / scale[:, None]
    return np.vstack([np.ones(columns.shape[1]), standard])
