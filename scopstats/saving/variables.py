"""How each variable is computed from the data, and encoded."""

import re
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from scopstats.arrays import Floats
from scopstats.data.columns import plain_value
from scopstats.data.derived import Component, NearestCentre, Standardiser
from scopstats.data.expressions.vocabulary import unknown_parts
from scopstats.data.variables import Variable
from scopstats.errors import ScopError, listed
from scopstats.formula.atoms import Column, Derived, Expression, Missingness, Reading
from scopstats.formula.namespace import Captured
from scopstats.saving.codecs import (
    FLAG,
    SCALAR,
    TEXT,
    Codec,
    array,
    choice,
    list_of,
    one_of,
    record,
    require,
)

_KINDS = ("number", "code", "text", "flag", "date", "duration", "factor", "ordered")
_LONGEST_SOURCE = 10**6


def _write_name(name: Hashable) -> Any:
    if not isinstance(name := plain_value(name), str | int | float):
        raise ScopError(
            f"The column name {name!r} cannot be saved. Name the columns by text, "
            "with data.rename(columns=str), and search again."
        )
    return SCALAR.write(name)


NAME = Codec(_write_name, SCALAR.read)


def _functions_of(atom: Expression) -> list[str]:
    """The caller's own, which `load` will need. Refuses what no file may hold."""
    unknown = unknown_parts(atom.source)
    named = [name for name in atom.captured if not name.startswith("_value")]
    if not atom.is_row_wise:
        raise ScopError(
            f"{atom.label} depends on the other rows, so a saved model could not "
            "predict. Make it a column of the data, and search again."
        )
    if foreign := [part for part in unknown if part not in named]:
        raise ScopError(
            f"{atom.label} cannot be saved, as a file may not call {listed(foreign)}. "
            "Put that in a function of your own, use it in the formula, and pass it "
            "to load() in functions=."
        )
    # Of `pd.cut`, the function is needed, and not the module.
    return [n for n in named if not any(part.startswith(f"{n}.") for part in unknown)]


def _expression(
    functions: Mapping[str, Any],
    label: str,
    columns: tuple[Hashable, ...],
    readings: tuple[Reading, ...],
    source: str,
    needed: tuple[str, ...],
) -> Expression:
    require(len(readings) == len(columns), "needs a reading for each column")
    require(len(source) <= _LONGEST_SOURCE, "has too long a source")
    foreign = [part for part in unknown_parts(source) if part not in needed]
    require(not foreign, f"uses {listed(foreign)}, which no saved expression may")
    require(
        all(re.fullmatch(r"\w[\w.]*", name) for name in needed), "names no function"
    )
    if absent := [name for name in needed if name not in functions]:
        pairs = ", ".join(f"{name!r}: {name}" for name in absent)
        raise ScopError(
            f"The model's term {label} needs your own {listed(absent)}, which a file "
            f"does not hold. Pass functions={{{pairs}}}."
        )
    captured = Captured({name: functions[name] for name in needed})
    return Expression(source, label, columns, source, captured, readings=readings)


def _standardiser(
    columns: Sequence[Hashable], fills: Sequence[bool], means: Floats, scales: Floats
) -> Standardiser:
    parts = zip(columns, fills, means[:, None], strict=True)
    return Standardiser(tuple(Variable(Column(c), f, m) for c, f, m in parts), scales)


_STANDARDISER = record(
    _standardiser,
    columns=list_of(NAME, 1),
    fills=(lambda each: [v.n_missing for v in each.variables], list_of(FLAG)),
    means=(lambda each: np.hstack([v.mean for v in each.variables]), array(1)),
    scale=array(1),
)
_FEATURE = one_of(
    {
        "component": (
            Component,
            record(Component, standardise=_STANDARDISER, axis=array(1)),
        ),
        "nearest centre": (
            NearestCentre,
            record(NearestCentre, standardise=_STANDARDISER, centres=array(2)),
        ),
    }
)


def _derived(label: str, feature: Component | NearestCentre) -> Derived:
    return Derived(label, feature.standardise.columns, feature)


def variable_codec(functions: Mapping[str, Any]) -> Codec:
    reading = record(
        Reading, kind=choice({k: k for k in _KINDS}), levels=list_of(SCALAR)
    )
    expression = record(
        partial(_expression, functions),
        label=TEXT,
        columns=list_of(NAME, 1),
        readings=list_of(reading),
        source=TEXT,
        functions=(_functions_of, list_of(TEXT)),
    )
    derived = record(_derived, label=TEXT, feature=(attrgetter("compute"), _FEATURE))
    atom = one_of(
        {
            "column": (Column, record(Column, name=NAME)),
            "is missing": (Missingness, record(Missingness, columns=list_of(NAME, 1))),
            "expression": (Expression, expression),
            "derived": (Derived, derived),
        }
    )
    return record(
        Variable,
        values=(attrgetter("atom"), atom),
        fills=(attrgetter("n_missing"), FLAG),
        mean=array(1),
        levels=list_of(SCALAR),
    )
