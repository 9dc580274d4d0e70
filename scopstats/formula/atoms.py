"""The things that terms multiply: columns, expressions and missing-value flags.

Each has a `label`, which reports show and our formulas accept, and a `code`, which is
plain patsy.
"""

import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from scopstats.formula.terms import Term

_R_NAME = re.compile(r"[^\W\d][\w.]*")


class Column(NamedTuple):
    name: Hashable

    @property
    def columns(self) -> tuple[Hashable, ...]:
        return (self.name,)

    @property
    def label(self) -> str:
        text = str(self.name)
        if _R_NAME.fullmatch(text) and text != "Intercept":
            return text
        return "`" + text.replace("`", "``") + "`"

    @property
    def code(self) -> str:
        name = self.name
        plain = (
            isinstance(name, str)
            and name.isidentifier()
            and not keyword.iskeyword(name)
            and name != "Intercept"
            and unicodedata.is_normalized("NFKC", name)
        )
        return str(name) if plain else f"Q({name!r})"


class Reading(NamedTuple):
    """What a column of an expression held in training."""

    # "number", "code" (numbers as text), "text", "flag", "date", "duration", "factor"
    # or "ordered"; the last two have levels.
    kind: str
    levels: tuple[Any, ...] = ()


@dataclass(frozen=True, slots=True)
class Expression:
    """Its `source` is Python, in which `_column0` is the first of its `columns`.

    It is *fixed* once it has met the training rows. Then it has `readings`, and its
    source holds all that it learnt from them.
    """

    code: str
    label: str = field(compare=False)
    columns: tuple[Hashable, ...] = field(compare=False)
    source: str = field(compare=False)
    captured: Mapping[str, Any] = field(compare=False)  # the caller's own objects
    place: str = field(default="", compare=False)  # underlined in the formula
    readings: tuple[Reading, ...] = field(default=(), compare=False)
    coding: Any = field(default=None, compare=False)  # C()'s contrast and levels
    is_row_wise: bool = field(default=True, compare=False)  # unlike a lag or a rank
    check_rows: Any = field(default=None, compare=False)  # some rows, and their values


@dataclass(frozen=True, slots=True)
class Missingness:
    columns: tuple[Hashable, ...]

    @property
    def label(self) -> str:
        return f"is_missing({', '.join(Column(c).label for c in self.columns)})"

    @property
    def code(self) -> str:
        # Only a missing value differs from itself.
        codes = [Column(name).code for name in self.columns]
        return f"I(({' | '.join(f'({code} != {code})' for code in codes)}) * 1)"


@dataclass(frozen=True, slots=True, eq=False)
class Derived:
    """A feature that an expert computes from a frame, such as a principal component."""

    label: str
    columns: tuple[Hashable, ...]
    compute: Callable[[Any], Any]

    @property
    def code(self) -> str:
        return Column(self.label).code


Atom: TypeAlias = Column | Expression | Missingness | Derived


def is_lagged(atom: Atom) -> bool:
    return isinstance(atom, Expression) and bool(re.search(r"\b_lag\(", atom.source))


def columns_of(atoms: Iterable[Atom]) -> list[Hashable]:
    """The columns that the atoms use, each once."""
    return list(dict.fromkeys(name for atom in atoms for name in atom.columns))


def term_label(term: Term, atoms: Sequence[Atom] | Mapping[int, Atom]) -> str:
    """'x3', 'x1:x2' or 'I(x4**2)'."""
    return ":".join(
        power_label(atoms[atom], power) for atom, power in Counter(term).items()
    )


def power_label(atom: Atom, power: int) -> str:
    return atom.label if power == 1 else f"I({atom.label}**{power})"
