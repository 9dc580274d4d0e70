"""A fitted model without its rows: all that prediction needs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.checks import check_choice, check_flag, refuse_idle
from scopstats.data.design import Design, Values
from scopstats.data.frames import as_new_rows, fetch
from scopstats.data.variables import Variable
from scopstats.errors import ScopError
from scopstats.families.family import Family
from scopstats.formula.atoms import columns_of
from scopstats.inference.tails import t_95
from scopstats.models.baselines import Baseline, Classes, Hazards
from scopstats.models.equations import Equation
from scopstats.models.group_effects import FixedEffect
from scopstats.models.limits import Limits
from scopstats.models.scatter import Scatter
from scopstats.models.smearing import Smearing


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
    fixed_effects: Sequence[FixedEffect] = ()
    baseline: Baseline | None = None
    smearing: Smearing | None = None  # if the response is a logarithm

    @property
    def columns(self) -> list[Hashable]:
        variables = [*self.design.variables.values(), *self.offsets]
        variables += (v for each in self.fixed_effects for v in each.groups.variables)
        return columns_of(each.atom for each in variables)

    def own_eta(self, frame: pd.DataFrame, values: Values) -> Floats:
        """Within the limits, and without the `shift`."""
        with np.errstate(over="ignore"):
            eta = self.equation.eta(self.design, values, len(frame))
        mean, is_held = self.limits.hold(frame, self.family.mean(eta))
        eta[is_held] = self.family.link(mean[is_held])
        return eta

    def shift(self, frame: pd.DataFrame, unseen: str) -> Floats | float:
        offsets = sum(each.encode(frame, unseen)[0] for each in self.offsets)
        return offsets + sum(each.of(frame, unseen) for each in self.fixed_effects)

    def predict(
        self,
        data: Any,
        interval: str | None,
        unseen: str,
        times: Any = None,
        unlog: bool = False,
    ) -> pd.Series | pd.DataFrame:
        predicted, smearing = (
            self._predict(data, interval, unseen, times),
            self.smearing,
        )
        check_flag("unlog", unlog)
        if not unlog:
            return predicted
        if smearing is None:
            raise ScopError(
                "unlog=True needs least squares on the logarithm of one column, as in "
                f"log(y) or log(y + 1); the response is {self.response}. Remove it, or "
                "make what is logged a column of the data."
            )
        if interval is None:
            return pd.Series(
                smearing.undone(predicted, smearing.factor(predicted))
            ).rename(None)
        factor = smearing.factor(predicted.fit)
        # The ends for a new value are quantiles, which a logarithm carries over.
        ends = 1.0 if interval == "prediction" else factor
        return predicted.apply(
            lambda c: smearing.undone(c, factor if c.name == "fit" else ends)
        )

    def _predict(
        self, data: Any, interval: str | None, unseen: str, times: Any
    ) -> pd.Series | pd.DataFrame:
        rows, family, baseline = as_new_rows(data), self.family, self.baseline
        frame = fetch(rows, self.columns)
        values = self.design.encode(frame, unseen)
        eta = self.own_eta(frame, values) + self.shift(frame, unseen)
        if times is not None:
            if not isinstance(baseline, Hazards):
                raise ScopError("times= needs a model of Surv(time, event). Remove it.")
            refuse_idle("to survival probabilities", interval=interval is not None)
            strata = baseline.strata.variables if baseline.strata else ()
            frame = fetch(rows, columns_of(each.atom for each in strata))
            return baseline.survival(eta, frame, times, unseen)
        if isinstance(baseline, Classes):
            refuse_idle(
                "to the probabilities of classes", interval=interval is not None
            )
            table = baseline.probabilities(eta)
            return pd.DataFrame(table, frame.index, pd.Index(baseline.labels))
        if interval is None:
            return pd.Series(family.mean(eta), index=frame.index, name=self.response)
        refuse_idle("to a model with fixed effects", interval=bool(self.fixed_effects))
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
