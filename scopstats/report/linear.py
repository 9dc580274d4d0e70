"""The table, the notes and the plot of a linear model's coefficients."""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import compress

import numpy as np

from scopstats.data.design import Design
from scopstats.errors import ScopError, counted, listed
from scopstats.families.cox import Cox
from scopstats.formula.terms import Term
from scopstats.models.likelihood_estimates import PRIOR_SD
from scopstats.models.linear import LinearModel
from scopstats.models.tidy import ratio_name, tidy
from scopstats.report import model_charts
from scopstats.report.axes import Axes
from scopstats.report.description import effect_label, selection_note
from scopstats.report.forest import forest, row_names
from scopstats.report.render.blocks import Table
from scopstats.report.render.numbers import interval_texts, number_text, p_text
from scopstats.report.survival import hazard_notes

_MOST_KEPT_ROWS = 12


def coefficient_table(
    model: LinearModel,
    remarks: Mapping[Term, str],
    only: Collection[Term] | None = None,
    adjusted: Mapping[str, float] | None = None,
) -> Table:
    """`remarks` follow the labels of their terms. `only` limits the rows. `adjusted`
    has a second estimate for some of them."""
    outcome, ratio = model.outcome, model.outcome.family.ratio_name
    header = ["", "Estimate", "Adjusted"] if adjusted else ["", "Estimate"]
    header.append(f"{outcome.dependence.error_name} SE")
    if ratio:
        header.append("Ratio" if outcome.is_plain else ratio)
    header += ["95% from", "to", "p"]
    rows, folded, table = [], _folded(model, remarks), model.inference()
    shown = [i for i, c in enumerate(model.columns) if only is None or c.term in only]
    bennett = {}
    if outcome.is_plain:
        header.append("Bennett" if ratio else "Bennett p")
        places = [i for i in shown if model.columns[i].term not in {(), *folded}]
        bounds = model.p_bennett(places, table.p_value.to_numpy()[places])
        bennett = dict(zip(places, bounds, strict=True))
    records = list(table.itertuples())
    for place in shown:
        row, column = records[place], model.columns[place]
        if column.term in folded:
            if label := folded[column.term]:  # once
                rows.append([label, *[""] * (len(header) - 1)])
                folded[column.term] = ""
            continue
        remark = remarks.get(column.term or ())
        cells = [
            column.label + (f" ({remark})" if remark else ""),
            # An estimate of exactly 0 comes out as rounding error.
            number_text(0 if abs(row.statistic) < 1e-10 else row.estimate),
        ]
        if adjusted:
            cells.append(
                number_text(adjusted[column.label]) if column.label in adjusted else ""
            )
        cells.append(number_text(row.std_error))
        ends = np.array([row.estimate, row.ci_low, row.ci_high])
        if ratio:
            ends = np.exp(np.minimum(ends, 700))
            cells.append(number_text(ends[0]))
        cells += [*interval_texts(*ends[1:]), p_text(row.p_search)]
        if outcome.is_plain:
            cells.append(p_text(bennett[place]) if place in bennett else "")
        rows.append(cells)
    footer = (
        f"{ratio}s are exp(estimate), and the intervals are theirs." if ratio else ""
    )
    return Table(header, rows, footer=footer)


def _folded(model: LinearModel, remarks: Mapping[Term, str]) -> dict[Term | None, str]:
    """The one line of each kept term that would take too many."""
    counts, label = Counter(c.term for c in model.columns), model.training.design.label
    return {
        term: f"{label(term)} (kept; {counts[term]:,} rows in .table)"
        for term, remark in remarks.items()
        if remark == "kept" and counts[term] > _MOST_KEPT_ROWS
    }


