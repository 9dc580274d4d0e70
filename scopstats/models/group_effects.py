"""Which group a new row is in, and that group's fixed effect."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints
from scopstats.data.variables import Variable
from scopstats.errors import ScopError, counted
from scopstats.fitting.grouping import Grouping


class GroupIndex(NamedTuple):
    """`levels` has a row for each group: its level of each variable."""

    variables: Sequence[Variable]
    levels: Ints

    @classmethod
    def of(cls, grouping: Grouping) -> "GroupIndex":
        first = np.unique(grouping.numbers(), return_index=True)[1]
        return cls(grouping.variables, grouping.codes[:, first].T)

    def find(self, frame: pd.DataFrame, unseen: str) -> Ints:
        """Each row's group; −1 if it has none."""
        codes = np.array([each.encode(frame, unseen) for each in self.variables])
        known = pd.MultiIndex.from_arrays(self.levels.T.astype(int))
        groups = known.get_indexer(pd.MultiIndex.from_arrays(codes))
        count = int(((groups < 0) & (codes >= 0).all(axis=0)).sum())
        if count and unseen == "raise":
            name = ":".join(each.atom.label for each in self.variables)
            raise ScopError(
                f"The model was not fitted on the group of {name} in "
                f"{counted(count, 'row')}. Pass unseen='nan' to leave those rows blank."
            )
        return groups


class FixedEffect(NamedTuple):
    groups: GroupIndex
    effects: Floats

    def of(self, frame: pd.DataFrame, unseen: str) -> Floats:
        return np.append(self.effects, np.nan)[self.groups.find(frame, unseen)]
