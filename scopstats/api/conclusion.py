"""From a request and a search to their `Selection`."""

from copy import deepcopy
from dataclasses import replace

import pandas as pd

from scopstats.api.finding import Finding, Search
from scopstats.api.problem import Problem
from scopstats.api.request import Request
from scopstats.api.rerun import Rerun
from scopstats.formula.namespace import Namespace
from scopstats.formula.terms import count_by_kind
from scopstats.inference.tails import p_value
from scopstats.refit.training import Training
from scopstats.results.record import Deferred, Miss, Record
from scopstats.results.selection import Selection
from scopstats.search.aliases import aliases
from scopstats.search.progress import Progress
from scopstats.search.ridges.curvature import curvature_check


def select(request: Request, search: Search) -> Selection:
    options = replace(request.options, seed=deepcopy(request.options.seed))
    with Progress(options.progress) as bar:
        problem = Problem(request, bar)
        finding = search(problem)
    data = problem.data
    again = request._replace(
        # Not the values: only the frame's list of columns, which the caller may change.
        data=data.copy(deep=False) if isinstance(data, pd.DataFrame) else request.data,
        options=options,
        namespace=Namespace(request.namespace.used),
    )
    record = _record(problem, finding)
    rerun = Rerun(again, search, record.steps)
    return Selection(record, _training(problem, finding), rerun)


def _record(problem: Problem, finding: Finding) -> Record:
    base, path = problem.base, finding.path
    nearest, miss = finding.nearest_miss, None
    if path.nearest_miss:
        nearest = path.space.label(path.nearest_miss.term), path.nearest_miss
    if nearest and not path.stop_reason:
        label, verdict = nearest
        miss = Miss(label, float(p_value(verdict.log_p)), verdict.threshold)
    return Record(
        method=finding.method,
        formula=problem.formula,
        roles=path.roles,
        steps=path.steps,
        candidates=finding.candidates or count_by_kind(problem.space.terms),
        skipped=problem.skipped | aliases(path),
        filled={base.atoms[atom].label: count for atom, count in base.filled.items()},
        stop_reason=path.stop_reason or "no candidate is left to test",
        nearest_miss=miss,
        curvature=Deferred(curvature_check(path) if finding.checks_curvature else str),
    )


def _training(problem: Problem, finding: Finding) -> Training:
    base, terms = problem.base, sorted(finding.path.roles, key=len)
    atoms = {atom: base.atoms[atom] for term in terms for atom in term}
    searched = problem.sample._replace(rows=base.rows)  # with any adopted features
    training = Training.of(atoms, terms, problem.centred, searched)
    if problem.held_out is not None:
        training = training.holding_out(problem.held_out, problem.all_rows)
    if shape := finding.shape:
        training = replace(training, terms=shape.additive, ridges=shape.ridges)
    return training
