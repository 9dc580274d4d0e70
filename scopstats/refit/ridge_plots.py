"""Each ridge of a nonlinear model, with its partial residuals."""

import numpy as np

from scopstats.arrays import Floats
from scopstats.features.ridges import RidgeDesign
from scopstats.refit.linear import LinearRefit
from scopstats.refit.training import Training
from scopstats.render import model_charts
from scopstats.render.axes import Axes, several_axes


def plot_ridges(training: Training, model: LinearRefit, axes: Axes | None) -> Axes:
    design, scored = training.design, model.scored()
    assert isinstance(design, RidgeDesign)
    places = range(len(design.ridges))
    indices = np.array([design.index(place, training.values) for place in places])
    curves = _curves(training, model, indices)
    panels = several_axes(axes, len(places))
    for place, ridge in enumerate(design.ridges):
        index, curve, ax = indices[place], curves[place], panels[place]
        # On the scale of a link, single residuals are too wild to show.
        is_linear = model.family == "gaussian"
        points = (index, curve + scored.y - scored.mean) if is_linear else None
        name = " ".join(
            f"{'+' if weight > 0 else '−'} {abs(weight):.2f}·{training.atoms[a].label}"
            for a, weight in zip(ridge.atoms, ridge.weights, strict=True)
        )
        labels = (f"Ridge {place + 1}: {name.removeprefix('+ ')}", model.effect_label)
        model_charts.link(points, (index, curve), labels, ax)
    return panels[0] if len(panels) == 1 else np.array(panels)


def _curves(training: Training, model: LinearRefit, indices: Floats) -> Floats:
    """Centred, and as flat as the fit allows: where one index is a sum of others,
    their straight parts can cancel."""
    parts = (model.design(training.values, training.frame.index) * model.params).T
    owners = np.array([-min(column.term, default=0) for column in model.columns])
    curves = np.array([parts[owners == r + 1].sum() for r in range(len(indices))])
    curves -= curves.mean(axis=1, keepdims=True)
    gram = indices @ indices.T
    slopes = np.vecdot(curves, indices) / gram.diagonal()
    idle = slopes - np.linalg.pinv(gram, rcond=1e-10, hermitian=True) @ gram @ slopes
    return curves - idle[:, None] * indices
