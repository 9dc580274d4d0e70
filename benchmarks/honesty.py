"""How often anything is selected from noise, and how often a real effect is found."""

import sys
from functools import partial

from harness import average, frame, header, percent, row
from nulls import CONTINUOUS, FORMULA, RARE_EVENTS, null_data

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
