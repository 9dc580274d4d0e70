"""The experts with which an auction opens, and the wealth of each."""

from collections.abc import Iterator
from itertools import chain

from scopstats.arrays import Ints
from scopstats.errors import ScopError
from scopstats.formula.terms import degrees
from scopstats.multitest.investing import opening_wealth
from scopstats.search.auction.batches import Batch, TermBatch
from scopstats.search.auction.bidders import Bidder
from scopstats.search.auction.experts import Expert
from scopstats.search.auction.offers import bidder_for
from scopstats.search.auction.powers import PowerStream
from scopstats.search.auction.view import CurrentModel
from scopstats.search.path import Path
from scopstats.search.problem import Problem
from scopstats.tolerances import TIE


def opening_bidders(
    problem: Problem,
    path: Path,
    experts: list[Expert],
    listed: Ints,
    powers: list[PowerStream],
    n_products: int,
) -> list[Bidder]:
    """The user's experts, then those for the formula's `listed` terms and powers."""
    wealth, model = opening_wealth(problem.options.alpha), CurrentModel(problem, path)
    own = _own_bidders(problem, listed, powers, n_products)
    shares = _shares([expert.share for expert in experts] + [None] * len(own))
    for bidder, share in zip(own, shares[len(experts) :], strict=True):
        bidder.wealth = share * wealth
    users = [
        bidder_for(expert, name, share * wealth, problem, model)
        for expert, name, share in zip(experts, _names(experts), shares, strict=False)
    ]
    return users + [bidder for bidder in own if bidder.wealth]


def _own_bidders(
    problem: Problem, terms: Ints, powers: list[PowerStream], n_products: int
) -> list[Bidder]:
    """The experts for the formula's main effects and products, without wealth yet."""
    is_main = degrees(terms) == 1
    mains, listed = (TermBatch(problem.base, terms[m]) for m in (is_main, ~is_main))

    def products() -> Iterator[Batch]:
        return chain([listed], *powers)

    streams = {
        "main effects": (lambda: [mains], len(mains)),
        "products": (products, n_products),
    }
    return [
        Bidder(name, stream, 0.0, size=size, repeats=True)
        for name, (stream, size) in streams.items()
        if size
    ]


def _shares(claims: list[float | None]) -> list[float]:
    left = 1 - sum(claim or 0 for claim in claims)
    if left < -TIE:
        raise ScopError(
            f"The experts' shares add up to {1 - left:g}. Keep them within 1."
        )
    each = left / max(claims.count(None), 1) if left > TIE else 0.0
    return [claim or each for claim in claims]


def _names(experts: list[Expert]) -> list[str]:
    names = ["main effects", "products"]
    for number, expert in enumerate(experts, 1):
        name = str(expert.name or getattr(expert.candidates, "__name__", "favourites"))
        names.append(f"{name} {number}" if name in names else name)
    return names[2:]
