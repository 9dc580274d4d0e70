"""Nonlinear SCOP on real data beside a random forest, and its time as rows grow."""

import warnings

import numpy as np
from harness import header, row, seconds
from prediction import matrices, problems
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold

from scopstats import scop, simulate


def fold_scores(train, test):
    fits = [scop("y ~ .", train, nonlinear=flag) for flag in (True, False)]
    guesses = [fit.predict(test, unseen="nan").fillna(train.y.mean()) for fit in fits]
    x, new = matrices(train, test, products=False)
    forest = RandomForestRegressor(300, max_features=1 / 3, n_jobs=-1, random_state=0)
    guesses.append(forest.fit(x, train.y).predict(new))
    return [r2_score(test.y, guess) for guess in guesses]


def timing(model, n):
    data, truth, *_ = simulate.minster(model, n=n, seed=n)
    fits = []
    elapsed = seconds(lambda: fits.append(scop("y ~ .", data, nonlinear=True)), 1)
    return f"{elapsed:.2f}" + " (inexact)" * (set(fits[0].variables) != set(truth))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header("Test R², `y ~ .`", "Nonlinear `scop`", "Linear `scop`", "Random forest")
    for name, measure, data, _ in problems():
        if measure == "R²":
            folds = KFold(3, shuffle=True, random_state=0).split(data)
            scores = [fold_scores(data.iloc[a], data.iloc[b]) for a, b in folds]
            row(name.partition(",")[0], *(f"{s:.3f}" for s in np.mean(scores, axis=0)))

    sizes = (1_000, 10_000, 100_000)
    header("Seconds", *(f"n = {n:,}" for n in sizes))
    for model in (1, 2, 3, 4):
        row(f"Model {model}", *(timing(model, n) for n in sizes))
