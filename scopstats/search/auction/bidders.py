"""A stream of batches with its own wealth, and the levels that it bids for them."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

import numpy as np

from scopstats.arrays import Floats
from scopstats.multitest.investing import (
    Standing,
    Strategy,
    aggressive_share,
    checked_bid,
    cost_of,
)
from scopstats.search.auction.batches import Batch
from scopstats.tolerances import TIE

# A stream yields None when it has nothing to offer until the model changes.
Stream: TypeAlias = Callable[[], Iterable[Batch | None]]


class Bidder:
    """A conservative bidder stakes the same on each candidate of a batch.

    If it knows the `size` of a stream that `repeats`, it goes round and round,
    spreading its wealth over what has not yet failed against the current model.
    Any other bidder takes its candidates strictly in order, once.
    """

    def __init__(
        self,
        name: str,
        stream: Stream,
        wealth: float,
        strategy: Strategy = "conservative",
        size: int | None = None,
        repeats: bool = False,
    ) -> None:
        self.name, self.wealth, self.strategy = name, wealth, strategy
        self.tests = self.discoveries = self._since_discovery = 0
        self.is_even = strategy == "conservative"
        self.is_finished = self._is_asleep = self._lapped = False
        self._stream, self._size, self._remaining = stream, size, size
        self.repeats = repeats and self.is_even
        self._batches: Iterator[Batch | None] = iter(stream())
        self.batch: Batch | None = None
        self.last_level = 0.0  # of a whole batch
        self.position = 0  # of the next candidate in the batch

    def has_offer(self) -> bool:
        """Fetch a batch if need be; the stream sees the model as it is now."""
        while self.wealth > 1e-250 and not (self._is_asleep or self.is_finished):
            if self.batch is not None and self.position < len(self.batch):
                return True
            self._fetch()
        return False

    def _fetch(self) -> None:
        try:
            self.batch, self.position = next(self._batches), 0
            self._is_asleep = self.batch is None
        except StopIteration:
            self.batch, self.is_finished = None, not self.repeats
            if self.repeats:
                self._batches = iter(self._stream())
                # One lap and a part covers every candidate, whatever `size` says.
                self._is_asleep, self._lapped = self._lapped, True

    def wake(self) -> None:
        """The model has changed."""
        self._is_asleep = self._lapped = False
        if self.repeats:
            self._remaining = self._size

    def stakes(self, most: int | None = None) -> Floats:
        """What each of the next tests would cost, if all of them fail."""
        assert self.batch is not None
        count = len(self.batch) - self.position
        if self.is_even:
            return np.full(
                min(count, most or count), self.wealth * self._even_share(count)
            )
        count = min(count, most or count)
        if callable(self.strategy):
            return self._stakes_by_rule(self.strategy, min(count, 256))
        # Staking the share, not bidding it as a level, gives the run a closed form.
        ahead = np.arange(count)
        remaining = np.inf if self._remaining is None else self._remaining - ahead
        shares = aggressive_share(self._since_discovery + ahead, remaining)
        return self.wealth * shares * np.cumprod(np.append(1, 1 - shares[:-1]))

    def _even_share(self, count: int) -> float:
        if self._remaining is not None:
            return 1 / max(self._remaining, count)
        # With no end in sight, wealth falls as 1/log(tests), and so never runs out.
        now, later = np.log(math.e + self.tests + np.array([0, count]))
        return (1 - now / later) / count

    def _stakes_by_rule(self, rule: Callable[[Standing], float], count: int) -> Floats:
        stakes, wealth = np.zeros(count), self.wealth
        for i in range(count):
            remaining = None if self._remaining is None else max(self._remaining - i, 1)
            standing = Standing(
                wealth, self.tests + i, self._since_discovery + i, remaining
            )
            stakes[i] = cost_of(checked_bid(rule(standing), standing))
            wealth = max(wealth - stakes[i], 0.0)
        return stakes

    def advance(self, count: int, tested: int, cost: float) -> None:
        """Move past `count` candidates, of which `tested` were not free."""
        self.position += count
        self.tests += tested
        self._since_discovery += tested
        self.wealth = self.wealth - cost if cost < self.wealth * (1 - TIE) else 0.0
        if self._remaining is not None:
            self._remaining -= count
            self._is_asleep = self.repeats and self._remaining <= 0

    def earn(self, payout: float) -> None:
        self.wealth += payout
        self.discoveries += 1
        self._since_discovery = 0
