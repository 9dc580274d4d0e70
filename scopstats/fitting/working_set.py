"""The leading candidates of a large search, followed without a pass over the rest."""

import numpy as np

from scopstats.arrays import Floats, Ints
from scopstats.candidates.built import BuiltSpace
from scopstats.candidates.space import Space
from scopstats.fitting.fit import Fit
from scopstats.fitting.screen import Screen
from scopstats.fitting.screens import screen_for

_FEWEST, _MOST, _NUMBERS = 16, 96, 2**20  # columns in the set; rows × those
# It pays only among so many times as many columns, and with so many numbers in all.
_TIMES, _LEAST_NUMBERS = 6, 2_000_000
_GROWTH = 1.15  # of the model's size, for which a GLM's weights are held


def capacity(space: Space) -> int:
    """The columns that a working set may have; 0 if it would save nothing."""
    fewest = _FEWEST // 2 if space.base.is_remote else _FEWEST  # a client is small
    size = min(max(_NUMBERS // space.n_rows, fewest), _MOST)
    size = min(size, space.n_columns // _TIMES)
    is_large = space.n_rows * space.n_columns >= _LEAST_NUMBERS
    return size if is_large and size >= fewest else 0


class WorkingSet:
    """`members` led at the last full pass. The best of the others then had `next_gain`
    and `next_rank`."""

    def __init__(
        self, space: Space, members: Ints, next_gain: float, next_rank: int
    ) -> None:
        self._space, self.members = space, np.sort(members)
        self.next_gain, self.next_rank = next_gain, next_rank
        self._built: BuiltSpace | None = None
        self._screen: Screen | None = None
        self._screened: Fit | None = None  # a GLM whose weights the screen still has

    def follow(self, before: Fit, after: Fit, directions: Floats) -> None:
        if not self._holds_weights(before, after):
            self._screen = self._screen and self._screen.follow(
                before, after, directions
            )
            self._screened = None

    def _holds_weights(self, before: Fit, after: Fit) -> bool:
        """A few more terms hardly change a large model's weights."""
        screened, outcome = self._screened, after.outcome
        if not screened or outcome.is_least_squares or not outcome.is_plain:
            return False
        are_single = self._space.widths[self.members].max() == 1
        return are_single and before.rank < after.rank <= _GROWTH * screened.rank

    def gains(self, fit: Fit) -> tuple[Floats, Ints]:
        """The members' gains and ranks."""
        if self._built is None:
            self._built = BuiltSpace(self._space, self.members)
        if self._screen is None:
            self._screen, self._screened = screen_for(self._built, fit), fit
        gain, rank = self._screen.gains()
        if self._screened is None or self._screened is fit:
            return gain, rank
        scores = self._built.moments(fit.row_scores[None])[0]
        lengths = self._screen.singles(np.flatnonzero(rank))[1]
        growth = fit.row_information.sum() / self._screened.row_information.sum()
        gain[rank > 0] = (scores[rank > 0] / lengths) ** 2 / growth
        return gain, rank
