"""The report of a selection."""

from collections import defaultdict

from scopstats.errors import counted, listed
from scopstats.features.identifiers import is_like_identifier
from scopstats.formula.atoms import Column
from scopstats.refit.description import sample_facts, share_explained
from scopstats.refit.linear import LinearRefit
from scopstats.refit.training import Training
from scopstats.render.blocks import Block, Facts, Notes, Table, Title
from scopstats.render.numbers import p_text
from scopstats.render.summary import Summary
from scopstats.results.record import Record


def report(record: Record, training: Training, model: LinearRefit) -> Summary:
    sample = training.sample
    facts = [
        *sample_facts(training, sample.outcome),
        *_candidate_facts(record),
        *record.method.facts,
        (
            "Model",
            f"{_sizes(record)}; {share_explained(sample.outcome, model.rsquared)}",
        ),
    ]
    remarks = {term: role for term, role in record.roles.items() if role != "selected"}
    coefficients = model.coefficient_table(remarks)
    return Summary(
        [
            Title(f"{record.method.title}: {' '.join(record.formula.split())}"),
            Facts(facts),
            _steps(record, sample.outcome.is_linear),
            *_accounts(record),
            *(_ridges(training, coefficients) if training.ridges else [coefficients]),
            Notes(
                [
                    *_identifiers(record, training),
                    *_curvature(record),
                    *record.method.notes,
                    *model.notes(),
                ]
            ),
        ]
    )


def _candidate_facts(record: Record) -> list[tuple[str, str]]:
    total = f"{sum(record.candidates.values()):,}"
    kinds = [
        f"{count:,} linear" if kind == "linear" else counted(count, kind)
        for kind, count in record.candidates.items()
        if count
    ]
    facts = [
        ("Candidates", f"{total} ({', '.join(kinds)})" if len(kinds) > 1 else total)
    ]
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
        more = "; more in .skipped" * (len(groups) > 4)
        facts.append(
            ("Skipped", f"{len(record.skipped):,}: {'; '.join(groups[:4])}{more}")
        )
    return facts


def _sizes(record: Record) -> str:
    roles = list(record.roles.values())
    sizes = [f"{counted(roles.count('selected'), 'term')} selected"]
    sizes += [f"{roles.count('kept'):,} kept"] * ("kept" in roles)
    sizes += [counted(roles.count("parent"), "parent")] * ("parent" in roles)
    return ", ".join(sizes)


def _steps(record: Record, is_linear: bool) -> Block:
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
        "R²" if is_linear else "Explained",
    ]
    deciders = [step.get("decided_by") for step in record.steps]
    for method in ("permutation", "simulation") if "bound" in deciders else ():
        if numbers := [i for i, by in enumerate(deciders, 1) if by == method]:
            steps = "step" if len(numbers) == 1 else "steps"
            ending += f" {method.title()}s decided {steps} {listed(numbers)}."
    return Table(header, rows, name_column=1, footer=ending)


def _ridges(training: Training, coefficients: Table) -> list[Block]:
    rows = [
        [str(number) if i == 0 else "", training.atoms[atom].label, f"{weight:.3f}"]
        for number, ridge in enumerate(training.ridges, 1)
        for i, (atom, weight) in enumerate(zip(ridge.atoms, ridge.weights, strict=True))
    ]
    footer = "Each ridge is a spline of a weighted sum of standardised variables."
    blocks: list[Block] = [Table(["Ridge", "Variable", "Weight"], rows, 1, footer)]
    return blocks + [coefficients] * bool(coefficients.rows)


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


def _curvature(record: Record) -> list[str]:
    along = record.curvature()
    advice = "To follow it, list the variables in scop(..., nonlinear=True)."
    return [f"The residuals show clear curvature in {along}. {advice}"] * bool(along)


def _accounts(record: Record) -> list[Block]:
    rows = [
        [name, f"{tests:,}", f"{discoveries:,}", f"{wealth:.4f}"]
        for name, tests, discoveries, wealth in record.method.accounts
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
        if "move" in record.method.step_columns and not is_empty:
            subject, miss = (
                "the best remaining move",
                miss._replace(term=f"in {miss.term}"),
            )
        return (
            f"{opening}: {subject}, {miss.term}, has p = {p_text(miss.p_value)} "
            f"against {p_text(miss.threshold)}."
        )
    return f"{opening}: {record.stop_reason}."
