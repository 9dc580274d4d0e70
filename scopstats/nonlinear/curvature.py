"""Whether a linear model has left clear curvature in its residuals."""

from collections.abc import Callable
from functools import partial

import numpy as np

from scopstats.arrays import Floats
from scopstats.candidates.kernels import marked_rows
from scopstats.fitting.fit import Fit
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.span import Span, block_directions
from scopstats.formula.atoms import Atom
from scopstats.inference.catalogue import choose_test
from scopstats.nonlinear.moves import Proposer, curve, flattened
from scopstats.search.path import Path

LEVEL = 0.005
_MOST_ROWS, _MOST_VARIABLES = 4_000, 200


def curvature_check(path: Path) -> Callable[[], str] | None:
    """A check to run later, on a copy of a bounded part of the data.

    It returns the direction in which the residuals bend, or "" if there is none.
    """
    base, fit = path.space.base, path.fit
    if fit.is_exact or fit.df_resid < 20 or fit.root.is_stacked:
        return None
    rows = slice(None, None, -(-fit.n_rows // _MOST_ROWS))
    in_model = [atom for term in path.roles for atom in term]
    atoms = np.r_[in_model, np.flatnonzero(base.width == 1)[:_MOST_VARIABLES]].astype(
        int
    )
    atoms = np.unique(atoms[base.width[atoms] == 1])
    is_flat = base.has_no_powers(atoms)  # two values cannot bend
    atoms = atoms[~is_flat[atoms]]
    if not len(atoms):
        return None
    outcome, marks = fit.outcome, np.zeros((1, fit.n_rows), dtype=bool)
    marks[0, rows] = True
    return partial(
        _bend,
        outcome.subset(rows),
        fit.span.basis[1:, rows] / outcome.root_weights[rows],
        base.store.total(partial(marked_rows, base.start[atoms]), marks, np.hstack),
        [base.atoms[atom] for atom in atoms.tolist()],
        bool(np.isin(in_model, atoms).any()),
    )


def _bend(
    outcome: Outcome, columns: Floats, z: Floats, atoms: list[Atom], has_slopes: bool
) -> str:
    if outcome.is_constant or not len(z) or outcome.dependence.shortfall():
        return ""
    fit = Fit.intercept_only(outcome).plus({"model": columns} if len(columns) else {})
    if fit.df_resid < 10:  # a part of the rows may leave one in each group
        return ""
    test = choose_test("auto", outcome)

    def excess(lines: Floats, index: Floats, count: int) -> float:
        """A missed straight effect is no curvature, so that is fitted first."""
        # Beside the lines, the spline's own straight part would be its outer rows.
        straight = Span.intercept(np.ones(len(index))).plus(1, flattened(index)[None])
        bends = block_directions(curve(index), straight.basis)
        if not len(bends):
            return 0.0
        added = fit.plus({"lines": lines}).added(bends)
        return float(test(added)[0] + np.log(count / LEVEL))

    found = {}
    index = fit.eta - outcome.offset
    if has_slopes and np.ptp(index) > 0:
        index = (index - index.mean()) / (index.std() or 1)
        found["the fitted values"] = excess(index[None], index, 2)
    varies = np.ptp(z, axis=1) > 0
    z, atoms = z[varies], [atom for atom, ok in zip(atoms, varies, strict=True) if ok]
    if len(z):
        none = np.zeros(len(z), dtype=bool)
        proposer = Proposer(z, none, none, len(z))
        for move in proposer.curves(fit, slice(None), 3, 3):
            support = list(move.direction.support)
            name = " and ".join(atoms[j].label for j in support)
            found[name] = min(
                found.get(name, 0.0),
                excess(z[support], move.direction.project(z), move.multiplicity),
            )
    best = min(found, key=found.__getitem__, default="")
    return best if found.get(best, 0) < 0 else ""
