"""The plots that need only a model's predictions."""

from dataclasses import replace

import numpy as np

from scopstats.families.family import Family
from scopstats.inference.tails import Z_95
from scopstats.models.scoring import Scored
from scopstats.report import model_charts
from scopstats.report.axes import Axes

KINDS = ("residuals", "lift", "calibration")


def residuals(scored: Scored, family: Family, name: str, ax: Axes | None) -> Axes:
    errors, label = family.plotted_residuals(scored.y, scored.mean)
    if np.ptp(scored.mean) < 1e-12 * np.abs(errors).max():  # do not magnify rounding
        scored = replace(scored, mean=np.full(len(errors), scored.mean[0]))
    count = int(np.clip(np.sqrt(len(errors)) / 2, 1, 20))
    bins = scored.binned(scored.weights, errors, count)
    bins["x"] = bins.x.clip(scored.mean.min(), scored.mean.max())
    # Single residuals of a binary response lie on two lines, and show nothing.
    points = None if scored.classes else (scored.mean, errors)
    return model_charts.residuals(points, bins, (f"Fitted {name}", label), ax)


def lift(scored: Scored, ax: Axes | None) -> Axes:
    return model_charts.lift(scored.lift(), scored.measures()["auc"], ax)


def calibration(scored: Scored, ax: Axes | None) -> Axes:
    y, risk = scored.as_risks()
    # Deciles would put every row of a rare outcome that matters in the last bin.
    spacing = scored.weights * np.sqrt(np.clip(risk, 1e-4, 1))
    bins = replace(scored, mean=risk).binned(spacing, y, 10)
    # Wilson's interval, which is not empty for a bin with no event.
    share, pull = bins.y.clip(0, 1), Z_95**2 / bins["size"]
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return model_charts.calibration(
        bins.assign(lower=centre - half, upper=centre + half),
        ax,
        ("Predicted probability", "Observed share of events"),
    )
