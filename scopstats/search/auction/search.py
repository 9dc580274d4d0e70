"""The auction: the highest bid has its candidates tested, until nobody can bid."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats, Ints
from scopstats.fitting.fit import Fit
from scopstats.formula import terms as algebra
from scopstats.formula.terms import Term, count_by_kind
from scopstats.inference.catalogue import choose_test
from scopstats.multitest.investing import level_for
from scopstats.search.auction.batches import Batch, TermBatch
from scopstats.search.auction.bidders import Bidder
from scopstats.search.auction.experts import Expert
from scopstats.search.auction.opening import opening_bidders
from scopstats.search.auction.powers import PowerStream
from scopstats.search.path import MIN_DF_RESID, TermTest
from scopstats.search.problem import Problem
from scopstats.search.ranking import shortlist
from scopstats.search.record import Account, Record
from scopstats.search.refinements import Refinements
from scopstats.search.search import Search
from scopstats.search.testers import Tester
from scopstats.tolerances import TIE, TINY

PRODUCT_SHARE = 0.4  # of each payout, for the expert that the discovery founds


class _Scores(NamedTuple):
    """A batch's screen, which holds while the fit stays and the level does not rise."""

    batch: Batch
    fit: Fit
    level: float
    order: Ints  # the candidates that may pass, strongest first
    is_tested: Ints


