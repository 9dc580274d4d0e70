"""The base columns: each atom as standardised numbers, in one matrix."""

from collections.abc import Container, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import BATCH_SIZE, Floats, Ints, Mask
from scopstats.features.columns import is_plain_number
from scopstats.features.variables import Learnt, learn, spread
from scopstats.formula import terms as algebra
from scopstats.formula.atoms import Atom, Column, Missingness

MAX_WIDTH = 1_000  # columns in one term


class Coding(NamedTuple):
    """Atom `i` owns rows `start[i] : start[i] + width[i]` of the base matrix."""

    start: Ints
    width: Ints


class Base:
    """Centred columns of unit variance for the atoms in `used`, and any added later.

    `start` and `width` say where each atom lies in `matrix`. One that cannot be tested
    has no rows and a reason in `skipped`. If `indicators`, an atom with filled values
    gains the atom `companion[i]`, which says where they were.
    """

    def __init__(
        self, atoms: Sequence[Atom], used: Ints, frame: pd.DataFrame, indicators: bool
    ) -> None:
        self.atoms, self.frame, self._indicators = list(atoms), frame, indicators
        self.skipped: dict[int, str] = {}
        self.filled: dict[int, int] = {}  # how many values were missing
        self.codes: dict[int, Ints] = {}  # the level numbers of factors
        self.start, self.width = np.zeros((2, len(atoms)), dtype=int)
        self.companion = np.full(len(atoms), -1)
        self._uncentred: Coding | None = None
        plain, self.matrix, finished = self._read_plain_numbers(used)
        self.start[plain], self.width[plain] = np.arange(len(plain)), finished
        rest = np.setdiff1d(used, plain[finished], assume_unique=True)
        self._read(rest.tolist(), have_a_row=set(plain[~finished].tolist()))

    @property
    def product_coding(self) -> Coding:
        """Where the atoms lie as factors of products."""
        return self._uncentred or Coding(self.start, self.width)

    def include(self, atoms: Sequence[Atom]) -> Ints:
        """The numbers of these atoms, which are read if they are new."""
        numbers = np.array([self._number(atom) for atom in atoms], dtype=np.int32)
        unread = (
            i for i in numbers.tolist() if not self.width[i] and i not in self.skipped
        )
        self._read(list(dict.fromkeys(unread)))
        if self._uncentred:
            self.uncentre(np.flatnonzero(self.width))
        return numbers

    @cached_property
    def _numbers(self) -> dict[Atom, int]:
        return {atom: i for i, atom in enumerate(self.atoms)}

    def _number(self, atom: Atom) -> int:
        if atom not in self._numbers:
            self._numbers[atom] = len(self.atoms)
            self.atoms.append(atom)
            self.start, self.width = np.append(self.start, 0), np.append(self.width, 0)
            self.companion = np.append(self.companion, -1)
        return self._numbers[atom]

    def _read(self, pending: list[int], have_a_row: Container[int] = ()) -> None:
        """Read atoms one by one, with every check."""
        blocks = {}
        for atom in pending:  # grows as indicators are made
            if self.width[atom]:
                continue
            learnt = learn(self.atoms[atom], self.frame)
            gaps = learnt.variable.n_missing
            if reason := _why_untestable(learnt):
                self.skipped[atom] = reason
            else:
                columns = self._standardised(atom, learnt)
                self.width[atom] = len(columns)
                self.filled |= {atom: gaps} if gaps else {}
                if atom in have_a_row:
                    self.matrix[self.start[atom]] = columns[0]
                else:
                    blocks[atom] = columns
            has_gaps = 0 < gaps < len(self.frame) and not learnt.variable.is_factor
            if has_gaps and self._indicators:
                pending.append(self._number(Missingness(self.atoms[atom].columns)))
                self.companion[atom] = pending[-1]
        self.start[list(blocks)] = self._append(list(blocks.values())).start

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

    def _append(self, blocks: list[Floats]) -> Coding:
        widths = np.array([len(block) for block in blocks], dtype=int)
        starts = len(self.matrix) + widths.cumsum() - widths
        if blocks:
            self.matrix = np.vstack([self.matrix, *blocks])
        return Coding(starts, widths)

    def uncentre(self, atoms: Ints) -> None:
        """Let products use these atoms on their own origin, factors with all levels."""
        known = self._uncentred or np.zeros((2, 0), dtype=int)
        start, width = (
            np.pad(each, (0, len(self.atoms) - len(each))) for each in known
        )
        atoms, blocks = atoms[width[atoms] == 0], []
        for atom in atoms.tolist():
            if atom in self.codes:
                values = indicator_columns(self.codes[atom])
            else:
                values = learn(self.atoms[atom], self.frame).values
            blocks.append(values / spread(values)[:, None])
        start[atoms], width[atoms] = self._append(blocks)
        self._uncentred = Coding(start, width)

    def usable(self, terms: Ints, indicators: bool = True) -> Ints:
        """The terms as the data allows them.

        Missing-value indicators join them; skipped atoms and idle powers go.
        """
        if indicators:
            terms = algebra.with_companions(terms, self.companion)
        if self.skipped:
            terms = terms[~algebra.flagged(terms, self.width == 0).any(axis=1)]
        powered = algebra.atoms_in(terms[algebra.repeats(terms)])
        if len(powered):
            terms = algebra.without_powers(terms, self.has_no_powers(powered))
        return terms

    def product(self, factors: Ints, rows: slice) -> Floats:
        """For each row of `factors`, the product of those columns over `rows`."""
        matrix, first = self.matrix[:, rows], factors[:, 0]
        if factors.shape[1] == 1 and (first[1:] - first[:-1] == 1).all():
            return matrix[first[0] : first[-1] + 1]  # a view, with no copy
        product = matrix[first]
        for column in factors.T[1:]:
            present = column != algebra.PAD
            if present.all():
                product *= matrix[column]
            else:
                product[present] *= matrix[column[present]]
        return product

    def widths(self, terms: Ints) -> Ints:
        """The number of columns of each term."""
        sizes = np.append(self.product_coding.width, 1.0)  # floats cannot wrap around
        widths = np.ones(len(terms))
        for atoms in terms.T:
            widths *= sizes[np.minimum(atoms, len(sizes) - 1)]
        linear = algebra.degrees(terms) == 1
        widths[linear] = self.width[terms[linear, 0]]
        return np.minimum(widths, algebra.PAD).astype(int)

    @property
    def max_width(self) -> int:
        """The most columns that a candidate may have."""
        return min(MAX_WIDTH, 2 * len(self.frame))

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
