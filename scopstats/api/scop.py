"""Minster's SCOP: stepwise correlation optimisation."""

from functools import partial
from typing import Any, Unpack

from scopstats.api.common import select, with_common_options
from scopstats.api.selection import Selection
from scopstats.checks import check_choice, check_count, check_flag, refuse_idle
from scopstats.errors import ScopError
from scopstats.nonlinear.search import RidgeSearch
from scopstats.options import CommonOptions, Options
from scopstats.search.scop import ScopSearch


@with_common_options()
def scop(
    formula: str,
    data: Any,
    *,
    rule: str = "bonferroni",
    permute: str = "residuals",
    permutations: int = 999,
    nonlinear: bool = False,
    alpha_drop: float | None = None,
    **common: Unpack[CommonOptions],
) -> Selection:
    """Select the terms whose combination correlates best with the response.

    Terms enter and leave by permutation test. ``rule="fixed", permute="response"``
    is the algorithm as Minster gives it.

    Parameters
    ----------
    {inputs}
    rule : {"bonferroni", "adaptive", "fixed"}
        The first two refer a term to the best of all candidates in each permutation,
        and so allow for the search. "fixed" refers it to its own permutations.
    permute : {"residuals", "response"}
        What is shuffled. Shuffling the response loses power as R² grows, and assumes
        errors of one variance.
    permutations : int, default 999
        The most shuffles for one test.
    nonlinear : bool, default False
        Find curves and interactions among the listed variables, by fitting a sum of
        splines of sparse indices. It does not permute, and takes no other rule.
    alpha_drop : float, optional
        The level at which a term may stay; by default twice `alpha`.
    {common}

    Returns
    -------
    Selection

    Examples
    --------
    >>> from scopstats import scop, simulate
    >>> data, truth = simulate.minster(2, seed=1)[:2]
    >>> sorted(scop("y ~ .", data).variables) == truth
    True
    >>> sine = simulate.minster(3).data
    >>> sorted(scop("y ~ .", sine, nonlinear=True).variables)
    ['x1', 'x2', 'x6', 'x7']
    """
    is_minsters = rule == "fixed" or permute == "response"
    options = Options.of(common, is_textbook=is_minsters)
    check_choice("rule", rule, ("bonferroni", "adaptive", "fixed"))
    check_choice("permute", permute, ("residuals", "response"))
    check_count("permutations", permutations, least=1)
    check_flag("nonlinear", nonlinear)
    if nonlinear:
        options.refuse_product_options("to nonlinear=True")
        refuse_idle(
            "to nonlinear=True",
            rule=rule != "bonferroni",
            permute=permute != "residuals",
            permutations=permutations != 999,
            alpha_drop=alpha_drop is not None,
        )
        return select(formula, data, options, RidgeSearch)
    for option in options.dependence:
        if is_minsters:
            raise ScopError(
                f"Under {option}= the rows cannot be shuffled, as rule='fixed' and "
                "permute='response' require. Use the defaults, or stepwise()."
            )
        refuse_idle(f"under {option}=", permutations=permutations != 999)
    search = partial(
        ScopSearch,
        rule=rule,
        alpha_drop=options.drop_level(alpha_drop),
        permute=permute,
        count=permutations,
    )
    return select(formula, data, options, search)
