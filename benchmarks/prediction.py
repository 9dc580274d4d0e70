"""Three-fold test scores of default `stepwise`, the cross-validated lasso and abess."""

import warnings

import abess
import numpy as np
import pandas as pd
from harness import header, row
from public_data import FOLDER, public_data
from sklearn.linear_model import LassoCV, LogisticRegressionCV
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from scopstats import load_dataset, stepwise


def matrices(train, test, products):
    """What the peers see: the same filling and indicators, dummies, unit variances."""
    x = pd.concat([train, test]).drop(columns="y")
    numbers = x.select_dtypes("number")
    means = numbers.iloc[: len(train)].mean()
    parts = [pd.get_dummies(x.fillna(means), dummy_na=True), numbers.isna()]
    x = np.nan_to_num(np.hstack([part.to_numpy(dtype=float) for part in parts]))
    x = x[:, np.ptp(x[: len(train)], axis=0) > 1e-9]
    x = StandardScaler().fit(x[: len(train)]).transform(x)
    if products:
        x = PolynomialFeatures(include_bias=False).fit_transform(x)
        x = StandardScaler().fit(x[: len(train)]).transform(x)
    return x[: len(train)], x[len(train) :]


def fold_scores(train, test, products):
    fit = stepwise("y ~ .**2" if products else "y ~ .", train)
    # A level that training never saw gets the mean, so that every row is scored.
    ours = fit.predict(test, unseen="nan").fillna(train.y.mean())
    x, new = matrices(train, test, products)
    if train.y.nunique() == 2:
        lasso = LogisticRegressionCV(
            Cs=np.logspace(-2.5, 0, 8),
            l1_ratios=[1],
            solver="liblinear",
            scoring="roc_auc",
            random_state=0,
        )
        peers = [lasso, abess.LogisticRegression()]
        guesses = [new @ peer.fit(x, train.y).coef_.ravel() for peer in peers]
        score = roc_auc_score
    else:
        peers = [LassoCV(), abess.LinearRegression()]
        guesses, score = [peer.fit(x, train.y).predict(new) for peer in peers], r2_score
    scores = [score(test.y, guess) for guess in (ours, *guesses)]
    return scores, [len(fit.terms), *(np.count_nonzero(peer.coef_) for peer in peers)]


def problems():
    concrete = load_dataset("concrete").rename(columns={"compressive_strength": "y"})
    yield "concrete, with products", "R²", concrete, True
    if FOLDER:
        yield "Ames, log price", "R²", public_data("Ames"), False
        yield "Polish", "AUC", public_data("Polish"), False
        yield "heart-attack death", "AUC", public_data("heart-attack death"), False


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header("Data", "Score", "`stepwise`", "Lasso", "abess")
    for name, measure, data, products in problems():
        folds = [
            fold_scores(data.iloc[train], data.iloc[test], products)
            for seed in range(3)
            for train, test in KFold(3, shuffle=True, random_state=seed).split(data)
        ]
        scores, sizes = np.mean(folds, axis=0)
        row(
            name,
            measure,
            *(f"{s:.3f} ({k:.0f})" for s, k in zip(scores, sizes, strict=True)),
        )
