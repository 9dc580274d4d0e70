"""From formula and frame to selected terms, side by side with the peers.

A peer's time includes building its matrix. R's peers run if Rscript is installed.
"""

import shutil
import subprocess
import sys
import tempfile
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


def peer_times(name, problem, repeats):
    y = problem.data.y.to_numpy()

    def by_abess(matrix):
        return abess.LinearRegression(support_size=range(21)).fit(matrix, y)

    if name == "small":
        x = list(problem.data.columns[:-1])
        formula = f"0 + ({'+'.join(x)})**2 + " + "+".join(f"I({v}**2)" for v in x)
        yield (
            "patsy and abess",
            seconds(
                lambda: by_abess(np.asarray(patsy.dmatrix(formula, problem.data))),
                repeats,
            ),
        )
    else:
        yield "abess", seconds(lambda: by_abess(problem.matrix()), repeats)
    if name in ("pairs", "tall"):
        omp = OrthogonalMatchingPursuit(n_nonzero_coefs=10)
        yield (
            "OMP, told the size",
            seconds(lambda: omp.fit(problem.matrix(), y), repeats),
        )
    elif shutil.which("Rscript"):
        peer = "step" if name == "small" else "glmnet"
        yield f"R's {peer}", in_r(peer, problem.data)


def compare(name, size):
    problem = workload(*size)
    fit = stepwise(problem.formula, problem.data)
    repeats = 3 if name == "tall" else 15
    ours, by_scop = (
        seconds(lambda: select(problem.formula, problem.data).selected, repeats)  # noqa: B023
        for select in (stepwise, scop)
    )
    peers = peer_times(name, problem, 1 if name == "tall" else 5)
    row(
        name,
        f"{size[0]:,} × {fit.n_candidates:,}",
        f"{len(problem.truth & set(fit.terms))} of 10",
        f"{1000 * ours:.1f}",
        f"{1000 * by_scop:.1f}",
        *(f"{peer}: {1000 * time:,.0f} ({time / ours:.1f}×)" for peer, time in peers),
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
