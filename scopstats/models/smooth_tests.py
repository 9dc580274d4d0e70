"""The test of each piece of an additive model.

A penalised fit is no basis for a test: the data chose its smoothing. So each piece is
tested as an unpenalised block of its smoothest directions. It is
tested beside every piece that does not contain it, so their order does not matter.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from scopstats.arrays import Floats
from scopstats.fitting.added import AddedVariables, Test, ratio
from scopstats.fitting.fit import Fit
from scopstats.fitting.span import Span, block_directions, residualise
from scopstats.inference.dependent import under_dependence
from scopstats.inference.robust import leave_one_out, sandwich
from scopstats.inference.tails import log_chi2_tail
from scopstats.models.pieces import Piece
from scopstats.tolerances import LEAST_ROOM, TINY

_BENDS = 3  # directions in the test, besides the straight ones
_SECOND_LOOK = 0.05  # the share of the level for the second test


def contains(piece: Piece, other: Piece) -> bool:
    return set(other.atoms) < set(piece.atoms)


def piece_tests(
    pieces: Sequence[Piece],
    bases: Sequence[Floats],
    even_bases: Sequence[Floats],
    edfs: Floats,
    fit_on: Callable[[Floats], Fit],
    scale: Floats,
) -> tuple[Floats, Floats]:
    """F statistics and log p-values. `fit_on` fits a basis whose rows are already
    multiplied by `scale`.

    A piece is tested on its basis over evenly spread values. Over the real ones, a few
    outer rows would have directions of their own, and swamp the test.
    """
    constant = Span.intercept(scale).basis
    everything = _by_smoothness(pieces, bases, scale, constant)
    tested = _by_smoothness(pieces, even_bases, scale, constant)
    fitted = [
        columns[: max(math.ceil(edf), n_straight) + _BENDS]
        for (columns, n_straight), edf in zip(everything, edfs, strict=True)
    ]
    results = []
    for i, piece in enumerate(pieces):
        others = [
            columns
            for j, columns in enumerate(fitted)
            if j != i and not contains(pieces[j], piece)
        ]
        rest = block_directions(np.vstack([constant, *others]), constant[:0])
        fit = fit_on(rest)
        columns, n_straight = tested[i]
        smoothest = columns[: n_straight + _BENDS]
        statistic, log_p = _test(fit, smoothest, _by_score)
        wider = columns[: len(fitted[i])] if edfs[i] > len(smoothest) else smoothest
        second = _test(fit, wider, _by_sandwich)
        if second[1] < log_p:
            statistic, log_p = second
        results.append((statistic, log_p))
    statistics, log_ps = np.array(results).reshape(-1, 2).T
    return statistics, log_ps


def _by_smoothness(
    pieces: Sequence[Piece], bases: Sequence[Floats], scale: Floats, constant: Floats
) -> list[tuple[Floats, int]]:
    """Each piece's directions, and how many of them go unpenalised."""
    scaled, ordered = [basis * scale for basis in bases], []
    for piece, columns in zip(pieces, scaled, strict=True):
        if not piece.is_smooth:
            ordered.append((columns, len(columns)))
            continue
        inner = (b for p, b in zip(pieces, scaled, strict=True) if contains(piece, p))
        within = block_directions(np.vstack([constant, *inner]), constant[:0])
        ordered.append(_smoothest_first(residualise(columns, within), piece))
    return ordered


def _test(fit: Fit, columns: Floats, test: Test) -> tuple[float, float]:
    if not len(columns):
        return math.nan, math.nan
    added = fit.added(columns)
    if added.is_aliased[0] or added.rank >= fit.df_resid:
        return math.nan, math.nan
    scores = _scores(added, leave_one_out(added)[0])
    return ratio(added.gain, (scores**2).sum())[0], test(added)[0]


def _scores(added: AddedVariables, errors: Floats) -> Floats:
    dependence = added.fit.dependence
    return dependence.total(dependence.contributions(added.directions[0], errors))


def _by_score(added: AddedVariables) -> Floats:
    """The gain against the χ² with its mean and its variance under the null, both
    taken from the residuals of the model without the piece."""
    fit = added.fit
    errors = fit.residual / np.sqrt(np.maximum(1 - fit.leverage, LEAST_ROOM))
    scores = _scores(added, errors)
    variance = scores @ scores.T
    mean = max(np.trace(variance), TINY)
    shares = (scores**2).sum(axis=0) / mean
    # A fourth power of a normal error overstates its squared variance threefold.
    spread = ((variance / mean) ** 2).sum() - 2 / 3 * shares @ shares
    df = 1 / max(spread, 1e-3)
    return log_chi2_tail(added.gain / mean * df, df)


def _by_sandwich(added: AddedVariables) -> Floats:
    """A large or a wiggly effect swells the first test's variance, not this one's."""
    return under_dependence(sandwich, added) - math.log(_SECOND_LOOK)


def _smoothest_first(columns: Floats, piece: Piece) -> tuple[Floats, int]:
    """Demmler and Reinsch's basis."""
    from scipy.linalg import eigh

    gram, penalty = columns @ columns.T, piece.penalty()
    size = max(np.trace(gram), TINY)
    total = gram / size + penalty / np.trace(penalty) + 1e-12 * np.eye(len(gram))
    shares, axes = eigh(gram / size, total)
    directions = (axes.T @ columns)[shares > 1e-4][::-1]
    return directions, int((shares > 1 - 1e-6).sum())
