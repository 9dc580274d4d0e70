"""The candidates that are lags of the response.

A filter that is fitted to the response takes away just what they would explain. They
need none: the past of a series helps to predict it only if it really depends on it.
"""

import numpy as np

from scopstats.arrays import Floats
from scopstats.candidates.space import Space
from scopstats.fitting.outcome import Outcome
from scopstats.formula.terms import Term
from scopstats.tolerances import TINY

_LONGEST, _MOST_ROWS = 400, 2_000
_ALIKE = 0.9  # the correlation of the changes; rows may have been dropped in between


class OwnPast:
    """It goes by the values, as people often make their lags themselves."""

    def __init__(self, space: Space, outcome: Outcome) -> None:
        sequence = outcome.test_dependence.sequence
        self.is_series, self._space = sequence is not None, space
        self._known: dict[int, bool] = {}
        if sequence is not None:
            self._rows = sequence[:_MOST_ROWS]
            self._changes = self._changes_of(outcome.y)

    def _changes_of(self, values: Floats) -> Floats:
        """Whether each change is larger than the last: that varies even in a series
        that always rises, and a logarithm hardly alters it."""
        signs = np.sign(np.diff(np.diff(values[self._rows])))
        return signs - signs.mean()

    def holds(self, index: int) -> bool:
        return self.is_series and self.is_all_of(self._space.term(index))

    def is_all_of(self, term: Term) -> bool:
        return self.is_series and len(set(term)) == 1 and self._is_lag(term[0])

    def _is_lag(self, atom: int) -> bool:
        if atom not in self._known:
            columns, theirs = self._space.columns((atom,)), self._changes
            ours = self._changes_of(columns[0])
            longest = min(_LONGEST, len(ours) // 2)
            sums = np.correlate(np.append(ours, np.zeros(longest)), theirs)
            sizes = (ours[::-1] ** 2).cumsum() * (theirs**2).cumsum()
            alike = sums / np.sqrt(np.maximum(sizes[::-1][: longest + 1], TINY))
            self._known[atom] = len(columns) == 1 and alike[1:].max(initial=0) > _ALIKE
        return self._known[atom]
