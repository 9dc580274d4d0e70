"""Plain patsy for data whose columns have the names of patsy's functions."""

import re
from collections.abc import Collection, Hashable, Iterable

from scopstats.formula.expressions import PATSY_NAMES, STRING


def shadowed(columns: Iterable[Hashable]) -> frozenset[str]:
    return frozenset(name for name in PATSY_NAMES if name in columns)


def safe_among(code: str, columns: Collection[str]) -> str:
    """Plain patsy that still works where a column has the name of a function."""

    def respelt(found: re.Match[str]) -> str:
        name = found["name"]
        if name not in columns:
            return found[0]
        if name == "np":
            return "__import__('numpy')"
        return f"__import__('patsy').builtins.{name}"

    # patsy remembers the training rows only for a transform called by its bare name.
    if "scale" in columns:
        code = re.sub(r"(?<![\w.])scale\(", "standardize(", code)
    pattern = rf"{STRING}|(?<![\w.])(?P<name>np(?=\.)|\w+(?=\())"
    if "center" in columns:
        code = _without_center(code)
    return re.sub(pattern, respelt, code)


def _without_center(code: str) -> str:
    """`center(x)` as `standardize(x, rescale=False)`."""
    closers, pieces = [], []
    for piece in re.split(rf"({STRING}|(?<![\w.])center\(|[()])", code):
        if piece in ("(", "center("):
            closers.append(")" if piece == "(" else ", rescale=False)")
        elif piece == ")":
            piece = closers.pop()
        pieces.append("standardize(" if piece == "center(" else piece)
    return "".join(pieces)
