"""The rows in use, which remember the whole of the data that they came from."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints, Mask
from scopstats.data.expressions.evaluation import Evaluated, evaluate, fix
from scopstats.data.frames import Frame, fetch
from scopstats.data.remote import RemoteFrame
from scopstats.formula.atoms import Atom, Expression, columns_of


@dataclass(frozen=True)
class Rows:
    """`frame` is the rows of `data` at `positions`.

    An expression is computed once, on all of `data`. So a lag is of the row before,
    even if that row is dropped or held out.
    """

    data: Frame
    frame: Frame
    positions: Ints
    _computed: dict[Atom, tuple[Expression, Evaluated]] = field(default_factory=dict)

    @classmethod
    def all_of(cls, data: Frame) -> "Rows":
        return cls(data, data, np.arange(len(data)))

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Mask) -> "Rows":
        return replace(self, frame=self.frame[rows], positions=self.positions[rows])

    def values_of(self, atom: Atom) -> tuple[Atom, Evaluated]:
        """The atom with its meaning fixed, and its values."""
        if not isinstance(atom, Expression):
            return atom, evaluate(atom, fetch(self.frame, atom.columns))
        if atom in self._computed:
            atom, values = self._computed[atom]
        else:
            data = fetch(self.data, atom.columns)
            is_fixed = bool(atom.readings)
            atom, values = (atom, evaluate(atom, data)) if is_fixed else fix(atom, data)
            # A Dask client has no room for all its candidates.
            if not (isinstance(self.data, RemoteFrame) and atom.is_row_wise):
                self._computed[atom] = atom, values
        return atom, values.take(self.positions)

    def copy_for(self, atoms: Iterable[Atom]) -> "Rows":
        """A private copy, in memory, of just what these atoms need."""
        atoms = list(atoms)
        names = columns_of(atoms)
        frame = fetch(self.frame, names)
        frame = frame.iloc[:, [*map(frame.columns.get_loc, names)]].copy()
        computed = {a: self.values_of(a) for a in atoms if isinstance(a, Expression)}
        return replace(Rows.all_of(frame), _computed=computed)  # type: ignore[arg-type]

    def with_column(self, name: Hashable, values: Floats) -> "Rows":
        """With a further column, which is missing in the rows that are not in use."""
        whole = np.full(len(self.data), np.nan)
        whole[self.positions] = values

        def widened(frame: pd.DataFrame, values: Floats) -> pd.DataFrame:
            column = pd.Series(values, frame.index, name=name, copy=True)
            return pd.concat([frame, column], axis=1)

        return replace(
            self, data=widened(self.data, whole), frame=widened(self.frame, values)
        )
