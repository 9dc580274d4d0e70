"""The time of everything that users call, as each dimension grows tenfold.

Usage: python operations.py [rows or shapes] [words of the operations to time]
"""

import io
import subprocess
import sys
import tempfile
import time
import warnings
from functools import cached_property
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from harness import frame, header, row, seconds

import scopstats
from scopstats import adjust, auction, compare, cop, load, scop, siri, stepwise

ROWS = {f"{n:,} rows": {"n": n} for n in (1_000, 10_000, 100_000)}
SHAPES = {
    "5,000 rows": {},
    "200 variables": {"p": 200},
    "50 levels": {"levels": 50},
    "and 40 effects": {"p": 200, "effects": 40},
}


class Case:
    """Variables with some straight effects, a product, a square and a factor."""

    def __init__(self, n=5_000, p=20, levels=5, effects=4):
        rng = np.random.default_rng(n + p)
        x, g = rng.standard_normal((n, p)), rng.integers(levels, size=n)
        mean = x[:, :effects].sum(axis=1) * 2 / np.sqrt(effects) + (g % 2)
        mean += x[:, 0] * x[:, 1] + x[:, 2] ** 2
        y = mean + rng.standard_normal(n)
        self.data = frame(x, y, g=pd.Categorical(g))
        self.binary = self.data.assign(y=mean + rng.logistic(size=n) > 3)
        self.counts = self.data.assign(y=rng.poisson(np.exp(mean / 5)))
        self.grades = self.data.assign(y=pd.qcut(y + rng.logistic(size=n), 4, False))
        times = rng.exponential(np.exp(-mean / 3))
        self.lives = self.data.assign(y=times, died=rng.random(n) < 0.7)
        self.firms = self.data.assign(firm=rng.integers(n // 10, size=n))
        self.numbers = self.data.drop(columns="g")
        self.products = "y ~ . + (x1 + ... + x20)**2"
        self.file = Path(tempfile.mkdtemp()) / "model.json"

    def search(self, data=None, **options):
        return stepwise(self.products, self.data if data is None else data, **options)

    @cached_property
    def fit(self):
        return self.search()

    @cached_property
    def logistic(self):
        return self.search(self.binary)

    @cached_property
    def gam(self):
        return self.fit.refit("gam")

    @cached_property
    def shrunk(self):
        return self.fit.refit("shrunk")


def draw(fit, kind):
    fit.plot(kind)
    plt.savefig(io.BytesIO())
    plt.close("all")


def save_and_load(c):
    c.fit.save(c.file)
    load(c.file)


# Each is timed with its report apart.
SEARCHES = {
    "`stepwise`": lambda c: c.search(),
    "`scop`": lambda c: scop(c.products, c.data),
    "`auction`": lambda c: auction(c.products, c.data),
    "`nonlinear=True`": lambda c: scop("y ~ .", c.data, nonlinear=True),
    "`cop`": lambda c: cop("y ~ .", c.numbers),
    "`siri`": lambda c: siri("y ~ .", c.numbers),
    "binary": lambda c: c.search(c.binary),
    "counts": lambda c: c.search(c.counts, family="poisson"),
    "ordinal": lambda c: c.search(c.grades, family="ordinal"),
    "multinomial": lambda c: c.search(c.grades, family="multinomial"),
    "Cox": lambda c: stepwise(c.products.replace("y", "Surv(y, died)"), c.lives),
    "`cluster=`": lambda c: c.search(c.firms, cluster="firm"),
    "`order=`": lambda c: c.search(c.data.assign(t=range(len(c.data))), order="t"),
    "fixed effects": lambda c: stepwise(c.products + " | firm", c.firms),
    "backward": lambda c: stepwise("y ~ .", c.data, direction="backward"),
    "AIC": lambda c: stepwise("y ~ .", c.data, rule="aic"),
    "`adjust`": lambda c: adjust(c.products, c.data, exposure="x4"),
}
OTHERS = {
    "`predict`": lambda c: c.fit.predict(c.data),
    "`predict`, with intervals": lambda c: c.fit.predict(c.data, interval="prediction"),
    "`tidy`": lambda c: c.logistic.tidy(),
    "`effects`": lambda c: c.logistic.effects("x1", by="g"),
    "`save` and `load`": save_and_load,
    "a search, and its first `explain`": lambda c: str(c.search().explain("x9")),
    "`stability(10)`": lambda c: c.fit.stability(10, progress=False),
    "`validate(5)`": lambda c: c.fit.validate(5, progress=False),
    "`compare`": lambda c: compare({"a": c.fit, "b": c.gam}, c.data),
    '`refit("ols")`, printed': lambda c: str(c.fit.refit("ols")),
    '`refit("glm")`, printed': lambda c: str(c.logistic.refit("glm")),
    '`refit("index")`, printed': lambda c: str(c.fit.refit("index")),
    '`refit("gam")`, printed': lambda c: str(c.fit.refit("gam")),
    "the binary GAM, printed": lambda c: str(c.logistic.refit("gam")),
    '`refit("shrunk")`, printed': lambda c: str(c.fit.refit("shrunk")),
    "the binary shrunk model, printed": lambda c: str(c.logistic.refit("shrunk")),
    "a GAM's `predict`": lambda c: c.gam.predict(c.data),
    "`contributions`": lambda c: c.shrunk.contributions(c.data),
    '`plot("forest")`': lambda c: draw(c.fit, "forest"),
    '`plot("residuals")`': lambda c: draw(c.fit, "residuals"),
}


def timed(call, *arguments):
    start = time.perf_counter()
    return call(*arguments), time.perf_counter() - start


def search_and_report(search, case):
    runs = []
    while len(runs) < 3 and sum(map(sum, runs)) < 1:
        result, searching = timed(search, case)
        runs.append((searching, timed(str, result)[1]))
    return " + ".join(f"{1000 * each:,.0f}" for each in np.min(runs, axis=0))


def alone(call, case):
    """The first call also makes the models that it needs, and is not counted."""
    call(case)
    return f"{1000 * timed(call, case)[1]:,.0f}"


def start_up(modules):
    command = [sys.executable, "-c", f"import {modules}"]
    return seconds(lambda: subprocess.run(command, check=True), 3)


def table(shapes, words):
    header("Milliseconds", *shapes)
    cases = [Case(**shape) for shape in shapes.values()]
    for operations, measure in ((SEARCHES, search_and_report), (OTHERS, alone)):
        for name, call in operations.items():
            if not words or any(word in name for word in words):
                row(name, *(measure(call, case) for case in cases))


if __name__ == "__main__":
    warnings.simplefilter("ignore", scopstats.ScopWarning)
    kind, *words = sys.argv[1:] or ["all"]
    if kind == "all":
        ours, floor = start_up("scopstats"), start_up("pandas, patsy, scipy.special")
        print(f"import scopstats: {ours:.2f} s; its libraries alone: {floor:.2f} s")
    for name, shapes in (("rows", ROWS), ("shapes", SHAPES)):
        if kind in (name, "all"):
            table(shapes, words)
