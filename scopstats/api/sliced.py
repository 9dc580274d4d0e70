"""COP and SIRI, the sliced methods with which Minster compares SCOP."""

from collections.abc import Callable
from functools import partial
from typing import Any, Unpack

from scopstats.api.common import select, with_common_options
from scopstats.api.selection import Selection
from scopstats.checks import check_choice, check_count, refuse_idle
from scopstats.multitest.rules import THRESHOLD_RULES
from scopstats.options import DEFAULT_ALPHA, CommonOptions, Options
from scopstats.search.problem import Problem
from scopstats.search.search import Search
from scopstats.search.sliced import SlicedSearch


@with_common_options()
def cop(
    formula: str,
    data: Any,
    *,
    slices: int = 5,
    rule: str = "bonferroni",
    **common: Unpack[CommonOptions],
) -> Selection:
    """Correlation pursuit: select the variables whose means differ between slices of y.

    The formula lists variables, not products. It takes no weights or clusters.

    Parameters
    ----------
    {inputs}
    slices : int, default 5
        The number of slices of the response; fewer if it has fewer values.
    rule : {"bonferroni", "adaptive", "ric", "fixed"}
        As for `stepwise`.
    {common}

    Returns
    -------
    Selection

    Examples
    --------
    >>> from scopstats import cop, simulate
    >>> sorted(cop("y ~ .", simulate.minster(1).data).selected)
    ['x1', 'x2', 'x6', 'x7']
    """
    options = Options.of(common, is_textbook=True)
    return select(formula, data, options, _sliced("cop", slices, rule, options))


@with_common_options()
def siri(
    formula: str,
    data: Any,
    *,
    slices: int = 5,
    rule: str = "bonferroni",
    **common: Unpack[CommonOptions],
) -> Selection:
    """Select the variables whose means or variances differ between slices of y.

    The formula lists variables, not products. It takes no weights or clusters.

    Parameters
    ----------
    {inputs}
    slices : int, default 5
        The number of slices of the response; fewer if it has fewer values.
    rule : {"bonferroni", "adaptive", "ric", "fixed"}
        As for `stepwise`.
    {common}

    Returns
    -------
    Selection

    Examples
    --------
    >>> from scopstats import simulate, siri
    >>> data = simulate.stock_market(n=400).data
    >>> data["y"] += 2 * data.x1 * data.x2
    >>> sorted(siri("y ~ .", data).selected)
    ['x1', 'x2']
    """
    options = Options.of(common, is_textbook=True)
    return select(formula, data, options, _sliced("siri", slices, rule, options))


def _sliced(
    name: str, slices: int, rule: str, options: Options
) -> Callable[[Problem], Search]:
    check_count("slices", slices, least=2)
    check_choice("rule", rule, THRESHOLD_RULES)
    refuse_idle("to rule='ric'", alpha=rule == "ric" and options.alpha != DEFAULT_ALPHA)
    options.refuse_product_options(f"to {name}()")
    refuse_idle(f"to {name}()", **{k: k != "frequency" for k in options.named_columns})
    return partial(SlicedSearch, name=name, slices=slices, rule=rule)
