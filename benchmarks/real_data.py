"""False selections and power on the kinds of data that users really have.

Each case is run without an effect, and with one that a good test should often find.
"""

import sys
from functools import partial

import numpy as np
from harness import average, frame, header, percent, row
from nulls import FORMULA, RARE_EVENTS, null_data
from public_data import FOLDER, public_data
from scipy.special import expit

from scopstats import scop, stepwise

RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 500


def rare_events(effect, rng):
    data = null_data(RARE_EVENTS, 400, rng)
    data["y"] = rng.random(400) < expit(-3.2 + effect * (1.3 * data.x1 - 0.7))
    return FORMULA, data, {}, "x1"


def rare_events_after_two_terms(effect, rng):
    n = 3000
    x = np.column_stack(
        [
            rng.standard_normal((n, 3)),
            np.exp(rng.standard_normal((n, 30))),
            rng.random((n, 30)) < 0.02,
        ]
    )
    y = rng.random(n) < expit(-4.5 + x[:, 0] + x[:, 1] + effect * 0.45 * x[:, 2])
    return "y ~ .", frame(x, y), {"rule": "bonferroni"}, "x3"


def rare_levels(errors, effect, rng):
    n, shares = 400, 0.6 ** np.arange(12)
    levels = rng.choice(12, (n, 10), p=shares / shares.sum())
    if errors == "skewed":
        noise = np.exp(rng.standard_normal(n)) / 2.16
    else:  # the rare levels of x1 are the noisy ones
        noise = rng.standard_normal(n) * np.where(levels[:, 0] >= 5, 3, 0.7)
    data = frame(levels, noise + effect * 0.5 * (levels[:, 1] == 1))
    return "y ~ .", data.astype(dict.fromkeys(data.columns[:-1], "category")), {}, "x2"


def overdispersed_counts(effect, rng):
    x, exposure = rng.standard_normal((400, 12)), rng.uniform(0.5, 4, 400)
    mean = 2 * exposure * np.exp(effect * 0.3 * x[:, 0])
    data = frame(x, rng.poisson(mean * rng.exponential(size=400)), t=exposure)
    return FORMULA + " + offset(log(t))", data, {"family": "poisson"}, "x1"


def sampling_weights(is_binary, effect, rng):
    x = rng.standard_normal((400, 12))
    weights = np.exp(0.5 * x[:, 1] + 0.7 * rng.standard_normal(400))
    y = rng.standard_normal(400) + effect * (0.5 if is_binary else 0.35) * x[:, 0]
    data = frame(x, y > 0.7 if is_binary else y, w=weights)
    return FORMULA, data, {"weights": "w"}, "x1"


def clusters(count, kind, effect, rng):
    """Half of the variance of y, and of each x, is shared within a cluster."""
    n = 600
    g = rng.choice(count, n, p=rng.dirichlet(np.full(count, 4)))
    shared = (
        rng.standard_normal((count, 13))[g] + rng.standard_normal((n, 13))
    ) / 2**0.5
    shared[:, 6:12] = rng.standard_normal((count, 6))[g]  # and some x are all shared
    x, y = shared[:, :12], shared[:, 12]
    size = {10: 1.5, 30: 0.5, 100: 0.3}[count] * effect
    if kind == "factors":
        data = frame(np.digitize(x, [-0.7, 0, 0.7]), y + 1.3 * size * x[:, 0], g=g)
        data = data.astype(dict.fromkeys(data.columns[:12], "category"))
        return "y ~ .", data, {"cluster": "g"}, "x1"
    y = y + size * x[:, 0] * (1.3 if kind == "binary" else 1)
    data = frame(x, y > 0.5 if kind == "binary" else y, g=g)
    return FORMULA, data, {"cluster": "g"}, "x1"


def shuffled(name, formula, effect, rng):
    """With an effect, a new column differs between the classes by 4.5 errors."""
    data = public_data(name)
    y = rng.permutation(data.y)
    shift = effect * 4.5 / np.sqrt(len(y) * y.var())
    return formula, data.assign(y=y, x1=rng.normal(shift * y)), {}, "x1"


CASES = {
    "4% events, n = 400": rare_events,
    "3% events, two real terms, skewed and sparse noise": rare_events_after_two_terms,
    "rare levels, skewed errors": partial(rare_levels, "skewed"),
    "rare levels, unequal errors": partial(rare_levels, "unequal"),
    "overdispersed counts": overdispersed_counts,
    "sampling weights": partial(sampling_weights, False),
    "sampling weights, binary": partial(sampling_weights, True),
}
for count in (10, 30, 100):
    for kind in ("numeric", "factors", "binary"):
        CASES[f"{count} clusters, {kind}"] = partial(clusters, count, kind)
for name in ("Polish", "heart-attack death", "heart-attack rupture") if FOLDER else ():
    for formula in ("y ~ .", "y ~ .**2"):
        CASES[f"{name}, shuffled, `{formula}`"] = partial(shuffled, name, formula)


def run(case, effect, rng):
    formula, data, options, term = CASES[case](effect, rng)
    fits = [
        scop(formula, data, seed=rng, **options),
        stepwise(formula, data, **options),
    ]
    if effect:
        return [term in fit.terms for fit in fits]
    real = {"x1", "x2"} if "two real terms" in case else set()
    return [bool(set(fit.selected) - real) for fit in fits]


if __name__ == "__main__":
    header(
        "Case",
        "False, `scop`",
        "False, `stepwise`",
        "Power, `scop`",
        "Power, `stepwise`",
    )
    for i, case in enumerate(CASES):
        if all(word in case for word in sys.argv[2:]):
            false = average(partial(run, case, 0), RUNS, [5, i])
            power = average(partial(run, case, 1), RUNS // 5, [6, i])
            row(case, *percent(false), *percent(power))
