"""The columns of a chosen model, coded and named as patsy would."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import patsy

from scopstats.arrays import Floats
from scopstats.checks import check_choice
from scopstats.data.variables import Learnt, Variable
from scopstats.errors import ScopError, ScopWarning, counted, listed
from scopstats.formula.atoms import Atom, Column, Missingness, power_label, term_label
from scopstats.formula.terms import Term

Values = Mapping[int, Floats]  # encoded rows, by atom


class Factor(NamedTuple):
    """One of the things that a patsy term multiplies."""

    atom: int
    power: int
    centred: bool


# Columns that are products of factors, each with its contrast matrix if any.
ColumnBlock: TypeAlias = Sequence[tuple[Factor, Floats | None]]


class DesignColumn(NamedTuple):
    name: str  # patsy's
    label: str  # the short form
    term: Term | None  # None for a column that a subclass adds
    term_label: str
    level: str = ""  # of its factors, or its place in a basis
    class_name: str = ""  # in a multinomial model


@dataclass(frozen=True)
class Design:
    """Turns any rows into the model's columns, apart from the intercept."""

    variables: Mapping[int, Variable]
    terms: tuple[Term, ...]
    right_side: str  # as plain patsy text
    columns: tuple[DesignColumn, ...]
    blocks: tuple[ColumnBlock, ...]

    def label(self, term: Term) -> str:
        return term_label(term, {i: self.variables[i].atom for i in term})

    def encode(self, frame: pd.DataFrame, unseen: str = "raise") -> Values:
        check_choice("unseen", unseen, ("raise", "nan"))
        values, averaged, needed = {}, [], self.needed
        for i, each in self.variables.items():
            if i in needed:
                values[i] = each.encode(frame, unseen)
                continue
            values[i], count = each.encode_or_average(frame)
            if count:
                averaged.append(f"{each.atom.label} ({counted(count, 'row')})")
        if averaged:
            message = (
                f"There are new levels or new gaps in {listed(averaged)}. As that was "
                "not selected, those rows get its average effect."
            )
            warnings.warn(message, ScopWarning, stacklevel=6)
        return values

    @property
    def needed(self) -> set[int]:
        """The variables without which a row cannot be predicted."""
        return {atom for term in self.terms for atom in term}

    def numbers(self, atom: int, values: Values) -> Floats:
        """An atom of one column as a row of floats; a factor by its level numbers."""
        if self.variables[atom].is_factor:
            return np.where(values[atom] < 0, np.nan, values[atom])[None, :]
        return values[atom]

    @property
    def reference_levels(self) -> dict[int, Any]:
        """By atom, for the factors whose other levels each have a column."""
        references = {}
        for atom, variable in self.variables.items():
            coded = {c.level for c in self.columns if c.term == (atom,)}
            others = [level for level in variable.levels if str(level) not in coded]
            is_dummy = all(
                contrast is None or (contrast >= 0).all()
                for block in self.blocks
                for factor, contrast in block
                if factor.atom == atom
            )
            if coded and is_dummy and len(others) == 1:
                references[atom] = others[0]
        return references

    @property
    def is_straight(self) -> bool:
        """Whether every term is a factor, a flag or a plain column."""
        variables = self.variables.values()
        is_plain = (
            v.is_factor or isinstance(v.atom, Column | Missingness) for v in variables
        )
        return all(len(term) == 1 for term in self.terms) and all(is_plain)

    def direction_gradients(
        self, coefficients: Floats, values: Values, n_rows: int
    ) -> Floats:
        """The derivatives of the predictor in whatever else was estimated."""
        return np.empty((0, n_rows))

    def matrix(self, values: Values, n_rows: int) -> Floats:
        """The K × n columns, NaN in rows whose values are unknown."""
        parts = [np.empty((0, n_rows))]
        for block in self.blocks:
            columns = np.ones((1, n_rows))
            for factor, contrast in block:
                part = self._factor_columns(factor, contrast, values[factor.atom])
                # In patsy the leftmost factor varies fastest.
                columns = (part[:, None, :] * columns).reshape(
                    len(part) * len(columns), n_rows
                )
            parts.append(columns)
        return np.vstack(parts)

    def _factor_columns(
        self, factor: Factor, contrast: Floats | None, values: Floats
    ) -> Floats:
        if contrast is not None:
            return np.where(values < 0, np.nan, contrast.T[:, np.maximum(values, 0)])
        if factor.centred:
            values = values - self.variables[factor.atom].mean[:, None]
        return values**factor.power