class AuctionSearch(Search):
    title, step_columns = "Auction", ("expert", "wealth")

    def __init__(
        self, problem: Problem, test: str, experts: list[Expert], max_degree: int
    ) -> None:
        super().__init__(problem)
        self._alpha, self._squares = problem.options.alpha, problem.options.squares
        self._max_degree, listed = max_degree, problem.space.terms
        self._powers = [
            PowerStream(problem.base, power, self._squares, problem.narrow)
            for power in problem.powers
        ]
        for power in self._powers:
            listed = listed[~power.covers(listed)]
        self._counts = sum((p.counts() for p in self._powers), count_by_kind(listed))
        self.tester = Tester(self.path, choose_test(test, self.path.fit.outcome))
        n_products = self._counts.total() - self._counts["linear"]
        self.bidders = opening_bidders(
            problem, self.path, experts, listed, self._powers, n_products
        )
        # For each bidder: the number of tests by all, and its wealth then.
        self.ledgers: dict[Bidder, list[tuple[int, float]]] = {}
        self._offers: list[tuple[Ints, Floats]] = []  # listed terms, and their stakes
        # Not if the user's own experts have all the wealth.
        is_shared = sum(expert.share or 0 for expert in experts) < 1 - TIE
        self._looks_again = is_shared and not problem.options.is_textbook
        self._scores: dict[Bidder, _Scores] = {}
        self._offered: set[Term] = set()  # by founded experts, to the current model

    @property
    def n_tests(self) -> float:
        levels = [step["threshold"] for step in self.path.steps]
        return max(self._counts.total(), self._alpha / max(levels, default=1), 1)

    def run(self) -> None:
        """When the bidding ends, the last moves are made at Bonferroni's level."""
        level = self._alpha / max(self._counts.total(), 1)
        last_moves = Refinements(
            self.tester, lambda _: level, expert="last look", wealth=np.nan
        )
        self._bid()
        while self._looks_again and (
            last_moves.add_together() or last_moves.swap(self.alternatives)
        ):
            self.nearest_miss = None
            for bidder in self.bidders:
                bidder.wake()
            self._bid()

    def _bid(self) -> None:
        path = self.path
        while not path.obstacle():
            bids = {b: b.stakes(1)[0] for b in self.bidders if b.has_offer()}
            self._write_ledgers()
            if self._pass_on_wealth():
                continue
            if not bids:
                return
            winner = max(bids, key=bids.__getitem__)
            del bids[winner]
            if winner.is_even:
                self._test_together(winner)
            else:
                self._test_in_order(winner, max(bids.values(), default=0.0))
            path.tick()
        self._write_ledgers()
        path.stop_reason = path.obstacle()

    def record(self) -> Record:
        accounts = [
            Account(b.name, b.tests, b.discoveries, b.wealth) for b in self.bidders
        ]
        tests = sum(account.tests for account in accounts)
        rule = f"alpha-investing at {self._alpha:g}; {tests:,} tests in all"
        return replace(
            super().record(),
            facts=[("Rule", rule), ("Test", self.tester.test.description)],
            candidates=self._counts,
            accounts=accounts,
            ledgers={bidder.name: ledger for bidder, ledger in self.ledgers.items()},
        )

    def test_any(self, term: Term) -> TermTest | None:
        """At the level at which a term entered, or else was last offered."""
        label = self.path.space.label(term)
        levels = [
            step["threshold"] for step in self.path.steps if step["term"] == label
        ]
        levels.append(self._last_level(term))
        if any(power.covers(algebra.from_tuples([term]))[0] for power in self._powers):
            levels += [b.last_level for b in self.bidders if b.name == "products"]
        level = next(filter(None, levels), None)
        return self.tester.test_any(term, level) if level else None

    def _last_level(self, term: Term) -> float | None:
        """At which a listed term was last offered, if it ever was."""
        for terms, stakes in reversed(self._offers):
            place = algebra.positions(algebra.from_tuples([term]), terms)[0]
            if place >= 0 and stakes[place] > 0:
                return float(level_for(stakes[place]))
        return None

    def _write_ledgers(self) -> None:
        """Small changes wait until they add up, so that a long stream costs little."""
        tests = sum(bidder.tests for bidder in self.bidders)
        for bidder in self.bidders:
            ledger = self.ledgers.setdefault(bidder, [(tests, bidder.wealth)])
            if abs(bidder.wealth - ledger[-1][1]) > 0.005 * ledger[-1][1]:
                ledger.append((tests, bidder.wealth))

    def _pass_on_wealth(self) -> bool:
        """An expert that has run out of candidates leaves its wealth to the rest."""
        others = [bidder for bidder in self.bidders if bidder.repeats]
        finished = [
            bidder for bidder in self.bidders if bidder.is_finished and bidder.wealth
        ]
        if not (others and finished):
            return False
        for other in others:
            other.wealth += sum(bidder.wealth for bidder in finished) / len(others)
        for bidder in finished:
            bidder.wealth = 0.0
        return True

    def _test_in_order(self, bidder: Bidder, rival_stake: float) -> None:
        """Test up to the first that passes.

        The turn lasts until the bids fall to half a rival's, so that two long streams
        do not alternate test by test.
        """
        assert bidder.batch is not None
        batch, first, stakes = bidder.batch, bidder.position, bidder.stakes()
        stakes = stakes[
            : max(1, np.logical_and.accumulate(stakes >= rival_stake / 2).sum())
        ]
        scores = self._scores.get(bidder)
        level = level_for(stakes.max())
        if not scores or scores[:2] != (batch, self.path.fit) or level > scores.level:
            scores = self._scores[bidder] = self._score(batch, level)
        places = np.sort(scores.order) - first
        result, count = None, len(stakes)
        for place in places[(places >= 0) & (places < count)].tolist():
            if result := self._passing(batch, first + place, stakes[place]):
                count = place + 1
                break
        tested = scores.is_tested[first : first + count]
        if isinstance(batch, TermBatch):
            self._offers.append((batch.space.terms[first : first + count], stakes))
        bidder.advance(count, int(tested.sum()), float(stakes[:count] @ tested))
        if result:
            self._accept(bidder, result, stakes[count - 1])

    def _test_together(self, bidder: Bidder) -> None:
        """Test a whole batch at one level, and let the strongest enter first.

        The rest must pass again beside it, which keeps its stand-ins out.
        """
        assert bidder.batch is not None
        batch, stake = bidder.batch, float(bidder.stakes(1)[0])
        scores = self._score(batch, level_for(stake))
        bidder.last_level, tested = scores.level, int(scores.is_tested.sum())
        if isinstance(batch, TermBatch):
            self._offers.append((batch.space.terms, np.broadcast_to(stake, len(batch))))
        bidder.advance(len(batch), tested, stake * tested)
        while not self.path.obstacle():
            waiting = iter(scores.order.tolist())
            result = next(
                filter(None, (self._passing(batch, i, stake) for i in waiting)), None
            )
            if result is None:
                return
            self._accept(bidder, result, stake)
            if not len(rest := np.fromiter(waiting, int)):
                return
            batch = batch.subset(rest)
            scores = self._score(batch, level_for(stake))

    def _score(self, batch: Batch, level: float) -> _Scores:
        fit = self.path.fit
        reach = max(level, TINY) if self.tester.test.screened else 1.0
        gain, rank = batch.gains(self.tester, reach)
        rank[rank > fit.df_resid - MIN_DF_RESID] = 0
        order = shortlist(fit, gain, rank, reach, batch.unscreened(self.tester))
        # Of twins, the earlier in the stream wins.
        rounded = np.round(np.log(np.maximum(gain[order], TINY)), 9)
        runs = np.cumsum(np.diff(rounded, prepend=np.inf) != 0)
        return _Scores(batch, fit, level, order[np.lexsort((order, runs))], rank > 0)

    def _passing(
        self, batch: Batch, index: int, stake: Floats | float
    ) -> TermTest | None:
        if not stake > 0:
            return None
        result = batch.test_term(self.tester, index, float(level_for(stake)))
        if result.passes:
            result = result._replace(term=batch.term(index))
            has_room = self.path.extended(result.term).df_resid >= MIN_DF_RESID
            return result if has_room else None
        if result.df and (
            not self.nearest_miss or result.log_p < self.nearest_miss[1].log_p
        ):
            self.nearest_miss = batch.label(index), result
        return None

    def _accept(self, bidder: Bidder, result: TermTest, stake: float) -> None:
        """A test that rejects costs nothing, and earns α."""
        self._write_ledgers()
        term = result.term
        for_products = PRODUCT_SHARE * self._alpha * (len(term) < self._max_degree)
        bidder.earn(stake + self._alpha - for_products)
        if for_products:
            name = f"products of {self.path.space.label(term)}"
            self.bidders.append(
                Bidder(name, lambda: self._higher_products(term), for_products)
            )
        wealth = sum(each.wealth for each in self.bidders)
        details = {**result.details, "expert": bidder.name, "wealth": wealth}
        self.path.add(result._replace(details=details))
        self.nearest_miss = None
        self._offered.clear()
        for each in self.bidders:
            each.wake()

    def _higher_products(self, term: Term) -> Iterator[Batch | None]:
        """The term times each variable in the model, now or later."""
        base = self.path.space.base
        seen: set[int] = set()
        while True:
            atoms = dict.fromkeys(
                a for each in self.path.roles for a in each if a not in seen
            )
            seen.update(atoms)
            products = (
                tuple(sorted((*term, a)))
                for a in atoms
                if self._squares or a not in term
            )
            fresh = algebra.from_tuples(t for t in products if t not in self._offered)
            terms = base.usable(fresh, indicators=False)
            terms = terms[
                (algebra.degrees(terms) > len(term))
                & (base.widths(terms) <= base.max_width)
            ]
            self._offered.update(map(algebra.as_tuple, terms))
            yield TermBatch(base, terms) if atoms else None
