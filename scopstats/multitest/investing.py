"""Alpha-investing: pay for each test, and earn from each rejection.

Wealth starts at α(1 − α). A test at level a earns α if it rejects, and otherwise
costs a/(1 − a). Then E[V] / (E[R] + 1 − α) ≤ α whenever the testing stops, where V of
the R rejections are false.
"""

from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from scopstats.checks import check_choice, check_count, check_level
from scopstats.errors import ScopError
from scopstats.multitest.procedures import as_p_values


class Standing(NamedTuple):
    """What a bidding rule knows before a test.

    Attributes
    ----------
    wealth : float
    tested : int
        The number of tests so far.
    since_rejection : int
        How many of those came after the last rejection.
    remaining : int or None
        The tests still to come, this one included; None for an endless stream.
    """

    wealth: float
    tested: int
    since_rejection: int
    remaining: int | None

    @property
    def max_bid(self) -> float:
        """The level whose cost is the whole wealth."""
        return level_for(self.wealth)


Strategy: TypeAlias = str | Callable[[Standing], float]


def opening_wealth(alpha: float) -> float:
    if alpha == 1:
        raise ScopError("alpha=1 leaves no wealth to invest. Use a level below 1.")
    return alpha * (1 - alpha)


def cost_of(level: Any) -> Any:
    return level / (1 - level)


def level_for(cost: Any) -> Any:
    return cost / (1 + cost)


def check_strategy(strategy: Strategy) -> None:
    if not callable(strategy):
        check_choice("strategy", strategy, _RULES)


def checked_bid(level: Any, standing: Standing) -> float:
    if not isinstance(level, Real) or not 0 <= float(level) <= standing.max_bid * (
        1 + 1e-12
    ):
        raise ScopError(
            f"A bid of {level!r} is not possible: a wealth of {standing.wealth:.4g} "
            f"allows levels from 0 to {standing.max_bid:.4g}. Bid at most max_bid."
        )
    return float(level)


def aggressive_share(since_rejection: Any, remaining: Any) -> Any:
    """Of the wealth: most just after a rejection, and all of it on the last test."""
    return np.maximum(1 / (2 + since_rejection), 1 / np.maximum(remaining, 1))


def _aggressive(standing: Standing) -> float:
    share = float(
        aggressive_share(standing.since_rejection, standing.remaining or np.inf)
    )
    return min(standing.wealth * share, standing.max_bid)


def _conservative(standing: Standing) -> float:
    assert standing.remaining is not None
    return level_for(standing.wealth / standing.remaining)


_RULES = {"aggressive": _aggressive, "conservative": _conservative}


class AlphaInvestor:
    """Test hypotheses one at a time, as they come.

    Parameters
    ----------
    alpha : float, default 0.05
        The bound on the marginal false discovery rate.
    strategy : {"aggressive", "conservative"} or callable
        "aggressive" bids most just after a rejection. "conservative" spreads the
        wealth evenly, and needs `n_tests`. A function gets a `Standing` and returns
        the level of the next test.
    n_tests : int, optional
        How many tests there will be; by default the stream is endless.

    Attributes
    ----------
    wealth : float
    bid : float
        The level at which the strategy would make the next test.
    history : DataFrame
        ``p_value``, ``threshold``, ``rejected`` and the ``wealth`` after each test.

    Examples
    --------
    >>> investor = AlphaInvestor()
    >>> investor.bid
    0.02375
    >>> investor.test(0.01), investor.test(0.2)
    (True, False)
    >>> round(investor.wealth, 4)
    0.0463
    """

    def __init__(
        self,
        alpha: float = 0.05,
        strategy: Strategy = "aggressive",
        n_tests: int | None = None,
    ) -> None:
        check_level("alpha", alpha)
        check_strategy(strategy)
        if n_tests is not None:
            check_count("n_tests", n_tests, least=0)
        elif strategy == "conservative":
            raise ScopError(
                "The conservative strategy divides the wealth: give n_tests=."
            )
        self._alpha = alpha
        self._rule = strategy if callable(strategy) else _RULES[strategy]
        self._standing = Standing(opening_wealth(alpha), 0, 0, n_tests)
        self._history: list[tuple[float, float, bool, float]] = []

    @property
    def wealth(self) -> float:
        return self._standing.wealth

    @property
    def bid(self) -> float:
        if self._standing.remaining == 0:
            return 0.0
        return checked_bid(self._rule(self._standing), self._standing)

    @property
    def history(self) -> pd.DataFrame:
        kinds = {
            "p_value": float,
            "threshold": float,
            "rejected": bool,
            "wealth": float,
        }
        return pd.DataFrame(self._history, columns=list(kinds)).astype(kinds)

    def test(self, p: float, bid: float | None = None) -> bool:
        """Make the next test, and say whether it rejects.

        Parameters
        ----------
        p : float
            Its p-value.
        bid : float, optional
            Its level, chosen without a look at `p`; by default the strategy's.
        """
        wealth, tested, since, remaining = self._standing
        if not isinstance(p, Real) or not 0 <= p <= 1:
            raise ScopError(f"A p-value must be a number in [0, 1], not {p!r}.")
        if remaining == 0:
            raise ScopError(f"All n_tests={tested} tests are made. Allow for more.")
        level = self.bid if bid is None else checked_bid(bid, self._standing)
        rejected = bool(p <= level and level > 0)
        wealth = wealth + self._alpha if rejected else max(wealth - cost_of(level), 0.0)
        since = 0 if rejected else since + 1
        self._standing = Standing(
            wealth, tested + 1, since, remaining and remaining - 1
        )
        self._history.append((p, level, rejected, wealth))
        return rejected


def alpha_investing(
    p: Any, strategy: Strategy = "aggressive", alpha: float = 0.05
) -> pd.DataFrame:
    """Test hypotheses in the order given, by alpha-investing.

    Parameters
    ----------
    p : array-like, Series or dict
        The p-values. Their order must not depend on their values.
    strategy : {"aggressive", "conservative"} or callable
        "aggressive" pays off if the likely effects come first. "conservative" passes
        over all open hypotheses again and again at a low level, and so ignores the
        order. A function gets a `Standing` and returns the level of the next test.
    alpha : float, default 0.05
        The bound on the marginal false discovery rate.

    Returns
    -------
    DataFrame
        ``p_value``, ``threshold``, ``rejected`` and the ``wealth`` after the test (or
        after its last pass), in the order of `p`.

    Examples
    --------
    >>> alpha_investing([0.02, 0.04, 0.5, 0.3, 0.9]).rejected.tolist()
    [True, True, False, False, False]
    """
    p = as_p_values(p)
    investor = AlphaInvestor(alpha, strategy, len(p))
    if strategy == "conservative":
        return _in_passes(p, alpha)
    for value in p.tolist():
        investor.test(value)
    return investor.history.set_axis(p.index)


def _in_passes(p: pd.Series, alpha: float) -> pd.DataFrame:
    """A hypothesis that failed up to level c pays only for the step beyond c."""
    values, wealth, reached = p.to_numpy(), opening_wealth(alpha), 0.0
    thresholds, wealths = np.zeros((2, len(p)))
    undecided = np.arange(len(p))
    while wealth > 0 and len(undecided):
        stake = wealth / len(undecided)
        reached += level_for(stake) * (1 - reached)
        passed = values[undecided] <= reached
        wealth = passed.sum() * (stake + alpha)
        thresholds[undecided], wealths[undecided] = reached, wealth
        undecided = undecided[~passed]
    return p.to_frame().assign(
        threshold=thresholds, rejected=values <= thresholds, wealth=wealths
    )
