"""Our errors and warnings, and the phrases that their messages share."""

import difflib
from collections.abc import Iterable


class ScopError(ValueError):
    """The formula, the data or an option cannot be used; the message says why."""


class ScopWarning(UserWarning):
    """The result stands, but something about it deserves a look."""


def counted(count: int, noun: str) -> str:
    """'1 row', '1,200 rows'."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(names: Iterable[object], most: int = 6) -> str:
    """Join names with commas, counting those past the first few."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def suggestion(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the known names nearest to a misspelt one."""
    by_key = {str(each).strip().casefold(): each for each in known}
    near = difflib.get_close_matches(str(name).casefold(), by_key, n=3, cutoff=0.5)
    if near:
        return f"Did you mean {' or '.join(repr(by_key[key]) for key in near)}?"
    return f"The choices are {listed(map(repr, by_key.values()), 10)}."


def refuse_gaps(subject: str, count: int) -> None:
    if count:
        raise ScopError(
            f"{subject} is missing in {counted(count, 'row')}. Fill or drop those rows."
        )
