"""The functions and methods of which we know that they treat each row by itself."""

import ast
from typing import Any

import numpy as np
import pandas as pd

from scopstats.features import operations, transforms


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
    *("I", "C", "_number", "_text", "where", "mask", "combine_first"),
    *("isna", "isnull", "notna", "notnull", "isnan", "isfinite", "fmin", "fmax"),
    *("fillna", "nan_to_num", "ffill", "bfill", "interpolate", "replace"),
    *("shift", "diff", "pct_change", "rolling", "expanding", "ewm", "groupby"),
}
_TYPES = ("float", "int", "str", "bool")
_SYNTAX = (
    *(ast.Name, ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Slice, ast.Call),
    *(ast.keyword, ast.BinOp, ast.UnaryOp, ast.Compare, ast.expr_context),
    *(ast.operator, ast.unaryop, ast.cmpop),
)


def is_row_wise(source: str) -> bool:
    """Whether fixed source uses nothing but these functions and methods."""
    return not unknown_parts(source)


def unknown_parts(source: str) -> list[str]:
    """The functions, methods and other syntax in fixed source that are not ours."""
    pending: list[Any] = [ast.parse(source, mode="eval").body]
    unknown = []
    while pending:
        node = pending.pop()
        text = ast.unparse(node)
        match node:
            case ast.Name() | ast.Attribute() if "_column" not in text:
                unknown += [] if text in FUNCTIONS or text in _TYPES else [text]
            case ast.Call(ast.Attribute(_, "astype"), [ast.Constant("category")]):
                unknown.append("astype('category')")  # its levels depend on the rows
            case ast.Call(ast.Attribute(_, "map"), [mapping]) if not isinstance(
                mapping, ast.Dict
            ):
                unknown.append("map()")
            case ast.Attribute(
                ast.Attribute(owner, "dt" | "str" | "cat" as kind), name
            ):
                unknown += [] if f"{kind}.{name}" in METHODS else [f"{kind}.{name}"]
                pending.append(owner)
            case ast.Subscript(ast.Attribute(owner, "str")):
                pending += [owner, node.slice]
            case ast.Subscript(owner, ast.Tuple([ast.Slice(None, None, None), part])):
                pending += [owner, part]
            case ast.Attribute(owner, name):
                unknown += [] if name in METHODS else [name]
                pending.append(owner)
            case _ if isinstance(node, _SYNTAX):
                pending += ast.iter_child_nodes(node)
            case _:
                unknown.append(text)
    return unknown
