"""Clusters that the formula itself points to, though no option names them."""

import numpy as np

from scopstats.arrays import Floats, Ints
from scopstats.dependence.clustered import Clustered
from scopstats.families.cox import Cox
from scopstats.families.risk_sets import RiskSets
from scopstats.search.search import Search
from scopstats.tolerances import TINY

_LEAST_GROUPS = 10
_CLEAR, _EXCESS = 2.0, 1.1  # a z statistic; a ratio of variances
_SERIAL, _SERIAL_EXCESS = 3.0, 1.2  # the same, for errors that follow each other


def clusters_of_design(search: Search) -> Clustered | None:
    outcome = search.fit.outcome
    if isinstance(outcome.family, Cox):
        return _subjects(outcome.family.risk_sets)
    if not (outcome.groups and search.roles):
        return None
    # A fixed effect takes out a group's level, but not its drift or its own slopes.
    fit, best, most = search.fit, None, _EXCESS
    scores = fit.own_effects(search.roles) * fit.residual
    # Fitting shrinks each row's score, but not the sum of a group's.
    squares = (scores / (1 - np.minimum(fit.leverage, 0.9))) ** 2
    steps = np.diff(outcome.y)
    is_sorted = (steps >= 0).all() or (steps <= 0).all()
    for grouping, labels in zip(
        search.problem.sample.groupings, outcome.groups.codes, strict=True
    ):
        ratio = _variance_ratio(scores, squares, labels)
        if not is_sorted and _is_serial_within(fit.residual, labels):
            ratio = max(ratio, _SERIAL_EXCESS)
        if ratio > most:
            most, best = ratio, Clustered(labels, grouping.label)
    return best


def _variance_ratio(scores: Floats, squares: Floats, labels: Ints) -> float:
    """The most by which clusters would clearly swell the variance of a term."""
    count = int(labels.max()) + 1
    if count < _LEAST_GROUPS:
        return 0.0
    ratios = [0.0]
    for parts, own in zip(scores, squares, strict=True):
        apart = np.bincount(labels, own)
        excess = np.bincount(labels, parts) ** 2 - apart
        if excess.sum() > _CLEAR * np.sqrt(2 * apart @ apart):
            ratios.append(1 + excess.sum() / max(apart.sum(), TINY))
    return max(ratios)


def _is_serial_within(residual: Floats, labels: Ints) -> bool:
    """Whether a group's errors resemble those in its row before. The variance of one
    term is too noisy to show that in a panel of a few dozen groups."""
    sizes = np.bincount(labels)
    if len(sizes) < _LEAST_GROUPS:
        return False
    order = np.argsort(labels, kind="stable")
    errors, groups = residual[order], labels[order]
    is_pair = (groups[1:] == groups[:-1]) & (sizes[groups[1:]] > 2)
    first, second = errors[:-1][is_pair], errors[1:][is_pair]
    # Taking out a group's mean makes its residuals disagree by this much.
    expected = -(first**2 + second**2) / 2 / (sizes[groups[1:][is_pair]] - 1)
    products = first * second - expected
    return bool(products.sum() > _SERIAL * np.linalg.norm(products))


def _subjects(sets: RiskSets) -> Clustered | None:
    """A row that starts where the one above it stops is of the same subject. That only
    matters if subjects have several events."""
    if sets.start is None:
        return None
    labels = np.append(0, (sets.start[1:] != sets.stop[:-1]).cumsum())
    n_recurring = (np.bincount(labels, sets.is_event) > 1).sum()
    if labels[-1] + 1 < _LEAST_GROUPS or n_recurring < max(2, sets.is_event.sum() / 50):
        return None
    return Clustered(labels, "rows that continue each other")
