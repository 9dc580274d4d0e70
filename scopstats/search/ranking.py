"""The order in which terms are tried: by classical p-value, then by a tie rule."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from scopstats.arrays import Floats, Ints, Mask
from scopstats.candidates.space import Space
from scopstats.fitting.fit import Fit
from scopstats.fitting.working_set import WorkingSet, capacity
from scopstats.formula.terms import Term
from scopstats.inference.classical import log_p_of_gain
from scopstats.search.failures import Failures
from scopstats.search.path import MIN_DF_RESID, Path
from scopstats.tolerances import TIE

_LEAD, _STRONG = 2.5, 9  # z statistics


def testable(path: Path, rank: Ints) -> Mask:
    return path.eligible() & (rank > 0) & (rank <= path.fit.df_resid - MIN_DF_RESID)


class Ranking(NamedTuple):
    order: Iterator[int]  # of candidates
    gain: Floats  # of every candidate, as far as it is known
    rank: Ints


def strongest_first(
    path: Path, level: float, unscreened: Ints, failures: Failures
) -> Iterator[Ranking]:
    """The candidates whose classical p-value is within `level`, and `unscreened` ones.
    The best is always among them, so that a search can name its nearest miss.

    In a large search, those of the working set come first, as far as they clearly beat
    what the others last showed. Only if they all fail is there a full pass.
    """
    fit, space, tried = path.fit, path.space, unscreened[:0]
    if (working := path.working_set) and level < 1 and not path.is_screened:
        gain, rank = np.zeros(len(space)), np.zeros(len(space), dtype=int)
        gain[working.members], rank[working.members] = working.gains(fit)
        is_open = testable(path, rank) & ~failures.still_hopeless(fit, gain)
        members = working.members[is_open[working.members]]
        log_p = log_p_of_gain(fit, gain[members], rank[members])
        others = log_p_of_gain(fit, np.array(working.next_gain), working.next_rank)
        leads = log_p < min(np.log(level), _clear_of(float(others)))
        tried = members[leads][np.lexsort((-gain[members][leads], log_p[leads]))]
        yield Ranking(with_ties_broken(space, tried, gain[tried]), gain, rank)
    gain, rank = path.gains()
    open_rank = rank * (testable(path, rank) & ~failures.still_hopeless(fit, gain))
    if level < 1:
        path.working_set = _working_set(path, gain, open_rank)
    order = shortlist(fit, gain, open_rank, level, unscreened)
    if len(tried):
        order = order[~np.isin(order, tried)]
    yield Ranking(with_ties_broken(space, order, gain[order]), gain, rank)


def _clear_of(log_p: float) -> float:
    """The log p-value that clearly beats this one. The others may have gained since,
    and among weak terms the order of entry can decide the model."""
    z = math.sqrt(-2 * min(log_p, 0))
    return -(max(z, min(z + _LEAD, _STRONG)) ** 2) / 2 * (1 + TIE)


def _working_set(path: Path, gain: Floats, rank: Ints) -> WorkingSet | None:
    size = capacity(path.space)
    if not size:
        return None
    singles = np.flatnonzero(rank == 1)
    if len(singles) > size + 1:
        singles = singles[np.argpartition(-gain[singles], size)[: size + 1]]
    order = np.append(singles, np.flatnonzero(rank > 1))
    order = order[np.argsort(log_p_of_gain(path.fit, gain[order], rank[order]))]
    count = int(np.searchsorted(path.space.widths[order].cumsum(), size, side="right"))
    if not 1 < count < len(order):
        return None
    runner_up = order[count]
    return WorkingSet(path.space, order[:count], gain[runner_up], rank[runner_up])


def least_gain(fit: Fit, level: float) -> float:
    """No candidate of rank 1 passes with less: F lies above the normal quantile."""
    z2, df = special.ndtri(min(level, 1) / 2) ** 2, max(fit.df_resid - 1, 1)
    return fit.noise * z2 / (df + z2) if fit.outcome.family.estimates_dispersion else z2


def shortlist(
    fit: Fit, gain: Floats, rank: Ints, level: float, unscreened: Ints
) -> Ints:
    """As `strongest_first`, for any candidates; those of rank 0 are left out."""
    least = min(least_gain(fit, level), gain.max(where=rank == 1, initial=0))
    plausible = (gain >= least * (1 - 1e-6)) | (rank > 1)
    plausible[unscreened] = True
    indices = np.flatnonzero(plausible & (rank > 0))
    log_p = log_p_of_gain(fit, gain[indices], rank[indices])
    within = log_p <= max(np.log(level), log_p.min(initial=0)) * (1 - 1e-6)
    if len(unscreened):
        within |= np.isin(indices, unscreened)
    indices = indices[within]
    return indices[np.lexsort((-gain[indices], log_p[within]))]


def with_ties_broken(space: Space, order: Ints, merit: Floats) -> Iterator[int]:
    differs = np.abs(np.diff(merit)) > TIE * np.abs(merit[1:])
    start = 0
    for stop in np.append(np.flatnonzero(differs) + 1, len(order)):
        tied, start = order[start:stop].tolist(), stop
        if len(tied) > 1:
            tied.sort(key=lambda index: space.tie_key(space.term(index)))
        yield from tied


def weakest_first(path: Path, terms: list[Term]) -> list[Term]:
    """Terms of the model by their classical p-value against the rest, largest first."""
    if len(terms) < 2:
        return terms
    terms = sorted(terms, key=path.space.tie_key, reverse=True)
    return by_weakness(path.fit, terms)


def by_weakness(fit: Fit, terms: list[Term]) -> list[Term]:
    """The same within any fit. Ties keep their order."""
    gain, rank = fit.walds(terms)
    log_p = log_p_of_gain(fit, gain, np.maximum(rank, 1), in_model=True)
    # A term that adds nothing at all goes first.
    return [terms[i] for i in np.lexsort((-log_p, rank > 0))]
