"""The terms to adjust for, when the question is the effect of some *exposures*.

A confounder can move an exposure much and the response little, so a search for what
predicts the response would drop it. Here nothing is dropped while the rows allow.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from scopstats.arrays import Floats, Ints
from scopstats.candidates.space import Space
from scopstats.fitting.fit import Fit
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.span import residualise
from scopstats.formula import terms as algebra
from scopstats.formula.lags import lags_of
from scopstats.formula.terms import Term
from scopstats.inference.catalogue import choose_test
from scopstats.search.path import Path
from scopstats.search.problem import Problem
from scopstats.search.testers import Tester
from scopstats.tolerances import TINY

_LAX = 0.01
_DOUBT = 9  # a χ²
_ROWS_A_FALSE_TERM = 50  # among very many candidates, the level falls to keep to this
_EVENTS_A_COLUMN = 5  # with fewer, maximum likelihood exaggerates
_MOST_COLUMNS, _MOST_CELLS = 1_000, 20_000_000
SCORE = "exposure_score"


class Confounders(NamedTuple):
    terms: list[Term]
    method: str  # for the report
    n_candidates: int
    overfit: float = 1.0  # the factor by which choosing them shrinks a standard error


def confounders(
    problem: Problem, exposures: Sequence[Term], given: Sequence[Term]
) -> Confounders:
    """`given` are in the model in any case, and are among the terms that it returns."""
    outcome, space = problem.sample.outcome, _without(problem.space, exposures)
    estimated = problem.held_out.outcome if problem.held_out else outcome
    everything = np.arange(len(space))
    mains, taken = everything[space.degrees == 1], [*exposures, *given]
    room = _room(estimated) - sum(map(space.width, taken))

    def terms_at(indices: Ints) -> list[Term]:
        return list(dict.fromkeys([*given, *map(space.term, indices.tolist())]))

    if space.n_columns <= room or not len(space):
        return Confounders(terms_at(everything), "all the candidates", len(space))
    level = min(_LAX, space.n_rows / _ROWS_A_FALSE_TERM / len(space))
    has_mains = space.widths[mains].sum() <= room / 2
    start = terms_at(mains if has_mains else mains[:0])
    method = "all the main effects; " if has_mains and len(mains) else ""
    if has_mains:
        room -= space.widths[mains].sum()
    columns = np.vstack([space.columns(term) for term in exposures])
    causes = [outcome.for_least_squares(column) for column in columns]
    is_scored = space.n_columns <= _room(causes[0]) and not problem.held_out
    if is_scored and not (outcome.is_least_squares or space.base.is_remote):
        # Events are few but rows are not, so one column can stand for all the rest.
        start += _scores(problem, causes, space, terms_at(everything))
        room, causes = room - len(causes), []
        method += (
            f"{SCORE}, the fit of the exposure on all the candidates; the terms that "
        )
        method += f"predict the response at p < {level:.2g}"
    else:
        method += (
            f"the terms that predict the response or the exposure at p < {level:.2g}"
        )
    terms, hierarchy = dict.fromkeys(start), problem.options.hierarchy
    half = max(room, 2) / 2
    for cause in causes:
        path = Path(space, cause, hierarchy, start)
        _add_laxly(path, level, half / len(causes))
        terms |= dict.fromkeys(path.roles)
    # Less the exposure's effect, or its noise would count as the response's.
    target = _net_of(columns, Path(space, outcome.for_search(), hierarchy, terms).fit)
    path = Path(space, target, hierarchy, start)
    _add_laxly(path, level, half)
    terms |= dict.fromkeys(path.roles)
    # A useless term that passes takes this many variances out of the residuals, not 1.
    taken_out = level * len(space) * (special.chdtri(1, level) + 1)
    overfit = math.sqrt(1 + taken_out / max(path.fit.df_resid, taken_out))
    return Confounders(list(terms), method, len(space), overfit)


def _without(space: Space, exposures: Sequence[Term]) -> Space:
    """The candidates that do not use an exposure's values. Its other lags may stay."""
    atoms = space.base.atoms
    own = {each for term in exposures for atom in term for each in lags_of(atoms[atom])}
    is_exposure = np.array([not own.isdisjoint(lags_of(atom)) for atom in atoms])
    is_used = algebra.flagged(space.terms, is_exposure).any(axis=1)
    return Space(space.base, space.terms[~is_used])


def _room(outcome: Outcome) -> float:
    """For columns: half the rows, or a fifth of the events."""
    n_rows, family = len(outcome.y), outcome.family
    room = min((n_rows - outcome.n_absorbed) / 2, _MOST_COLUMNS, _MOST_CELLS / n_rows)
    if outcome.is_least_squares:
        return room
    events = family.n_events(outcome.y)
    return min(room, events / _EVENTS_A_COLUMN / math.prod(family.shape))


def _scores(
    problem: Problem, causes: Sequence[Outcome], space: Space, terms: Sequence[Term]
) -> list[Term]:
    columns: Floats = np.vstack([space.columns(term) for term in terms])
    span = Fit.intercept_only(causes[0]).plus({"candidates": columns}).span
    names = [f"{SCORE}_{i + 1}" for i in range(len(causes))]
    if len(causes) == 1:
        names = [SCORE]
    return [
        (problem.adopt(name, Fit(cause, span).eta),)
        for name, cause in zip(names, causes, strict=True)
    ]


def _net_of(columns: Floats, fit: Fit) -> Outcome:
    """The outcome, with the effect of some columns beside `fit` in its offset. An
    effect that is in doubt is shrunk, as it may be the missing confounders' own."""
    outcome, larger = fit.outcome, fit.plus({"exposure": columns})
    gain, rank = larger.wald("exposure")
    if outcome.family.shape or not rank or larger.is_exact:
        return outcome
    dispersion = (
        larger.rss / max(larger.df_resid, 1)
        if outcome.family.estimates_dispersion
        else 1
    )
    share = max(1 - _DOUBT * rank * dispersion / max(gain, TINY), 0)
    plain = Fit(outcome.for_least_squares(larger.eta - outcome.offset), fit.span)
    own = residualise(outcome.within(columns) * outcome.root_weights, fit.span.basis)
    slopes = np.linalg.lstsq(own.T, plain.residual)[0]
    return replace(outcome, offset=outcome.offset + share * slopes @ columns)


def _add_laxly(path: Path, level: float, most_columns: float) -> None:
    """A stand-in for a confounder is as welcome as the confounder."""
    tester = _LaxTester(path, choose_test("auto", path.fit.outcome))
    most = path.fit.rank + most_columns * path.fit.root.width
    while path.fit.rank < most and not path.obstacle():
        best = tester.best_candidate(level)
        if not (best and best.passes and path.add(best)):
            return


class _LaxTester(Tester):
    checks_stand_ins = False