def learn_design(
    learnt: Mapping[int, Learnt],
    terms: Sequence[Term],
    centred: bool,
) -> Design:
    """The design of `terms`, from their atoms as read on the training rows."""
    atoms = {i: each.variable.atom for i, each in learnt.items()}
    factors = {term: _factors(term, terms, learnt, centred) for term in terms}
    codes = {f: _code(f, atoms[f.atom]) for each in factors.values() for f in each}
    lookups = {factor: patsy.LookupFactor(code) for factor, code in codes.items()}
    patsy_terms = {t: patsy.Term([lookups[f] for f in factors[t]]) for t in terms}
    sample = {code: _sample(learnt[factor.atom]) for factor, code in codes.items()}
    try:
        (info,) = patsy.design_matrix_builders(
            [[patsy.INTERCEPT, *patsy_terms.values()]], lambda: iter([sample]), 0
        )
    except (patsy.PatsyError, AttributeError, TypeError, ValueError) as error:
        raise ScopError(f"A contrast in C(...) cannot be used: {error}") from error
    blocks, columns = [], []
    for term in terms:
        for subterm in info.term_codings[patsy_terms[term]]:
            used = [f for f in factors[term] if lookups[f] in subterm.factors]
            contrasts = [subterm.contrast_matrices.get(lookups[f]) for f in used]
            pairs = list(zip(used, contrasts, strict=True))
            blocks.append([(f, c and c.matrix) for f, c in pairs])
            names = [
                [
                    (
                        codes[f] + suffix,
                        power_label(atoms[f.atom], f.power) + _short(suffix),
                        _short(suffix)[1:-1],
                    )
                    for suffix in _suffixes(learnt[f.atom], contrast)
                ]
                for f, contrast in pairs
            ]
            for backwards in product(*names[::-1]):
                name, label, levels = zip(*backwards[::-1], strict=True)
                texts = ":".join(name), ":".join(label)
                level = ":".join(filter(None, levels))
                columns.append(
                    DesignColumn(*texts, term, term_label(term, atoms), level)
                )
    return Design(
        {i: each.variable for i, each in learnt.items()},
        tuple(terms),
        " + ".join(":".join(codes[f] for f in factors[t]) for t in terms) or "1",
        tuple(columns),
        tuple(blocks),
    )


def _factors(
    term: Term, terms: Sequence[Term], learnt: Mapping[int, Learnt], centred: bool
) -> list[Factor]:
    def numeric(each: Term) -> Term:
        return tuple(atom for atom in each if not learnt[atom].variable.is_factor)

    if len(term) == 1:
        # patsy sees that x lies within g:center(x) only if it is written center(x).
        centred &= any(other != term and numeric(other) == term for other in terms)
    return [
        Factor(atom, power, centred and atom in numeric(term))
        for atom, power in Counter(term).items()
    ]


def _code(factor: Factor, atom: Atom) -> str:
    code = f"center({atom.code})" if factor.centred else atom.code
    return code if factor.power == 1 else f"I({code} ** {factor.power})"


def _sample(learnt: Learnt) -> object:
    """One row, from which patsy learns a variable's kind."""
    variable = learnt.variable
    if variable.is_factor:
        levels = list(variable.levels)
        return patsy.builtins.C(levels[:1], learnt.contrast, levels)
    return np.zeros((1, len(variable.mean)))


def _suffixes(learnt: Learnt, contrast: patsy.ContrastMatrix | None) -> list[str]:
    if contrast is not None:
        return contrast.column_suffixes
    width = len(learnt.variable.mean)
    return [f"[{i}]" for i in range(width)] if width > 1 else [""]


def _short(suffix: str) -> str:
    return "[" + suffix[3:] if suffix.startswith("[T.") else suffix
