"""What a selection and a refit can say, as they have their rows."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from scopstats.api.result import Result
from scopstats.checks import check_flag, check_share
from scopstats.models.average_effects import average_effects
from scopstats.models.model import Model
from scopstats.models.predictor import Predictor
from scopstats.models.tidy import tidy


class Fitted(Result):
    _model: Model

    @property
    def _predictor(self) -> Predictor:
        return self._model.predictor

    def tidy(self, exponentiate: bool = False, level: float = 0.95) -> pd.DataFrame:
        """The coefficients as a table for a paper.

        Parameters
        ----------
        exponentiate : bool, default False
            Give odds, rate or hazard ratios. `std_error` stays that of the logarithm.
        level : float, default 0.95
            Of the intervals, which allow for the search as those of `table` do.

        Returns
        -------
        DataFrame
            A row for each `variable` and `level`, and one for each factor's
            `reference` level; with `estimate`, `std_error`, `ci_low`, `ci_high`,
            `p_value` and `p_search`. A multinomial model has a `class` too.

        Examples
        --------
        >>> from scopstats import load_dataset, scop
        >>> credit = load_dataset("credit")
        >>> fit = scop("Status ~ Records + Seniority", credit, event="bad")
        >>> fit.tidy(exponentiate=True)[["variable", "level", "estimate"]].round(2)
            variable level  estimate
        0  Intercept            0.57
        1    Records    no      1.00
        2    Records   yes      4.95
        3  Seniority            0.90
        """
        check_flag("exponentiate", exponentiate)
        check_share("level", level)
        return tidy(self._model, exponentiate, level)

    def effects(
        self, variable: Hashable, by: Hashable = None, *, data: Any = None
    ) -> pd.DataFrame:
        """The average effect of one column, through all the terms that use it.

        It is on the scale of the response: a change in the mean, or in a probability.
        For a Cox model it is in the log hazard. The intervals ignore the search.

        Parameters
        ----------
        variable : str
            A number gets its slope, averaged over the rows that have a value. A factor
            or a flag gets each level against the reference, as if all rows had it.
        by : str, optional
            A column within whose subgroups to average. A number with more than six
            values is cut into thirds.
        data : DataFrame, optional
            The rows to average over; by default the model's own.

        Returns
        -------
        DataFrame
            A row for each contrast, subgroup and class, with its `estimate`,
            `std_error`, `p_value`, `ci_low` and `ci_high`.

        Examples
        --------
        >>> from scopstats import load_dataset, scop
        >>> credit = load_dataset("credit")
        >>> fit = scop("Status ~ Records + Seniority", credit, event="bad")
        >>> fit.effects("Records").estimate.round(2).to_dict()
        {'Records: yes against no': 0.32}
        """
        return average_effects(self._model, variable, by, data)
