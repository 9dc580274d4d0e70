"""Whether a linear model has left clear curvature in its residuals."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.candidates.kernels import marked_rows
from scopstats.fitting.fit import Fit
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.span import Span, block_directions
from scopstats.formula.atoms import Atom
from scopstats.inference.catalogue import choose_test
from scopstats.inference.classical import log_p_of_gain
from scopstats.nonlinear.moves import Proposer, curve, flattened
from scopstats.search.path import Path

LEVEL = 0.005
_MOST_ROWS, _MOST_VARIABLES = 4_000, 200
_PAIR_BUDGET = 5_000_000  # rows × variables², past the model's own variables
_HOPELESS = np.log(100)  # a factor on the level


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
        np.isin(atoms, in_model),
        np.isin(atoms, list(base.filled)),
    )


def _bend(
    outcome: Outcome,
    columns: Floats,
    z: Floats,
    atoms: list[Atom],
    is_inside: Mask,
    has_gaps: Mask,
) -> str:
    """`is_inside` marks the rows of `z` that the model's `columns` use."""
    # Two values cannot bend. Filled gaps are 0, and no third value.
    is_between = (z > z.min(axis=1)[:, None]) & (z < z.max(axis=1)[:, None])
    is_between[has_gaps] &= z[has_gaps] != 0
    has_third = is_between.any(axis=1)
    if outcome.is_constant or not has_third.any() or outcome.dependence.shortfall():
        return ""
    fit = Fit.intercept_only(outcome).plus({"model": columns} if len(columns) else {})
    if fit.df_resid < 10:  # a part of the rows may leave one in each group
        return ""
    found = {}
    index = fit.eta - outcome.offset
    if (is_inside & has_third).any() and np.ptp(index) > 0:
        index = (index - index.mean()) / (index.std() or 1)
        found["the fitted values"] = _excess(fit, index[None], index, curve(index), 2)
    order = np.flatnonzero(has_third)
    order = order[np.argsort(~is_inside[order], kind="stable")]
    n_paired = max(is_inside.sum(), math.isqrt(_PAIR_BUDGET // fit.n_rows))
    for shortlist, rows in (
        (Proposer.single_curves, np.sort(order)),
        (Proposer.pair_curves, np.sort(order[:n_paired])),
    ):
        some, none = z[rows], np.zeros(len(rows), dtype=bool)
        for move in shortlist(
            Proposer(some, none, none, len(rows)), fit, slice(None), 3
        ):
            support, index = list(move.direction.support), move.direction.project(some)
            name = " and ".join(atoms[rows[j]].label for j in support)
            excess = _excess(fit, some[support], index, move.columns, move.multiplicity)
            found[name] = min(found.get(name, 0.0), excess)
            if len(support) > 1 and excess > _HOPELESS:  # the next is worse still
                break
    best = min(found, key=found.__getitem__, default="")
    return best if found.get(best, 0) < 0 else ""


def _excess(
    fit: Fit, lines: Floats, index: Floats, spline: Floats, count: int
) -> float:
    """The log of the p-value of a bend in `index`, over its level as one of so many.
    A missed straight effect is no curvature, so the `lines` are fitted first."""
    # Beside the lines, the spline's own straight part would be its outer rows.
    straight = Span.intercept(np.ones(len(index))).plus(1, flattened(index)[None])
    bends = block_directions(spline, straight.basis)
    if not len(bends):
        return 0.0
    price = np.log(count / LEVEL)
    # All the gain of both, on the bends' degrees of freedom, needs no refit.
    gain = fit.added(np.vstack([lines, bends])).gain
    if (least := float(log_p_of_gain(fit, gain, len(bends))[0] + price)) > 1:
        return least
    added = fit.plus({"lines": lines}).added(bends)
    return float(choose_test("auto", fit.outcome)(added)[0] + price)
