"""Run a search, and again if it shows that the data are not as it took them to be."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

import numpy as np

from scopstats.errors import listed
from scopstats.fitting.findings import Findings
from scopstats.options import Options
from scopstats.review.cells import harmful_gaps, wild_cells, wild_responses_are_real
from scopstats.review.rows import undeclared_dependence
from scopstats.search.problem import Problem
from scopstats.search.search import Search

_MOST_ROUNDS = 6


def reviewed_search(
    problem_for: Callable[..., Problem],
    options: Options,
    kind: Callable[[Problem], Search],
) -> Search:
    """Its problem's `findings` let anyone repeat the last run alone."""

    seed = deepcopy(options.seed)  # a generator is used up by the first run

    def problem(findings: Findings, options: Options) -> Problem:
        return problem_for(replace(options, seed=deepcopy(seed)), findings=findings)

    def run(findings: Findings, options: Options = options) -> Search:
        search = kind(problem(findings, options))
        search.run()
        return search

    findings = Findings()
    first = problem_for(options, findings=findings)
    if options.sets_aside and (cells := wild_cells(first)):
        findings = Findings(wild_cells=cells)
        first = problem(findings, options)
    search = kind(first)
    search.run()
    if options.is_textbook or (amended := _amended(search)) is None:
        return search
    whole = replace(options, holdout=None)  # a finding is about all the rows
    if options.holdout is not None:
        search = run(findings, whole)
        amended = _amended(search)
    as_independent = search
    for _ in range(_MOST_ROUNDS):
        if amended is None:
            break
        as_independent, findings = search, amended
        search = run(findings, whole)
        amended = _amended(search)
    # A mere hint of dependence is heeded only where it casts doubt on a term.
    is_idle = findings.dependence and not _changes(as_independent, search)[0]
    if is_idle and not undeclared_dependence(as_independent, may_be_lax=False):
        search, findings = as_independent, as_independent.problem.findings
    if options.holdout is not None:
        search = run(findings)
    if findings.dependence:
        search.notes.append(_decided(as_independent, search))
    return search


def _amended(search: Search) -> Findings | None:
    problem = search.problem
    findings, options = problem.findings, problem.options
    if findings.dependence:
        return None
    if wild_responses_are_real(search):
        return findings._replace(keeps_responses=True)
    if options.sets_aside and (gaps := harmful_gaps(search)):
        for name, rows in findings.gaps.items():
            gaps[name] = np.union1d(rows, gaps.get(name, rows))
        return findings._replace(gaps=gaps)
    if options.is_unordered or not problem.sample.outcome.dependence.is_independent:
        return None
    dependence = undeclared_dependence(search)
    return findings._replace(dependence=dependence) if dependence else None


def _changes(before: Search, after: Search) -> tuple[list[str], list[str]]:
    """The terms that were lost, and those that were won."""
    first, second = (
        [each.path.space.label(term) for term in each.roles] for each in (before, after)
    )
    lost, won = (
        [term for term in ours if term not in theirs]
        for ours, theirs in ((first, second), (second, first))
    )
    return lost, won


def _decided(before: Search, after: Search) -> str:
    lost, won = _changes(before, after)
    changes = []
    if lost:
        changes.append(f"left out {listed(lost)}")
    if won:
        changes.append(f"let in {listed(won)}")
    return (
        f"Some rows are more alike than independent ones would be. Allowing for that "
        f"{', and '.join(changes) or 'changed no term'}. To say how they depend, pass "
        "order= or cluster=; to take them as independent, order=False."
    )
