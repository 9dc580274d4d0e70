"""Who is at risk at each event. After one sort, all sums are cumulative sums."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from scopstats.arrays import Floats, Ints, Mask


class RiskSets:
    """A row is at risk in its stratum from just after its `start` to its `stop`.

    A *moment* is a time at which some stratum has events. Efron's rule takes d tied
    events in turn, and lets the k-th see 1 − k/d of each of their rows.
    """

    def __init__(
        self, start: Floats | None, stop: Floats, is_event: Mask, strata: Ints
    ) -> None:
        self.start, self.stop, self.is_event, self.strata = (
            start,
            stop,
            is_event,
            strata,
        )
        both = stop if start is None else np.append(stop, start)
        # Times that differ by rounding error alone are tied, as in R.
        ranks = np.unique((both / _size(both)).round(12), return_inverse=True)[1]
        origins = strata * (int(ranks.max()) + 2)
        self.stop_keys = origins + 1 + ranks[: len(stop)]
        self.start_keys = origins if start is None else origins + 1 + ranks[len(stop) :]
        events = np.flatnonzero(is_event)
        keys, first, moment_of_row, sizes = np.unique(
            self.stop_keys[events],
            return_index=True,
            return_inverse=True,
            return_counts=True,
        )
        self.moment_times = stop[events[first]]
        self.moment_strata = strata[events[first]]
        self._sizes = sizes
        # These have an entry for each event, in the order of the moments.
        self._events = events[np.argsort(moment_of_row, kind="stable")]
        self.moments = np.repeat(np.arange(len(keys)), sizes)
        self._turns = np.arange(len(events)) - (sizes.cumsum() - sizes)[self.moments]
        self._gone = self._turns / sizes[self.moments]
        self._has_ties = len(keys) < len(events)
        # A row is at risk at the moments from `begin` up to `end`.
        self._origin, self._begin, self._end = (
            np.searchsorted(keys, each, side="right")
            for each in (origins, self.start_keys, self.stop_keys)
        )

    def subset(self, rows: Mask | slice) -> "RiskSets":
        start = None if self.start is None else self.start[rows]
        return RiskSets(start, self.stop[rows], self.is_event[rows], self.strata[rows])

    def _matrix(self, moments: Ints, rows: Ints, signs: Floats) -> sparse.csc_array:
        shape = len(self._sizes), len(self.stop)
        return sparse.csc_array((signs, (moments, rows)), shape)

    @cached_property
    def _changes(self) -> sparse.csc_array:
        """Going back in time, each row joins at its last moment, and may leave."""
        joins = np.flatnonzero(self._end > self._begin)
        leaves = joins[self._begin[joins] > self._origin[joins]]
        return self._matrix(
            np.append(self._end[joins], self._begin[leaves]) - 1,
            np.append(joins, leaves),
            np.append(np.ones(len(joins)), -np.ones(len(leaves))),
        )

    @cached_property
    def _changes_by_row(self) -> sparse.csr_array:
        return self._changes.T

    @cached_property
    def _tied(self) -> sparse.csc_array:
        return self._matrix(self.moments, self._events, np.ones(len(self._events)))

    def running(self, values: Floats, step: int = 1) -> Floats:
        """Cumulative sums down the moments of each stratum; or up, if `step` is −1."""
        values, strata = values[::step], self.moment_strata[::step]
        if not len(strata) or strata[0] == strata[-1]:
            return values.cumsum(axis=0)[::step]
        sums = pd.DataFrame(values).groupby(strata, sort=False).cumsum()
        return np.asarray(sums).reshape(values.shape)[::step]

    def by_moment(self, values: Floats) -> Floats:
        """Sum the last axis, of events, within each moment."""
        if not self._has_ties:
            return values
        return np.add.reduceat(values, np.flatnonzero(self._turns == 0), axis=-1)

    def at_risk(self, values: Floats) -> Floats:
        """For each event, the sum of the rows' values over its risk set."""
        sums = self.running(self._changes @ values.T, -1).T
        if not self._has_ties:
            return sums
        tied = (self._tied @ values.T).T[..., self.moments]
        return sums[..., self.moments] - self._gone * tied

    def while_at_risk(self, values: Floats) -> Floats:
        """For each row, the sum of the events' values over the risk sets it is in."""
        sums = self._changes_by_row @ self.running(self.by_moment(values).T)
        if self._has_ties:
            sums -= self._tied.T @ self.by_moment(self._gone * values).T
        return sums.T

    def of_events(self, values: Floats) -> Floats:
        """For each event, the mean of the rows' values over those tied with it."""
        values = values[..., self._events]
        if not self._has_ties:
            return values
        return (self.by_moment(values) / self._sizes)[..., self.moments]

    def to_rows(self, values: Floats) -> Floats:
        """For each row with an event, the mean of the values of its moment; else 0."""
        return (self._tied.T @ (self.by_moment(values) / self._sizes).T).T


def _size(times: Floats) -> float:
    return float(np.abs(times).max()) or 1.0
