"""How often anything is selected from noise, and how often a real effect is found."""

import sys
from functools import partial

import numpy as np
from harness import average, frame, header, percent, row
from nulls import CONTINUOUS, FORMULA, RARE_EVENTS, null_data
from scipy.special import expit
from sklearn.datasets import load_iris

from scopstats import scop, simulate, stepwise

RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 1000


def null_run(case, n, rng):
    data = null_data(case, n, rng)
    fits = [
        scop(FORMULA, data, seed=rng),
        stepwise(FORMULA, data),
        stepwise(FORMULA, data, rule="bonferroni", test="classical"),
        stepwise(FORMULA, data, rule="bic", hierarchy="none", max_terms=1),
    ]
    return [bool(fit.selected) for fit in fits]


def market_run(rng):
    data = simulate.stock_market(seed=rng).data
    fit = stepwise(FORMULA, data, rule="aic", hierarchy="none")
    size = len(fit.selected)
    return size, fit.rsquared, size >= 24 and fit.rsquared > 0.7


EFFECTS = {
    "0.225·x1": (400, "x1", lambda x: 0.225 * x[:, 0]),
    "0.225·x1·x2": (400, "x1:x2", lambda x: 0.225 * x[:, 0] * x[:, 1]),
    "3·x1²": (85, "I(x1**2)", lambda x: 3 * x[:, 0] ** 2),
}


def power_run(effect, rng):
    n, term, mean = EFFECTS[effect]
    x = rng.standard_normal((n, 12))
    data = frame(x, mean(x) + rng.standard_normal(n))
    fits = [
        scop(FORMULA, data, seed=rng),
        stepwise(FORMULA, data),
        stepwise(FORMULA, data, rule="bonferroni", test="classical"),
    ]
    return [term in fit.selected for fit in fits]


def strong_logistic(n, slope, intercept, rng):
    x = rng.standard_normal((n, 20))
    y = rng.random(n) < expit(intercept + slope * (x[:, 0] + x[:, 1]))
    return frame(x, y), {}, {"x1", "x2"}


def iris_with_noise(rng):
    """Versicolor against virginica, which four measurements all but separate."""
    x, y = load_iris(return_X_y=True)
    x = np.column_stack([x[50:], rng.standard_normal((100, 20))])
    return frame(x, y[50:]), {}, {"x1", "x2", "x3", "x4"}


def uneven_weights(weights, is_binary, rng):
    x, y = rng.standard_normal((200, 20)), rng.standard_normal(200)
    w = rng.lognormal(0, 2, 200) if weights is None else np.r_[weights, np.ones(200)]
    return frame(x, y > 0 if is_binary else y, w=w[:200]), {"weights": "w"}, set()


def strong_counts(rng):
    x = rng.standard_normal((200, 20))
    return frame(x, rng.poisson(np.exp(2 * x[:, 0]))), {"family": "poisson"}, {"x1"}


def spreading_errors(kind, rng):
    """Their median falls as x1 grows; their mean does not."""
    x = rng.lognormal(size=(400, 20))
    errors = {
        "lognormal": rng.lognormal(size=400) - np.exp(0.5),
        "exponential": rng.exponential(size=400) - 1,
    }[kind]
    return frame(x, x[:, 0] * errors), {}, set()


def spreading_levels(rng):
    """The same, where the levels of a factor set the spread."""
    levels = rng.integers(0, 6, (400, 20))
    data = frame(levels, 2.0 ** levels[:, 0] * (rng.lognormal(size=400) - np.exp(0.5)))
    return data.astype(dict.fromkeys(data.columns[:-1], "category")), {}, set()


def rare_payouts(rng):
    """The mean is 1 everywhere, but where x1 is on it comes from 3% of the rows."""
    x = (rng.random((1000, 10)) < 0.05) * 1.0
    chance = np.where(x[:, 0] > 0, 0.03, 0.5)
    return frame(x, (rng.random(1000) < chance) / chance), {"family": "gaussian"}, set()


