"""Coefficients of a model, each as a candidate against the rest, from one fit."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from scopstats.arrays import BATCH_SIZE, Floats
from scopstats.families.likelihood import Root
from scopstats.fitting.added import AddedVariables
from scopstats.fitting.fit import Fit
from scopstats.fitting.span import norms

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


def each_added_last(
    fit: Fit, terms: Sequence[Hashable], own: Floats
) -> Iterator[AddedVariables]:
    """For terms of one column. A row of `own` has what such a column alone spans."""
    outcome, step = fit.outcome, max(1, BATCH_SIZE // fit.n_rows)
    saves_time = outcome.dependence.is_independent and fit.rank * fit.n_rows > _CHEAP
    quick = _by_projection if outcome.is_least_squares else _by_newtons_steps
    for first in range(0, len(terms), step):
        some = own[first : first + step]
        found = quick(fit, some) if saves_time else {}
        for i, term in enumerate(terms[first : first + step]):
            # The coordinates of least squares leave out the mean of the response.
            if i in found and term != ():
                yield found[i]
            else:
                yield _by_refitting(fit, term, some[i : i + 1])


def _by_refitting(fit: Fit, term: Hashable, own: Floats) -> AddedVariables:
    rest = Fit(fit.outcome, fit.span.without(term, own), fit)
    return rest.each_added(own @ fit.span.basis / fit.outcome.root_weights)


def _by_projection(fit: Fit, own: Floats) -> dict[int, AddedVariables]:
    axes, sizes = fit.axes(own)
    found = {}
    for i, direction in enumerate(axes @ fit.basis):
        residual = fit.residual + sizes[i] * direction
        rest = _ReducedFit(fit, fit.scale, residual, direction)
        found[i] = AddedVariables(rest, direction[None, None])
    return found


def _by_newtons_steps(fit: Fit, own: Floats) -> dict[int, AddedVariables]:
    """With the information of the full model; only for those that settle so."""
    if fit.maximum.diverging.any():
        return {}
    axes, sizes = fit.axes(own)
    columns = axes @ fit.basis / fit.scale
    etas = fit.eta - sizes[:, None] * columns
    places, found = np.arange(len(own)), {}
    for _ in range(_MOST_STEPS):
        likelihood = fit.outcome.at(etas)
        information = likelihood.information
        # What the other columns explain of the candidates, and of the residuals.
        sums = np.array([columns * information, likelihood.scores]) / fit.scale
        sums = (sums.reshape(-1, fit.n_rows) @ fit.basis.T).reshape(2, len(axes), -1)
        sums -= np.vecdot(sums, axes)[..., None] * axes
        lengths = np.sqrt(np.vecdot(columns**2, information))
        is_done = (norms(sums[0]) < _OVERLAP * lengths) & (norms(sums[1]) < _SCORE)
        for i in np.flatnonzero(is_done):
            scale = np.sqrt(information[i])
            direction = columns[i] * scale / lengths[i]
            rest = _ReducedFit(fit, scale, likelihood.scores[i] / scale, direction)
            rest.eta = etas[i]
            found[int(places[i])] = AddedVariables(rest, direction[None, None])
        left = np.flatnonzero(~is_done)
        if not len(left):
            break
        # The weights of the smaller model are mostly a multiple of the old ones.
        growth = information[left].sum(axis=1) / fit.row_information.sum()
        steps = (sums[:, left] / growth[:, None]) @ fit.basis / fit.scale
        columns, etas = columns[left] - steps[0], etas[left] + steps[1]
        places, axes = places[left], axes[left]
    return found
