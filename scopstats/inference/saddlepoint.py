"""The saddlepoint tail of a logistic score, accurate when events are rare.

Given the fitted means μ, the score S = a′(y − μ) has the cumulant function
K(s) = Σ log(1 − μ + μ·exp(a·s)) − s·a′μ, with K″(0) = 1.
"""

import numpy as np
from scipy import special

from scopstats.arrays import Floats
from scopstats.families.binomial import logistic, softplus
from scopstats.fitting.added import AddedVariables
from scopstats.inference.classical import classical
from scopstats.tolerances import TINY


def saddlepoint(added: AddedVariables) -> Floats:
    """Both tails, for candidates of rank 1; never less than the normal p-value."""
    fit, log_p = added.fit, classical(added)
    score = np.abs(added.score[:, 0])
    far = score > 1  # near the mean the formula is unstable, and not needed
    if far.any():
        a = added.directions[far, 0] / fit.scale
        tails = [_log_tail(sign * a, fit.eta, score[far]) for sign in (1, -1)]
        log_p[far] = np.clip(np.logaddexp(*tails), log_p[far], 0)
    return log_p


def _log_tail(a: Floats, eta: Floats, score: Floats) -> Floats:
    """log P(S ≥ score), by Barndorff-Nielsen's formula."""
    target = score + a @ logistic(eta)
    ceiling = np.maximum(a, 0).sum(axis=1)
    log_tail = np.full(len(a), -np.inf)
    possible = target <= ceiling + 1e-6 * score
    a, score = a[possible], score[possible]
    # At the very end of the range the saddlepoint is infinite.
    target = np.minimum(target[possible], ceiling[possible] - 1e-6 * score)
    s, curvature = _solve(a, eta, target, score)
    cumulant = (softplus(eta + s[:, None] * a) - softplus(eta)).sum(axis=1)
    rate = np.maximum(s * target - cumulant, 1e-12)
    w, v = np.sqrt(2 * rate), s * np.sqrt(curvature)
    # Chernoff's bound takes over there, where it is the exact probability.
    log_tail[possible] = np.minimum(special.log_ndtr(-w - np.log(v / w) / w), -rate)
    return log_tail


def _solve(
    a: Floats, eta: Floats, target: Floats, score: Floats
) -> tuple[Floats, Floats]:
    """The s at which the tilted mean of a′y is `target`, and K″ there."""
    s = np.minimum(score, 5 / np.abs(a).max(axis=1, initial=TINY))
    low, high, curvature = np.zeros_like(s), np.full_like(s, np.inf), np.ones_like(s)
    todo = np.arange(len(s))
    for _ in range(100):
        rows, here = a[todo], s[todo]
        mean = logistic(eta + here[:, None] * rows)
        weighted = rows * mean
        excess = weighted.sum(axis=1) - target[todo]
        slope = np.maximum(np.vecdot(weighted, rows * (1 - mean)), 1e-200)
        curvature[todo] = slope
        low[todo] = np.where(excess < 0, here, low[todo])
        high[todo] = np.where(excess < 0, high[todo], here)
        newton = np.minimum(here - excess / slope, 8 * here)
        inside = (newton >= low[todo]) & (newton <= high[todo])
        moved = np.where(inside, newton, (low[todo] + high[todo]) / 2)
        s[todo] = moved
        todo = todo[np.abs(moved - here) > 1e-4 * here]  # Newton's next is 1e-8
        if not len(todo):
            break
    return s, curvature
