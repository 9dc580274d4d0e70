"""From a finished search to its `Selection`."""

from scopstats.api.problem import Problem
from scopstats.formula.terms import count_by_kind
from scopstats.inference.tails import p_value
from scopstats.refit.training import Training
from scopstats.results.record import Method, Miss, Record
from scopstats.results.selection import Selection
from scopstats.search.aliases import aliases
from scopstats.search.path import Path, Verdict


def conclude(
    problem: Problem,
    path: Path,
    method: Method,
    nearest_miss: tuple[str, Verdict] | None = None,
    candidates: dict[str, int] | None = None,
) -> Selection:
    """The last two are given by a search that looked beyond the problem's space."""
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
    )
    terms = sorted(path.roles, key=len)
    atoms = {atom: base.atoms[atom] for term in terms for atom in term}
    sample = problem.sample._replace(frame=base.frame)  # with any adopted features
    return Selection(record, Training.of(atoms, terms, problem.centred, sample))
