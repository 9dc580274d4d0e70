"""The functions and methods of which we know that they treat each row by itself."""

import ast
import re
from typing import Any

import numpy as np
import pandas as pd

from scopstats.data.expressions import operations, transforms
from scopstats.data.order import lagged
from scopstats.formula.terms import MAX_DEGREE


def _unchanged(values: Any) -> Any:
    return values


FUNCTIONS: dict[str, Any] = {
    f"np.{name}": value
    for name, value in vars(np).items()
    if isinstance(value, np.ufunc) and value.signature is None
}
FUNCTIONS |= {
    f"np.{name}": getattr(np, name)
    for name in (
        *("array", "asarray", "clip", "column_stack", "digitize", "interp"),
        *("nan_to_num", "round", "select", "vander"),
    )
}
FUNCTIONS |= {
    "np.where": operations.choose,
    "np.isin": operations.is_in,
    "I": _unchanged,
    "C": operations.Declared,
    "abs": abs,
    "round": round,
    # The rest appear only once an expression has been fixed.
    "_date": pd.Timestamp,
    "_duration": pd.Timedelta,
    "_lag": lagged,
    "_number": operations.as_number,
    "_text": _unchanged,
}
FUNCTIONS |= {f"_{f.__name__}": f for _, f in transforms.TRANSFORMS.values()}

# The methods of a pandas Series.
METHODS = {
    *("abs", "astype", "between", "clip", "fillna", "isin", "isna", "isnull", "map"),
    *("mask", "notna", "notnull", "pow", "replace", "round", "where", "values"),
    *("eq", "ne", "lt", "le", "gt", "ge", "to_numpy", "cat.codes"),
    *(f"str.{name}" for name in ("lower", "upper", "strip", "len", "slice", "get")),
    *(f"str.{name}" for name in ("contains", "startswith", "endswith")),
    *(f"dt.{name}" for name in ("year", "quarter", "month", "day", "hour", "minute")),
    *(f"dt.{name}" for name in ("dayofweek", "day_of_week", "weekday", "day_name")),
    *(f"dt.{name}" for name in ("dayofyear", "day_of_year", "month_name", "days")),
    "dt.total_seconds",
}

# These are shown the missing values too; any other gets the complete rows.
SEE_GAPS = {
    *("I", "C", "_lag", "_number", "_text", "where", "mask", "combine_first"),
    *("isna", "isnull", "notna", "notnull", "isnan", "isfinite", "fmin", "fmax"),
    *("fillna", "nan_to_num", "ffill", "bfill", "interpolate", "replace"),
    *("shift", "diff", "pct_change", "rolling", "expanding", "ewm", "groupby"),
}
_TYPES = ("float", "int", "str", "bool")
_VALUES = {"np.nan", "np.inf", *_TYPES}
_ACCESSORS = ("dt", "str", "cat")


def unknown_parts(source: str) -> list[str]:
    """What fixed source uses besides these: functions by their names, methods with a
    dot in front, and other syntax in words."""
    unknown: list[str] = []
    _check(ast.parse(source, mode="eval").body, unknown)
    return list(dict.fromkeys(unknown))


def _check(node: ast.AST, unknown: list[str]) -> bool:
    """Add to `unknown`, and return whether the node uses a column."""

    def check_all(*nodes: Any) -> bool:
        return any([_check(each, unknown) for each in nodes if each])  # noqa: C419

    match node:
        case ast.Name(name) if re.fullmatch(r"_column\d+", name):
            return True
        case ast.Name() | ast.Attribute() if _is_dotted_name(node):
            if (name := ast.unparse(node)) not in FUNCTIONS and name not in _VALUES:
                unknown.append(name)
            return False
        case ast.Attribute():
            owner, name = owner_and_member(node)
            if not _check(owner, unknown) or name not in METHODS:
                unknown.append(f".{name}")
            return True
        case ast.Subscript(ast.Attribute(owner, "str"), part):
            return check_all(owner, part)
        case ast.Subscript(owner, ast.Tuple([ast.Slice(None, None, None), part])):
            return check_all(owner, part)
        case ast.Call(ast.Name() | ast.Attribute() as function, arguments, options):
            unknown += _unknown_use(function, arguments, options)
            return check_all(function, *arguments, *(each.value for each in options))
        case ast.BinOp(left, _, right):
            # Constants have been worked out, and 9 ** 9 ** 9 would never be.
            if not check_all(left, right) or {type(left), type(right)} & {
                ast.List,
                ast.Tuple,
            }:
                unknown.append("arithmetic on no column")
            return True
        case ast.Constant():
            return False
        case (
            ast.List()
            | ast.Tuple()
            | ast.Dict()
            | ast.Slice()
            | ast.Compare()
            | ast.UnaryOp()
        ):
            children = ast.iter_child_nodes(node)
            return check_all(*(c for c in children if isinstance(c, ast.expr)))
    unknown.append("indexing" if isinstance(node, ast.Subscript) else "other syntax")
    return True


def owner_and_member(node: Any) -> tuple[ast.expr, str]:
    """Of `x.dt.year`, they are x and "dt.year"."""
    if isinstance(node.value, ast.Attribute) and node.value.attr in _ACCESSORS:
        return node.value.value, f"{node.value.attr}.{node.attr}"
    return node.value, node.attr


def _is_dotted_name(node: ast.AST) -> bool:
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name) and not re.fullmatch(r"_column\d+", node.id)


def _unknown_use(
    function: ast.expr, arguments: list[ast.expr], options: list[ast.keyword]
) -> list[str]:
    """Some are known only in their plain form."""
    name = getattr(function, "attr", "")
    texts = (
        list(map(ast.unparse, arguments[-2:])) if name in ("astype", "vander") else []
    )
    is_plain = {
        # The levels of astype('category') would depend on the rows.
        "astype": len(arguments) == 1
        and "".join(texts).strip("'").removesuffix("64") in _TYPES,
        "map": len(arguments) == 1 and isinstance(arguments[0], ast.Dict),
        "vander": len(arguments) == 3
        and texts[:1] in ([str(k)] for k in range(MAX_DEGREE + 2)),
    }
    return (
        [f".{name} of this kind"]
        if name in is_plain and (options or not is_plain[name])
        else []
    )
