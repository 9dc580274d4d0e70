"""From formula and frame to a printed report, side by side with the peers.

A peer's time includes building its matrix. R's peers run if Rscript is installed.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import abess
import numpy as np
import patsy
from harness import header, row
from workloads import SIZES, workload

from scopstats import scop, stepwise

BEST_SUBSETS = {
    "gaussian": abess.LinearRegression,
    "binomial": abess.LogisticRegression,
    "poisson": abess.PoissonRegression,
}


def in_r(peer, data):
    with tempfile.NamedTemporaryFile() as file:
        data.to_numpy().T.tofile(file.name)
        script = Path(__file__).with_name("peers.R")
        command = ["Rscript", script, peer, file.name, *map(str, data.shape)]
        return float(subprocess.check_output(command))


def peers(name, size, problem):
    """For each peer, a function that times it."""
    y, x = problem.data.y.to_numpy(), list(problem.data.columns[:-1])
    # For many effects a coarse list of sizes is its quickest way.
    sizes = range(21) if size.effects == 10 else range(0, 151, 10)
    best_subset = BEST_SUBSETS[size.family](support_size=sizes)
    if name == "small":
        formula = f"0 + ({'+'.join(x)})**2 + " + "+".join(f"I({v}**2)" for v in x)
        matrix = partial(patsy.dmatrix, formula, problem.data)
        yield "patsy and abess", timer(lambda: best_subset.fit(np.asarray(matrix()), y))
    else:
        yield "abess", timer(lambda: best_subset.fit(problem.matrix(), y))
    if name in ("small", "wide") and shutil.which("Rscript"):
        peer = "step" if name == "small" else "glmnet"
        yield f"R's {peer}", partial(in_r, peer, problem.data)


def timer(call):
    def elapsed():
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return elapsed


def compare(name, size):
    """The contestants take turns, so that a slow spell of the machine hits them all."""
    problem = workload(size)
    others = dict(peers(name, size, problem))
    call = problem.formula, problem.data
    search, by_scop = (partial(f, *call, family=size.family) for f in (stepwise, scop))
    fit, rounds = search(), 1 if size.rows > 10_000 else 5
    str(fit)  # which imports what a report needs
    timers = [
        timer(search),
        timer(lambda: str(search())),
        timer(lambda: str(by_scop())),
    ]
    times = [[each() for each in (*timers, *others.values())] for _ in range(rounds)]
    terms, printed, scop_printed, *theirs = np.median(times, axis=0)
    peer_cells = [
        f"{peer}: {1000 * each:,.0f} ({each / terms:.1f}×, {each / printed:.1f}×)"
        for peer, each in zip(others, theirs, strict=True)
    ]
    row(
        name,
        f"{size.rows:,} × {fit.n_candidates:,}",
        f"{len(problem.truth & set(fit.terms))} of {size.effects}",
        *(f"{1000 * each:,.0f}" for each in (terms, printed, scop_printed)),
        "; ".join(peer_cells),
    )


if __name__ == "__main__":
    header(
        "Workload",
        "Rows × candidates",
        "Found",
        "To the terms, ms",
        "To the report, ms",
        "By `scop`, ms",
        "Peer, ms (ratio to the terms, to the report)",
    )
    for name in sys.argv[1:] or SIZES:
        for size in SIZES[name]:
            compare(name, size)
