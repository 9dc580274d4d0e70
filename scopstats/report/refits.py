"""The report and the plots of each kind of model."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from scopstats.checks import check_choice, refuse_idle
from scopstats.errors import ScopWarning, counted
from scopstats.models.gam import SmoothModel
from scopstats.models.index import CalibratedModel, Index, IndexModel
from scopstats.models.linear import LinearModel
from scopstats.models.model import CurvedModel, Model
from scopstats.models.partial_effects import Effects
from scopstats.models.shrunk.model import ShrunkModel
from scopstats.report import diagnostics, model_charts
from scopstats.report.axes import Axes, one_axes
from scopstats.report.description import (
    effect_label,
    sample_facts,
    selection_note,
    share_explained,
)
from scopstats.report.effect_plots import effect_plots
from scopstats.report.linear import (
    coefficient_notes,
    coefficient_table,
    plot_coefficients,
    plot_forest,
)
from scopstats.report.render.blocks import Block, Facts, Notes, Table, Title
from scopstats.report.render.numbers import number_text, p_text, statistic_text
from scopstats.report.render.summary import Summary
from scopstats.report.shrunk import plot_importance, shrunk_blocks
from scopstats.report.survival import plot_survival

_MOST_PANELS = 9
Plots: TypeAlias = dict[str | None, Callable[[Axes | None], Axes]]


def refit_report(model: Model) -> Summary:
    training, terms = model.training, " + ".join(model.terms) or "1"
    terms += ", and the rest shrunk" * isinstance(model, ShrunkModel)
    title = f"{model.title}: {training.sample.response.label} ~ {terms}"
    error = f"MSE {number_text(model.mse)}, " if model.outcome.family.is_glm else ""
    size = f"AIC {model.aic:,.1f} on {round(model.df, 1):g} df"
    quality = f"{share_explained(model)}, {error}{size}"
    return Summary(
        [Title(title), Facts([*sample_facts(model), ("Fit", quality)]), *_body(model)]
    )


def _body(model: Model) -> list[Block]:
    match model:
        case LinearModel():
            table, notes = coefficient_table(model, {}), Notes(coefficient_notes(model))
            return [table, notes] if table.rows else [notes]
        case CalibratedModel():
            rows = [list(map(number_text, row)) for row in model.table.to_numpy()]
            note = (
                "Predictions join these points with straight lines, and are flat "
                "outside."
            )
            return [*_weights(model.index), Table(["θ′x", "Fit"], rows), Notes([note])]
        case ShrunkModel():
            return shrunk_blocks(model)
        case IndexModel():
            return [*_weights(model.index), *_smooths(model)]
    assert isinstance(model, SmoothModel)
    return _smooths(model)


def _weights(index: Index) -> list[Block]:
    rows = [
        [label, number_text(w)]
        for label, w in zip(index.labels, index.theta, strict=True)
    ]
    return (
        [Table(["", "θ"], rows, footer="The index θ′x has variance 1.")] if rows else []
    )


def _smooths(model: SmoothModel) -> list[Block]:
    rows = [
        [name, str(size), f"{edf:.1f}", statistic_text(f), p_text(p)]
        for name, size, edf, _, f, p in model.table.itertuples()
    ]
    if not rows:
        return [Notes(["The model has an intercept only."])]
    notes = [
        "An edf of 1 is a straight line. Each p-value is a sandwich test of the whole "
        "term, beside the terms that do not contain it."
    ]
    if model.smoother.ridge:
        notes.append("Separation: a weak penalty keeps the estimates finite.")
    notes.append(selection_note(model.training))
    return [Table(["", "Basis", "edf", "F", "p"], rows), Notes(notes)]


def plot_model(model: Model, kind: str | None, ax: Axes | None, data: Any) -> Axes:
    own = _own_plots(model)
    if kind is not None:
        check_choice("kind", kind, [*filter(None, own), "survival", *diagnostics.KINDS])
    if kind == "survival":
        return plot_survival(model, ax, data)
    if kind is None or kind in own:
        refuse_idle("to this plot", data=data is not None)
        return own[kind](ax)
    scored = model.scored(data, unseen="nan")
    if count := int(scored.is_unknown.sum()):
        message = f"{counted(count, 'row')} cannot be predicted, and go undrawn."
        warnings.warn(message, ScopWarning, stacklevel=3)
        scored = scored.without(scored.is_unknown)
    scored = scored.for_plots()
    if kind != "residuals":
        return (diagnostics.lift if kind == "lift" else diagnostics.calibration)(
            scored, ax
        )
    family, name = model.outcome.family, model.training.sample.response.label
    if family.models_events or family.classes:
        name = "probability"
    elif not family.is_glm:
        name = "log relative hazard"
    return diagnostics.residuals(scored, family, name, ax)


def _own_plots(model: Model) -> Plots:
    """By name; None is the default."""
    match model:
        case LinearModel():
            plot = partial(plot_coefficients, model)
            return {
                None: plot,
                "coefficients": plot,
                "forest": partial(plot_forest, model),
            }
        case IndexModel() | CalibratedModel():
            return dict.fromkeys((None, "index"), partial(_plot_link, model))
    assert isinstance(model, CurvedModel)
    names = model.outcome.family.classes[1:] if model.outcome.family.shape else [""]
    effects = {
        str(name): Effects(model.training, partial(model.contrast, equation))
        for name, equation in zip(names, model.equations, strict=True)
    }
    _, frame = model.training.with_lags_as_columns
    variables, label = frame.columns.tolist(), effect_label(model)
    if not isinstance(model, ShrunkModel):
        return effect_plots(effects, variables, variables, variables, label)
    keys = model.keys
    chief = list(dict.fromkeys(name for key in keys for name in key))[:_MOST_PANELS]
    paired = list(dict.fromkeys(name for key in keys if len(key) == 2 for name in key))
    plots = effect_plots(effects, variables, chief, paired, label)
    return plots | {"importance": partial(plot_importance, model)}


def _plot_link(model: IndexModel | CalibratedModel, ax: Axes | None) -> Axes:
    sample, outcome, index = model.training.sample, model.outcome, model.index.fitted
    y, name, family = outcome.y, sample.response.label, outcome.family
    if sample.classes:
        name = f"Probability that {name} = {sample.options.event}"
    elif sample.offsets:
        y, name = outcome.net_of_offset(), f"{name}, net of the offset"
    curve = index, family.mean(model.eta - outcome.offset)
    return model_charts.link((index, y), curve, ("Index θ′x", name), one_axes(ax))
