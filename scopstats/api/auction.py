"""Sequential selection by alpha-investing, among competing experts."""

from collections.abc import Hashable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from scopstats.api.conclusion import select
from scopstats.api.docstrings import with_common_options
from scopstats.api.experts import Expert
from scopstats.api.finding import Finding
from scopstats.api.methods import text_of_test
from scopstats.api.offers import bidder_for
from scopstats.api.options import DEFAULT_ALPHA, Options
from scopstats.api.problem import Problem
from scopstats.api.request import Request
from scopstats.api.view import CurrentModel
from scopstats.arrays import Ints
from scopstats.checks import check_choice, check_count
from scopstats.errors import ScopError
from scopstats.formula.namespace import callers_namespace
from scopstats.formula.terms import (
    MAX_DEGREE,
    Term,
    count_by_kind,
    degrees,
    from_tuples,
)
from scopstats.inference.catalogue import TESTS, choose_test
from scopstats.multitest.investing import opening_wealth
from scopstats.results.record import Account, Method
from scopstats.results.selection import Selection
from scopstats.search.auction.bidders import Bidder
from scopstats.search.auction.lots import Lot, TermLot
from scopstats.search.auction.market import Market
from scopstats.search.auction.powers import PowerStream
from scopstats.search.judges import Judge
from scopstats.search.path import Verdict


@with_common_options
def auction(
    formula: str,
    data: Any,
    *,
    test: str = "auto",
    experts: Expert | Iterable[Expert] | None = None,
    max_degree: int = 4,
    alpha: float = DEFAULT_ALPHA,
    keep: str | None = None,
    hierarchy: str = "parents",
    squares: bool = True,
    missing: str = "indicator",
    family: str = "auto",
    event: Any = None,
    bounds: tuple[float, float] | None = None,
    weights: Hashable = None,
    cluster: Hashable = None,
    holdout: float | None = None,
    max_terms: int | None = None,
    seed: int | np.random.Generator = 0,
    progress: bool | str = "auto",
) -> Selection:
    """Test candidates in sequence, paying for each test and earning from each find.

    One expert offers the formula's main effects and one its products. Each accepted
    term founds another, which offers that term times the variables in the model.
    Large powers are streamed, so ``.**3`` may run over thousands of columns.

    Parameters
    ----------
    {inputs}
    test : {"auto", "robust", "classical", "white", "rank", "bennett", "saddlepoint"}
        As for `stepwise`.
    experts : Expert or list of Expert, optional
        Further experts, which share the opening wealth with the formula's own.
    max_degree : int, default 4
        The highest degree to which products are grown; 1 grows none.
    {common}

    Returns
    -------
    Selection
        Its `experts` gives each expert's tests, discoveries and final wealth.

    Examples
    --------
    >>> from scopstats import auction, simulate
    >>> data = simulate.stock_market(n=500, p=50).data
    >>> data["y"] += data.eval("x1 + x2 + x3 + x1 * x2 + x1 * x2 * x3")
    >>> sorted(auction("y ~ .", data).selected)
    ['x1', 'x1:x2', 'x1:x2:x3', 'x2', 'x3']
    """
    options = Options.among(locals())
    check_choice("test", test, ("auto", *TESTS))
    check_count("max_degree", max_degree, least=1)
    if max_degree > MAX_DEGREE:
        raise ScopError(
            f"max_degree={max_degree} is too high; the limit is {MAX_DEGREE}."
        )
    search = partial(
        _search, test, _as_list(experts), max_degree, opening_wealth(alpha)
    )
    request = Request(formula, data, options, callers_namespace(), open_ended=True)
    return select(request, search)


def _search(
    test: str, experts: list[Expert], max_degree: int, wealth: float, problem: Problem
) -> Finding:
    alpha, squares = problem.options.alpha, problem.options.squares
    powers = [
        PowerStream(problem.base, power, squares, problem.narrow)
        for power in problem.powers
    ]
    listed = problem.space.terms
    for power in powers:
        listed = listed[~power.covers(listed)]
    counts = sum((power.counts() for power in powers), count_by_kind(listed))
    path = problem.path()
    judge = Judge(path, choose_test(test, path.fit.outcome))
    own = _own_bidders(problem, listed, powers, counts.total() - counts["linear"])
    shares = _shares([e.share for e in experts] + [None] * len(own))
    model, bidders = CurrentModel(problem, path), []
    for expert, name, share in zip(experts, _names(experts), shares, strict=False):
        bidders.append(bidder_for(expert, name, share * wealth, problem, model))
    for bidder, share in zip(own, shares[len(experts) :], strict=True):
        bidder.wealth = share * wealth
    market = Market(
        judge, bidders + [b for b in own if b.wealth], alpha, max_degree, squares
    )
    market.run()
    accounts = [
        Account(b.name, b.tests, b.discoveries, b.wealth) for b in market.bidders
    ]
    tests = sum(account.tests for account in accounts)
    facts = [
        ("Rule", f"alpha-investing at {alpha:g}; {tests:,} tests in all"),
        ("Test", text_of_test(judge.test)),
    ]
    ledgers = {b.name: ledger for b, ledger in market.ledgers.items()}
    method = Method("Auction", facts, (), ["expert", "wealth"], accounts, ledgers)
    hear = partial(_hearing, market, own, powers)
    return Finding(
        path, method, hear, nearest_miss=market.nearest_miss, candidates=counts
    )


def _hearing(
    market: Market, own: list[Bidder], powers: list[PowerStream], term: Term
) -> Verdict | None:
    """At the level at which a term entered, or else was last offered."""
    path = market.path
    label = path.space.label(term)
    levels = [step["threshold"] for step in path.steps if step["term"] == label]
    levels.append(market.last_level(term))
    if any(power.covers(from_tuples([term]))[0] for power in powers):
        levels.append(own[-1].last_level)
    level = next(filter(None, levels), None)
    return market.judge.hearing(term, level) if level else None


def _as_list(experts: Any) -> list[Expert]:
    given = [] if experts is None else experts
    given = (
        list(given)
        if isinstance(given, Iterable) and not isinstance(given, str)
        else [given]
    )
    for expert in given:
        if not isinstance(expert, Expert):
            raise ScopError(f"experts= takes Expert objects: write Expert({expert!r}).")
    return given


def _own_bidders(
    problem: Problem, terms: Ints, powers: list[PowerStream], n_products: int
) -> list[Bidder]:
    """The experts for the formula's main effects and products, without wealth yet."""
    is_main = degrees(terms) == 1
    mains, listed = (TermLot(problem.base, terms[m]) for m in (is_main, ~is_main))

    def products() -> Iterator[Lot]:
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
    if left < -1e-9:
        raise ScopError(
            f"The experts' shares add up to {1 - left:g}. Keep them within 1."
        )
    each = left / max(claims.count(None), 1) if left > 1e-9 else 0.0
    return [claim or each for claim in claims]


def _names(experts: list[Expert]) -> list[str]:
    names = ["main effects", "products"]
    for number, expert in enumerate(experts, 1):
        name = str(expert.name or getattr(expert.candidates, "__name__", "favourites"))
        names.append(f"{name} {number}" if name in names else name)
    return names[2:]
