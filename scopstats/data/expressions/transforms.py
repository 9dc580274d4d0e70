"""patsy's transforms that learn from the training rows: `center`, `bs` and the rest.

Each is a pair of functions. One takes the user's arguments and returns what it learnt;
the other takes the values and just that, and so treats every row by itself.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np
import patsy

from scopstats.arrays import Floats
from scopstats.data.splines import b_spline_basis
from scopstats.formula.terms import MAX_DEGREE

Settings: TypeAlias = dict[str, Any]


def rescaled(x: Floats, mean: Any, sd: Any) -> Floats:
    return (x - np.asarray(mean)) / np.asarray(sd)


def _learn_scale(
    x: Floats, center: bool = True, rescale: bool = True, ddof: int = 0
) -> Settings:
    return {
        "mean": x.mean(axis=0) * bool(center),
        "sd": x.std(axis=0, ddof=ddof) if rescale else 1.0,
    }


def b_spline(x: Floats, knots: Any, degree: int, include_intercept: bool) -> Floats:
    """`knots` include the two ends."""
    if degree > MAX_DEGREE:
        raise ValueError(f"The degree must be at most {MAX_DEGREE}.")
    padded = np.pad(knots, degree, mode="edge")
    return b_spline_basis(x.ravel(), padded, degree).T[:, int(not include_intercept) :]


def _learn_b_spline(
    x: Floats,
    df: int | None = None,
    knots: Any = None,
    degree: int = 3,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
) -> Settings:
    count = None if df is None else df - degree - bool(include_intercept)
    return {
        "knots": _knots(x, count, knots, lower_bound, upper_bound),
        "degree": degree,
        "include_intercept": bool(include_intercept),
    }


def cubic_spline(x: Floats, knots: Any, cyclic: bool, constraints: Any) -> Floats:
    """`knots` include the two ends."""
    basis = patsy.cc if cyclic else patsy.cr
    ends = {"lower_bound": knots[0], "upper_bound": knots[-1]}
    return basis(x, knots=knots[1:-1], constraints=constraints, **ends)


def _learn_cubic_spline(
    cyclic: bool,
    x: Floats,
    df: int | None = None,
    knots: Any = None,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    constraints: Any = None,
) -> Settings:
    is_centred = isinstance(constraints, str) and constraints == "center"
    lost = 0 if constraints is None else len(np.atleast_2d(constraints))
    count = None if df is None else df - 2 + lost + cyclic
    lower, upper = _ends(x, lower_bound, upper_bound)
    distinct = np.unique(x[(lower <= x) & (x <= upper)])
    knots = np.unique(_knots(distinct, count, knots, lower, upper))
    if is_centred:
        constraints = cubic_spline(x, knots, cyclic, None).mean(axis=0)
    return {"knots": knots, "cyclic": cyclic, "constraints": constraints}


def tensor(*margins: Floats, constraints: Any) -> Floats:
    return patsy.te(*margins, constraints=constraints)


def _learn_tensor(*margins: Floats, constraints: Any = None) -> Settings:
    if all(margin.ndim == 1 for margin in margins):
        raise ValueError("te() joins splines. For a smooth surface, use refit('gam').")
    if isinstance(constraints, str) and constraints == "center":
        constraints = reduce(patsy.te, margins).mean(axis=0)
    return {"constraints": constraints}


def _ends(x: Floats, lower: float | None, upper: float | None) -> tuple[float, float]:
    return x.min() if lower is None else lower, x.max() if upper is None else upper


def _knots(
    x: Floats, count: int | None, inner: Any, lower: float | None, upper: float | None
) -> Floats:
    """The two ends, and between them `inner`, or else `count` quantiles."""
    lower, upper = _ends(x, lower, upper)
    if inner is None:
        if count is None or not 0 <= count <= len(x):
            raise ValueError(
                "Give knots=, or a df= that suits the degree and the rows."
            )
        inner = np.quantile(x, np.linspace(0, 1, count + 2)[1:-1])
    inner = np.sort(np.ravel(inner))
    if count not in (None, len(inner)):
        raise ValueError(f"df= implies {count} knots, but knots= has {len(inner)}.")
    if not (lower < upper and (lower <= inner).all() and (inner <= upper).all()):
        raise ValueError(f"The knots must lie within {lower:g} and {upper:g}.")
    return np.r_[lower, inner, upper]


# By the name in a formula: how it learns, and what then computes it.
TRANSFORMS: dict[str, tuple[Callable[..., Settings], Callable[..., Floats]]] = {
    "center": (partial(_learn_scale, rescale=False), rescaled),
    "scale": (_learn_scale, rescaled),
    "standardize": (_learn_scale, rescaled),
    "bs": (_learn_b_spline, b_spline),
    "cr": (partial(_learn_cubic_spline, False), cubic_spline),
    "cc": (partial(_learn_cubic_spline, True), cubic_spline),
    "te": (_learn_tensor, tensor),
}
