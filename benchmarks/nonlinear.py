"""Nonlinear SCOP: recovery of curved effects, honesty, and test scores."""

import sys
import time
from functools import partial

import numpy as np
from harness import average, frame, header, percent, row
from nulls import CONTINUOUS, RARE_EVENTS, null_data
from scipy.special import expit

from scopstats import scop, simulate, stepwise

RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 200
SEED = int(sys.argv[2]) if len(sys.argv) > 2 else 2027


def shape(mean, used, sd=0.5, rho=0.3, marginal=lambda x: x):
    """Ten predictors, of which the first `used` matter."""

    def make(rng):
        x = marginal(simulate.minster(1, rho=rho, seed=rng).data.to_numpy()[:, :10])
        return frame(x, rng.normal(mean(*x.T[:used]), sd)), used

    return make


def friedman(rng):
    x = rng.random((400, 10))
    a, b, c, d, e = x.T[:5]
    mean = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return frame(x, rng.normal(mean)), 5


def binary_ring(rng):
    x = rng.standard_normal((400, 10))
    return frame(x, rng.random(400) < expit(2 - 1.5 * (x[:, :2] ** 2).sum(axis=1))), 2


SHAPES = {
    "x1·x2": shape(lambda a, b: a * b, 2),
    "x1²": shape(lambda a: a**2, 1),
    "abs(x1 − x2)": shape(lambda a, b: np.abs(a - b), 2),
    "Friedman's first function": friedman,
    "max(x1, x2, x3)": shape(lambda *x: np.max(x, axis=0), 3),
    "a step: 2·(x1 > 0.5)": shape(lambda a: 2.0 * (a > 0.5), 1),
    "a bump: 3·exp(−x1² − x2²)": shape(lambda a, b: 3 * np.exp(-(a**2) - b**2), 2),
    "x1·tanh(2·x2) + cos(2·x3)": shape(
        lambda a, b, c: a * np.tanh(2 * b) + np.cos(2 * c), 3
    ),
    "a binary response, in a ring": binary_ring,
    "log x1; lognormal x, ρ = 0.7": shape(np.log, 1, rho=0.7, marginal=np.exp),
    "log x1 + log x2; the same x": shape(
        lambda a, b: np.log(a * b), 2, rho=0.7, marginal=np.exp
    ),
    "x1·x2·x3, ρ = 0": shape(lambda a, b, c: a * b * c, 3, rho=0),
}


def shape_run(name, rng):
    data, used = SHAPES[name](rng)
    start = time.perf_counter()
    fits = [scop("y ~ .", data, nonlinear=True)]
    elapsed = time.perf_counter() - start
    fits.append(stepwise("y ~ .", data, rule="bonferroni"))
    exact = [set(fit.variables) == set(data.columns[:used]) for fit in fits]
    return *exact, "curvature" in str(fits[1]), elapsed


def minster_run(model, p, rho, rng):
    data, truth, *_ = simulate.minster(model, p=p, rho=rho, seed=rng)
    start = time.perf_counter()
    fit = scop("y ~ .", data, nonlinear=True)
    elapsed = time.perf_counter() - start
    hinted = "curvature" in str(scop("y ~ .", data))
    return set(fit.variables) == set(truth), hinted, elapsed


def null_run(case, rng):
    data = null_data(case, 400, rng)
    hinted = "curvature" in str(scop("y ~ .", data))
    return not scop("y ~ .", data, nonlinear=True).selected, hinted


if __name__ == "__main__":
    header("Model", "p", "ρ", "Exact", "Linear report hints", "Seconds a fit")
    cells = [(model, 10, rho) for model in (1, 2, 3, 4) for rho in (0.1, 0.5, 0.9)]
    for i, cell in enumerate([*cells, (3, 200, 0.3)]):
        *shares, elapsed = average(partial(minster_run, *cell), RUNS, [SEED, 1, i])
        row(*cell, *percent(shares), f"{elapsed:.2f}")

    header(
        "Mean of y", "Exact", "Exact, linear", "Linear report hints", "Seconds a fit"
    )
    for i, name in enumerate(SHAPES):
        *shares, elapsed = average(partial(shape_run, name), RUNS, [SEED, 2, i])
        row(name, *percent(shares), f"{elapsed:.2f}")

    header("Null case", "Nothing selected", "Linear report hints")
    for i, case in enumerate((*CONTINUOUS, RARE_EVENTS)):
        row(
            case,
            *percent(average(partial(null_run, case), 5 * RUNS // 2, [SEED, 3, i])),
        )
