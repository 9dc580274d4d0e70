"""All that the data say of one term against a finished model."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from scopstats.arrays import Floats, Ints
from scopstats.fitting.added import AddedVariables
from scopstats.fitting.fit import Fit
from scopstats.fitting.span import Span, block_directions
from scopstats.formula.terms import Term, lower_order
from scopstats.inference.catalogue import tests_that_apply
from scopstats.inference.classical import classical, log_p_of_gain
from scopstats.inference.tails import LOG_2, p_value
from scopstats.search.path import Path

_FEW = 3  # rows
_NOTABLE = np.log(0.01)  # a weaker effect needs neither a rival nor a few rows
_SMALL = 64  # degrees of freedom
_RELATED, _CLOSE = 0.3, 0.5  # correlations
_NAMED = 12  # candidates, beside the selected ones


class Rival(NamedTuple):
    term: Term
    correlation: float  # canonical, for blocks
    p_without: float  # the classical p-value of the other term, without this one


def z_of(log_p: Floats) -> Floats:
    """The normal deviate that has this two-sided p-value."""
    return np.abs(special.ndtri_exp(np.minimum(log_p, 0) - LOG_2))


def every_test(additions: list[AddedVariables], codes: Ints | None) -> pd.DataFrame:
    """The largest p-value over the additions. `codes` are the levels of a factor."""
    tests = tests_that_apply(additions[0])
    log_p = np.array([max(test.of_one(t, codes) for t in additions) for test in tests])
    names = pd.Index([test.name for test in tests], name="test")
    return pd.DataFrame({"z": z_of(log_p), "p_value": p_value(log_p)}, names)


def rival_of(path: Path, term: Term, sharing: Collection[Term]) -> Rival | None:
    """The term of the model that takes away most of this one's evidence, among those
    that are close to it; those that have it as an alternative, `sharing`, first."""
    columns, fit = path.space.columns(term), path.fit
    needed, rivals = min(_NOTABLE, 2 * classical(fit.added(columns))[0]), []
    constant = Span.intercept(fit.outcome.root_weights).basis
    for other in (each for each in path.roles if each not in lower_order(term)):
        ours, theirs = (
            block_directions(each * fit.outcome.root_weights, constant)
            for each in (columns, path.space.columns(other))
        )
        if not (overlap := ours @ theirs.T).size:
            continue
        size = overlap.item() if overlap.size == 1 else np.linalg.norm(overlap, 2)
        if abs(size) >= (_RELATED if other in sharing else _CLOSE):
            log_p = classical(fit.minus(other).added(columns))[0]
            if other in sharing or log_p <= needed:
                rivals.append(Rival(other, float(size), float(p_value(log_p))))
    return min(rivals, key=lambda r: (r.term not in sharing, r.p_without), default=None)


def decisive_rows(added: AddedVariables) -> tuple[Ints, float]:
    """The few rows, if any, that supply half of a notable score, and the classical
    p-value without them."""
    fit = added.fit
    shares = (added.score[0] @ added.directions[0]) * fit.residual
    shares = shares.reshape(-1, fit.n_rows).sum(axis=0)
    order = np.argsort(-shares)[: min(_FEW, fit.n_rows // 10)]
    enough = np.flatnonzero(shares[order].cumsum() > shares.sum() / 2)
    if not len(enough) or classical(added)[0] > _NOTABLE:
        return order[:0], np.nan
    rows, rest = order[: enough[0] + 1], np.ones(fit.n_rows, dtype=bool)
    rest[rows] = False
    outcome = fit.outcome.subset(rest)
    if outcome.is_constant:
        return rows, 1.0
    model = (fit.span.basis / fit.outcome.root_weights)[:, rest]
    smaller = Fit.intercept_only(outcome).plus({"model": model})
    again = smaller.added(added.columns[0][:, rest])
    return rows, float(p_value(classical(again)[0]))


def every_z(path: Path) -> pd.DataFrame:
    """Each testable candidate's classical `z` beside the rest of the model, in
    descending order. Those worth naming have a `term`."""
    fit, (gain, rank) = path.fit, path.gains()
    outside = np.flatnonzero(rank > 0)
    z = z_of(log_p_of_gain(fit, gain[outside], rank[outside]))
    if fit.df_resid <= _SMALL and len(z) >= 7:
        # Lenth's scale: in a small experiment the effects themselves swell the error.
        sizes = np.sqrt(gain[outside] / rank[outside])
        scale = np.median(sizes[sizes <= 3.75 * np.median(sizes)]) * 1.5
        z = np.maximum(z, sizes / scale) if scale > 0 else z
    labels = np.full(len(z), "", dtype=object)
    for place in np.argsort(-z)[:_NAMED]:
        labels[place] = path.space.label(path.space.term(outside[place]))
    inside = z_of(
        np.array(
            [
                classical(fit.minus(t).added(path.space.columns(t)))[0]
                for t in path.selected
            ]
        )
    )
    table = {
        "z": np.append(inside, z),
        "term": np.append(
            np.array([*map(path.space.label, path.selected)], object), labels
        ),
        "selected": np.arange(len(inside) + len(z)) < len(inside),
    }
    return pd.DataFrame(table).sort_values("z", ascending=False)
