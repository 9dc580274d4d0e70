"""Minster's study again. Writes minster.csv, and prints exact recovery at ρ = 0.5."""

import sys
import warnings
from functools import partial
from pathlib import Path

import abess
import pandas as pd
from harness import average, header, row
from sklearn.linear_model import LassoCV

from scopstats import cop, scop, simulate, siri, stepwise

RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 100


def ours(select, data, **options):
    return set(select("y ~ .", data, **options).variables)


def peer(model, data):
    x = data.drop(columns="y")
    with warnings.catch_warnings(action="ignore"):
        return set(x.columns[model().fit(x.to_numpy(), data.y).coef_ != 0])


METHODS = {
    "Minster's SCOP": partial(ours, scop, rule="fixed", permute="response"),
    "Default SCOP": partial(ours, scop),
    "Nonlinear SCOP": partial(ours, scop, nonlinear=True),
    "Classical stepwise": partial(ours, stepwise, rule="fixed", test="classical"),
    "COP": partial(ours, cop),
    "SIRI": partial(ours, siri),
    "Lasso, CV": partial(peer, LassoCV),
    "abess": partial(peer, abess.LinearRegression),
}


def run(model, p, rho, rng):
    data, truth, *_ = simulate.minster(model, p=p, rho=rho, seed=rng)
    found, truth = [method(data) for method in METHODS.values()], set(truth)
    return [(len(each & truth), len(each - truth), each == truth) for each in found]


if __name__ == "__main__":
    cells = [(10, rho / 10) for rho in range(1, 10, 2)] + [
        (p, 0.3) for p in (25, 50, 100)
    ]
    records = []
    header("Model", *METHODS)
    for model in (1, 2, 3, 4):
        for i, (p, rho) in enumerate(cells):
            results = average(partial(run, model, p, rho), RUNS, [11, model, i])
            pairs = zip(METHODS, results, strict=True)
            records += [(model, p, rho, name, *each) for name, each in pairs]
            if rho == 0.5:
                row(model, *(f"{share:.0%}" for share in results[:, 2]))
    columns = ["model", "p", "rho", "method", "true", "false", "exact"]
    table = pd.DataFrame(records, columns=columns).round(3)
    table.to_csv(Path(__file__).with_suffix(".csv"), index=False)
