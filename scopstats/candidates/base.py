"""The base columns: each atom as standardised numbers."""

from collections.abc import Hashable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints, Mask
from scopstats.candidates import kernels
from scopstats.candidates.encoders import AtomEncoder, factors_of
from scopstats.candidates.stores import DaskStore, MemoryStore, Store
from scopstats.data.frames import Frame
from scopstats.data.remote import RemoteFrame
from scopstats.data.rows import Rows
from scopstats.data.variables import Learnt, Variable, is_row_wise, learn
from scopstats.errors import ScopError
from scopstats.formula import terms as algebra
from scopstats.formula.atoms import Atom, Column, Missingness

MAX_WIDTH = 1_000  # columns in one term
_MANY_FLAGS = 200


class Coding(NamedTuple):
    """Atom `i` owns the base columns `start[i] : start[i] + width[i]`."""

    start: Ints
    width: Ints


class Base:
    """Centred columns of unit variance for the atoms in `used`, and any added later.

    `start` and `width` say where each atom lies in the `store`. One that cannot be
    tested has no columns and a reason in `skipped`. If `indicators`, an atom with
    filled values gains the atom `companion[i]`, which says where they were.
    """

    def __init__(
        self, atoms: Sequence[Atom], used: Ints, rows: Rows, indicators: bool
    ) -> None:
        self.atoms, self.rows, self._indicators = list(atoms), rows, indicators
        self.n_rows, self.is_remote = len(rows), isinstance(rows.frame, RemoteFrame)
        self.skipped: dict[int, str] = {}
        self.filled: dict[int, int] = {}  # how many values were missing
        self.codes: dict[int, Ints] = {}  # the level numbers of factors
        self.start, self.width = np.zeros((2, len(atoms)), dtype=int)
        self.companion = np.full(len(atoms), -1)
        self._uncentred: Coding | None = None
        self._is_flat: dict[int, bool] = {}
        self._read_numbers(used)
        unread = used[self.width[used] == 0].tolist()
        self._read([atom for atom in unread if atom not in self.skipped])
        self.skipped = dict(sorted(self.skipped.items()))

    @property
    def frame(self) -> Frame:
        return self.rows.frame

    def _read_numbers(self, used: Ints) -> None:
        """Take all plain numeric columns at once; it is enough for most of them."""
        frame, atoms = self.frame, self.atoms
        columns = _numeric_columns(frame)
        plain = {
            i: atom.name
            for i in used.tolist()
            if type(atom := atoms[i]) is Column and atom.name in columns
        }
        ids, names = np.array(list(plain), dtype=int), list(plain.values())
        self.store: Store = (
            DaskStore(frame, names)
            if isinstance(frame, RemoteFrame)
            else MemoryStore(frame, names, spare=16 + 8 * (len(used) - len(names)))
        )
        summary = self.store.summary
        is_sound = factors_of(summary, self.n_rows) > 0
        # The squares of tiny numbers would be 0 too.
        is_constant = (summary.squares == 0) & (summary.known == self.n_rows)
        is_constant &= (summary.mean == 0) | (np.abs(summary.mean) > 1e-100)
        self.skipped = dict.fromkeys(ids[is_constant].tolist(), "constant")
        self.start[ids], self.width[ids] = np.arange(len(ids)), is_sound
        gaps = (self.n_rows - summary.known).astype(int) * is_sound
        self.filled = dict(
            zip(ids[gaps > 0].tolist(), gaps[gaps > 0].tolist(), strict=True)
        )
        if self._indicators:
            flags = {self._flag_of(atom): count for atom, count in self.filled.items()}
            self._append(
                {
                    flag: (self._flag_encoder(flag, count), None)
                    for flag, count in flags.items()
                }
            )

    def _flag_of(self, atom: int) -> int:
        flag = self._number(Missingness(self.atoms[atom].columns))
        self.companion[atom] = flag
        return flag

    def _flag_encoder(self, flag: int, count: int) -> AtomEncoder:
        share = np.array([count / self.n_rows])
        variable = Variable(self.atoms[flag], 0, share)
        return AtomEncoder(variable, np.arange(1), share, np.sqrt(share * (1 - share)))

    def _read(self, pending: list[int]) -> None:
        """Read atoms one by one, with every check."""
        for atom in pending:  # grows as indicators are made
            if self.width[atom]:
                continue
            learnt = self._learn(atom)
            variable, gaps = learnt.variable, learnt.variable.n_missing
            if reason := _why_untestable(learnt):
                self.skipped[atom] = reason
            else:
                self._append({atom: (AtomEncoder.learn(learnt), learnt.values)})
                self.filled |= {atom: gaps} if gaps else {}
                self.codes |= (
                    {atom: learnt.values.astype(np.int16)} if variable.is_factor else {}
                )
            if self._indicators and 0 < gaps < self.n_rows and not variable.is_factor:
                pending.append(self._flag_of(atom))

    def _learn(self, atom: int) -> Learnt:
        learnt = learn(self.atoms[atom], self.rows)
        self.atoms[atom] = learnt.variable.atom
        if self.is_remote and not is_row_wise(self.atoms[atom]):
            raise ScopError(
                f"{self.atoms[atom].label} depends on the other rows, so it cannot be "
                "computed by partition. Make it a column of the data."
            )
        return learnt

    def _append(
        self,
        encoded: dict[int, tuple[AtomEncoder, Floats | None]],
        coding: Coding | None = None,
    ) -> None:
        start, width = coding or (self.start, self.width)
        place = self.store.size
        for atom, (encoder, _) in encoded.items():
            start[atom], width[atom], place = (
                place,
                encoder.width,
                place + encoder.width,
            )
        self.store.append(
            [e for e, _ in encoded.values()], [v for _, v in encoded.values()]
        )

    def include(self, atoms: Sequence[Atom]) -> Ints:
        """The numbers of these atoms, which are read if they are new."""
        numbers = np.array([self._number(atom) for atom in atoms], dtype=np.int32)
        self._read([i for i in numbers.tolist() if i not in self.skipped])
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

    @property
    def product_coding(self) -> Coding:
        """Where the atoms lie as factors of products."""
        return self._uncentred or Coding(self.start, self.width)

    def uncentre(self, atoms: Ints) -> None:
        """Let products use these atoms on their own origin, factors with all levels."""
        known = self._uncentred or np.zeros((2, 0), dtype=int)
        coding = Coding(
            *(np.pad(each, (0, len(self.atoms) - len(each))) for each in known)
        )
        for atom in atoms[coding.width[atoms] == 0].tolist():
            learnt = self._learn(atom)
            encoder = AtomEncoder.learn(learnt, centred=False)
            self._append({atom: (encoder, learnt.values)}, coding)
        self._uncentred = coding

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
        return min(MAX_WIDTH, 2 * self.n_rows)

    def has_no_powers(self, atoms: Ints) -> Mask:
        """Flags, over all atoms, for the factors, splines and two-valued `atoms`."""
        flat = self.width != 1
        flat[list(self.codes)] = True
        unknown = [a for a in atoms[~flat[atoms]].tolist() if a not in self._is_flat]
        if unknown:
            # Pearson: kurtosis ≥ skewness² + 1, with equality just for two values.
            # Filled values are 0, and so no third one.
            kernel = partial(kernels.power_sums, self.start[unknown])
            m2, m3, m4 = self.store.total(kernel, np.empty((0, self.n_rows)))
            known = self.n_rows - np.array(
                [self.filled.get(atom, 0) for atom in unknown]
            )
            is_flat = m4 - m3**2 / m2 - m2**2 / known < 1e-11 * m4
            self._is_flat.update(zip(unknown, is_flat.tolist(), strict=True))
        flat[list(self._is_flat)] = list(self._is_flat.values())
        return flat


def _numeric_columns(frame: Frame) -> set[Hashable]:
    """Flags are factors; but many of them are quicker as numbers, to the same end."""
    dtypes = frame.dtypes.tolist()
    kinds = np.array([dtype.kind for dtype in dtypes], dtype="U1")
    is_number = np.isin(kinds, list("iuf"))
    flags = [
        place
        for place in np.flatnonzero(kinds == "b").tolist()
        if isinstance(dtypes[place], np.dtype | pd.SparseDtype)  # so with no gaps
    ]
    if len(flags) > _MANY_FLAGS:
        is_number[flags] = True
    return set(frame.columns[is_number].tolist())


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
