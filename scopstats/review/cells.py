"""The cells and the gaps that would wreck a model."""

from collections.abc import Hashable, Iterator
from functools import partial

import numpy as np

from scopstats.arrays import BATCH_SIZE, Floats, Ints, Mask
from scopstats.candidates.base import Base
from scopstats.candidates.matrix import BaseMatrix
from scopstats.data.rows import Rows
from scopstats.data.variables import learn
from scopstats.data.wild import wild_places
from scopstats.formula.atoms import Column, Missingness
from scopstats.search.problem import Problem
from scopstats.search.search import Search

_WILD = 15  # times as far out as the next value; the tests bear a lesser one
_PROBE = 32  # rows
_SQUEEZED = 0.3  # the variance of standardised values that a wild one has pressed flat
_FEW = 0.05  # of the rows
_SMALL_GROUP, _BALANCE = 0.35, 8  # a share of the rows; a ratio of sums
_RARE = 10  # rows
_WORSE, _HARM = 10, 0.2  # the mean square in those rows, and their share of the sum


def wild_cells(problem: Problem) -> dict[Hashable, Ints]:
    """For each numeric column that has wild values, their rows in the data."""
    base, rows = problem.base, problem.all_rows
    if base.is_remote:
        return {}
    atoms = np.flatnonzero(base.width == 1)
    if problem.held_out is not None:
        base = Base(base.atoms, atoms, rows, indicators=False)
        atoms = atoms[base.width[atoms] == 1]
    kernel = partial(_is_squeezed, base.start[atoms])
    suspects = atoms[base.store.total(kernel, np.empty((0, base.n_rows))) > 0]
    found = {}
    for atom in (base.atoms[i] for i in suspects.tolist() if i not in base.codes):
        if isinstance(atom, Column):
            variable, values, _ = learn(atom, rows)
            is_gap = (values[0] == variable.mean[0]) & bool(variable.n_missing)
            if len(places := wild_places(np.where(is_gap, np.nan, values[0]), _WILD)):
                found[atom.name] = rows.positions[places]
    return found


def _is_squeezed(columns: Ints, matrix: BaseMatrix, _: Floats) -> Mask:
    """A look at a few rows of each column finds those that one value may dominate.
    There are several looks, as that value may be among the rows of one."""
    size, found = min(_PROBE, matrix.n_rows // 4), np.zeros(len(columns), dtype=bool)
    is_suspect, top = found.copy(), matrix.on(slice(4 * size))
    for some in _batches(len(columns), 4 * size):
        looks = top.take(columns[some]).reshape(-1, 4, size)
        variances = np.einsum("kls,kls->kl", looks, looks) / size - looks.mean(2) ** 2
        is_suspect[some] = variances.min(axis=1) < _SQUEEZED
    suspects = np.flatnonzero(is_suspect)
    for part, among, places in matrix.by_part(columns[suspects]):
        for some in _batches(len(places), part.brief_length):
            found[suspects[among[some]]] = _has_peak(part.values_in_brief(places[some]))
    return found


def _batches(count: int, length: int) -> Iterator[slice]:
    step = max(1, BATCH_SIZE // 8 // length)
    return (slice(first, first + step) for first in range(0, count, step))


def _has_peak(values: Floats) -> Mask:
    """Whether a few values lie far beyond the others, which are not all one."""
    sizes = np.abs(values)
    furthest = sizes.max(axis=1, keepdims=True)
    is_near = sizes <= furthest / 4
    n_middling = (~is_near & (sizes < furthest * 0.9)).sum(axis=1)
    found = (furthest[:, 0] > 2.9) & (n_middling < 3)
    if found.any():
        gaps = np.abs(values[found] - np.median(values[found], axis=1, keepdims=True))
        found[found] = ((gaps > 0) & (gaps < furthest[found] / 7)).sum(axis=1) >= 4
    return np.asarray(found)


def harmful_gaps(search: Search) -> dict[Hashable, Ints]:
    """For the model's variables with just a few gaps, those rows, if the mean is so
    poor a guess there that they hold much of the error."""
    problem, fit = search.problem, search.fit
    if not fit.outcome.is_least_squares:
        return {}
    base, gaps = problem.base, {}
    for atom in {atom for term in search.roles for atom in term} & base.filled.keys():
        if base.filled[atom] <= max(_FEW * fit.n_rows, 1) and atom not in base.codes:
            is_gap = problem.sample.rows.values_of(base.atoms[atom])[1].is_missing
            gaps[atom] = np.flatnonzero(is_gap)
    for term in search.path.selected:  # so rare a flag only patches up those rows
        is_flag = len(term) == 1 and isinstance(base.atoms[term[0]], Missingness)
        if gaps and is_flag and (search.path.space.columns(term) > 0).sum() < _RARE:
            fit = fit.minus(term)
    squares, is_whole = fit.residual**2, np.ones(fit.n_rows, dtype=bool)
    for rows in gaps.values():
        is_whole[rows] = False
    if is_whole.mean() < 1 - 2 * _FEW:
        return {}
    return {
        name: problem.sample.rows.positions[rows]
        for atom, rows in sorted(gaps.items())
        if squares[rows].mean() > _WORSE * squares[is_whole].mean()
        and squares[rows].sum() > _HARM * squares[is_whole].sum()
        for name in base.atoms[atom].columns[:1]
    }


def wild_responses_are_real(search: Search) -> bool:
    """Whether they all lie in one small group of a selected variable, and about make up
    for what the rest of that group lacks. That is how rare large payouts look, and
    without them the group would seem to differ."""
    sample, base = search.problem.sample, search.problem.base
    if not sample.wild_responses or base.is_remote:
        return False
    y, wild = sample.outcome.y, np.array(list(sample.wild_responses.values()))
    every_row = Rows.all_of(sample.rows.data)
    for term in search.path.selected:
        if len(term) > 1:
            continue
        values = np.atleast_2d(learn(base.atoms[term[0]], every_row).values)[0]
        own = values[list(sample.wild_responses)]
        in_group = values[sample.rows.positions] == own[0]
        if (own == own[0]).all() and 0 < in_group.mean() <= _SMALL_GROUP:
            usual = y[~in_group].mean()
            lack, excess = (usual - y[in_group]).sum(), (wild - usual).sum()
            if lack and 1 / _BALANCE < excess / lack < _BALANCE:
                return True
    return False
