"""All that we use of other libraries beyond what their manuals promise.

tests/test_undocumented.py has a test for each, which fails first if one changes.
"""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from patsy.infix_parser import Operator, ParseNode
from patsy.parse_formula import parse_formula

__all__ = [
    "Operator",
    "ParseNode",
    "parse_formula",
    "set_covariance",
    "stateful_class",
    "stored_blocks",
]


def stateful_class(function: Any) -> type | None:
    """The class from which `patsy.stateful_transform` made a function, if it did."""
    return getattr(function, "__patsy_stateful_transform__", None)


def set_covariance(result: Any, covariance: Any, df: float) -> None:
    """Make a statsmodels result draw its errors and tests from this covariance."""
    # The wrapper hands a new attribute on to nothing, so set it on what it wraps.
    wrapped = result.summary.__self__
    wrapped.cov_params_default, wrapped.df_resid_inference = covariance, df


def stored_blocks(frame: pd.DataFrame) -> Iterator[tuple[Any, Any]]:
    """The arrays in which pandas keeps a frame, each after the places of its columns.
    Its public ways to several columns may copy them. An array has a row a column; an
    extension array is one column."""
    for block in frame._mgr.blocks:
        yield block.mgr_locs.as_array, block.values
