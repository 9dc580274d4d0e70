"""From formula and frame to selected terms, side by side with the peers.

A peer's time includes building its matrix. R's peers run if Rscript is installed.
"""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import abess
import numpy as np
import patsy
from harness import header, row, seconds
from sklearn.linear_model import OrthogonalMatchingPursuit
from workloads import SIZES, workload

from scopstats import scop, stepwise

NEARBY = {
    "small": (550, 14, True),
    "pairs": (3_000, 80, True),
    "tall": (60_000, 64, True),
    "genetics": (1_500, 8_000, False),
}


def in_r(peer, data):
    with tempfile.NamedTemporaryFile() as file:
        data.to_numpy().T.tofile(file.name)
        script = Path(__file__).with_name("peers.R")
        command = ["Rscript", script, peer, file.name, *map(str, data.shape)]
        return float(subprocess.check_output(command))


def peers(name, problem):
    """For each peer, a function that times it."""
    y, x = problem.data.y.to_numpy(), list(problem.data.columns[:-1])
    best_subset = abess.LinearRegression(support_size=range(21))
    if name == "small":
        formula = f"0 + ({'+'.join(x)})**2 + " + "+".join(f"I({v}**2)" for v in x)
        matrix = partial(patsy.dmatrix, formula, problem.data)
        yield "patsy and abess", timer(lambda: best_subset.fit(np.asarray(matrix()), y))
    else:
        yield "abess", timer(lambda: best_subset.fit(problem.matrix(), y))
    if name in ("pairs", "tall"):
        omp = OrthogonalMatchingPursuit(n_nonzero_coefs=10)
        yield "OMP, told the size", timer(lambda: omp.fit(problem.matrix(), y))
    elif shutil.which("Rscript"):
        peer = "step" if name == "small" else "glmnet"
        yield f"R's {peer}", partial(in_r, peer, problem.data)


def timer(call, repeats=1):
    return partial(seconds, call, repeats)


def compare(name, size):
    """The contestants take turns, so that a slow spell of the machine hits them all."""
    problem = workload(*size)
    call, others = (problem.formula, problem.data), dict(peers(name, problem))
    fit, rounds = stepwise(*call), 2 if name == "tall" else 7
    timers = [timer(partial(select, *call), rounds) for select in (stepwise, scop)]
    times = [[each() for each in (*timers, *others.values())] for _ in range(rounds)]
    ours, by_scop, *theirs = np.median(times, axis=0)
    results = zip(others, theirs, strict=True)
    row(
        name,
        f"{size[0]:,} × {fit.n_candidates:,}",
        f"{len(problem.truth & set(fit.terms))} of 10",
        f"{1000 * ours:.1f}",
        f"{1000 * by_scop:.1f}",
        *(f"{peer}: {1000 * time:,.0f} ({time / ours:.1f}×)" for peer, time in results),
    )


if __name__ == "__main__":
    header(
        "Workload",
        "Rows × candidates",
        "Found",
        "`stepwise`, ms",
        "`scop`, ms",
        "Peer, ms",
        "Peer, ms",
    )
    for name in sys.argv[1:] or SIZES:
        for sizes in (SIZES, NEARBY):
            compare(name, sizes[name])
