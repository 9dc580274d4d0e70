"""P-values and intervals after selection, with and without held-out rows."""

import sys
from functools import partial

import numpy as np
from harness import average, frame, header, percent, row
from nulls import CONTINUOUS, FORMULA, null_data
from scipy.special import expit

from scopstats import stepwise

RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 500
LAX = {"rule": "fixed", "test": "classical", "alpha": 0.1, "max_terms": 8}


def noise_run(case, rng):
    data, counts = null_data(case, 400, rng), []
    for share in (0.5, None):
        fit = stepwise(FORMULA, data, holdout=share, seed=rng, **LAX)
        p = fit.table.p_value[fit.table.term.isin(fit.selected)]
        counts.append([(p < 0.05).sum(), len(p)])
    return counts


def signal_run(kind, rng):
    """Independent predictors, so that the slopes do not depend on what is left out."""
    x, g = rng.standard_normal((600, 30)), np.arange(600) // 6
    noise, options = rng.standard_normal(600), {}
    slopes = np.r_[0.5, 0.3, 0.2, 0.1, 0.1, np.zeros(25)]
    if kind == "100 clusters":
        x, noise = x + rng.standard_normal((100, 30))[g], noise + noise[:100][g]
        options = {"cluster": "g"}
    y = x @ slopes + noise * (np.abs(x[:, 0]) if kind == "unequal errors" else 1)
    if kind == "binary":
        y = rng.random(600) < expit(x @ slopes)
    data, counts = frame(x, y, g=g), []
    for share in (0.5, None):
        fit = stepwise("y ~ . - g", data, holdout=share, seed=rng, **LAX, **options)
        table = fit.table[1:]
        truth = slopes[[int(name[1:]) - 1 for name in table.index]]
        covers = (table.ci_low <= truth) & (truth <= table.ci_high)
        counts.append([covers.sum(), len(table)])
    return counts


def report(title, run, cases, seed):
    header(title, "`holdout=0.5`", "The same rows")
    for i, case in enumerate(cases):
        hits, total = average(partial(run, case), RUNS, [seed, i]).T
        row(case, *percent(hits / total))


if __name__ == "__main__":
    report("Noise: p < 0.05", noise_run, CONTINUOUS, 12)
    kinds = ("normal errors", "unequal errors", "100 clusters", "binary")
    report("Signal: 95% intervals cover", signal_run, kinds, 13)
