"""A fitted model without its rows: all that prediction needs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.checks import check_choice
from scopstats.data.design import Design, Values
from scopstats.data.frames import as_new_rows, fetch
from scopstats.data.variables import Variable
from scopstats.errors import ScopError
from scopstats.families.family import Family
from scopstats.formula.atoms import columns_of
from scopstats.inference.tails import t_95
from scopstats.models.limits import Limits
from scopstats.models.scatter import Scatter


class Equation(Protocol):
    """The linear predictor as a function of the variables, without the offset."""

    def eta(self, design: Design, values: Values, n_rows: int) -> Floats: ...

    def sd(self, design: Design, values: Values, n_rows: int) -> Floats:
        """The standard error of `eta`."""


@dataclass(frozen=True)
class Predictor:
    response: str
    family: Family
    design: Design
    offsets: Sequence[Variable]
    equation: Equation
    df: float  # of the t distribution for a confidence interval
    scatter: Scatter | None  # if the response is continuous
    limits: Limits

    @property
    def columns(self) -> list[Hashable]:
        variables = (*self.design.variables.values(), *self.offsets)
        return columns_of(each.atom for each in variables)

    def predict(
        self, data: Any, interval: str | None, unseen: str
    ) -> pd.Series | pd.DataFrame:
        frame, family = fetch(as_new_rows(data), self.columns), self.family
        values = self.design.encode(frame, unseen)
        with np.errstate(over="ignore"):
            eta = self.equation.eta(self.design, values, len(frame))
        mean, is_held = self.limits.hold(frame, family.mean(eta))
        eta[is_held] = family.link(mean[is_held])
        eta = eta + sum(each.encode(frame, unseen)[0] for each in self.offsets)
        if interval is None:
            return pd.Series(family.mean(eta), index=frame.index, name=self.response)
        check_choice("interval", interval, ("confidence", "prediction"))
        sd, df = self.equation.sd(self.design, values, len(frame)), self.df
        if interval == "prediction":
            if self.scatter is None:
                raise ScopError(
                    "A prediction interval needs a continuous response, and least "
                    "squares. Use interval='confidence' for the mean."
                )
            sd, df = np.sqrt(sd**2 + self.scatter.variance_at(eta)), self.scatter.df
        margin = t_95(df) * sd
        ends = {"fit": eta, "lower": eta - margin, "upper": eta + margin}
        return pd.DataFrame({k: family.mean(v) for k, v in ends.items()}, frame.index)
