"""The predictions of all the folds, against what was seen."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from scopstats.families.cox import PartialLikelihood
from scopstats.families.risk_sets import RiskSets
from scopstats.formula.response import Response
from scopstats.models.baselines import Curve
from scopstats.models.out_of_fold import Judged
from scopstats.models.scatter import equal_bins
from scopstats.models.scoring import Scored, ScoredSurvival
from scopstats.report import diagnostics, model_charts
from scopstats.report.axes import Axes

_GROUPS = {1: ["all rows"], 2: ["low risk", "high risk"]}


def plot_calibration(
    folds: Sequence[Judged], response: Response, ax: Axes | None
) -> Axes:
    if isinstance(folds[0].scored, ScoredSurvival):
        return model_charts.survival(_by_risk(folds), response.parts[-2].label, ax)
    parts = [fold.scored.for_plots() for fold in folds]
    y, mean, weights, rows = (
        np.hstack([getattr(part, name) for part in parts])
        for name in ("y", "mean", "weights", "rows")
    )
    pooled = Scored(y, mean, weights, rows, parts[0].classes)
    if pooled.classes:
        return diagnostics.calibration(pooled, ax)
    bins = pooled.binned(pooled.weights, pooled.y, 10)
    bins = bins.assign(lower=bins.y - 2 * bins.se, upper=bins.y + 2 * bins.se)
    labels = f"Predicted {response.label}", "Observed mean"
    return model_charts.calibration(bins, ax, labels)


def _by_risk(folds: Sequence[Judged]) -> pd.DataFrame:
    """The survival that each third had, with no model."""
    sets = [f.scored.risk_sets for f in folds if isinstance(f.scored, ScoredSurvival)]
    starts = [each.start for each in sets if each.start is not None]
    start = np.hstack(starts) if starts else None
    stop, is_event = (
        np.hstack([getattr(s, k) for s in sets]) for k in ("stop", "is_event")
    )
    pooled = RiskSets(start, stop, is_event, np.zeros(len(stop), dtype=int))
    weights = np.hstack([fold.outcome.weights for fold in folds])
    thirds = equal_bins(np.hstack([fold.eta for fold in folds]).round(9), weights, 3)
    times = np.unique(np.r_[0 if start is None else start.min(), stop])
    names = _GROUPS.get(int(thirds.max()) + 1, ["low risk", "middle", "high risk"])
    curves = {}
    for third, name in enumerate(names):
        own = pooled.subset(thirds == third)
        logs = PartialLikelihood(
            own, 0 * own.stop, weights[thirds == third]
        ).log_cumulative_hazard()
        survival = Curve(own.moment_times, logs, 0).survival(np.zeros(1), times)[0]
        curves[name] = np.where(times <= own.stop.max(), survival, np.nan)
    return pd.DataFrame(curves, times).T
