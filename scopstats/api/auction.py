"""Sequential selection by alpha-investing, among competing experts."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Unpack

from scopstats.api.common import select, with_common_options
from scopstats.api.selection import Selection
from scopstats.checks import check_choice, check_count
from scopstats.errors import ScopError
from scopstats.formula.terms import MAX_DEGREE
from scopstats.inference.catalogue import TESTS
from scopstats.options import CommonOptions, Options
from scopstats.search.auction.experts import Expert
from scopstats.search.auction.search import AuctionSearch


@with_common_options()
def auction(
    formula: str,
    data: Any,
    *,
    test: str = "auto",
    experts: Expert | Iterable[Expert] | None = None,
    max_degree: int = 4,
    **common: Unpack[CommonOptions],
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
    options = Options.of(common, is_open_ended=True, is_textbook=test == "classical")
    check_choice("test", test, ("auto", *TESTS))
    check_count("max_degree", max_degree, least=1)
    if max_degree > MAX_DEGREE:
        raise ScopError(
            f"max_degree={max_degree} is too high; the limit is {MAX_DEGREE}."
        )
    search = partial(
        AuctionSearch, test=test, experts=_as_list(experts), max_degree=max_degree
    )
    return select(formula, data, options, search)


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
