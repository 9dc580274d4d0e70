"""All that a formula says besides its candidates."""

import re
from collections.abc import Callable
from typing import NamedTuple

from scopstats.errors import ScopError
from scopstats.formula.atoms import Atom
from scopstats.formula.expressions import BACKTICKED, STRING

_CALL = re.compile(r"(Surv|cbind)\s*\((.*)\)", re.DOTALL)
_KEYWORD = re.compile(r"\s*([\w.]+)\s*=(?!=)(.*)", re.DOTALL)
_USAGE = {
    "Surv": "Write Surv(time, event), or Surv(start, stop, event).",
    "cbind": "Write cbind(successes, failures).",
}


class Response(NamedTuple):
    kind: str  # "Surv", "cbind", or empty for one column
    parts: tuple[Atom, ...]
    offsets: tuple[Atom, ...] = ()
    # Each is a crossing of atoms: the strata, or one kind of fixed effect.
    groupings: tuple[tuple[Atom, ...], ...] = ()

    exposure: tuple[Atom, ...] = ()  # if its effect is the question

    @property
    def label(self) -> str:
        labels = ", ".join(part.label for part in self.parts)
        return f"{self.kind}({labels})" if self.kind else labels

    @property
    def group_atoms(self) -> list[Atom]:
        return [atom for grouping in self.groupings for atom in grouping]

    @property
    def atoms(self) -> list[Atom]:
        return [*self.parts, *self.offsets, *self.group_atoms, *self.exposure]


def split_at(separators: str, text: str) -> list[str]:
    """At those of these characters that lie outside all quotes and brackets."""
    pieces, depth, start = [], 0, 0
    pattern = rf"{STRING}|{BACKTICKED}|[][(){{}}{re.escape(separators)}]"
    for found in re.finditer(pattern, text):
        depth += (found[0] in "([{") - (found[0] in ")]}")
        if not depth and found[0] in separators:
            pieces.append(text[start : found.start()])
            start = found.end()
    return [*pieces, text[start:]]


def left_side(text: str, compiled: Callable[[str], Atom]) -> Response:
    if not (call := _CALL.fullmatch(text)):
        return Response("", (compiled(text),))
    kind, named, texts = call[1], {}, []
    for argument in split_at(",", call[2]):
        if not (keyword := _KEYWORD.fullmatch(argument)):
            texts.append(argument)
        elif kind == "cbind":  # R only labels the column with it
            texts.append(keyword[2])
        else:
            named[keyword[1]] = keyword[2]
    if named.pop("type", "right").strip("'\" ") not in ("right", "counting"):
        raise ScopError(f"Only right censoring can be modelled. {_USAGE[kind]}")
    for place, name in enumerate(("time", "time2", "event")):
        if name in named:
            texts.insert(place, named.pop(name))
    is_whole = all(map(str.strip, texts)) and 2 <= len(texts) <= 2 + (kind == "Surv")
    if named or not is_whole:
        raise ScopError(_USAGE[kind])
    return Response(kind, tuple(map(compiled, texts)))
