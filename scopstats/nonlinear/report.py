"""The ridges of a nonlinear model, as a table and as a plot."""

from collections.abc import Mapping
from itertools import groupby

import numpy as np

from scopstats.arrays import Floats
from scopstats.data.splines import NaturalSpline
from scopstats.formula.terms import Term
from scopstats.models.equations import LinearEquation
from scopstats.models.linear import LinearModel
from scopstats.nonlinear.design import RidgeDesign
from scopstats.nonlinear.training import RidgeTraining
from scopstats.report import model_charts
from scopstats.report.axes import Axes, several_axes
from scopstats.report.description import effect_label
from scopstats.report.linear import coefficient_notes, coefficient_table
from scopstats.report.render.blocks import Block, Table
from scopstats.report.selection import describe_terms


@describe_terms.register
def _describe_ridges(
    training: RidgeTraining, model: LinearModel, remarks: Mapping[Term, str], _: object
) -> tuple[list[Block], list[str]]:
    """The heights of a ridge's knots would tell a reader nothing."""
    rows = [
        [str(number) if i == 0 else "", label, f"{weight:.3f}"]
        for number, own in groupby(training.weights(), key=lambda row: row[0])
        for i, (_, label, weight) in enumerate(own)
    ]
    footer = "Each ridge is a spline of a weighted sum of standardised variables."
    ridges = Table(["Ridge", "Variable", "Weight"], rows, 1, footer)
    if not training.terms:
        return [ridges], []
    notes = []
    if any((atom,) in training.terms for r in training.ridges for atom in r.atoms):
        notes.append(
            "A kept variable in a ridge shows its slope, averaged over the rows."
        )
    table = coefficient_table(model, remarks, only=training.terms)
    return [ridges, table], coefficient_notes(model, *notes)


def plot_ridges(training: RidgeTraining, model: LinearModel, axes: Axes | None) -> Axes:
    """Each with its partial residuals."""
    design, outcome = training.design, model.outcome
    assert isinstance(design, RidgeDesign)
    indices = np.array(
        [ridge.index_of(design, training.values) for ridge in design.ridges]
    )
    curves, panels = _curves(design, model, indices), several_axes(axes, len(indices))
    for number, (index, curve, ax) in enumerate(
        zip(indices, curves, panels, strict=True), 1
    ):
        # On the scale of a link, single residuals are too wild to show.
        points = index, curve + outcome.y - model.eta
        name = " ".join(
            f"{'+' if weight > 0 else '−'} {abs(weight):.2f}·{label}"
            for ridge, label, weight in training.weights()
            if ridge == number
        )
        labels = f"Ridge {number}: {name.removeprefix('+ ')}", effect_label(model)
        model_charts.link(
            points if model.outcome.is_least_squares else None,
            (index, curve),
            labels,
            ax,
        )
    return panels[0] if len(panels) == 1 else np.array(panels)


def _curves(design: RidgeDesign, model: LinearModel, indices: Floats) -> Floats:
    """Centred, and as flat as the fit allows: where one index is a sum of others,
    their straight parts can cancel."""
    assert isinstance(model.equation, LinearEquation)
    coefficients = model.equation.coefficients[1:] / model.equation.scale
    terms, curves = [column.term for column in design.columns], np.zeros_like(indices)
    parts = zip(
        curves, indices, design.ridges, design.heights(coefficients), strict=True
    )
    for curve, index, ridge, heights in parts:
        curve += heights @ NaturalSpline(ridge.knots).basis(index)
        if len(ridge.atoms) == 1 and ridge.atoms in terms:  # with its own column
            own = coefficients[terms.index(ridge.atoms)] / ridge.slopes[0]
            curve += (own - heights @ ridge.mean_slopes) * index
    curves -= curves.mean(axis=1, keepdims=True)
    gram = indices @ indices.T
    slopes = np.vecdot(curves, indices) / gram.diagonal()
    idle = slopes - np.linalg.pinv(gram, rcond=1e-10, hermitian=True) @ gram @ slopes
    return curves - idle[:, None] * indices
