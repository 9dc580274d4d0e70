"""The functions that formulas can call with no import."""

from typing import Any, NamedTuple

import numpy as np
import patsy.builtins
import patsy.splines
import patsy.state

from scopstats.arrays import Floats


class Declared(NamedTuple):
    """What `C(...)` returns: values that are a factor whatever they look like."""

    data: Any
    contrast: Any = None
    levels: Any = None


class BSpline(patsy.splines.BS):
    """patsy's `bs`, continued as a straight line past the training range."""

    def transform(self, x: Any, *arguments: Any, **options: Any) -> Floats:
        from scipy import interpolate

        x, knots = np.asarray(x, dtype=float).ravel(), self._all_knots
        inside = np.clip(x, knots[0], knots[-1])
        basis = super().transform(inside, *arguments, **options)
        if (x == inside).all():
            return basis
        identity = np.eye(len(knots) - self._degree - 1)
        slope = interpolate.BSpline(knots, identity, self._degree)(inside, nu=1)
        return basis + (x - inside)[:, None] * slope[:, -basis.shape[1] :]


class Standardize(patsy.state.Standardize):
    """patsy's `standardize`, without its Python loop over the rows."""

    def memorize_chunk(self, x: Any, *arguments: Any, **options: Any) -> None:
        values = np.asarray(x, dtype=float).reshape(len(x), -1)
        self.current_n = len(values)
        self.current_mean = values.mean(axis=0)
        self.current_M2 = values.var(axis=0) * len(values)


OUR_TRANSFORMS = {patsy.splines.BS: BSpline, patsy.state.Standardize: Standardize}

# R's names, and how plain patsy spells them.
R_FUNCTIONS = {
    name: f"np.{name}" for name in ("log", "log2", "log10", "log1p", "exp", "sqrt")
} | {"sin": "np.sin", "cos": "np.cos", "factor": "C"}

HELPERS: dict[str, Any] = {
    name: getattr(patsy.builtins, name) for name in patsy.builtins.__all__
} | {"np": np, "C": Declared}
