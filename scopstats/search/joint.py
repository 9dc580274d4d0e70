"""A last look for terms that pass together, though none of them does alone.

In a small experiment each effect swells the error against which the others are tested.
And two close variables of opposite sign hide each other.
"""

import math
from collections.abc import Callable

import numpy as np

from scopstats.arrays import Ints
from scopstats.candidates.space import Space
from scopstats.fitting.gains import stack_gains
from scopstats.formula.terms import Term
from scopstats.inference.classical import log_p_of_gain
from scopstats.search.path import Path, TermTest
from scopstats.search.ranking import by_weakness, testable
from scopstats.search.testers import Tester

_LEVEL = 0.005  # of the test of them all together, which opens the look
_LEAST_DF = 3
_MOST_COLUMNS = 100
_BUDGET = 10**8  # rows × columns × columns
_PAIRS = 3


def passing_together(
    tester: Tester, level_for: Callable[[int], float]
) -> list[TermTest]:
    """Two or more candidates, each tested beside the rest, at the level for so many."""
    path = tester.path
    rank = path.gains()[1]
    rest = np.flatnonzero(testable(path, rank))
    # A Dask client has no room for the columns.
    if path.obstacle() or len(rest) < 2 or path.space.base.is_remote:
        return []
    width = int(path.space.widths[rest].sum()) * path.fit.root.width
    has_room = width <= min(path.fit.df_resid - _LEAST_DF, _MOST_COLUMNS)
    groups = []
    is_affordable = path.space.n_rows * width**2 <= _BUDGET
    if has_room and is_affordable and _is_significant(tester, rest):
        groups.append(rest)
    # A pair is lost among many useless columns, so it is looked for in any case.
    groups += _close_pairs(path, rest)
    for group in groups:
        terms = list(map(path.space.term, group.tolist()))
        if results := _survivors(tester, terms, level_for):
            return results
    return []


def _is_significant(tester: Tester, indices: Ints) -> bool:
    fit, space = tester.path.fit, tester.path.space
    stacks = (space.stack(batch) for batch in space.batches(indices))
    columns = np.vstack([each.reshape(-1, fit.n_rows) for each in stacks])
    # The F test would mislead, and so open the look in most searches.
    if fit.outcome.is_weighted or not fit.outcome.dependence.is_independent:
        return bool(tester.test(fit.added(columns))[0] < math.log(_LEVEL))
    gain, rank = stack_gains(fit, columns[None])
    return bool(log_p_of_gain(fit, gain, np.maximum(rank, 1))[0] < math.log(_LEVEL))


def _close_pairs(path: Path, rest: Ints) -> list[Ints]:
    """The best pairs of single variables, of which one must look best by itself."""
    fit, space = path.fit, path.space
    plain = rest[(space.degrees[rest] == 1) & (space.widths[rest] == 1)]
    count = min(_BUDGET // 4 // max(len(plain) * fit.n_rows, 1), len(plain))
    if len(plain) < 2 or not count or fit.root.is_stacked:
        return []
    scores, lengths = path.screen.singles(plain)
    z = scores / lengths
    first = np.argsort(-np.abs(z))[:count]
    directions = fit.each_added(space.stack(plain[first])[:, 0]).directions[:, 0]
    rho = (
        Space(space.base, space.terms[plain]).moments(directions * fit.scale) / lengths
    )
    gain = z[first, None] ** 2 - 2 * rho * z[first, None] * z + z**2
    gain *= (rho**2 < 1 - 1e-6) / np.maximum(1 - rho**2, 1e-6)
    partner = gain.argmax(axis=1)
    best = np.minimum(gain.max(axis=1), fit.rss)
    is_clear = log_p_of_gain(fit, best, 2) < math.log(_LEVEL / math.comb(len(plain), 2))
    places = [i for i in np.argsort(-best) if is_clear[i]][: 2 * _PAIRS]
    pairs = dict.fromkeys(tuple(sorted((first[i], partner[i]))) for i in places)
    return [plain[list(pair)] for pair in pairs]


def _survivors(
    tester: Tester, terms: list[Term], level_for: Callable[[int], float]
) -> list[TermTest]:
    """Backward elimination among `terms`, beside the model."""
    path = tester.path
    parents = [part for term in terms for part in path.missing_parents(term)]
    terms = sorted({*terms, *parents}, key=lambda term: (len(term), term))
    fit = path.fit.plus({term: path.space.columns(term) for term in terms})
    while len(terms) >= 2 and fit.df_resid >= _LEAST_DF:
        needed = path.needed_by(terms)
        level = level_for(len(set(terms) - needed))
        results = []
        for term in by_weakness(fit, [t for t in terms if t not in needed]):
            results.append(tester.decide_within(fit, term, level))
            if not results[-1].passes:
                break
        else:
            own = (tester.decide_within(fit, t, level) for t in terms if t in needed)
            results += [result for result in own if result.passes]
            if len(results) < 2:  # a lone product has had its chance
                return []
            return sorted(results, key=lambda each: (len(each.term), each.log_p))
        fit = fit.minus(results[-1].term)
        terms.remove(results[-1].term)
    return []
