"""The time of everything else that users call, at three sizes ten times apart."""

import subprocess
import sys
from functools import partial

import numpy as np
from harness import frame, header, row, seconds

from scopstats import auction, scop, stepwise

SIZES = (1_000, 10_000, 100_000)


def operations(n):
    rng = np.random.default_rng(n)
    x = rng.standard_normal((n, 20))
    y = x[:, :4].sum(axis=1) + x[:, 0] * x[:, 1] + x[:, 2] ** 2 + rng.standard_normal(n)
    data, binary = frame(x, y), frame(x, y > 3)
    counts = frame(x, rng.poisson(np.exp(y / 5)))
    factors = frame(np.array(list("abcde"))[np.digitize(x, [-1, -0.3, 0.3, 1])], y)
    search = partial(stepwise, "y ~ .**2")
    fit, logistic = search(data), search(binary)
    gam = fit.refit("gam")
    return {
        "`stepwise`, `.**2`": lambda: search(data),
        "the same, and printing": lambda: str(search(data)),
        "`scop`, `.**2`": lambda: scop("y ~ .**2", data),
        "`auction`, `.**2`": lambda: auction("y ~ .**2", data),
        "`nonlinear=True`": lambda: scop("y ~ .", data, nonlinear=True),
        "binary response, `.**2`": lambda: search(binary),
        "binary, and printing": lambda: str(search(binary)),
        "counts, `.**2`": lambda: search(counts, family="poisson"),
        "20 text factors of 5 levels, `.**2`": lambda: search(factors),
        "backward from 20 terms": lambda: stepwise("y ~ .", data, direction="backward"),
        "backward from 230 terms": lambda: search(data, direction="backward"),
        "AIC, `.**2`": lambda: search(data, rule="aic"),
        "`predict`": lambda: fit.predict(data),
        '`refit("ols").table`': lambda: fit.refit("ols").table,
        '`refit("glm").table`, binary': lambda: logistic.refit("glm").table,
        '`refit("index")`': lambda: fit.refit("index"),
        '`refit("gam")`': lambda: fit.refit("gam"),
        '`refit("gam")`, binary': lambda: logistic.refit("gam"),
        "a search, and its first `explain`": lambda: search(data).explain("x9"),
        "`stability(runs=10)`": lambda: fit.stability(10, progress=False),
        "a GAM's `predict`": lambda: gam.predict(data),
    }


def start_up(modules):
    command = [sys.executable, "-c", f"import {modules}"]
    return seconds(lambda: subprocess.run(command, check=True))


if __name__ == "__main__":
    ours, floor = start_up("scopstats"), start_up("pandas, patsy, scipy.special")
    print(
        f"import scopstats: {ours:.2f} s; pandas, patsy and scipy alone: {floor:.2f} s"
    )
    header("Seconds, 20 variables", *(f"n = {n:,}" for n in SIZES))
    tables = [operations(n) for n in SIZES]
    for name in tables[0]:
        if all(word in name for word in sys.argv[1:]):
            times = (seconds(t[name], 3 if t is tables[0] else 1) for t in tables)
            row(name, *(f"{time:.3g}" for time in times))
