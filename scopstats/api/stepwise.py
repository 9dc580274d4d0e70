"""Stepwise selection with honest thresholds."""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from scopstats.api.common import select, with_common_options
from scopstats.api.selection import Selection
from scopstats.checks import check_choice, check_level, refuse_idle
from scopstats.inference.catalogue import TESTS
from scopstats.multitest.rules import THRESHOLD_RULES
from scopstats.options import DEFAULT_ALPHA, CommonOptions, Options
from scopstats.search.criterion import CRITERIA, CriterionSearch
from scopstats.search.path import DIRECTIONS
from scopstats.search.thresholds import StepwiseSearch


@with_common_options()
def stepwise(
    formula: str,
    data: Any,
    *,
    rule: str = "adaptive",
    test: str = "auto",
    direction: str = "both",
    start: str | None = None,
    alpha_drop: float | None = None,
    **common: Unpack[CommonOptions],
) -> Selection:
    """Select terms one at a time, at thresholds that allow for the size of the search.

    Parameters
    ----------
    {inputs}
    rule : {"adaptive", "bonferroni", "ric", "fixed", "aic", "bic"}
        With m candidates and q selected, a term enters at p ≤ α(q + 1)/m, at α/m, at
        t² > 2 log m, at α, or when the criterion falls.
    test : {"auto", "robust", "classical", "white", "rank", "bennett", "saddlepoint"}
        "auto" is the saddlepoint test for a binary response, unless its weights vary
        within a class; else the robust one.
    direction : {"both", "forward", "backward"}
        Whether terms may enter, leave or both.
    start : str, optional
        The terms to start from; by default none, or all for a backward search.
    alpha_drop : float, optional
        The level at which a term may stay; by default twice `alpha`.
    {common}

    Returns
    -------
    Selection

    Examples
    --------
    >>> from scopstats import simulate, stepwise
    >>> market = simulate.stock_market().data  # nothing but noise
    >>> formula = "y ~ (x1 + ... + x12)**2"
    >>> stepwise(formula, market).selected
    []
    >>> len(stepwise(formula, market, rule="aic", hierarchy="none").selected) > 20
    True
    """
    is_textbook = rule in CRITERIA or test == "classical"
    options = Options.of(common, start=start, is_textbook=is_textbook)
    check_choice("rule", rule, THRESHOLD_RULES + CRITERIA)
    check_choice("test", test, ("auto", *TESTS))
    check_choice("direction", direction, DIRECTIONS)
    has_no_level = rule in ("ric", *CRITERIA)
    refuse_idle(
        f"to rule={rule!r}",
        alpha=has_no_level and options.alpha != DEFAULT_ALPHA,
        alpha_drop=has_no_level and alpha_drop is not None,
        test=rule in CRITERIA and test != "auto",
    )
    refuse_idle(
        f"to a {direction} search",
        alpha_drop=direction == "forward" and alpha_drop is not None,
        max_terms=direction == "backward" and options.max_terms is not None,
    )
    if direction == "backward" and alpha_drop is not None:
        refuse_idle(
            "to a backward search with alpha_drop=",
            alpha=options.alpha != DEFAULT_ALPHA,
        )
        check_level("alpha_drop", alpha_drop)
        options = replace(options, alpha=min(options.alpha, alpha_drop))
    alpha_drop = options.drop_level(alpha_drop)
    if rule not in CRITERIA:
        search = partial(
            StepwiseSearch,
            rule=rule,
            alpha_drop=alpha_drop,
            direction=direction,
            test=test,
        )
        return select(formula, data, options, search)
    # Under a strict hierarchy it is R's `step`, which takes no terms but the formula's.
    options = replace(options, adds_parents=options.hierarchy != "strict")
    return select(
        formula, data, options, partial(CriterionSearch, name=rule, direction=direction)
    )
