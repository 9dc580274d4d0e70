"""The base columns: each atom as standardised numbers, in one matrix."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from scopstats.arrays import BATCH_SIZE, Floats, Ints, Mask
from scopstats.features.columns import is_plain_number
from scopstats.features.variables import Learnt, learn, spread
from scopstats.formula.atoms import Atom, Column, Missingness

MAX_WIDTH = 1_000  # columns in one term


class Base:
    """Centred columns of unit variance for the atoms in `used`.

    Atom `i` owns rows `start[i] : start[i] + width[i]` of `matrix`. Atoms that cannot
    be tested have no rows and a reason in `skipped`. If `indicators`, an atom with
    filled values gains the atom `companion[i]`, which says where they were.
    """

    def __init__(
        self, atoms: Sequence[Atom], used: Ints, frame: pd.DataFrame, indicators: bool
    ) -> None:
        self.atoms, self.frame = list(atoms), frame
        self.skipped: dict[int, str] = {}
        self.filled: dict[int, int] = {}  # how many values were missing
        self.codes: dict[int, Ints] = {}  # the level numbers of factors
        plain, matrix, finished = self._read_plain_numbers(used)
        blocks, companions = {}, {}
        pending = np.setdiff1d(used, plain[finished], assume_unique=True).tolist()
        numbers = {a: i for i, a in enumerate(atoms) if isinstance(a, Missingness)}
        for atom in pending:  # grows as indicators are made
            learnt = learn(self.atoms[atom], frame)
            gaps = learnt.variable.n_missing
            if reason := _why_untestable(learnt):
                self.skipped[atom] = reason
            else:
                blocks[atom] = self._standardised(atom, learnt)
                self.filled |= {atom: gaps} if gaps else {}
            if indicators and 0 < gaps < len(frame) and not learnt.variable.is_factor:
                flag = Missingness(self.atoms[atom].columns)
                if flag not in numbers:
                    numbers[flag] = len(self.atoms)
                    self.atoms.append(flag)
                companions[atom] = numbers[flag]
                if numbers[flag] >= len(atoms) or numbers[flag] not in used:
                    pending.append(numbers[flag])
        self.start, self.width = np.zeros((2, len(self.atoms)), dtype=int)
        self.start[plain], self.width[plain] = np.arange(len(plain)), finished
        self.companion = np.full(len(self.atoms), -1)
        self.companion[list(companions)] = list(companions.values())
        self.matrix = matrix
        # A column that needed the careful reading returns to its place.
        for atom in plain[~finished].tolist():
            if atom in blocks:
                matrix[self.start[atom]], self.width[atom] = blocks.pop(atom)[0], 1
        atoms_left = list(blocks)
        self.start[atoms_left], self.width[atoms_left] = self._append(
            [*blocks.values()]
        )

    def _read_plain_numbers(self, used: Ints) -> tuple[Ints, Floats, Mask]:
        """Standardise all numeric columns at once, and say for which that sufficed."""
        frame = self.frame
        dtypes = zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True)
        place = {
            name: i for i, (name, kind) in enumerate(dtypes) if is_plain_number(kind)
        }
        plain = {
            i: place[atom.name]
            for i in used.tolist()
            if isinstance(atom := self.atoms[i], Column) and atom.name in place
        }
        selected = frame.iloc[:, list(plain.values())]
        values = selected.to_numpy(dtype=float, na_value=np.nan).T
        matrix = np.empty(values.shape)
        finished = np.empty(len(plain), dtype=bool)
        step = max(8, BATCH_SIZE // 8 // len(frame))  # passes that stay in the cache
        with np.errstate(all="ignore"):
            for first in range(0, len(plain), step):
                rows = slice(first, first + step)
                block = matrix[rows]
                block[:] = values[rows]
                mean = block.mean(axis=1)
                block -= mean[:, None]
                sd = np.sqrt(np.einsum("ij,ij->i", block, block) / len(frame))
                block *= 1 / sd[:, None]
                finished[rows] = (sd > 1e-6 * np.abs(mean) + 1e-100) & (sd < 1e100)
        matrix[~finished] = 0
        return np.array(list(plain), dtype=int), matrix, finished

    def _standardised(self, atom: int, learnt: Learnt) -> Floats:
        if learnt.variable.is_factor:
            self.codes[atom] = learnt.values
            values = indicator_columns(learnt.values)[1:]
            centred = values - values.mean(axis=1, keepdims=True)
        else:
            centred = learnt.values - learnt.variable.mean[:, None]
        return centred / spread(centred)[:, None]

    def _append(self, blocks: list[Floats]) -> tuple[Ints, Ints]:
        widths = np.array([len(block) for block in blocks], dtype=int)
        starts = len(self.matrix) + widths.cumsum() - widths
        if blocks:
            self.matrix = np.vstack([self.matrix, *blocks])
        return starts, widths

    def add_uncentred(self, atoms: Ints) -> tuple[Ints, Ints]:
        """Append the atoms on their own origin, factors with every level.

        Returns the counterparts of `start` and `width` for those rows.
        """
        blocks = []
        for atom in atoms.tolist():
            if atom in self.codes:
                values = indicator_columns(self.codes[atom])
            else:
                values = learn(self.atoms[atom], self.frame).values
            blocks.append(values / spread(values)[:, None])
        start, width = np.zeros_like(self.start), np.zeros_like(self.width)
        start[atoms], width[atoms] = self._append(blocks)
        return start, width

    def has_no_powers(self, atoms: Ints) -> Mask:
        """Flags, over all atoms, for the factors, splines and two-valued `atoms`."""
        flat = self.width != 1
        flat[list(self.codes)] = True
        atoms = atoms[~flat[atoms]]
        # A few rows clear most columns.
        sample = np.sort(self.matrix[self.start[atoms], :16], axis=1)
        for atom in atoms[(np.diff(sample, axis=1) != 0).sum(axis=1) < 2]:
            values = self.matrix[self.start[atom]]
            if atom in self.filled:
                values = values[values != 0]  # the filled mean is no third value
            flat[atom] = ((values == values.min()) | (values == values.max())).all()
        return flat


def indicator_columns(codes: Ints) -> Floats:
    return (codes == np.arange(codes.max() + 1)[:, None]).astype(float)


def _why_untestable(learnt: Learnt) -> str:
    variable, values = learnt.variable, learnt.values
    observed = values.shape[-1] - variable.n_missing
    if observed == 0:
        return "every value is missing"
    if variable.is_factor:
        count = len(variable.levels)
        if count == 1:
            return "constant"
        if count > 5 and count - bool(variable.n_missing) >= 0.8 * observed:
            return "nearly every row has its own level, like an identifier"
        return f"more than {MAX_WIDTH:,} levels" if count > MAX_WIDTH else ""
    rounding = 2 * np.finfo(float).eps * np.abs(variable.mean)
    return "constant" if (np.ptp(values, axis=1) <= rounding).all() else ""