def coefficient_notes(model: LinearModel, *further: str) -> list[str]:
    """What a reader of the coefficient table must know."""
    estimates, outcome, training = model.estimates, model.outcome, model.training
    notes = []
    if training.centred and any(len(term) > 1 for term in training.terms):
        notes.append(_centring_note(training.design))
    if references := _reference_levels(training.design):
        notes.append(f"Reference levels: {listed(references, 12)}.")
    if absent := training.absent_levels:
        notes.append(
            f"No held-out row has {listed(absent)}: no estimate, and no prediction."
        )
    left_out = compress(training.design.columns, ~estimates.estimable[1:])
    if aliased := [column.label for column in left_out if column.term]:
        notes.append(
            f"Left out, as the other columns determine them: {listed(aliased)}."
        )
    notes += separation_notes(model)
    if len(rows := training.frame.index[estimates.pivotal_rows]):
        notes.append(
            "A coefficient that rests on a single row has no sandwich SE (n/a): "
            f"{'rows' if len(rows) > 1 else 'row'} {listed(rows)}."
        )
    if outcome.family.has_baseline and outcome.family.classes:
        notes.append(
            "A positive estimate favours the higher classes. A row such as a|b is a "
            "cutpoint: the log odds of a or less, where all the columns are 0."
        )
    notes += [*hazard_notes(model), *outcome.dependence.notes(), *further]
    is_exact = outcome.dependence.is_independent and outcome.is_two_valued
    if outcome.is_plain and not is_exact:
        notes.append("Bennett p-values are approximate, as the variance is estimated.")
    if not training.thresholds:
        return [*notes, selection_note(training)]
    allowing = "For a selected term, the interval and p allow for the search"
    return [*notes, allowing + ("; Bennett's p does not." if outcome.is_plain else ".")]


def separation_notes(model: LinearModel) -> list[str]:
    family, count = model.outcome.family, int(model.estimates.separated.sum())
    if not count:
        return []
    cause = f"Separation: the terms predict {counted(count, 'row')} perfectly"
    if isinstance(family, Cox):
        cause = "The likelihood is monotone, as when a group has no events"
    elif family.shape:
        cause = f"Separation: the terms rule out a class for {counted(count, 'row')}"
    remedy = "These are Firth's penalised estimates."
    if not family.is_glm:
        remedy = f"A weak normal prior, of sd {PRIOR_SD}, keeps these estimates finite."
    return [f"{cause}, so maximum likelihood has no finite solution. {remedy}"]


def _reference_levels(design: Design) -> list[str]:
    levels = design.reference_levels.items()
    return [f"{design.variables[atom].atom.label}[{level}]" for atom, level in levels]


def _centring_note(design: Design) -> str:
    in_products = (atom for term in design.terms if len(term) > 1 for atom in term)
    variables = [design.variables[atom] for atom in dict.fromkeys(in_products)]
    factors = [each.atom.label for each in variables if each.is_factor]
    means = [
        f"{each.atom.label} at {number_text(each.mean[0])}"
        for each in variables
        if len(each.mean) == 1
    ]
    note, places = "", []
    if means:
        note = f"Products and powers are of centred variables: {listed(means, 20)}. "
        places.append("at those means")
    if factors:
        places.append(f"at the reference level of {listed(factors)}")
    where = " and ".join(places) or "at the means"
    return f"{note}A term that also stands in a product shows its effect {where}."


def plot_forest(model: LinearModel, ax: Axes | None) -> Axes:
    ratio = ratio_name(model)
    table = tidy(model, bool(ratio), 0.95)
    table = table[table.variable.isin(model.terms)]
    return forest(
        table, row_names(table), ratio or effect_label(model), bool(ratio), ax
    )


def plot_coefficients(model: LinearModel, ax: Axes | None) -> Axes:
    """Per standard deviation, so that columns in any units can share an axis."""
    training = model.training
    if training.design.columns and not training.terms:
        raise ScopError("This model has curves, not coefficients. Use plot('index').")
    x = model.design(training.values, training.frame.index)
    sizes = x.std().where(~x.isin((0, 1)).all(), 1)
    sizes = np.resize(sizes, len(model.columns))  # for each class in turn
    table = model.inference()[["estimate", "ci_low", "ci_high"]].mul(sizes, axis=0)
    table.index = [column.label for column in model.columns]
    shown = np.array([bool(column.term) for column in model.columns])
    if not shown.any():
        table = model.inference().set_axis(table.index)
        return model_charts.coefficients(table, "Estimate, with its 95% interval", ax)
    label = f"{effect_label(model)} of one SD, or of a level, with its 95% interval"
    return model_charts.coefficients(table[shown], label, ax)
