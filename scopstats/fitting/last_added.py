"""A coefficient of a model as a candidate against the rest, with no refit."""

from collections.abc import Hashable

import numpy as np

from scopstats.arrays import Floats, inner_products
from scopstats.families.likelihood import Root
from scopstats.fitting.added import AddedVariables
from scopstats.fitting.fit import Fit
from scopstats.fitting.span import unit

_CHEAP = 20_000  # rows × coefficients, up to which a refit costs no more
_MOST_STEPS = 4
# What the other columns may still explain: of the candidate, and of the residuals.
_OVERLAP, _SCORE = 0.01, 0.1


class _ReducedFit(Fit):
    """The rows of a fit that lacks one direction. It has no basis, so it serves only
    tests of that direction on independent rows."""

    def __init__(
        self, full: Fit, scale: Floats, residual: Floats, lost: Floats
    ) -> None:
        self.outcome, self.root, self.residual = full.outcome, Root(scale), residual
        self.rss, self._rank = float(residual @ residual), full.rank - 1
        self.leverage = full.leverage - lost**2

    @property
    def rank(self) -> int:
        return self._rank


def last_added(fit: Fit, term: Hashable, own: Floats) -> AddedVariables:
    """`own` is 1 × r: the coordinates of what that one column alone spans."""
    outcome = fit.outcome
    saves_time = outcome.dependence.is_independent and fit.basis.size > _CHEAP
    if saves_time and (added := _from_one_fit(fit, own)):
        return added
    rest = Fit(outcome, fit.span.without(term, own), fit)
    return rest.each_added(own @ fit.span.basis / outcome.root_weights)


def _from_one_fit(fit: Fit, own: Floats) -> AddedVariables | None:
    """Exact for least squares. A GLM takes Newton's steps with the information of the
    full model, and gives up if they do not settle."""
    (axis,), (size,) = fit.axes(own)
    direction = axis @ fit.basis
    if fit.outcome.is_least_squares:
        rest = _ReducedFit(fit, fit.scale, fit.residual + size * direction, direction)
        return AddedVariables(rest, direction[None, None])
    if fit.maximum.diverging.any():
        return None
    column = direction / fit.scale
    eta = fit.eta - size * column
    for _ in range(_MOST_STEPS):
        likelihood = fit.outcome.at(eta)
        scale = likelihood.root.scale
        length = np.linalg.norm(column * scale)
        vectors = np.array([column * scale**2, likelihood.scores]) / fit.scale
        sums = inner_products(vectors, fit.basis)
        sums -= np.outer(sums @ axis, axis)
        overlap, score = np.linalg.norm(sums, axis=1)
        if overlap < _OVERLAP * length and score < _SCORE:
            direction = unit(column * scale)
            rest = _ReducedFit(fit, scale, likelihood.residual, direction)
            rest.eta = eta
            return AddedVariables(rest, direction[None, None])
        steps = inner_products(sums, fit.basis.T) / fit.scale
        # The weights of the smaller model are mostly a multiple of the old ones.
        steps *= (fit.scale @ fit.scale) / (scale @ scale)
        column, eta = column - steps[0], eta + steps[1]
    return None
