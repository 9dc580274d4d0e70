"""Harrell's concordance, in the time of a sort and not of all pairs."""

import numpy as np

from scopstats.arrays import Floats, Ints
from scopstats.families.risk_sets import RiskSets


def concordance(sets: RiskSets, risks: Floats, weights: Floats) -> float:
    """Of the pairs of an event and a row of its risk set that outlasted it, the share
    in which the event had the higher risk. Tied risks count a half."""
    ranks = np.unique(np.log(risks).round(11), return_inverse=True)[1]
    events = np.flatnonzero(sets.is_event)
    own, times = ranks[events], sets.stop_keys[events]
    # Of the rows with a later stop, or censored then, less those that start later.
    # Both take in all the later strata, which so cancel.
    stops, starts = 2 * sets.stop_keys + ~sets.is_event, 2 * sets.start_keys + 1
    lower, tied, pairs = (
        np.subtract(
            *(_after(keys, ranks, weights, 2 * times, own) for keys in (stops, starts))
        )
        @ weights[events]
    )
    return float((lower + tied / 2) / pairs) if pairs > 1e-9 else np.nan


def _after(keys: Ints, ranks: Ints, weights: Floats, bars: Ints, own: Ints) -> Floats:
    """For each bar, the weight of the rows with a greater key: of those whose rank is
    below its `own`, of those that equal it, and of all.

    The rows are split by each bit of their rank in turn, and each bar follows its own.
    """
    order = np.argsort(keys, kind="stable")
    ranks, weights = ranks[order], weights[order]
    ends = np.array([np.searchsorted(keys[order], bars, "right"), bars * 0 + len(keys)])

    def between(values: Floats) -> Floats:
        return np.diff(np.append(0, values.cumsum())[ends], axis=0)[0]

    lower, everything = np.zeros(len(bars)), between(weights)
    for bit in reversed(range(int(ranks.max()).bit_length())):
        is_low, goes_high = (ranks >> bit) & 1 == 0, (own >> bit) & 1 == 1
        lower += goes_high * between(weights * is_low)
        lows = np.append(0, is_low.cumsum())
        ends = np.where(goes_high, lows[-1] + ends - lows[ends], lows[ends])
        order = np.argsort(~is_low, kind="stable")
        ranks, weights = ranks[order], weights[order]
    return np.array([lower, between(weights), everything])
