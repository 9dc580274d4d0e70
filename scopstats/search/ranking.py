"""The order in which terms are tried: by classical p-value, then by a tie rule."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from scopstats.arrays import Floats, Ints, Mask
from scopstats.candidates.space import Space
from scopstats.fitting.fit import Fit
from scopstats.formula.terms import Term
from scopstats.inference.classical import log_p_of_gain
from scopstats.search.path import MIN_DF_RESID, Path
from scopstats.tolerances import TIE


def tie_key(space: Space, term: Term) -> tuple[int, list[str]]:
    """Of twins the lowest degree wins, then the first in the alphabet."""
    return len(term), sorted(space.base.atoms[atom].label for atom in term)


def testable(path: Path, rank: Ints) -> Mask:
    return path.eligible() & (rank > 0) & (rank <= path.fit.df_resid - MIN_DF_RESID)


def strongest_first(path: Path, level: float, unscreened: Ints) -> Iterator[int]:
    """The candidates whose classical p-value is within `level`, and `unscreened` ones.

    The best is always among them, so that a search can name its nearest miss.
    """
    gain, rank = path.gains()
    order = shortlist(path.fit, gain, rank * testable(path, rank), level, unscreened)
    return with_ties_broken(path.space, order, gain[order])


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
            tied.sort(key=lambda index: tie_key(space, space.term(index)))
        yield from tied


def weakest_first(path: Path, terms: list[Term]) -> list[Term]:
    """Terms of the model by their classical p-value against the rest, largest first."""
    if len(terms) < 2:
        return terms
    terms = sorted(terms, key=lambda term: tie_key(path.space, term), reverse=True)
    return by_weakness(path.fit, terms)


def by_weakness(fit: Fit, terms: list[Term]) -> list[Term]:
    """The same within any fit. Ties keep their order."""
    gain, rank = np.array([fit.wald(term) for term in terms]).T
    log_p = log_p_of_gain(fit, gain, np.maximum(rank, 1), in_model=True)
    # A term that adds nothing at all goes first.
    return [terms[i] for i in np.lexsort((-log_p, rank > 0))]
