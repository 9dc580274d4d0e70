"""R's habits inside an expression, respelt as plain patsy or answered with advice."""

import ast
from collections.abc import Callable

import pandas as pd

from scopstats.errors import ScopError
from scopstats.formula.terms import MAX_DEGREE

CONSTANTS = {"T": True, "TRUE": True, "F": False, "FALSE": False}
# As words, the logical operators bind less tightly than comparisons, as R's do.
OPERATORS = {"^": "**", "%in%": " in ", "&": " and ", "|": " or ", "!": " not "}
OPERATORS |= {"&&": " and ", "||": " or ", "%%": "%", "%/%": "//"}
# Python cannot read these names, so an underscore stands in for the dot.
DOTTED = (
    *("as.factor", "as.ordered", "as.numeric", "as.integer", "as.character"),
    *("is.na", "na.rm", "Boundary.knots"),
)

_RENAMED = {
    name: f"np.{name}"
    for name in (
        *("log2", "log10", "log1p", "exp", "expm1", "sqrt", "sin", "cos", "tan"),
        *("tanh", "floor", "sign"),
    )
}
_RENAMED |= {"ifelse": "np.where", "pmin": "np.minimum", "pmax": "np.maximum"}
_RENAMED |= {"ceiling": "np.ceil", "asinh": "np.arcsinh"}
_RENAMED |= dict.fromkeys(("factor", "as_factor", "ordered", "as_ordered"), "C")
_METHODS = {"is_na": "isna()", "as_character": "astype(str)", "sd": "std()"}
_METHODS |= {"mean": "mean()", "median": "median()"}
_REWRITTEN = ("c", "log", "poly", "ns", "relevel", "as_numeric", "as_integer")
FUNCTIONS = (*_RENAMED, *_METHODS, *_REWRITTEN)

_SMOOTH = (
    "A formula has no penalised smooths. List the variable, and call refit('gam') on "
    "the result; or search for curves with scop(..., nonlinear=True); or offer a "
    "spline of fixed size, ns(x, 4)."
)
_SURFACE = (
    "A formula has no smooth surfaces. Write a * b, and call refit('gam') on the "
    "result, which fits te(a, b); or offer one of fixed size, ns(a, 3) * ns(b, 3)."
)
PROPORTIONS = "For successes out of trials, write cbind(won, trials - won) ~ ..."
GROUPS = (
    "A formula has no random effects. For rows that are alike within groups pass "
    "cluster='g'; for an intercept a group, end the formula with '| g'. For a logical "
    "or, write I(a | b)."
)
ADVICE = dict.fromkeys(("s", "lo", "pspline"), _SMOOTH)
ADVICE |= dict.fromkeys(("ti", "t2"), _SURFACE)
ADVICE |= {
    "cbind": "cbind() must be the whole left side: cbind(won, lost) ~ x.",
    "Surv": "Surv() must be the whole left side: Surv(time, event) ~ x.",
    "cluster": "Clusters are an option, not a term: pass cluster='id'.",
    "strata": "strata() stands alone in a Cox model's sum: Surv(t, d) ~ x + strata(g). "
    "For an intercept a group in another model, write y ~ x | g.",
    "tt": "Split the rows at the event times, as Surv(start, stop, event), and make "
    "that term a column.",
    "frailty": "There are no random effects. Pass cluster='id', or add strata(id).",
    "rcs": "A restricted cubic spline with k knots is ns(x, k - 1).",
    "cut": "Write factor(np.digitize(x, c(10, 20))), or make the classes a column.",
    "interaction": "Write a:b.",
    "NA": "Set such values to missing in the data, before the search.",
}


