"""Whether another version of the package ends at the same models, in large searches.

Usage: python same_models.py FILE. The first run writes its models to that file, and a
run under another version lists where its own differ.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
from harness import frame
from scipy import special

from scopstats import auction, scop, stepwise

RUNS = 240
FAMILIES = ("gaussian", "binomial", "poisson", "gaussian", "cox", "gaussian")


def predictors(rng, n, p):
    x, rho = rng.standard_normal((n, p)), rng.choice([0, 0.5, 0.9])
    for j in range(1, p):
        x[:, j] = rho * x[:, j - 1] + np.sqrt(1 - rho**2) * x[:, j]
    x[:, 1::5] = np.exp(x[:, 1::5] / 2)
    x[:, 2::5] = x[:, 2::5] > 1
    return x


def search(run):
    rng = np.random.default_rng([17, run])
    family, has_products = FAMILIES[run % 6], run // 6 % 2
    n = int(rng.choice([1_200, 3_000]))
    p = int((2.4e6 / n) ** 0.5 * 1.45) if has_products else int(2.4e6 / n)
    x, count = predictors(rng, n, p), int(rng.choice([0, 3, 8, 20]))
    z, mean = (x - x.mean(axis=0)) / x.std(axis=0), np.zeros(n)
    for _ in range(count):
        term = rng.choice(p, rng.integers(1, 2 + has_products))
        mean += rng.uniform(-0.5, 0.5) * np.clip(z[:, term].prod(axis=1), -6, 6)
    y = {
        "gaussian": mean + rng.standard_t(rng.choice([4, 30]), n),
        "binomial": rng.random(n) < special.expit(1.5 * mean - 1),
        "poisson": rng.poisson(np.exp(mean / 2)),
        "cox": rng.exponential(np.exp(-mean)),
    }[family]
    if run % 5 == 0:
        x[:, :8][rng.random((n, 8)) < 0.1] = np.nan
    data = frame(x.astype(rng.choice(["f4", "f8"])), y)
    if run % 7 == 0:
        data["g"] = np.array(list("abcdef"))[
            np.digitize(z[:, 0], [-1, -0.5, 0, 0.5, 1])
        ]
    right, method = (
        ".**2" if has_products else ".",
        (stepwise, scop, auction)[run % 7 % 3],
    )
    if family == "cox":
        return method(f"Surv(y, died) ~ {right}", data.assign(died=rng.random(n) < 0.7))
    return method(f"y ~ {right}", data, family=family)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    file = Path(sys.argv[1])
    fits = map(search, range(RUNS))
    models = [
        [sorted(fit.terms), fit.steps.term.tolist(), fit.rsquared] for fit in fits
    ]
    if not file.exists():
        file.write_text(json.dumps(models))
        sys.exit()
    pairs = list(zip(json.loads(file.read_text()), models, strict=True))
    for run, (before, now) in enumerate(pairs):
        if before[0] != now[0]:
            lost, won = set(before[0]) - set(now[0]), set(now[0]) - set(before[0])
            print(run, "lost", lost, "won", won, f"R² {before[2]:.4f} to {now[2]:.4f}")
    for i, what in enumerate(("models", "paths")):
        print(f"{sum(a[i] == b[i] for a, b in pairs)} of {RUNS} {what} are the same")
