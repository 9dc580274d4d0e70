"""The Python inside a formula, such as log(`floor area`), compiled to an atom.

Column names are swapped for placeholders before Python sees the text, so a name is
never evaluated.
"""

import ast
import builtins
import re
from collections.abc import Hashable, Mapping
from types import ModuleType
from typing import Any, NamedTuple

import patsy

from scopstats.errors import ScopError, suggestion
from scopstats.formula.atoms import Atom, Column, Expression, Missingness
from scopstats.formula.helpers import HELPERS, OUR_TRANSFORMS, R_FUNCTIONS
from scopstats.formula.terms import MAX_DEGREE

STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
BACKTICKED = r"`(?:[^`]|``)*`"
_PIECE = re.compile(
    rf"(?<![\w.])Q\(\s*(?P<quoted>{STRING}|\d+)\s*\)|(?P<ticked>{BACKTICKED})|{STRING}"
    r"|(?<![\w.])(?P<name>[^\W\d][\w.]*)(?P<callee>\s*\(|\s*=(?!=))?|(?P<caret>\^)"
)
_OPERATOR_WORDS = {"and", "or", "not", "in", "is", "if", "else", "True", "False"}
_PLACEHOLDER = re.compile(r"\b_column(\d+)\b")


class Scope(NamedTuple):
    """What the names in a formula can refer to."""

    columns: dict[str, Hashable]  # by their text
    namespace: Mapping[str, Any]  # the caller's variables
    n_rows: int

    def column(self, text: str) -> Hashable:
        if text not in self.columns:
            raise ScopError(
                f"The data has no column {text!r}. {suggestion(text, self.columns)}"
            )
        return self.columns[text]


class ModuleName(str):
    """Stands for a module of the caller's, which could not be pickled."""


def compile_atom(text: str, scope: Scope) -> tuple[Atom, int]:
    """The atom that `text` denotes, and its power: `I(x**2)` is x, twice."""
    if text in scope.columns and not text.startswith("`"):
        return Column(scope.columns[text]), 1
    if re.fullmatch(r"[\w. ]+", text) and not text.startswith(("not ", "np.")):
        scope.column(text)
    source, columns = _with_placeholders(text, scope)
    try:
        tree = ast.parse(source.strip(), mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise ScopError(
            "This is neither a column nor a Python expression. Put a name that has "
            "spaces or symbols in `backticks`."
        ) from error
    match tree:
        case ast.Name(name) if _PLACEHOLDER.fullmatch(name) and columns:
            return Column(columns[0]), 1
        case ast.Call(ast.Name("I"), [ast.BinOp(ast.Name(), ast.Pow(), power)], []):
            degree = getattr(power, "value", None)
            if columns and type(degree) is int and 1 <= degree <= MAX_DEGREE:
                return Column(columns[0]), degree
        case ast.Call(ast.Name("is_missing"), arguments, []):
            if not arguments or not all(
                _PLACEHOLDER.fullmatch(ast.unparse(each)) for each in arguments
            ):
                raise ScopError("is_missing() takes column names: is_missing(x).")
            return Missingness(columns), 1
    return _expression(tree, columns, scope), 1


def _with_placeholders(text: str, scope: Scope) -> tuple[str, tuple[Hashable, ...]]:
    columns: dict[Hashable, int] = {}

    def placeholder(name: str) -> str:
        return f" _column{columns.setdefault(scope.column(name), len(columns))}"

    def replace(piece: re.Match[str]) -> str:
        if piece["caret"]:
            return "**"
        if piece["ticked"]:
            return placeholder(piece["ticked"][1:-1].replace("``", "`"))
        if piece["quoted"]:
            return placeholder(str(ast.literal_eval(piece["quoted"])))
        if piece["name"] and piece["name"] not in _OPERATOR_WORDS:
            # The longest dotted prefix that is a column; a callee is never one.
            parts = piece["name"].split(".")
            for length in range(len(parts) - bool(piece["callee"]), 0, -1):
                name = ".".join(parts[:length])
                if name in scope.columns and (name, len(parts)) != ("np", 2):
                    return placeholder(name) + piece[0][len(name) :]
        return piece[0]

    try:
        return _PIECE.sub(replace, text), tuple(columns)
    except SyntaxError as error:
        raise ScopError("Q() needs a column name in quotes.") from error


def _expression(
    tree: ast.expr, columns: tuple[Hashable, ...], scope: Scope
) -> Expression:
    def spelt(node: ast.AST, style: str) -> str:
        return _PLACEHOLDER.sub(
            lambda found: getattr(Column(columns[int(found[1])]), style),
            ast.unparse(node),
        )

    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda | ast.comprehension | ast.NamedExpr):
            raise ScopError("Define this as a function, and call that in the formula.")
        if isinstance(node, ast.Call) and not isinstance(
            node.func, ast.Name | ast.Attribute
        ):
            raise ScopError("This calls what is not a function. Is a * missing?")
    written = ast.parse(ast.unparse(tree).replace("\n", " "), mode="eval")
    tree = _PlainPatsy(scope).visit(tree)
    captured = _capture(tree, len(columns), scope)
    if not columns:
        raise ScopError("This uses no column of the data. Add its values as a column.")
    label = spelt(written, "label").replace(" ** ", "**")
    if not isinstance(tree, ast.Call | ast.Subscript | ast.Attribute):
        label = f"I({label})"
        tree = ast.Call(ast.Name("I"), [tree], [])
    code = patsy.EvalFactor(spelt(tree, "code")).name()
    transforms: list[type] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            function = captured.get(node.func.id, HELPERS.get(node.func.id))
            if kind := getattr(function, "__patsy_stateful_transform__", None):
                node.func.id = f"_transform{len(transforms)}"
                transforms.append(OUR_TRANSFORMS.get(kind, kind))
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    captured = {name: value for name, value in captured.items() if name in used}
    source = ast.unparse(tree)
    return Expression(code, label, columns, source, tuple(transforms), captured)


