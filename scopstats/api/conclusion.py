"""From a finished search to its `Selection`."""

import numpy as np

from scopstats.api.problem import Problem
from scopstats.features.space import Space
from scopstats.formula.terms import PAD
from scopstats.inference.tails import p_value
from scopstats.refit.training import Training
from scopstats.results.record import Method, Miss, Record
from scopstats.results.selection import Selection
from scopstats.search.aliases import aliases
from scopstats.search.path import Path


def conclude(problem: Problem, path: Path, method: Method) -> Selection:
    base, miss = problem.base, path.nearest_miss
    record = Record(
        method=method,
        formula=problem.formula,
        roles=path.roles,
        steps=path.steps,
        candidates=_count_by_kind(problem.space),
        skipped=problem.skipped | aliases(path),
        filled={base.atoms[atom].label: count for atom, count in base.filled.items()},
        stop_reason=path.stop_reason or "no candidate is left to test",
        nearest_miss=miss
        and Miss(
            path.space.label(miss.term), float(p_value(miss.log_p)), miss.threshold
        ),
    )
    terms = sorted(path.roles, key=len)
    atoms = {atom: base.atoms[atom] for term in terms for atom in term}
    return Selection(record, Training.of(atoms, terms, problem.centred, problem.sample))


def _count_by_kind(space: Space) -> dict[str, int]:
    terms, degrees = space.terms, space.degrees
    is_power = np.ones(len(terms), dtype=bool)
    for atoms in terms.T[1:]:
        is_power &= (atoms == terms[:, 0]) | (atoms == PAD)
    return {
        "linear": int((degrees == 1).sum()),
        "square": int((is_power & (degrees == 2)).sum()),
        "higher power": int((is_power & (degrees > 2)).sum()),
        "interaction": int((~is_power).sum()),
    }
