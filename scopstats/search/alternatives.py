"""The candidates that the data cannot tell from a selected term."""

from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats, Ints, Mask
from scopstats.fitting.added import AddedVariables
from scopstats.fitting.span import unit
from scopstats.formula.terms import Term, lower_order
from scopstats.search.path import Path
from scopstats.tolerances import TINY

COVERAGE = 0.99  # more than the 95% that we claim, as the other terms may be amiss
# Of a term's own part, an alternative must explain a sixth: a correlation of 0.4.
# Else a weak term's set would fill with whatever noise came nearest to passing.
LEAST_SHARE = 0.16
_FEW = 20  # close candidates, which are all weighed
_HOPELESS = 60  # a log likelihood ratio; unequal variances may divide it severalfold


class Alternative(NamedTuple):
    term: Term
    weight: float


def alternatives(path: Path) -> dict[Term, list[Alternative]]:
    """For each selected term, the likeliest in its place, until they hold enough
    weight. The term itself is always among them."""
    terms = path.selected
    sets = {term: [Alternative(term, 1.0)] for term in terms}
    if not (terms and len(path.space)):
        return sets
    directions = path.fit.own_effects(terms)
    for term, shares in zip(terms, path.screen.shares(directions), strict=True):
        close = np.flatnonzero((shares >= LEAST_SHARE) & ~path.inside)
        if len(close) > _FEW and path.fit.outcome.is_least_squares:
            close = close[_could_matter(path, term, close, shares[close])]
        if path.hierarchy != "none":  # a product cannot take its own parent's place
            needs = [term in lower_order(path.space.term(i)) for i in close.tolist()]
            close = close[~np.array(needs, dtype=bool)]
        if len(close):
            rivals, weights = _weighed(path, term, close)
            order = np.argsort(-weights.round(9), kind="stable")
            count = int(np.searchsorted(weights[order].cumsum(), COVERAGE)) + 1
            chosen = dict.fromkeys([*order[:count].tolist(), 0])
            sets[term] = [Alternative(rivals[i], float(weights[i])) for i in chosen]
    return sets


def _could_matter(path: Path, term: Term, close: Ints, shares: Floats) -> Mask:
    """In the term's place, a candidate's score is at most its score now plus its share
    of the term's. That bounds its likelihood with no need of its columns."""
    fit, (gain, rank) = path.fit, (each[close] for each in path.gains())
    own_gain, own_rank = fit.wald(term)
    most = (np.sqrt(gain) + np.sqrt(shares * own_gain)) ** 2
    left = np.maximum(fit.rss + own_gain - most, TINY) / max(fit.rss, TINY)
    price = (rank - own_rank) * np.log(fit.n_rows) / 2
    return np.asarray(-fit.df_resid / 2 * np.log(left) - price > -_HOPELESS)


def _weighed(path: Path, term: Term, close: Ints) -> tuple[list[Term], Floats]:
    """The term and the close candidates, each weighted by its likelihood."""
    fit, space = path.fit.minus(term), path.space
    own = fit.added(space.columns(term))
    rivals, log_ratios = [term], [np.zeros(1)]
    for batch in space.batches(close):
        rivals += map(space.term, batch)
        for added in fit.additions(space.stack(batch)):
            log_ratio = _log_likelihood(added) - _log_likelihood(own)
            log_ratios.append(log_ratio / _excess_variance(added, own))
    logs = np.hstack(log_ratios)
    weights = np.exp(logs - logs.max())
    return rivals, weights / weights.sum()


def _log_likelihood(added: AddedVariables) -> Floats:
    """Less BIC's price for each column, as the terms may differ in size."""
    fit, price = added.fit, added.rank * np.log(added.fit.n_rows) / 2
    if not fit.outcome.family.estimates_dispersion:
        return added.gain / 2 - price
    left = np.maximum(1 - added.gain / max(fit.rss, TINY), 1e-12)
    return -fit.df_resid / 2 * np.log(left) - price


def _excess_variance(added: AddedVariables, own: AddedVariables) -> Floats:
    """Two terms are told apart by the rows in which they differ. This is how much more
    the errors vary there than the likelihood assumes, and at least 1."""
    theirs, ours = (
        unit(np.einsum("bk,bkn->bn", each.score, each.directions))
        for each in (added, own)
    )
    errors, dependence = own.residual[0], own.fit.dependence
    parts = dependence.total(dependence.contributions(unit(theirs - ours), errors))
    assumed = errors.var() if own.fit.outcome.family.estimates_dispersion else 1
    return np.maximum(np.vecdot(parts, parts) / max(assumed, TINY), 1)
