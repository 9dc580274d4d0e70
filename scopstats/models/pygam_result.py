"""A solved additive model as a pygam object, for those who ask for one."""

import contextlib
import io
from typing import Any

import numpy as np

from scopstats.errors import ScopError
from scopstats.models.pieces import Levels, Margin, Spline
from scopstats.models.smoother import Smoother


def pygam_result(smoother: Smoother) -> Any:
    """pygam is given our smoothing, and starts from our coefficients."""
    import pygam

    outcome, level = smoother.outcome, smoother.fit.level
    if outcome.has_fixed_effects:
        raise ScopError("pygam cannot absorb fixed effects. Use .table.")
    if not outcome.family.pygam_model:
        raise ScopError(f"pygam has no {outcome.family.name} model. Use .table.")
    terms = []
    for piece, smoothing in zip(smoother.pieces, smoother.smoothing, strict=True):
        for margins in piece.products:
            # A tensor sums the penalties of its margins.
            parts = [
                _term(m, smoothing, smoother.ridge / len(margins)) for m in margins
            ]
            terms.append(pygam.te(*parts) if len(parts) > 1 else parts[0])
    model = getattr(pygam, outcome.family.pygam_model)
    gam = model(pygam.terms.TermList(*terms) if terms else None)
    y, options = outcome.y, {"weights": outcome.weights}
    gam.coef_ = smoother.coefficients.copy()
    if outcome.is_least_squares:  # its ridge would shrink a response far from 0
        y, gam.coef_ = y - outcome.offset - level, smoother.fit.beta.copy()
    elif outcome.offset.any():
        options |= outcome.family.pygam_offset(outcome.offset)
    features = smoother.features if terms else np.zeros((1, len(y)))
    with contextlib.redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
        gam.fit(features.T, y, **options)
    if outcome.is_least_squares:
        gam.coef_[-1] += level
    return gam


def _term(margin: Margin, smoothing: float, ridge: float) -> Any:
    import pygam

    if isinstance(margin, Spline):
        return pygam.s(
            margin.feature,
            n_splines=margin.size,
            edge_knots=np.array([margin.low, margin.high]),
            penalties=["derivative", "l2"],
            lam=[smoothing, ridge],
        )
    kind = pygam.f if isinstance(margin, Levels) else pygam.l
    return kind(margin.feature, penalties="l2", lam=ridge)
