"""From a finished search to its `Selection`."""

from collections.abc import Sequence
from dataclasses import replace

from scopstats.api.problem import Problem
from scopstats.features.ridges import Ridge
from scopstats.formula.terms import Term, count_by_kind
from scopstats.inference.tails import p_value
from scopstats.refit.training import Training
from scopstats.results.record import Deferred, Method, Miss, Record
from scopstats.results.selection import Selection
from scopstats.search.aliases import aliases
from scopstats.search.path import Path, Verdict
from scopstats.search.ridges.curvature import curvature_check


def conclude(
    problem: Problem,
    path: Path,
    method: Method,
    nearest_miss: tuple[str, Verdict] | None = None,
    candidates: dict[str, int] | None = None,
    shape: tuple[Sequence[Ridge], Sequence[Term]] | None = None,
    checks_curvature: bool = False,
) -> Selection:
    """A search that looks beyond the problem's space gives its own nearest miss and
    count of candidates. A nonlinear one gives its ridges and additive terms.
    """
    base, miss = problem.base, None
    if path.nearest_miss:
        nearest_miss = path.space.label(path.nearest_miss.term), path.nearest_miss
    if nearest_miss and not path.stop_reason:
        label, verdict = nearest_miss
        miss = Miss(label, float(p_value(verdict.log_p)), verdict.threshold)
    record = Record(
        method=method,
        formula=problem.formula,
        roles=path.roles,
        steps=path.steps,
        candidates=candidates or count_by_kind(problem.space.terms),
        skipped=problem.skipped | aliases(path),
        filled={base.atoms[atom].label: count for atom, count in base.filled.items()},
        stop_reason=path.stop_reason or "no candidate is left to test",
        nearest_miss=miss,
        curvature=Deferred(curvature_check(path) if checks_curvature else str),
    )
    terms = sorted(path.roles, key=len)
    atoms = {atom: base.atoms[atom] for term in terms for atom in term}
    sample = problem.sample._replace(frame=base.frame)  # with any adopted features
    ridges, terms_fitted = shape or ((), terms)
    training = Training.of(atoms, terms_fitted, problem.centred, sample)
    return Selection(record, replace(training, ridges=ridges))
