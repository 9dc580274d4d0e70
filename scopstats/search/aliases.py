"""The candidates that a model leaves nothing of, and which of its terms are why."""

import numpy as np

from scopstats.errors import listed
from scopstats.model.span import residualise, unit
from scopstats.search.path import Path


def aliases(path: Path) -> dict[str, str]:
    """Reasons by label."""
    space, span = path.space, path.fit.span
    suspects = path.aliased()
    if not len(suspects):
        return {}
    matrix, rows = span.layout
    inverse = np.linalg.pinv(matrix)
    labels = np.array([space.label(term) for term in rows])
    starts = [own.start for own in rows.values()]
    reasons = {}
    for batch in space.batches(suspects):
        columns = unit(space.stack(batch) * path.fit.outcome.root_weights)
        left = (residualise(columns, span.basis) ** 2).sum(axis=2).max(axis=1)
        loadings = np.abs(columns @ span.basis.T @ inverse).max(axis=1)
        involved = np.maximum.reduceat(loadings, starts, axis=1) > 1e-4
        for index, share, used in zip(batch, left, involved, strict=True):
            twins = labels[used & (labels != "")]
            if share < 1e-6:  # a GLM's weights can hide a column that is no alias
                reason = f"alias of {listed(twins, 3)}" if len(twins) else "constant"
                reasons[space.label(space.term(index))] = reason
    return reasons
