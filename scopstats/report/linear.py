"""The table, the notes and the plot of a linear model's coefficients."""

from collections.abc import Collection, Mapping
from itertools import compress

import numpy as np

from scopstats.data.design import Design
from scopstats.errors import ScopError, counted, listed
from scopstats.families.cox import Cox
from scopstats.families.family import Family
from scopstats.formula.terms import Term
from scopstats.models.likelihood_estimates import PRIOR_SD
from scopstats.models.linear import LinearModel
from scopstats.report import model_charts
from scopstats.report.axes import Axes
from scopstats.report.description import effect_label, selection_note
from scopstats.report.render.blocks import Table
from scopstats.report.render.numbers import interval_texts, number_text, p_text
from scopstats.report.survival import hazard_notes


def coefficient_table(
    model: LinearModel,
    remarks: Mapping[Term, str],
    only: Collection[Term] | None = None,
) -> Table:
    """`remarks` follow the labels of their terms. `only` limits the rows."""
    outcome, rows = model.outcome, []
    has_ratios = isinstance(outcome.family, Cox)
    for column, row in zip(model.columns, model.table.itertuples(), strict=True):
        remark = remarks.get(column.term or ())
        cells = [column.label + (f" ({remark})" if remark else "")]
        cells += [number_text(row.estimate), number_text(row.std_error)]
        ends = np.array([row.estimate, row.ci_low, row.ci_high])
        if has_ratios:
            ends = np.exp(np.minimum(ends, 700))
            cells.append(number_text(ends[0]))
        cells += [*interval_texts(*ends[1:]), p_text(row.p_search)]
        cells += [p_text(row.p_bennett)] * outcome.is_plain
        if only is None or column.term in only:
            rows.append(cells)
    header = ["", "Estimate", f"{outcome.dependence.error_name} SE"]
    header += [*["Hazard ratio"] * has_ratios, "95% from", "to", "p"]
    return Table(header + ["Bennett p"] * outcome.is_plain, rows)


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
    if count := int(estimates.separated.sum()):
        notes.append(_separation_note(outcome.family, count))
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


def _separation_note(family: Family, count: int) -> str:
    cause = f"Separation: the terms predict {counted(count, 'row')} perfectly"
    if isinstance(family, Cox):
        cause = "The likelihood is monotone, as when a group has no events"
    remedy = "These are Firth's penalised estimates."
    if not family.is_glm:
        remedy = f"A weak normal prior, of sd {PRIOR_SD}, keeps these estimates finite."
    return f"{cause}, so maximum likelihood has no finite solution. {remedy}"


def _reference_levels(design: Design) -> list[str]:
    references = []
    for atom, variable in design.variables.items():
        levels = [f"{variable.atom.label}[{level}]" for level in variable.levels]
        if levels[1:] == [c.label for c in design.columns if c.term == (atom,)]:
            references += levels[:1]
    return references


def _centring_note(design: Design) -> str:
    in_products = (atom for term in design.terms if len(term) > 1 for atom in term)
    variables = (design.variables[atom] for atom in dict.fromkeys(in_products))
    factors = [each.atom.label for each in variables if each.is_factor]
    opening = "Products and powers are of centred variables"
    if not factors:
        return f"{opening}: a main effect is the slope at the means."
    return (
        f"{opening}, but not of centred factors. A term that also stands in a "
        f"product shows its effect at the reference level of {listed(factors)}, "
        "and at the mean of any number in that product."
    )


def plot_coefficients(model: LinearModel, ax: Axes | None) -> Axes:
    """Per standard deviation, so that columns in any units can share an axis."""
    training = model.training
    if training.design.columns and not training.terms:
        raise ScopError("This model has curves, not coefficients. Use plot('index').")
    x = model.design(training.values, training.frame.index)
    sizes = x.std().where(~x.isin((0, 1)).all(), 1)
    sizes = np.resize(sizes, len(model.columns))  # for each class in turn
    table = model.table[["estimate", "ci_low", "ci_high"]].mul(sizes, axis=0)
    table.index = [column.label for column in model.columns]
    shown = np.array([bool(column.term) for column in model.columns])
    if not shown.any():
        table = model.table.set_axis(table.index)
        return model_charts.coefficients(table, "Estimate, with its 95% interval", ax)
    label = f"{effect_label(model)} of one SD, or of a level, with its 95% interval"
    return model_charts.coefficients(table[shown], label, ax)
