"""Stine's simulation of alpha-investing, and the auction's honesty and power."""

import sys
from functools import partial

import numpy as np
from harness import average, frame, header, percent, row
from nulls import CONTINUOUS, FORMULA, RARE_EVENTS, null_data
from scipy import stats

from scopstats import Expert, auction
from scopstats.multitest import alpha_investing, error_rates, step_down

RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
M = 200


def stines_simulation(share, rng):
    means = rng.normal(0, np.sqrt(2 * np.log(M)), (4 * RUNS, M))
    means *= rng.random(means.shape) < share
    p = 2 * stats.norm.sf(np.abs(rng.normal(means)))
    order = np.argsort(-np.abs(means), axis=1, kind="stable")
    ordered = np.take_along_axis(p, order, 1), np.take_along_axis(means, order, 1)
    cases = {
        "step-down": (step_down, p, means),
        "conservative": (partial(alpha_investing, strategy="conservative"), p, means),
        "aggressive, random order": (alpha_investing, p, means),
        "aggressive, best order": (alpha_investing, *ordered),
    }
    return {
        name: error_rates([procedure(each).rejected for each in values], truth != 0)
        for name, (procedure, values, truth) in cases.items()
    }


def null_run(case, n, rng):
    return bool(auction(FORMULA, null_data(case, n, rng)).selected)


def four_way_run(formula, rng):
    x = rng.standard_normal((2000, 300))
    chosen = rng.choice(300, 4, replace=False)
    a, b, c, d = x[:, chosen].T
    y = a + b + c + d + a * b + a * b * c + a * b * c * d + rng.standard_normal(2000)
    fit = auction(formula, frame(x, y))
    return ":".join(f"x{j + 1}" for j in sorted(chosen)) in fit.selected, len(
        fit.selected
    )


def hunch_run(rng):
    """Five effects of 0.2 among 500 variables; a list of 20 has them all, or none."""
    x = rng.standard_normal((400, 500))
    data = frame(x, 0.2 * x[:, :5].sum(axis=1) + rng.standard_normal(400))
    names = list(data.columns)
    good = [*rng.permutation(names[:10]), *names[10:20]]
    lists = [None, Expert(good, share=0.5), Expert(names[20:40], share=0.5)]
    found = [set(auction("y ~ .", data, experts=e).selected) for e in lists]
    return [(len(s & set(names[:5])) / 5, len(s - set(names[:5]))) for s in found]


if __name__ == "__main__":
    header("π₁", "Procedure", "mFDR", "EDC", "Correct, relative to step-down")
    for share in (0, 0.05, 0.2, 0.5, 1):
        rates = stines_simulation(share, np.random.default_rng([7, int(100 * share)]))
        for name, each in rates.items():
            ratio = f"{each.correct / rates['step-down'].correct:.2f}" if share else ""
            row(share, name, f"{each.mFDR:.3f}", f"{each.EDC:.3f}", ratio)

    header("Null case", "n = 85", "n = 400")
    for i, case in enumerate((*CONTINUOUS, RARE_EVENTS)):
        shares = [
            average(partial(null_run, case, n), RUNS, [8, i, n]) for n in (85, 400)
        ]
        row(case, *percent(shares))

    header("Formula", "Four-way product found", "Terms selected (7 are true)")
    for formula in ("y ~ .", "y ~ .**2"):
        found, size = average(partial(four_way_run, formula), RUNS // 5, 9)
        row(f"`{formula}`", *percent(found), f"{size:.1f}")

    header("The user's list", "True effects found", "False terms a run")
    results = average(hunch_run, RUNS // 2, 10)
    for name, (power, false) in zip(("none", "good", "useless"), results, strict=True):
        row(name, *percent(power), f"{false:.2f}")