HARD_CASES = {
    "logistic, two slopes of 3, n = 200": partial(strong_logistic, 200, 3, 0),
    "logistic, two slopes of 5, n = 100": partial(strong_logistic, 100, 5, 0),
    "logistic, two slopes of 5, n = 400": partial(strong_logistic, 400, 5, 0),
    "3% events, two slopes of 2, n = 1,000": partial(strong_logistic, 1000, 2, -6.3),
    "two iris species": iris_with_noise,
    "Poisson, a slope of 2": strong_counts,
    "lognormal(2) weights": partial(uneven_weights, None, False),
    "lognormal(2) weights, binary": partial(uneven_weights, None, True),
    "3 rows of weight 1,000": partial(uneven_weights, [1000] * 3, False),
    "3 rows of weight 1,000, binary": partial(uneven_weights, [1000] * 3, True),
    "8 rows of weight 100": partial(uneven_weights, [100] * 8, False),
    "lognormal errors times x1": partial(spreading_errors, "lognormal"),
    "exponential errors times x1": partial(spreading_errors, "exponential"),
    "lognormal errors times a factor": spreading_levels,
    "rare large payouts": rare_payouts,
}


def hard_run(case, rng):
    data, options, real = HARD_CASES[case](rng)
    fits = [
        scop("y ~ .", data, seed=rng, **options),
        stepwise("y ~ .", data, rule="bonferroni", **options),
    ]
    return [bool(set(fit.variables) - real) for fit in fits]


def skewed_response(rng):
    x = rng.standard_normal((100, 20))
    return frame(x, np.exp(1.5 * x[:, 0] + 0.5 * rng.standard_normal(100))), {}, {"x1"}


def two_strong_counts(rng):
    x = rng.standard_normal((200, 20))
    y = rng.poisson(np.exp(1.5 * x[:, 0] - 1.5 * x[:, 1]))
    return frame(x, y), {"family": "poisson"}, {"x1", "x2"}


def clustered_counts(rng):
    data, options, real = strong_counts(rng)
    return data.assign(g=np.arange(200) // 4), options | {"cluster": "g"}, real


LARGE_EFFECTS = {
    "Poisson, a slope of 2": strong_counts,
    "the same, in 50 clusters": clustered_counts,
    "Poisson, slopes of 1.5 and −1.5": two_strong_counts,
    "least squares on exp(1.5·x1 + error)": skewed_response,
}


def large_run(case, rng):
    data, options, real = LARGE_EFFECTS[case](rng)
    fits = scop("y ~ .", data, seed=rng, **options), stepwise("y ~ .", data, **options)
    return [real <= set(fit.variables) for fit in fits]


def recovery_run(model, rho, rng):
    data, truth, *_ = simulate.minster(model, rho=rho, seed=rng)
    forms = [{}, {"permute": "response"}, {"permute": "response", "rule": "fixed"}]
    fits = [scop("y ~ .", data, seed=rng, **form) for form in forms]
    return [set(fit.variables) == set(truth) for fit in fits]


if __name__ == "__main__":
    header("Null case", "n", "`scop`", "`stepwise`", "Bonferroni, classical", "BIC")
    for i, case in enumerate((*CONTINUOUS, RARE_EVENTS)):
        for n in (85, 400):
            row(case, n, *percent(average(partial(null_run, case, n), RUNS, [1, i, n])))

    header("Hard case", "`scop`", '`stepwise`, `rule="bonferroni"`')
    for i, case in enumerate(HARD_CASES):
        row(case, *percent(average(partial(hard_run, case), RUNS, [14, i])))

    header("Large effect", "`scop`", "`stepwise`")
    for i, case in enumerate(LARGE_EFFECTS):
        row(case, *percent(average(partial(large_run, case), RUNS // 2, [15, i])))

    header("Mean number of terms", "Mean R²", "Two dozen terms or more, and R² > 0.7")
    size, rsquared, share = average(market_run, RUNS // 2, 2)
    row(f"{size:.0f}", f"{rsquared:.2f}", *percent(share))

    header("Mean of y", "n", "`scop`", "`stepwise`", "Bonferroni, classical")
    for i, (effect, (n, *_)) in enumerate(EFFECTS.items()):
        row(effect, n, *percent(average(partial(power_run, effect), RUNS, [3, i])))

    header("Model", "ρ", "Default", '`permute="response"`', "Minster's own")
    for model in (1, 2, 3, 4):
        for rho in (0.1, 0.5, 0.9):
            run = partial(recovery_run, model, rho)
            row(
                model, rho, *percent(average(run, RUNS // 2, [4, model, int(10 * rho)]))
            )
