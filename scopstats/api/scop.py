"""Minster's SCOP: stepwise correlation optimisation."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from scopstats.api.conclusion import select
from scopstats.api.docstrings import with_common_options
from scopstats.api.finding import Finding
from scopstats.api.methods import chance_note, rule_text, text_of_test
from scopstats.api.nonlinear import nonlinear_scop
from scopstats.api.options import DEFAULT_ALPHA, Options
from scopstats.api.problem import Problem
from scopstats.api.request import Request
from scopstats.checks import check_choice, check_count, check_flag, refuse_idle
from scopstats.errors import ScopError
from scopstats.formula.namespace import callers_namespace
from scopstats.inference.catalogue import choose_test
from scopstats.multitest.rules import Rule
from scopstats.results.record import Method
from scopstats.results.selection import Selection
from scopstats.search.loop import add_and_delete, hearing
from scopstats.search.permutation import Shuffler, familywise
from scopstats.search.scop import MaximumJudge, OwnDistributionJudge, PermutationJudge


@with_common_options
def scop(
    formula: str,
    data: Any,
    *,
    rule: str = "bonferroni",
    permute: str = "residuals",
    permutations: int = 999,
    nonlinear: bool = False,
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
    options = Options.among(locals())
    check_choice("rule", rule, ("bonferroni", "adaptive", "fixed"))
    check_choice("permute", permute, ("residuals", "response"))
    check_count("permutations", permutations, least=1)
    check_flag("nonlinear", nonlinear)
    request = Request(formula, data, options, callers_namespace())
    if nonlinear:
        options.refuse_product_options("to nonlinear=True")
        refuse_idle(
            "to nonlinear=True",
            rule=rule != "bonferroni",
            permute=permute != "residuals",
            permutations=permutations != 999,
            alpha_drop=alpha_drop is not None,
        )
        return select(request, nonlinear_scop)
    always_permutes = rule == "fixed" or permute == "response"
    if always_permutes and cluster is not None:
        raise ScopError(
            "Rows in clusters cannot be shuffled, as rule='fixed' and "
            "permute='response' require. Use the defaults, or stepwise()."
        )
    refuse_idle(
        "to clustered rows", permutations=cluster is not None and permutations != 999
    )
    alpha_drop = options.drop_level(alpha_drop)
    return select(request, partial(_search, rule, permute, permutations, alpha_drop))


def _search(
    rule: str, permute: str, permutations: int, alpha_drop: float, problem: Problem
) -> Finding:
    options, path = problem.options, problem.path()
    thresholds = Rule(rule, options.alpha, alpha_drop, len(problem.space))
    rng = np.random.default_rng(options.seed)
    name = "auto" if permute == "residuals" else "classical"
    judge = (OwnDistributionJudge if rule == "fixed" else MaximumJudge)(
        path,
        choose_test(name, path.fit.outcome),
        Shuffler(problem.space, permute, permutations, rng),
    )
    if not judge.has_bound:
        _check_resolution(thresholds, permutations)
    add_and_delete(judge, thresholds)
    method, hear = _method(judge, thresholds), partial(hearing, judge, thresholds)
    return Finding(path, method, hear, checks_curvature=True)


def _check_resolution(rule: Rule, permutations: int) -> None:
    level = rule.entry_level(0)
    if rule.name != "fixed":
        level = familywise(level, max(rule.n_tests, 1))
    if level * (1 + permutations) < 1 - 1e-9:
        raise ScopError(
            f"With permutations={permutations} no p-value can reach "
            f"alpha={rule.alpha}. Use at least {int(1 / level):,}."
        )


def _method(judge: PermutationJudge, rule: Rule) -> Method:
    shuffler, text = judge.shuffler, rule_text(rule, rule.alpha)
    is_simulated = shuffler.simulates(judge.path.fit)
    draws = f"{shuffler.count:,} {'simulations' if is_simulated else 'permutations'}"
    if not judge.has_bound:
        text += f", on {draws} of the {shuffler.what}"
    elif judge.permutes:
        text += f", sharpened by {draws}"
    elif judge.path.fit.outcome.clusters is not None:
        text += "; clustered rows are not permuted"
    elif judge.path.space.base.is_remote:
        text += "; Dask frames are not permuted"
    else:
        text += "; the search is too large to sharpen by permutation"
    test = text_of_test(judge.test) if shuffler.what == "residuals" else "gain in R²"
    notes = [chance_note(rule.alpha, rule.n_tests)] * (rule.name == "fixed")
    return Method(
        "SCOP selection", [("Rule", text), ("Test", test)], notes, ["decided_by"]
    )
