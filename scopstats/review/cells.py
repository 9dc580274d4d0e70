"""The cells and the gaps that would wreck a model."""

from collections.abc import Hashable
from functools import partial

import numpy as np

from scopstats.arrays import Floats, Ints
from scopstats.candidates.base import Base
from scopstats.data.variables import learn
from scopstats.data.wild import wild_places
from scopstats.formula.atoms import Column, Missingness
from scopstats.search.problem import Problem
from scopstats.search.search import Search

_WILD = 15  # times as far out as the next value; the tests bear a lesser one
_PROBE = 32  # rows
_SQUEEZED = 0.3  # the variance of standardised values that a wild one has pressed flat
_FEW = 0.05  # of the rows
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


def _is_squeezed(columns: Ints, matrix: Floats, _: Floats) -> Floats:
    """A look at a few rows of each column finds those that one value may dominate.
    There are several looks, as that value may be among the rows of one."""
    size = min(_PROBE, matrix.shape[1] // 4)
    looks = matrix[:, : 4 * size][columns].reshape(len(columns), 4, size)
    suspects = np.flatnonzero(looks.var(axis=2).min(axis=1) < _SQUEEZED)
    peaks = np.zeros(len(columns))
    for some in np.array_split(suspects, len(suspects) * matrix.shape[1] // 10**6 + 1):
        values = matrix[columns[some]]
        furthest = np.abs(values).max(axis=1, keepdims=True)
        # Nothing but the wild values lies even a quarter as far out.
        middling = (np.abs(values) > furthest / 4) & (np.abs(values) < furthest * 0.9)
        peaks[some] = (furthest[:, 0] > 2.9) & (middling.sum(axis=1) < 3)
    return peaks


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
