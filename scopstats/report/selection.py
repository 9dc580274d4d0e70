"""The report of a selection."""

from collections import defaultdict
from collections.abc import Mapping
from functools import singledispatch

from scopstats.data.identifiers import is_like_identifier
from scopstats.errors import counted, listed
from scopstats.formula.atoms import Column
from scopstats.formula.terms import Term
from scopstats.models.linear import LinearModel
from scopstats.models.training import Training
from scopstats.report.description import family_advice, sample_facts, share_explained
from scopstats.report.linear import coefficient_notes, coefficient_table
from scopstats.report.render.blocks import Block, Facts, Notes, Table, Title
from scopstats.report.render.numbers import interval_texts, p_text
from scopstats.report.render.summary import Summary
from scopstats.search.record import Adjusted, Record

_CLOSE = 0.75  # a p-value over its threshold: two standard errors of 999 draws


def selection_report(record: Record, model: LinearModel) -> Summary:
    facts = [*sample_facts(model), *_candidate_facts(record), *record.facts]
    facts.append(("Model", f"{_sizes(record)}; {share_explained(model)}"))
    remarks = {term: role for term, role in record.roles.items() if role != "selected"}
    tables, notes = describe_terms(
        model.training, model, remarks, record.adjusted or {}
    )
    warnings = [*_identifiers(record, model.training), *_curvature(record, model)]
    warnings += family_advice(model)
    if record.leftover and (advice := record.leftover()):
        warnings.append(advice)
    return Summary(
        [
            Title(f"{record.title}: {' '.join(record.formula.split())}"),
            Facts(facts),
            _steps(record, model.outcome.is_least_squares),
            *_accounts(record),
            *_alternatives(record),
            *tables,
            Notes([*warnings, *record.notes, *notes]),
        ]
    )


@singledispatch
def describe_terms(
    training: Training,
    model: LinearModel,
    remarks: Mapping[Term, str],
    adjusted: Mapping[str, Adjusted],
) -> tuple[list[Block], list[str]]:
    """The tables of the model, and their notes. A kind of training may have its own."""
    estimates = {label: each.estimate for label, each in adjusted.items()}
    table = coefficient_table(model, remarks, adjusted=estimates)
    notes = [*_adjusted_notes(adjusted), *coefficient_notes(model)]
    return [table] if table.rows else [], notes


def _adjusted_notes(adjusted: Mapping[str, Adjusted]) -> list[str]:
    texts = [
        f"{label} from {' to '.join(interval_texts(each.ci_low, each.ci_high))}"
        for label, each in adjusted.items()
    ]
    note = (
        "Adjusted: the estimate beside the candidates that were left out, which may be "
        f"confounders. Its 95% interval runs for {listed(texts, 10)}. To ask how large "
        "an effect is, use adjust()."
    )
    return [note] if texts else []


def _candidate_facts(record: Record) -> list[tuple[str, str]]:
    total = f"{sum(record.candidates.values()):,}"
    kinds = [
        f"{count:,} linear" if kind == "linear" else counted(count, kind)
        for kind, count in record.candidates.items()
        if count
    ]
    text = f"{total} ({', '.join(kinds)})" if len(kinds) > 1 else total
    return [("Candidates", text), *data_facts(record)]


def data_facts(record: Record) -> list[tuple[str, str]]:
    """What was filled, and what was skipped."""
    facts = []
    if record.filled:
        names = listed(f"{name} ({count:,})" for name, count in record.filled.items())
        facts.append(
            (
                "Filled",
                f"{counted(sum(record.filled.values()), 'missing value')}: {names}",
            )
        )
    if record.skipped:
        by_reason = defaultdict(list)
        for term, reason in record.skipped.items():
            by_reason[reason].append(term)
        groups = [
            f"{listed(terms, 4)} ({reason})" for reason, terms in by_reason.items()
        ]
        more = "; more in .skipped" if len(groups) > 4 else ""
        facts.append(
            ("Skipped", f"{len(record.skipped):,}: {'; '.join(groups[:4])}{more}")
        )
    return facts


