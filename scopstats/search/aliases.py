"""The candidates that a model leaves nothing of, and which of its terms are why."""

import numpy as np

from scopstats.arrays import Floats
from scopstats.errors import listed
from scopstats.fitting.span import residualise, unit
from scopstats.search.path import Path


def aliases(path: Path) -> dict[str, str]:
    """Reasons by label."""
    space, reasons = path.space, {}
    for batch in space.batches(path.aliased()):
        for index, reason in zip(
            batch, alias_reasons(path, space.stack(batch)), strict=True
        ):
            if reason:
                reasons[space.label(space.term(index))] = reason
    return reasons


def alias_reasons(path: Path, stack: Floats) -> list[str]:
    """For B × k × n columns; empty where a GLM's weights only hid one."""
    span, outcome = path.fit.span, path.fit.outcome
    constant = "constant within groups" if outcome.groups else "constant"
    matrix, rows = span.layout
    labels = np.array([path.space.label(term) for term in rows])
    columns = unit(outcome.within(stack) * outcome.root_weights)
    left = (residualise(columns, span.basis) ** 2).sum(axis=2).max(axis=1)
    loadings = np.abs(columns @ span.basis.T @ np.linalg.pinv(matrix)).max(axis=1)
    starts = [own.start for own in rows.values()]
    involved = (np.maximum.reduceat(loadings, starts, axis=1) > 1e-4) & (labels != "")
    return [
        ""
        if share >= 1e-6
        else f"alias of {listed(labels[used], 3)}"
        if used.any()
        else constant
        for share, used in zip(left, involved, strict=True)
    ]
