"""Each ridge of a nonlinear model, with its partial residuals."""

import numpy as np

from scopstats.arrays import Floats
from scopstats.features.ridges import RidgeDesign
from scopstats.features.splines import NaturalSpline
from scopstats.refit.linear import LinearRefit
from scopstats.refit.training import Training
from scopstats.render import model_charts
from scopstats.render.axes import Axes, several_axes


def plot_ridges(training: Training, model: LinearRefit, axes: Axes | None) -> Axes:
    design, scored = training.design, model.scored()
    assert isinstance(design, RidgeDesign)
    places = range(len(design.ridges))
    indices = np.array([design.index(place, training.values) for place in places])
    curves = _curves(design, model, indices)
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


def _curves(design: RidgeDesign, model: LinearRefit, indices: Floats) -> Floats:
    """Centred, and as flat as the fit allows: where one index is a sum of others,
    their straight parts can cancel."""
    coefficients, curves = model.all_coefficients, np.zeros_like(indices)
    terms = [column.term for column in design.columns]
    for place, ridge in enumerate(design.ridges):
        heights = design.heights(place, coefficients)
        curves[place] = heights @ NaturalSpline(ridge.knots).basis(indices[place])
        if len(ridge.atoms) == 1 and ridge.atoms in terms:  # with its own column
            own = coefficients[terms.index(ridge.atoms)] / design.slopes[place][0]
            curves[place] += (own - heights @ design.mean_slopes[place]) * indices[
                place
            ]
    curves -= curves.mean(axis=1, keepdims=True)
    gram = indices @ indices.T
    slopes = np.vecdot(curves, indices) / gram.diagonal()
    idle = slopes - np.linalg.pinv(gram, rcond=1e-10, hermitian=True) @ gram @ slopes
    return curves - idle[:, None] * indices
