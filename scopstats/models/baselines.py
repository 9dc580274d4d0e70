"""From a linear predictor to probabilities: of surviving, or of each class."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from scopstats.arrays import Floats, Ints
from scopstats.data.columns import as_numbers
from scopstats.errors import ScopError, ScopWarning
from scopstats.families.cox import PartialLikelihood
from scopstats.families.multinomial import log_probabilities
from scopstats.families.ordinal import OrdinalLikelihood
from scopstats.fitting.grouping import Grouping
from scopstats.fitting.outcome import Outcome
from scopstats.models.group_effects import GroupIndex


class Curve(NamedTuple):
    """The log cumulative hazard from each event time on, and the last time seen."""

    times: Floats
    log_hazards: Floats
    end: float

    def survival(self, eta: Floats, times: Floats) -> Floats:
        passed = np.searchsorted(self.times, times, side="right")
        logs = np.append(-np.inf, self.log_hazards)[passed] + eta[:, None]
        return np.exp(-np.exp(np.minimum(logs, 300)))


class Hazards(NamedTuple):
    """A curve for each stratum, of a row whose linear predictor is 0."""

    curves: Sequence[Curve]
    strata: GroupIndex | None

    def survival(
        self, eta: Floats, frame: pd.DataFrame, times: Any, unseen: str
    ) -> pd.DataFrame:
        labels, times = _read_times(times)
        strata = (
            self.strata.find(frame, unseen) if self.strata else np.zeros(len(eta), int)
        )
        table, end = np.full((len(eta), len(times)), np.nan), np.inf
        for stratum, rows in pd.Series(strata).groupby(strata).indices.items():
            if stratum >= 0:
                table[rows] = self.curves[stratum].survival(eta[rows], times)
                end = min(end, self.curves[stratum].end)
        if times.max() > end:
            warnings.warn(
                f"Follow-up ended at {end:g}, so nothing is known of later times. They "
                "get the survival at that time. Check the units of times=.",
                ScopWarning,
                stacklevel=5,
            )
        return pd.DataFrame(table, frame.index, labels)


def _read_times(times: Any) -> tuple[pd.Index, Floats]:
    """Durations and dates are in days, as they are in the data."""
    labels = pd.Index(times if pd.api.types.is_list_like(times) else [times])
    numbers = as_numbers(pd.Series(labels, name="times="))
    if numbers is None or not len(numbers) or not np.isfinite(numbers).all():
        raise ScopError("times= takes one or more times, such as [1, 5].")
    return labels, numbers


class Classes(NamedTuple):
    """With `cutpoints`, they are in order, and share one linear predictor."""

    labels: Sequence[Any]
    cutpoints: Floats | None

    def probabilities(self, eta: Floats) -> Floats:
        """A row for each row, and a column for each class."""
        if self.cutpoints is None:
            return np.exp(log_probabilities(eta)).T
        ends = np.r_[-np.inf, self.cutpoints, np.inf]
        upper, lower = ends[1:] - eta[:, None], ends[:-1] - eta[:, None]
        return special.expit(upper) * special.expit(-lower) * -np.expm1(-np.diff(ends))


Baseline: TypeAlias = Hazards | Classes


def baseline_of(
    outcome: Outcome, eta: Floats, groupings: Sequence[Grouping]
) -> Baseline | None:
    if outcome.family.is_glm:
        return None
    likelihood = outcome.at(eta)
    if isinstance(likelihood, OrdinalLikelihood):
        return Classes(outcome.family.classes, likelihood.cutpoints)
    if not isinstance(likelihood, PartialLikelihood):
        return Classes(outcome.family.classes, None)
    sets, logs = likelihood.sets, likelihood.log_cumulative_hazard()
    # The risk sets of some rows keep the numbers that the strata had in all of them.
    strata = pd.Series(sets.stop).groupby(sets.strata, sort=False).max()
    bounds: Ints = np.searchsorted(sets.moment_strata, [strata.index, strata.index + 1])
    curves = [
        Curve(sets.moment_times[a:b], logs[a:b], end)
        for a, b, end in zip(*bounds, strata, strict=True)
    ]
    return Hazards(curves, GroupIndex.of(groupings[0]) if groupings else None)
