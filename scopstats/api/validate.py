"""Cross-validation of a whole search."""

import warnings
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from scopstats.api.validation import Validation
from scopstats.arrays import Mask
from scopstats.data.frames import fetch
from scopstats.dependence.clustered import Clustered
from scopstats.dependence.dependence import Dependence
from scopstats.errors import ScopError, ScopWarning
from scopstats.fitting.fit import Fit
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.sample import Sample
from scopstats.models.baselines import Classes
from scopstats.models.model import Model
from scopstats.models.out_of_fold import (
    SLOPE,
    Judged,
    Predicted,
    calibration_slope,
    explained,
)
from scopstats.search.progress import Progress

_GROUPS_A_FOLD = 3


def validate(
    sample: Sample,
    model_on: Callable[[Mask | None], tuple[Model, list[str]]],
    count: int,
    rng: np.random.Generator,
    progress: bool | str,
) -> Validation:
    """`model_on` searches some of the sample's rows, or all; it gives the terms too."""
    outcome, units = sample.outcome, _units(sample.outcome, count)
    null, everything = Fit.intercept_only(outcome), np.ones(len(outcome.y), dtype=bool)
    model, own_terms = model_on(None)
    apparent = Judged.of(
        outcome, null, everything, _predicted(model, sample, everything)[0]
    )
    folds, terms, n_blank = [], Counter(dict.fromkeys(own_terms, 0)), 0
    with Progress(progress, "Folds", count) as bar:
        for number, (seen, held) in enumerate(
            units.folds(outcome.events, count, rng), 1
        ):
            try:
                model, labels = model_on(seen)
            except ScopError as error:
                raise ScopError(
                    f"Fold {number} cannot be searched; try more folds. {error}"
                ) from error
            predicted, blank = _predicted(model, sample, held)
            folds.append(Judged.of(outcome, null, held, predicted))
            terms.update(labels)
            n_blank += blank
            bar.update(number)
    name = "rsquared" if outcome.is_least_squares else "deviance_explained"

    def scores(some: list[Judged]) -> dict[str, float]:
        rankings = pd.DataFrame([each.ranking() for each in some]).mean().to_dict()
        # A partial likelihood depends on the size of the risk sets, and so of the fold.
        share = {} if "concordance" in rankings else {name: explained(some)}
        return {**share, **rankings, SLOPE: calibration_slope(some)}

    by_fold = pd.DataFrame([scores([fold]) for fold in folds], range(1, count + 1))
    table = pd.DataFrame({"apparent": scores([apparent]), "validated": scores(folds)})
    table["std_error"] = by_fold.sem()
    return Validation(
        table,
        by_fold,
        terms,
        own_terms,
        folds,
        sample.response,
        units.fold_name,
        n_blank,
    )


def _units(outcome: Outcome, count: int) -> Dependence:
    """A few rows of each of many groups could not be compared with each other."""
    if outcome.groups and outcome.dependence.is_independent:
        labels = outcome.groups.levels[:, 0]
        if labels.max() + 1 >= _GROUPS_A_FOLD * count:
            return Clustered(labels)
    return outcome.dependence


def _predicted(model: Model, sample: Sample, rows: Mask) -> tuple[Predicted, int]:
    """And how many had a new level or gap, and so get the mean prediction."""
    predictor, own = model.predictor, model.outcome
    # All the data, so that a lag finds the rows before.
    frame = fetch(sample.rows.data, predictor.columns)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ScopWarning)
        eta = predictor.own_eta(frame, predictor.design.encode(frame, "nan"))
    typical = np.nanmean(
        eta[..., model.training.sample.rows.positions], -1, keepdims=True
    )
    eta = eta[..., sample.rows.positions[rows]]
    n_blank = int(np.isnan(np.atleast_2d(eta)[0]).sum())
    eta = np.where(np.isnan(eta), typical, eta)
    if not isinstance(predictor.baseline, Classes):
        return Predicted(eta, None), n_blank
    if own.family.classes != sample.outcome.family.classes:
        raise ScopError(
            "One fold holds all the rows of a class. Pool the rare classes."
        )
    probabilities = predictor.baseline.probabilities(eta + sample.outcome.offset[rows])
    return Predicted(eta, probabilities), n_blank
