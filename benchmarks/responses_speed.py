"""The time of Cox and of fixed-effects searches: beside peers, and as the rows grow."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import combinations_with_replacement
from multiprocessing import Process
from pathlib import Path

import numpy as np
from harness import frame, header, row, seconds

from scopstats import stepwise

STEP = """
library(survival); d <- read.csv(commandArgs(TRUE)[1])
scope <- reformulate(grep("^x", names(d), value = TRUE))
cat(system.time(step(coxph(Surv(y, d) ~ 1, d), scope, trace = 0))[["elapsed"]])
"""


def responses(n, p, has_products=False):
    """Ten true terms, and a response of each kind."""
    rng = np.random.default_rng(n + p)
    x = rng.normal(size=(n, p))
    eta = 0.3 * x[:, :6].sum(axis=1)
    eta += 0.3 * (x[:, 6:10] * (x[:, :4] if has_products else 1)).sum(axis=1)
    life, end = rng.exponential(np.exp(-eta)), rng.exponential(2, n)
    firm, year = rng.integers(n // 10, size=n), rng.integers(20, size=n)
    level = rng.normal(size=n // 10)[firm] + year / 10
    utilities = rng.gumbel(size=(4, n)) + np.outer([0, 1, -1, 0], eta)
    return {
        "Cox": frame(x, np.minimum(life, end), d=life < end),
        "ordinal": frame(x, np.digitize(rng.logistic(eta), [-1, 0, 1])),
        "multinomial": frame(x, utilities.argmax(axis=0)),
        "panel": frame(x, rng.normal(eta + level), firm=firm, year=year),
        "counts": frame(x, rng.poisson(np.exp(eta + level / 3)), firm=firm, year=year),
    }


def abess_fit(data):
    from abess import CoxPHSurvivalAnalysis

    x = data.filter(like="x").to_numpy()
    left, right = np.array([*combinations_with_replacement(range(x.shape[1]), 2)]).T
    model = CoxPHSurvivalAnalysis(support_size=range(21))
    model.fit(
        np.hstack([x, x[:, left] * x[:, right]]), data[["y", "d"]].to_numpy(float)
    )


def by_abess(data):
    """It is stopped after a minute, and so that is a lower bound."""
    process, start = Process(target=abess_fit, args=[data]), time.perf_counter()
    process.start()
    process.join(60)
    process.kill()
    return time.perf_counter() - start


def by_step(data):
    with tempfile.TemporaryDirectory() as folder:
        data.assign(d=data.d * 1).to_csv(path := Path(folder, "d.csv"), index=False)
        command = ["Rscript", "-e", STEP, path]
        return float(subprocess.run(command, capture_output=True, check=True).stdout)


def cox():
    header("Cox, rows × candidates", "`stepwise`, s", "Peer", "Its time, s", "Ratio")
    for n, p, has_products in ((1000, 40, False), (5000, 60, True)):
        data = responses(n, p, has_products)["Cox"]
        search = partial(stepwise, "Surv(y, d) ~ ." + "**2" * has_products, data)
        ours, size = seconds(search), f"{n:,} × {search().n_candidates:,}"
        theirs = (by_abess if has_products else by_step)(data)
        peer = "abess" if has_products else "R's `step`"
        row(size, f"{ours:.3f}", peer, f"{theirs:.1f}", f"{theirs / ours:.0f}")


def panels():
    header(
        "A million rows, 20 variables", "Without, s", "With `| firm + year`", "Ratio"
    )
    for kind, terms in (("panel", "."), ("panel", ".**2"), ("counts", ".")):
        data = responses(10**6, 20, "2" in terms)[kind]
        search = partial(stepwise, family="poisson" if kind == "counts" else "auto")
        calls = (
            (f"y ~ {terms}", data.iloc[:, :-2]),
            (f"y ~ {terms} | firm + year", data),
        )
        plain, absorbed = (seconds(partial(search, *call), 1) for call in calls)
        name = f"`y ~ {terms}`" + ", counts" * (kind == "counts")
        row(name, f"{plain:.1f}", f"{absorbed:.1f}", f"{absorbed / plain:.1f}")


GROWTH = {
    "Cox": ("Surv(y, d) ~ .", "auto"),
    "ordinal": ("y ~ .", "ordinal"),
    "multinomial": ("y ~ .", "multinomial"),
    "panel": ("y ~ . | firm + year", "auto"),
    "counts": ("y ~ . | firm + year", "poisson"),
}


def growth():
    sizes = (2_000, 20_000, 200_000)
    header("Search and report, s", *(f"n = {n:,}" for n in sizes))
    tables = [responses(n, 20) for n in sizes]

    def report(formula, family, data):
        return str(stepwise(formula, data, family=family))

    for kind, call in GROWTH.items():
        calls = (partial(report, *call, each[kind]) for each in tables)
        row(kind, *(f"{seconds(each, 1):.2f}" for each in calls))


if __name__ == "__main__":
    for section in (cox, panels, growth):
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            section()
