"""lag(x, 2) in a formula."""

import ast
import re
from collections.abc import Hashable, Iterator, Mapping

from scopstats.errors import ScopError
from scopstats.formula.atoms import Atom, Expression, is_lagged
from scopstats.formula.r_syntax import parsed

MOST_LAGS = 1_000
_SEVERAL = re.compile(
    r"lag\((?P<values>.+?),\s*(?:range\((?P<range>[\d\s,]+)\)"
    r"|(?P<first>\d+)\s*:\s*(?P<last>\d+)|(?:c?\(|\[)(?P<list>[\d\s,]+)[)\]])\s*\)"
)


def each_lag(text: str) -> list[str]:
    """`lag(x, range(1, 3))` as `lag(x, 1)` and `lag(x, 2)`; other text as it is."""
    found = _SEVERAL.fullmatch(text.strip())
    if not found:
        return [text]
    numbers = list(map(int, re.findall(r"\d+", found["range"] or found["list"] or "")))
    steps: range | list[int] = numbers
    if found["first"]:
        steps = range(int(found["first"]), int(found["last"]) + 1)
    elif found["range"] and 1 <= len(numbers) <= 3 and all(numbers[2:]):
        steps = range(*numbers)
    if not steps or len(steps[: MOST_LAGS + 1]) > MOST_LAGS:
        raise ScopError(f"lag() takes from 1 to {MOST_LAGS:,} lags: lag(x, 1:4).")
    values = found["values"]
    return [f"lag({values}, {step})" if step else values for step in steps]


def lags_of(atom: Atom) -> set[tuple[Hashable, int]]:
    """Each column whose values an atom takes, with how many rows back."""
    if not (isinstance(atom, Expression) and is_lagged(atom)):
        return {(name, 0) for name in atom.columns}

    def within(node: ast.AST, back: int) -> Iterator[tuple[Hashable, int]]:
        match node:
            case ast.Call(ast.Name("_lag"), [values, ast.Constant(int(steps))]):
                yield from within(values, back + steps)
            case ast.Name(name) if name.startswith("_column"):
                yield atom.columns[int(name.removeprefix("_column"))], back
            case _:
                for child in ast.iter_child_nodes(node):
                    yield from within(child, back)

    return set(within(parsed(atom.source), 0))


def has_lag(tree: ast.expr) -> bool:
    return any(map(_is_lag, ast.walk(tree)))


def _is_lag(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") == "lag"


def _parts(node: ast.Call) -> tuple[str, int]:
    rest = [*node.args[1:], *(each.value for each in node.keywords)]
    steps = getattr(rest[0], "value", None) if rest else 1
    if (
        not node.args
        or len(rest) > 1
        or type(steps) is not int
        or not 1 <= steps < 2**31
    ):
        raise ScopError(
            "lag() takes a variable and a whole number of rows, from 1: lag(x, 2). "
            "Several lags are a term of their own: lag(x, 1:4)."
        )
    return ast.unparse(node.args[0]), steps


class Lags(ast.NodeTransformer):
    """Respells each lag, for the interpreter or else as plain pandas. `keys` are the
    placeholders of the columns that `order=` and `cluster=` name."""

    def __init__(self, keys: Mapping[str, str], as_pandas: bool) -> None:
        self._keys, self._as_pandas = keys, as_pandas

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if not _is_lag(node):
            return node
        (values, steps), keys = _parts(node), self._keys
        if not self._as_pandas:
            options = "".join(f", {key}={name}" for key, name in keys.items())
            return parsed(f"_lag({values}, {steps}{options})")
        code = f"({values})"
        if order := keys.get("order"):
            code += f".loc[{order}.sort_values().index]"
        if cluster := keys.get("cluster"):
            code += f".groupby({cluster})"
        code += f".shift({steps})"
        return parsed(f"{code}.loc[{order}.index]" if order else code)