def _sizes(record: Record) -> str:
    roles = list(record.roles.values())
    sizes = [f"{counted(roles.count('selected'), 'term')} selected"]
    if "kept" in roles:
        sizes.append(f"{roles.count('kept'):,} kept")
    if "parent" in roles:
        sizes.append(counted(roles.count("parent"), "parent"))
    return ", ".join(sizes)


def _steps(record: Record, is_least_squares: bool) -> Block:
    ending = _ending(record)
    if not record.steps:
        return Notes([ending])
    rows = [
        [
            str(number),
            f"{'+' if step['action'] == 'add' else '-'} {step['term']}"
            + (f" ({step['move']})" if step.get("move") else ""),
            str(step["df"]),
            p_text(step["p_value"]),
            p_text(step["threshold"]),
            f"{abs(step['rsquared']):.3f}",
        ]
        for number, step in enumerate(record.steps, 1)
    ]
    header = [
        "Step",
        "  Term",
        "df",
        "p",
        "Threshold",
        "R²" if is_least_squares else "Explained",
    ]
    deciders = [step.get("decided_by") for step in record.steps]
    for method in ("permutation", "simulation") if "bound" in deciders else ():
        if numbers := [i for i, by in enumerate(deciders, 1) if by == method]:
            steps = "step" if len(numbers) == 1 else "steps"
            ending += f" {method.title()}s decided {steps} {listed(numbers)}."
            decided = (record.steps[number - 1] for number in numbers)
            if any(
                _CLOSE < s["p_value"] / s["threshold"] < 1 / _CLOSE for s in decided
            ):
                ending += " That was close enough for another seed to change it."
    return Table(header, rows, name_column=1, footer=ending)


def _alternatives(record: Record) -> list[Block]:
    lines = []
    for term, weights in record.alternatives.items():
        if others := [other for other in weights if other != term]:
            more = f" or {len(others) - 5:,} more" if len(others) > 5 else ""
            lines.append(f"{term}, or {' or '.join(others[:5])}{more}")
    opening = "The data cannot tell these terms from their alternatives:"
    return [Notes([opening, *lines])] if lines else []


def _identifiers(record: Record, training: Training) -> list[str]:
    chosen = {a for term, role in record.roles.items() if role != "kept" for a in term}
    atoms = (training.atoms[atom] for atom in sorted(chosen))
    return [
        f"{atom.label} looks like a row number or an identifier. Unless it measures "
        "something, such as time, it only shows how the rows were ordered or labelled: "
        f"leave it out, as in '. - {atom.label}'."
        for atom in atoms
        if isinstance(atom, Column) and is_like_identifier(training.frame[atom.name])
    ]


def _curvature(record: Record, model: LinearModel) -> list[str]:
    along = record.curvature and record.curvature()
    advice = "To follow it, list the variables in scop(..., nonlinear=True)."
    if model.outcome.has_fixed_effects:
        advice = "To follow it, offer a spline such as ns(x, 4), or use refit('gam')."
    return [f"The residuals show clear curvature in {along}. {advice}"] if along else []


def _accounts(record: Record) -> list[Block]:
    rows = [
        [name, f"{tests:,}", f"{discoveries:,}", f"{wealth:.4f}"]
        for name, tests, discoveries, wealth in record.accounts
    ]
    return (
        [Table(["Expert", "Tests", "Discoveries", "Final wealth"], rows)]
        if rows
        else []
    )


def _ending(record: Record) -> str:
    is_empty = "selected" not in record.roles.values()
    opening = "Nothing was selected" if is_empty else "Stopped"
    if miss := record.nearest_miss:
        subject = "the nearest miss" if is_empty else "the best remaining term"
        if "move" in record.step_columns and not is_empty:
            subject, miss = (
                "the best remaining move",
                miss._replace(term=f"in {miss.term}"),
            )
        p, threshold = p_text(miss.p_value), p_text(miss.threshold)
        if p == threshold:
            p, threshold = f"{miss.p_value:.4g}", f"{miss.threshold:.4g}"
        return f"{opening}: {subject}, {miss.term}, has p = {p} against {threshold}."
    return f"{opening}: {record.stop_reason}."