def _is_callers_function(name: str, scope: Scope) -> bool:
    """Whether the caller's `name` should replace the helper of that name.

    A logger called `log`, `math.log` and `numpy.poly` are not meant for formulas.
    """
    value = scope.namespace.get(name)
    package = str(getattr(value, "__module__", "")).partition(".")[0]
    return callable(value) and package not in ("math", "numpy", "patsy")


class _PlainPatsy(ast.NodeTransformer):
    """Respell R's functions."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        name = ast.unparse(node.func)
        if _is_callers_function(name, self.scope):
            return node
        if name in R_FUNCTIONS:
            if name == "log" and len(node.args) > 1:
                raise ScopError("log() takes one argument; use log2() or log10().")
            node.func = ast.parse(R_FUNCTIONS[name], mode="eval").body
        return self._poly(node) if name == "poly" else node

    def _poly(self, node: ast.Call) -> ast.expr:
        options = dict(zip(("x", "degree"), map(ast.unparse, node.args), strict=False))
        options |= {str(each.arg): ast.unparse(each.value) for each in node.keywords}
        degree, raw = options.pop("degree", "1"), options.pop("raw", "False")
        degree = str(self.scope.namespace.get(degree, degree))
        if (
            set(options) != {"x"}
            or len(node.args) > 2
            or degree not in map(str, range(1, MAX_DEGREE + 1))
        ):
            raise ScopError(f"Write poly(x, k), with a degree k up to {MAX_DEGREE}.")
        x = options["x"] if raw in ("True", "TRUE") else f"standardize({options['x']})"
        code = f"np.vander({x}, {int(degree) + 1}, True)[:, 1:]"
        return ast.parse(code, mode="eval").body


def _capture(tree: ast.expr, n_columns: int, scope: Scope) -> dict[str, Any]:
    """The caller's objects that the expression names, so that they outlive the call."""
    placeholders = {f"_column{i}" for i in range(n_columns)}
    calls = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    captured = {}
    for node in ast.walk(tree):
        if not isinstance(node, ast.Name) or node.id in placeholders:
            continue
        name, called = node.id, id(node) in calls
        is_helper = name in HELPERS and not _is_callers_function(name, scope)
        if is_helper and (called or name == "np" or name not in scope.namespace):
            continue
        if name not in scope.namespace:
            if called and not hasattr(builtins, name):
                known = [*HELPERS, *R_FUNCTIONS, "poly", "offset", "is_missing"]
                raise ScopError(
                    f"There is no function {name!r}. {suggestion(name, known)}"
                )
            if not called and name not in ("float", "int", "str", "bool"):
                scope.column(name)
            continue
        value = scope.namespace[name]
        shape = (
            (len(value),) if isinstance(value, list) else getattr(value, "shape", ())
        )
        if isinstance(shape, tuple) and shape[:1] == (scope.n_rows,):
            scope.column(name)  # values for each row must come from the data
        is_module = isinstance(value, ModuleType)
        captured[name] = ModuleName(value.__name__) if is_module else value
    return captured
