"""Stepwise selection with honest thresholds."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from scopstats.api.conclusion import select
from scopstats.api.docstrings import with_common_options
from scopstats.api.finding import Finding
from scopstats.api.methods import chance_note, rule_text, text_of_test
from scopstats.api.options import DEFAULT_ALPHA, Options
from scopstats.api.problem import Problem
from scopstats.api.request import Request
from scopstats.checks import check_choice, check_level, refuse_idle
from scopstats.formula.namespace import callers_namespace
from scopstats.inference.catalogue import TESTS, choose_test
from scopstats.inference.tails import log_chi2_tail
from scopstats.multitest.rules import THRESHOLD_RULES, Rule
from scopstats.results.record import Method
from scopstats.results.selection import Selection
from scopstats.search.criterion import CRITERIA, CriterionSearch
from scopstats.search.judges import Judge
from scopstats.search.loop import add_and_delete, hearing
from scopstats.search.path import Path

_TITLES = {
    "both": "Stepwise selection",
    "forward": "Forward selection",
    "backward": "Backward selection",
}


@with_common_options
def stepwise(
    formula: str,
    data: Any,
    *,
    rule: str = "adaptive",
    test: str = "auto",
    direction: str = "both",
    start: str | None = None,
    alpha: float = DEFAULT_ALPHA,
    alpha_drop: float | None = None,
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
    options = Options.among(locals())
    check_choice("rule", rule, THRESHOLD_RULES + CRITERIA)
    check_choice("test", test, ("auto", *TESTS))
    check_choice("direction", direction, _TITLES)
    has_no_level = rule in ("ric", *CRITERIA)
    refuse_idle(
        f"to rule={rule!r}",
        alpha=has_no_level and alpha != DEFAULT_ALPHA,
        alpha_drop=has_no_level and alpha_drop is not None,
        test=rule in CRITERIA and test != "auto",
    )
    refuse_idle(
        f"to a {direction} search",
        alpha_drop=direction == "forward" and alpha_drop is not None,
        max_terms=direction == "backward" and max_terms is not None,
    )
    if direction == "backward" and alpha_drop is not None:
        refuse_idle(
            "to a backward search with alpha_drop=", alpha=alpha != DEFAULT_ALPHA
        )
        check_level("alpha_drop", alpha_drop)
        options = replace(options, alpha=min(alpha, alpha_drop))
    alpha_drop = options.drop_level(alpha_drop)
    request = Request(formula, data, options, callers_namespace(), start)
    request = request._replace(as_r_step=rule in CRITERIA and hierarchy == "strict")
    from_all = direction == "backward" and start is None
    return select(
        request, partial(_search, rule, test, direction, alpha_drop, from_all)
    )


def _search(
    rule: str,
    test: str,
    direction: str,
    alpha_drop: float,
    from_all: bool,
    problem: Problem,
) -> Finding:
    path = problem.path()
    if from_all:
        path.begin_with_all()
    else:
        path.begin_with(problem.start, "selected")
    if rule in CRITERIA:
        finding = _by_criterion(path, rule, direction)
    else:
        thresholds = Rule(rule, problem.options.alpha, alpha_drop, len(problem.space))
        finding = _by_test(path, thresholds, test, direction)
    if direction == "backward":
        path.stop_reason = (
            "every remaining term passes" if path.selected else "no term passes"
        )
    return finding._replace(checks_curvature=True)


def _by_criterion(path: Path, name: str, direction: str) -> Finding:
    search = CriterionSearch(path, name)
    search.run(direction)
    level = float(np.exp(log_chi2_tail(search.penalty, 1)))
    notes = [chance_note(level, len(path.space))]
    if path.fit.outcome.clusters is not None:
        notes.append(f"{name.upper()} takes no account of the clusters.")
    method = Method(_TITLES[direction], [("Rule", name.upper())], notes, [name])
    return Finding(path, method, search.hearing)


def _by_test(path: Path, rule: Rule, test: str, direction: str) -> Finding:
    judge = Judge(path, choose_test(test, path.fit.outcome))
    add_and_delete(judge, rule, direction)
    level = rule.alpha_drop if direction == "backward" else rule.alpha
    facts = [("Rule", rule_text(rule, level)), ("Test", text_of_test(judge.test))]
    notes = [chance_note(level, rule.n_tests)] * (rule.name == "fixed")
    method = Method(_TITLES[direction], facts, notes)
    return Finding(path, method, partial(hearing, judge, rule))
