"""`scop(..., nonlinear=True)`."""

import numpy as np

from scopstats.api.finding import Finding, Shape
from scopstats.api.methods import text_of_test
from scopstats.api.problem import Problem
from scopstats.errors import ScopError
from scopstats.features.ridges import Ridge
from scopstats.inference.catalogue import choose_test
from scopstats.model.pursuit import Pursuit
from scopstats.results.record import Method
from scopstats.search.judges import Judge
from scopstats.search.ridges.search import RidgeSearch

MAX_VARIABLES = 2_000  # all pairs of them are screened at every step
MIN_ROWS = 20


def nonlinear_scop(problem: Problem) -> Finding:
    problem.refuse_dask("nonlinear=True")
    problem.refuse_products("nonlinear=True finds curves and interactions itself")
    if len(problem.space) > MAX_VARIABLES:
        raise ScopError(
            f"nonlinear=True takes at most {MAX_VARIABLES:,} variables, not "
            f"{len(problem.space):,}. Name fewer, or use auction()."
        )
    if problem.space.n_rows < MIN_ROWS:
        raise ScopError(
            f"nonlinear=True needs at least {MIN_ROWS} rows to fit a curve, not "
            f"{problem.space.n_rows}. Use the linear search."
        )
    options, path = problem.options, problem.path()
    judge = Judge(path, choose_test("auto", path.fit.outcome))
    search = RidgeSearch(judge, options.alpha)
    search.run()
    facts = [
        ("Rule", f"Bonferroni at {options.alpha:g} over all the moves of a step"),
        ("Test", text_of_test(judge.test)),
    ]
    notes = [
        "The p-values after the first step steer the search; they are not inference."
    ]
    method = Method("Nonlinear SCOP selection", facts, notes, ["move"])
    pursuit, additive = search.state
    ridges = [
        _ridge(pursuit, r, [term[0] for term in search.variables])
        for r in _by_size(pursuit)
    ]
    return Finding(
        path,
        method,
        search.hearing,
        ranks_by_gain=False,
        nearest_miss=search.nearest_miss,
        shape=Shape(ridges, additive, search.best_move),
    )


def _by_size(pursuit: Pursuit) -> list[int]:
    """The ridges, the one that moves the fit most first."""
    sizes = [curve.var() for curve in pursuit.curves]
    return sorted(range(len(sizes)), key=lambda r: -sizes[r])


def _ridge(pursuit: Pursuit, r: int, atoms: list[int]) -> Ridge:
    """With its variables in formula order, and its largest weight positive."""
    support, weights = pursuit.directions[r]
    sign, order = np.sign(weights[np.abs(weights).argmax()]), np.argsort(support)
    knots = np.sort(sign * pursuit.splines[r].knots)
    return Ridge(tuple(atoms[support[i]] for i in order), sign * weights[order], knots)
