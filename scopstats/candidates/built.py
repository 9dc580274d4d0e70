"""A few candidates whose columns are built once, and kept."""

import numpy as np

from scopstats.arrays import Floats, Ints
from scopstats.candidates.matrix import StandardPart
from scopstats.candidates.space import Space


class BuiltSpace(Space):
    """Its sums need no pass over the base."""

    def __init__(self, space: Space, indices: Ints) -> None:
        super().__init__(space.base, space.terms[indices])
        self._stacks = {g.width: space.stack(indices[g.members]) for g in self.groups}
        self._place = np.zeros(len(indices), dtype=int)
        for group in self.groups:
            self._place[group.members] = np.arange(len(group.members))

    @property
    def multiplies_columns(self) -> bool:
        return False

    def stack(self, indices: Ints) -> Floats:
        return self._stacks[self.widths[indices[0]]][self._place[indices]]

    def moments(self, vectors: Floats) -> Floats:
        flat = (stack.reshape(-1, self.n_rows) for stack in self._stacks.values())
        return np.hstack([vectors @ columns.T for columns in flat])

    def grams(self, weights: Floats) -> list[Floats]:
        grams = []
        for width, stack in self._stacks.items():
            if width == 1:
                squares = StandardPart(stack[:, 0]).sums(weights[None], squared=True)
                grams.append(squares.reshape(-1, 1, 1))
            else:
                grams.append((stack * weights) @ stack.mT)
        return grams