def parsed(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


class Logic(ast.NodeTransformer):
    """`and`, `or` and `not` as the operators that work on whole columns."""

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        result, *others = map(self.visit, node.values)
        operator = ast.BitAnd() if isinstance(node.op, ast.And) else ast.BitOr()
        for other in others:
            result = ast.BinOp(result, operator, other)
        return result

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        operator = ast.Invert() if isinstance(node.op, ast.Not) else node.op
        return ast.UnaryOp(operator, self.visit(node.operand))


class PlainPatsy(ast.NodeTransformer):
    """Respells R's functions, unless the caller has one of that name.

    `variable` gives the caller's variable of a name, or None; `dtype`, that of the
    column that a name stands for, or None.
    """

    def __init__(
        self,
        is_callers: Callable[[str], bool],
        variable: Callable[[str], object],
        dtype: Callable[[str], object],
    ) -> None:
        self._is_callers, self._variable, self._dtype = is_callers, variable, dtype

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in CONSTANTS and self._variable(node.id) is None:
            return ast.Constant(CONSTANTS[node.id])
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if len(node.ops) > 1:
            raise ScopError("Join comparisons with &: (0 < x) & (x < 1).")
        if not isinstance(node.ops[0], ast.In | ast.NotIn):
            return node
        members = node.comparators[0]
        if isinstance(members, ast.Constant):
            members = ast.List([members])
        test = ast.Call(ast.Attribute(node.left, "isin"), [members], [])
        is_negated = isinstance(node.ops[0], ast.NotIn)
        return ast.UnaryOp(ast.Invert(), test) if is_negated else test

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        """NumPy would add two flags by logical or; R counts them."""
        self.generic_visit(node)
        flags = all(isinstance(side, ast.Compare) for side in (node.left, node.right))
        if flags and isinstance(node.op, ast.Add | ast.Sub):
            node.left = ast.BinOp(ast.Constant(1), ast.Mult(), node.left)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        name = ast.unparse(node.func)
        if self._is_callers(name):
            return node
        if name in _RENAMED:
            node.func = parsed(_RENAMED[name])
        elif name in _METHODS:
            node.keywords = [each for each in node.keywords if each.arg != "na_rm"]
            return parsed(f"({_arguments(node, 'x')['x']}).{_METHODS[name]}")
        elif name in _REWRITTEN:
            return getattr(self, f"_{name}")(node)
        elif name == "te" and not any(isinstance(a, ast.Call) for a in node.args):
            raise ScopError(_SURFACE)
        return node

    def _c(self, node: ast.Call) -> ast.expr:
        return ast.List(node.args)

    def _log(self, node: ast.Call) -> ast.expr:
        given = _arguments(node, "x", "base")
        divisor = f" / np.log({given['base']})" if "base" in given else ""
        code = f"np.log({given['x']}){divisor}"
        return parsed(f"I({code})" if divisor else code)

    def _relevel(self, node: ast.Call) -> ast.expr:
        given = _arguments(node, "x", "ref")
        return parsed(f"C({_values_of(given['x'])}, Treatment({given.get('ref')}))")

    def _ns(self, node: ast.Call) -> ast.expr:
        """patsy's `cr` is the same natural spline, given R's knots."""
        given = _arguments(node, "x", "df", "knots", "Boundary_knots")
        x, knots, ends = given["x"], given.get("knots"), given.get("Boundary_knots")
        inside = x
        if ends:
            inside = f"np.where(({x} >= {ends}[0]) & ({x} <= {ends}[1]), {x}, np.nan)"
        if knots is None:
            df = self._whole_number(given.get("df", "1"), 100, "ns(x, df)")
            knots = f"np.nanquantile({inside}, np.arange(1, {df}) / {df})"
        bounds = f", lower_bound={ends}[0], upper_bound={ends}[1]" if ends else ""
        return parsed(f"cr({x}, knots={knots}{bounds}, constraints='center')")

    def _poly(self, node: ast.Call) -> ast.expr:
        """Every monomial of the variables up to the degree, as one term."""
        options = {each.arg: ast.unparse(each.value) for each in node.keywords}
        variables = [options.pop("x")] if "x" in options else []
        variables += map(ast.unparse, node.args)
        if len(variables) > 1 and "_column" not in variables[-1]:
            options.setdefault("degree", variables.pop())
        usage = "poly(x, degree) or poly(a, b, degree=2)"
        degree = self._whole_number(options.pop("degree", "1"), MAX_DEGREE, usage)
        raw = options.pop("raw", "False")
        is_raw = CONSTANTS.get(raw, self._variable(raw) or raw in ("True", "1"))
        if options or not variables or not all("_column" in v for v in variables):
            raise ScopError(f"Write {usage}.")
        bases = [f"({v})" if is_raw else f"standardize({v})" for v in variables]
        if len(bases) == 1:
            return parsed(f"np.vander({bases[0]}, {degree + 1}, True)[:, 1:]")
        monomials = [
            " * ".join(f"{b} ** {k}" for b, k in zip(bases, powers, strict=True) if k)
            for powers in _exponents(len(bases), degree)[1:]
        ]
        return parsed(f"np.column_stack([{', '.join(monomials)}])")

    def _as_numeric(self, node: ast.Call) -> ast.expr:
        """Of a factor, the numbers of its levels."""
        x = _arguments(node, "x")["x"]
        values = _values_of(x)
        dtype = self._dtype(values)
        if not isinstance(dtype, pd.CategoricalDtype):
            levels = f"np.unique(({values}).dropna())"
            places = f"dict(zip({levels}, range(1, len({levels}) + 1)))"
            return parsed(
                f"({x}).astype(float)" if values == x else f"({values}).map({places})"
            )
        labels = pd.to_numeric(dtype.categories.astype(str), errors="coerce")
        if labels.notna().all() and list(labels) != list(range(1, len(labels) + 1)):
            raise ScopError(
                "This factor's levels are themselves numbers. For those, write "
                "as.numeric(as.character(x)); for their places, I(x.cat.codes + 1)."
            )
        return parsed(f"I({values}.cat.codes + 1)")

    def _as_integer(self, node: ast.Call) -> ast.expr:
        return ast.Call(parsed("np.trunc"), [self._as_numeric(node)], [])

    def _whole_number(self, text: str, most: int, usage: str) -> int:
        text = str(self._variable(text) or text)
        if text not in map(str, range(1, most + 1)):
            raise ScopError(f"Write {usage}, with a whole number from 1 to {most}.")
        return int(text)


def _arguments(node: ast.Call, *names: str) -> dict[str, str]:
    """The text of each argument, by its name. The first is required."""
    given = dict(zip(names, map(ast.unparse, node.args), strict=False))
    given |= {str(each.arg): ast.unparse(each.value) for each in node.keywords}
    if names[0] not in given or len(node.args) > len(names) or given.keys() - names:
        usage = f"{ast.unparse(node.func)}({', '.join(names)})".replace("_", ".")
        raise ScopError(f"Write {usage}.")
    return given


def _values_of(code: str) -> str:
    """The x of `C(x)`; any other code as it is."""
    match parsed(code):
        case ast.Call(ast.Name("C"), [values], []):
            return ast.unparse(values)
    return code


def _exponents(count: int, degree: int) -> list[tuple[int, ...]]:
    """All `count` powers that add up to at most `degree`, in R's order."""
    powers: list[tuple[int, ...]] = [()]
    for _ in range(count):
        powers = [
            (*each, k)
            for k in range(degree + 1)
            for each in powers
            if sum(each) + k <= degree
        ]
        if len(powers) > 1_000:
            raise ScopError("This has over 1,000 columns. Write (a + b + ...)**k.")
    return powers
