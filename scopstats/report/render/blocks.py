"""The parts of a report. All their strings are plain text, never markup."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias


class Title(NamedTuple):
    text: str


class Facts(NamedTuple):
    pairs: Sequence[tuple[str, str]]


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    name_column: int = 0  # set to the left, and wrapped if it is too long
    footer: str = ""


class Notes(NamedTuple):
    lines: Sequence[str]


Block: TypeAlias = Title | Facts | Table | Notes
