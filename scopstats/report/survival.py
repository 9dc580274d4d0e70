"""What only a Cox model has to show: its curves, and a check of its assumption."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from scopstats.errors import ScopError, listed
from scopstats.families.cox import Cox, PartialLikelihood
from scopstats.models.baselines import Hazards
from scopstats.models.linear import LinearModel
from scopstats.models.model import Model
from scopstats.models.proportional_hazards import time_trends
from scopstats.report import model_charts
from scopstats.report.axes import Axes
from scopstats.report.render.numbers import p_text

_LEVEL = 0.05  # shared among the terms
_RISKS = {"low risk (10%)": 0.1, "median risk": 0.5, "high risk (90%)": 0.9}


def hazard_notes(model: LinearModel) -> list[str]:
    if not isinstance(model.outcome.family, Cox) or not model.columns:
        return []
    likelihood, places = model.outcome.at(model.eta), defaultdict(list)
    assert isinstance(likelihood, PartialLikelihood)
    for i, column in enumerate(model.columns):
        places[column.term_label].append(i)
    columns = model.design(model.training.values, model.training.frame.index)
    terms = {label: np.array(own) for label, own in places.items()}
    p_values = time_trends(likelihood, columns.to_numpy().T, terms)
    ordered = sorted(p_values, key=p_values.__getitem__)
    texts = {term: f"{term} (p = {p_text(p_values[term])})" for term in ordered}
    if failed := [texts[t] for t in ordered if p_values[t] < _LEVEL / len(ordered)]:
        return [
            f"The hazards are not proportional: the effect of {listed(failed)} changes "
            "with time, so the table shows its average. strata() allows for that."
        ]
    return [
        "Proportional hazards: no effect clearly changes with time. The nearest to it "
        f"is {texts[ordered[0]]}."
    ]


def plot_survival(model: Model, ax: Axes | None, data: Any) -> Axes:
    """Without `data`, at three quantiles of the risk in the largest stratum."""
    family, hazards = model.outcome.family, model.predictor.baseline
    if not (isinstance(family, Cox) and isinstance(hazards, Hazards)):
        raise ScopError("Only a model of Surv(time, event) has survival curves.")
    sets, name = family.risk_sets, model.training.sample.response.parts[-2].label
    origin = 0 if sets.start is None else sets.start.min()
    times = np.unique(np.r_[origin, sets.moment_times, sets.stop.max()])
    if data is not None:
        times = times[times <= min(curve.end for curve in hazards.curves)]
        curves = model.predictor.predict(data, None, "raise", times)
        return model_charts.survival(curves, name, ax)
    strata = pd.factorize(sets.strata)[0]
    largest = int(np.bincount(strata).argmax())
    eta = np.quantile(model.eta[strata == largest], list(_RISKS.values()))
    labels = defaultdict(list)  # with few distinct risks, two quantiles are one curve
    for label, each in zip(_RISKS, eta.round(9), strict=True):
        labels[each].append(label)
    times = times[times <= hazards.curves[largest].end]
    curves = pd.DataFrame(
        hazards.curves[largest].survival(np.array(list(labels)), times),
        list(map("; ".join, labels.values())),
        times,
    )
    if hazards.strata:
        name += ", in the largest stratum"
    return model_charts.survival(curves, name, ax)
