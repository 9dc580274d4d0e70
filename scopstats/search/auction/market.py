"""The auction: the highest bid has its candidates tested, until nobody can bid."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats, Ints
from scopstats.formula import terms as algebra
from scopstats.formula.terms import Term
from scopstats.model.fit import Fit
from scopstats.multitest.investing import level_for
from scopstats.search.auction.bidders import Bidder
from scopstats.search.auction.lots import Lot, TermLot
from scopstats.search.judges import Judge
from scopstats.search.path import MIN_DF_RESID, Verdict
from scopstats.search.ranking import shortlist

FOUNDING_SHARE = 0.4  # of each payout, for the expert that the discovery founds


class _Scores(NamedTuple):
    """A lot's screen, which holds while the fit stays and the level does not rise."""

    lot: Lot
    fit: Fit
    level: float
    order: Ints  # the candidates that may pass, strongest first
    is_tested: Ints


class Market:
    def __init__(
        self,
        judge: Judge,
        bidders: list[Bidder],
        alpha: float,
        max_degree: int,
        squares: bool,
    ) -> None:
        self.judge, self.path, self.bidders = judge, judge.path, bidders
        self._alpha, self._max_degree, self._squares = alpha, max_degree, squares
        self.nearest_miss: tuple[str, Verdict] | None = None
        # For each bidder: the number of tests by all, and its wealth then.
        self.ledgers: dict[Bidder, list[tuple[int, float]]] = {}
        self._sales: list[tuple[Ints, Floats]] = []  # listed terms, and their stakes
        self._scores: dict[Bidder, _Scores] = {}
        self._offered: set[Term] = set()  # by founded experts, to the current model

    def run(self) -> None:
        path = self.path
        while not path.obstacle():
            bids = {b: b.stakes(1)[0] for b in self.bidders if b.has_offer()}
            self._write_ledgers()
            if self._settle_estates():
                continue
            if not bids:
                return
            winner = max(bids, key=bids.__getitem__)
            del bids[winner]
            if winner.is_even:
                self._sell_together(winner)
            else:
                self._sell_in_order(winner, max(bids.values(), default=0.0))
            path.tick()
        self._write_ledgers()
        path.stop_reason = path.obstacle()

    def last_level(self, term: Term) -> float | None:
        """At which a listed term was last offered, if it ever was."""
        for terms, stakes in reversed(self._sales):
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

    def _settle_estates(self) -> bool:
        """An expert that has run out of candidates leaves its wealth to the rest."""
        heirs = [bidder for bidder in self.bidders if bidder.repeats]
        dead = [
            bidder for bidder in self.bidders if bidder.is_finished and bidder.wealth
        ]
        if not (heirs and dead):
            return False
        for heir in heirs:
            heir.wealth += sum(bidder.wealth for bidder in dead) / len(heirs)
        for bidder in dead:
            bidder.wealth = 0.0
        return True

    def _sell_in_order(self, bidder: Bidder, rival_stake: float) -> None:
        """Test up to the first that passes.

        The turn lasts until the bids fall to half a rival's, so that two long streams
        do not alternate test by test.
        """
        assert bidder.lot is not None
        lot, first, stakes = bidder.lot, bidder.position, bidder.stakes()
        stakes = stakes[
            : max(1, np.logical_and.accumulate(stakes >= rival_stake / 2).sum())
        ]
        scores = self._scores.get(bidder)
        level = level_for(stakes.max())
        if not scores or scores[:2] != (lot, self.path.fit) or level > scores.level:
            scores = self._scores[bidder] = self._score(lot, level)
        places = np.sort(scores.order) - first
        verdict, count = None, len(stakes)
        for place in places[(places >= 0) & (places < count)].tolist():
            if verdict := self._passing(lot, first + place, stakes[place]):
                count = place + 1
                break
        tested = scores.is_tested[first : first + count]
        if isinstance(lot, TermLot):
            self._sales.append((lot.space.terms[first : first + count], stakes))
        bidder.advance(count, int(tested.sum()), float(stakes[:count] @ tested))
        if verdict:
            self._accept(bidder, verdict, stakes[count - 1])

    def _sell_together(self, bidder: Bidder) -> None:
        """Test a whole lot at one level, and let the strongest enter first.

        The rest must pass again beside it, which keeps its stand-ins out.
        """
        assert bidder.lot is not None
        lot, stake = bidder.lot, float(bidder.stakes(1)[0])
        scores = self._score(lot, level_for(stake))
        bidder.last_level, tested = scores.level, int(scores.is_tested.sum())
        if isinstance(lot, TermLot):
            self._sales.append((lot.space.terms, np.broadcast_to(stake, len(lot))))
        bidder.advance(len(lot), tested, stake * tested)
        while not self.path.obstacle():
            waiting = iter(scores.order.tolist())
            verdict = next(
                filter(None, (self._passing(lot, i, stake) for i in waiting)), None
            )
            if verdict is None:
                return
            self._accept(bidder, verdict, stake)
            if not len(rest := np.fromiter(waiting, int)):
                return
            lot = lot.subset(rest)
            scores = self._score(lot, level_for(stake))

    def _score(self, lot: Lot, level: float) -> _Scores:
        fit = self.path.fit
        reach = max(level, 1e-300) if self.judge.test.screened else 1.0
        gain, rank = lot.gains(self.judge, reach)
        rank[rank > fit.df_resid - MIN_DF_RESID] = 0
        order = shortlist(fit, gain, rank, reach, lot.unscreened(self.judge))
        # Of twins, the earlier in the stream wins.
        rounded = np.round(np.log(np.maximum(gain[order], 1e-300)), 9)
        runs = np.cumsum(np.diff(rounded, prepend=np.inf) != 0)
        return _Scores(lot, fit, level, order[np.lexsort((order, runs))], rank > 0)

    def _passing(self, lot: Lot, index: int, stake: Floats | float) -> Verdict | None:
        if not stake > 0:
            return None
        verdict = lot.verdict(self.judge, index, float(level_for(stake)))
        if verdict.passes:
            verdict = verdict._replace(term=lot.term(index))
            has_room = self.path.extended(verdict.term).df_resid >= MIN_DF_RESID
            return verdict if has_room else None
        if verdict.df and (
            not self.nearest_miss or verdict.log_p < self.nearest_miss[1].log_p
        ):
            self.nearest_miss = lot.label(index), verdict
        return None

    def _accept(self, bidder: Bidder, verdict: Verdict, stake: float) -> None:
        """A test that rejects costs nothing, and earns α."""
        self._write_ledgers()
        term = verdict.term
        dowry = FOUNDING_SHARE * self._alpha * (len(term) < self._max_degree)
        bidder.earn(stake + self._alpha - dowry)
        if dowry:
            name = f"products of {self.path.space.label(term)}"
            self.bidders.append(
                Bidder(name, lambda: self._higher_products(term), dowry)
            )
        wealth = sum(each.wealth for each in self.bidders)
        details = {**verdict.details, "expert": bidder.name, "wealth": wealth}
        self.path.add(verdict._replace(details=details))
        self.nearest_miss = None
        self._offered.clear()
        for each in self.bidders:
            each.wake()

    def _higher_products(self, term: Term) -> Iterator[Lot | None]:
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
            yield TermLot(base, terms) if atoms else None
