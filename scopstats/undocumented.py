"""All that we use of other libraries beyond what their manuals promise.

tests/test_undocumented.py has a test for each, which fails first if one changes.
"""

from typing import Any

from patsy.infix_parser import Operator, ParseNode
from patsy.parse_formula import parse_formula

__all__ = ["Operator", "ParseNode", "parse_formula", "set_covariance", "stateful_class"]


def stateful_class(function: Any) -> type | None:
    """The class from which `patsy.stateful_transform` made a function, if it did."""
    return getattr(function, "__patsy_stateful_transform__", None)


def set_covariance(result: Any, covariance: Any, df: float) -> None:
    """Make a statsmodels result draw its errors and tests from this covariance."""
    # The wrapper hands a new attribute on to nothing, so set it on what it wraps.
    wrapped = result.summary.__self__
    wrapped.cov_params_default, wrapped.df_resid_inference = covariance, df
