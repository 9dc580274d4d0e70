"""How well linear predictors do on rows that they may not have been fitted to."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.fitting.fit import Fit
from scopstats.fitting.outcome import Outcome
from scopstats.models.scoring import Scored, scored
from scopstats.tolerances import TINY

SLOPE = "calibration_slope"


class Predicted(NamedTuple):
    """For some rows: the linear predictor, without offset or fixed effects; and the
    probabilities of any classes."""

    eta: Floats
    probabilities: Floats | None


class Judged(NamedTuple):
    """The rows of one fold, and their predictions."""

    outcome: Outcome
    eta: Floats
    scored: Scored
    deviance: float
    null_deviance: float

    @classmethod
    def of(
        cls, whole: Outcome, null: Fit, rows: Mask, predicted: Predicted
    ) -> "Judged":
        """`null` is the fit of all the rows on no terms."""
        outcome, (eta, mean), family = whole.subset(rows), predicted, whole.family
        weights = outcome.weights
        if mean is not None:  # a fold may lack a class
            outcome = replace(outcome, y=whole.y[rows], family=family)
            codes = outcome.y.astype(int)
            shares = (
                np.bincount(whole.y.astype(int), whole.weights) / whole.weights.sum()
            )
            given = np.maximum(mean[np.arange(len(codes)), codes], 1e-15), shares[codes]
            deviances = [-2 * weights @ np.log(each) for each in given]
        elif whole.is_plain:
            mean = family.mean(eta + outcome.offset)
            deviances = list(
                map(outcome.deviance, (eta + outcome.offset, null.eta[rows]))
            )
        else:  # the baseline, or the groups' effects, are those of the fold
            fits = [_with_intercepts(outcome, each) for each in (eta, 0 * eta)]
            mean, deviances = family.mean(fits[0].eta), [fit.deviance for fit in fits]
        classes = (whole.y.min(), whole.y.max()) if whole.is_binary else None
        size = whole.weights[rows].sum() / weights.sum()
        return cls(
            outcome,
            eta - eta.mean(axis=-1, keepdims=True),
            scored(outcome, mean, np.flatnonzero(rows), classes),
            *(float(size * each) for each in deviances),
        )

    def ranking(self) -> dict[str, float]:
        """The AUC or the concordance, where there is one; for classes, the accuracy."""
        with np.errstate(all="ignore"):
            measures = self.scored.measures()
        return {
            k: v for k, v in measures.items() if k in ("auc", "concordance", "accuracy")
        }


def _with_intercepts(outcome: Outcome, eta: Floats) -> Fit:
    return Fit.intercept_only(replace(outcome, offset=outcome.offset + eta))


def explained(folds: list[Judged]) -> float:
    null = sum(fold.null_deviance for fold in folds)
    return 1 - sum(fold.deviance for fold in folds) / null if null > TINY else np.nan


def calibration_slope(folds: list[Judged]) -> float:
    """The factor on the linear predictor that fits best, with intercepts for each
    fold. Below 1, the predictions are too extreme."""
    from scipy.optimize import minimize_scalar

    folds = [
        fold
        for fold in folds
        if np.abs(fold.eta).max()
        > 1e-9 * (1 + np.abs(fold.outcome.y).max() * fold.outcome.is_least_squares)
        and not fold.outcome.is_constant
        and len(np.unique(fold.outcome.y)) >= len(fold.outcome.family.classes)
    ]
    if not folds:
        return np.nan

    def deviance(slope: float) -> float:
        return sum(_with_intercepts(f.outcome, slope * f.eta).deviance for f in folds)

    return float(minimize_scalar(deviance, bounds=(-10, 10), options={"xatol": 1e-4}).x)
