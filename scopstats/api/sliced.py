"""COP and SIRI, the sliced methods with which Minster compares SCOP."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from scopstats.api.conclusion import select
from scopstats.api.docstrings import with_common_options
from scopstats.api.finding import Finding
from scopstats.api.methods import chance_note, rule_text
from scopstats.api.options import DEFAULT_ALPHA, Options
from scopstats.api.problem import Problem
from scopstats.api.request import Request
from scopstats.checks import check_choice, check_count, refuse_idle
from scopstats.errors import ScopError
from scopstats.formula.namespace import callers_namespace
from scopstats.model.families import FAMILIES
from scopstats.multitest.rules import THRESHOLD_RULES, Rule
from scopstats.results.record import Method
from scopstats.results.selection import Selection
from scopstats.search.loop import add_and_delete, hearing
from scopstats.search.sliced import SlicedJudge

_NOTE = (
    "This search tests dependence of any kind, not only in the mean, and assumes "
    "roughly normal predictors. The table is a linear fit to what it chose."
)


@with_common_options
def cop(
    formula: str,
    data: Any,
    *,
    slices: int = 5,
    rule: str = "bonferroni",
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
    options = Options.among(locals())
    request = Request(formula, data, options, callers_namespace())
    return _sliced("cop", slices, rule, request)


@with_common_options
def siri(
    formula: str,
    data: Any,
    *,
    slices: int = 5,
    rule: str = "bonferroni",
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
    options = Options.among(locals())
    request = Request(formula, data, options, callers_namespace())
    return _sliced("siri", slices, rule, request)


def _sliced(name: str, slices: int, rule: str, request: Request) -> Selection:
    options = request.options
    check_count("slices", slices, least=2)
    check_choice("rule", rule, THRESHOLD_RULES)
    refuse_idle("to rule='ric'", alpha=rule == "ric" and options.alpha != DEFAULT_ALPHA)
    options.refuse_product_options(f"to {name}()")
    refuse_idle(
        f"to {name}()",
        weights=options.weights is not None,
        cluster=options.cluster is not None,
    )
    return select(request, partial(_search, name, slices, rule))


def _search(name: str, slices: int, rule: str, problem: Problem) -> Finding:
    options = problem.options
    problem.refuse_products(f"{name}() selects variables")
    if problem.sample.offsets:
        raise ScopError(
            f"{name}() takes no offset. Model the rate instead: I(y / t) ~ ..."
        )
    if 2 * slices > problem.space.n_rows:
        raise ScopError(f"slices={slices} leaves under two rows a slice. Use fewer.")
    thresholds = Rule(rule, options.alpha, options.drop_level(None), len(problem.space))
    # The tests project on the predictors alone, with no family's row weights.
    path = problem.path(replace(problem.sample.outcome, family=FAMILIES["gaussian"]))
    judge = SlicedJudge(path, slices, variances=name == "siri")
    if len(judge.slices) < 2:
        raise ScopError("Ties put the whole response in one slice. Use more slices.")
    add_and_delete(judge, thresholds)
    compared = "means and variances" if name == "siri" else "means"
    facts = [
        ("Rule", rule_text(thresholds, options.alpha)),
        ("Test", f"the {compared} of the predictors in {len(judge.slices)} slices"),
    ]
    notes = [_NOTE] + [chance_note(options.alpha, len(problem.space))] * (
        rule == "fixed"
    )
    method = Method(f"{name.upper()} selection", facts, notes, ["decided_by"])
    hear = partial(hearing, judge, thresholds)
    return Finding(path, method, hear, ranks_by_gain=False)
