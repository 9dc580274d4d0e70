"""The Python inside a formula, such as log(`floor area`), compiled to an atom.

Column names are swapped for placeholders before Python sees the text, so a name is
never evaluated.
"""

import ast
import builtins
import re
from collections.abc import Callable, Hashable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import patsy
import patsy.builtins

from scopstats.errors import ScopError, suggestion
from scopstats.formula import r_syntax
from scopstats.formula.atoms import Atom, Column, Expression, Missingness
from scopstats.formula.lags import Lags, has_lag
from scopstats.formula.namespace import Captured
from scopstats.formula.terms import MAX_DEGREE

STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
BACKTICKED = r"`(?:[^`]|``)*`"
_PIECE = re.compile(
    rf"(?<![\w.])Q\(\s*(?P<quoted>{STRING}|\d+)\s*\)|(?P<ticked>{BACKTICKED})|{STRING}"
    r"|(?P<operator>\^|%(?:in|/)?%|&&?|\|\|?|!(?!=))"
    r"|(?<![\w.])(?P<name>[^\W\d][\w.]*)(?P<callee>\s*\(|\s*=(?!=))?"
)
_OPERATOR_WORDS = {"and", "or", "not", "in", "is", "if", "else", "True", "False"}
_PLACEHOLDER = re.compile(r"\b_column(\d+)\b")
PATSY_NAMES = {*patsy.builtins.__all__, "np"}


class Scope(NamedTuple):
    """What the names in a formula can refer to."""

    columns: dict[str, Hashable]  # by their text
    namespace: Mapping[str, Any]  # the caller's variables
    n_rows: int
    dtype_of: Callable[[Hashable], object] = lambda name: None
    lag_keys: Mapping[str, Hashable] = {}  # the columns of order= and cluster=

    def column(self, text: str) -> Hashable:
        if text not in self.columns:
            raise ScopError(
                f"The data has no column {text!r}. {suggestion(text, self.columns)}"
            )
        return self.columns[text]


def compile_atom(text: str, scope: Scope) -> tuple[Atom, int]:
    """The atom that `text` denotes, and its power: `I(x**2)` is x, twice."""
    if text in scope.columns and not text.startswith("`"):
        return Column(scope.columns[text]), 1
    is_python = text.startswith(("not ", "np.")) or re.search(r"\.(dt|cat)\.", text)
    if re.fullmatch(r"[\w. ]+", text) and not is_python:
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
        case ast.BoolOp(ast.Or()) if "|" in text:
            raise ScopError(r_syntax.GROUPS)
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
        if piece["operator"]:
            return r_syntax.OPERATORS[piece["operator"]]
        if piece["callee"] and piece["name"] in r_syntax.DOTTED:
            return piece[0].replace(".", "_")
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

    def dtype(name: str) -> object:
        found = _PLACEHOLDER.fullmatch(name)
        return found and scope.dtype_of(columns[int(found[1])])

    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda | ast.comprehension | ast.NamedExpr):
            raise ScopError("Define this as a function, and call that in the formula.")
        if isinstance(node, ast.Call) and not isinstance(
            node.func, ast.Name | ast.Attribute
        ):
            raise ScopError("This calls what is not a function. Is a * missing?")
    tree = r_syntax.Logic().visit(tree)
    label = _as_written(spelt(tree, "label"))
    if not isinstance(tree, ast.Call | ast.Subscript | ast.Attribute):
        label, tree = f"I({label})", ast.Call(ast.Name("I"), [tree], [])
    is_callers = partial(_is_callers_function, scope=scope)
    tree = r_syntax.PlainPatsy(is_callers, scope.namespace.get, dtype).visit(tree)
    n_own, for_patsy = len(columns), tree
    if has_lag(tree) and not is_callers("lag"):
        columns = tuple(dict.fromkeys([*columns, *scope.lag_keys.values()]))
        keys = {k: f"_column{columns.index(c)}" for k, c in scope.lag_keys.items()}
        for_patsy = Lags(keys, as_pandas=True).visit(deepcopy(tree))
        tree = Lags(keys, as_pandas=False).visit(tree)
    captured = _capture(tree, len(columns), scope)
    if not n_own:
        raise ScopError("This uses no column of the data. Add its values as a column.")
    tree, for_patsy = (
        # patsy would take an opening bracket for grouping
        ast.Call(ast.Name("I"), [each], []) if ast.unparse(each)[0] == "(" else each
        for each in (tree, for_patsy)
    )
    code = patsy.EvalFactor(spelt(for_patsy, "code")).name()
    return Expression(code, label, columns, ast.unparse(tree), captured)


def _as_written(label: str) -> str:
    """Put back the R spellings that Python could not read."""
    spellings = {name.replace(".", "_"): name for name in r_syntax.DOTTED}
    spellings |= {" ** ": "**", " not in ": " not in ", " in ": " %in% "}
    names = "|".join(name.replace(".", "_") for name in r_syntax.DOTTED)
    pattern = rf"{STRING}|{BACKTICKED}|\b(?:{names})(?=[(=])| \*\* | (?:not )?in "
    return re.sub(pattern, lambda found: spellings.get(found[0], found[0]), label)


def _is_callers_function(name: str, scope: Scope) -> bool:
    """Whether the caller's `name` should replace our function of that name.

    A logger called `log`, `math.log` and `numpy.poly` are not meant for formulas.
    """
    value = scope.namespace.get(name)
    package = str(getattr(value, "__module__", "")).partition(".")[0]
    return callable(value) and package not in ("math", "numpy", "patsy", "statistics")


def _capture(tree: ast.expr, n_columns: int, scope: Scope) -> Captured:
    """The caller's objects that the expression names, so that they outlive the call."""
    placeholders = {"_lag", *(f"_column{i}" for i in range(n_columns))}
    calls = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    captured = Captured()
    for node in ast.walk(tree):
        if not isinstance(node, ast.Name) or node.id in placeholders:
            continue
        name, called = node.id, id(node) in calls
        is_ours = name in PATSY_NAMES and not _is_callers_function(name, scope)
        if is_ours and (called or name == "np" or name not in scope.namespace):
            continue
        value = scope.namespace.get(name)
        if name not in scope.namespace or (called and not callable(value)):
            _check_builtin(name, called, scope)
            continue
        shape = (
            (len(value),) if isinstance(value, list) else getattr(value, "shape", ())
        )
        if isinstance(shape, tuple) and shape[:1] == (scope.n_rows,):
            scope.column(name)  # values for each row must come from the data
        captured[name] = value
    return captured


def _check_builtin(name: str, called: bool, scope: Scope) -> None:
    if name in r_syntax.ADVICE and (called or name == "NA"):
        raise ScopError(r_syntax.ADVICE[name])
    if called and not hasattr(builtins, name):
        ours = {*PATSY_NAMES, *r_syntax.FUNCTIONS, "offset", "is_missing", "lag"} - {
            "np"
        }
        known = sorted(each.replace("as_", "as.") for each in ours)
        raise ScopError(f"There is no function {name!r}. {suggestion(name, known)}")
    if not called and name not in ("float", "int", "str", "bool"):
        scope.column(name)
