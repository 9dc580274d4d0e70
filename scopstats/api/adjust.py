"""The effect of one variable, with the others as possible confounders."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np

from scopstats.api.adjustment import Adjustment, Subgroups
from scopstats.api.common import with_common_options
from scopstats.checks import refuse_idle
from scopstats.data.frames import as_frame, fetch
from scopstats.data.subgroups import subgroups
from scopstats.errors import ScopError
from scopstats.formula.namespace import callers_namespace
from scopstats.models.contrasts import Contrasts
from scopstats.models.linear import LinearModel
from scopstats.options import CommonOptions, Options
from scopstats.review.run import reviewed_search
from scopstats.search.adjusting import AdjustingSearch
from scopstats.search.problem import Problem
from scopstats.search.progress import Progress

_IDLE = ("alpha", "holdout", "max_terms", "bounds")


@with_common_options(without=_IDLE)
def adjust(
    formula: str,
    data: Any,
    exposure: str,
    by: Hashable | Sequence[Hashable] = None,
    **common: Unpack[CommonOptions],
) -> Adjustment:
    """Estimate the effect of one variable, with the formula's others as confounders.

    It adjusts for all of them while the rows allow, and else for those that predict
    the response or the exposure. It cannot allow for a confounder that was not
    measured. Leave out any variable that the exposure itself changes.

    Parameters
    ----------
    {inputs}
    exposure : str
        A number, a flag or a factor, as in a formula: ``"treat"``, ``"log(dose)"``.
        Rows that lack it are dropped. Candidates that use it are left out, but
        another lag of it is a variable of its own.
    by : str or list of str, optional
        Columns whose subgroups each get their own estimate. A number with more than
        six values is cut into thirds.
    {common}

    Returns
    -------
    Adjustment

    Examples
    --------
    >>> from scopstats import adjust, load_dataset
    >>> effect = adjust("Surv(rfstime, status) ~ .", load_dataset("gbsg"), "hormon")
    >>> effect.tidy(exponentiate=True)[["estimate", "ci_low", "ci_high"]].round(2)
       estimate  ci_low  ci_high
    0      0.71    0.55     0.92
    """
    refuse_idle("to adjust()", **{name: name in common for name in _IDLE})
    if not isinstance(exposure, str):
        raise ScopError("exposure= takes the name of one variable, as text.")
    options = Options.of(common, exposure=exposure)
    with Progress(options.progress) as bar:
        namespace = callers_namespace(depth=1)
        problem = partial(
            Problem, formula, as_frame(data), namespace=namespace, progress=bar
        )
        search = reviewed_search(problem, options, AdjustingSearch)
        assert isinstance(search, AdjustingSearch)
        names = [] if by is None else by if isinstance(by, list | tuple) else [by]
        same = partial(problem, options, findings=search.problem.findings)
        groups = [_by(name, search, same) for name in dict.fromkeys(names)]
    model, crude = (
        LinearModel(search.training_on(terms))
        for terms in (list(search.roles), [search.exposure])
    )
    space = search.path.space
    terms = [space.label(t) for t in search.roles if t != search.exposure]
    return Adjustment(
        model,
        search.exposure,
        Contrasts.of(crude, search.exposure),
        terms,
        search.confounders,
        search.record(),
        search.poor_overlap(),
        groups,
    )


def _by(name: Hashable, whole: AdjustingSearch, problem: Any) -> Subgroups:
    """Each subgroup has a model of its own, as its confounding may differ too."""
    rows, atoms = whole.problem.sample.rows, whole.problem.base.atoms
    name = whole.problem.scope.column(str(name))
    own = [atoms[whole.exposure[0]], *whole.problem.sample.response.parts]
    if any(name in atom.columns for atom in own):
        raise ScopError(
            f"by={name!r} is the exposure or the response. Name another column."
        )
    groups = subgroups(fetch(rows.frame, [name])[name])
    results: dict[str, Contrasts | None] = {}
    for code, label in enumerate(groups.categories):
        try:
            search = AdjustingSearch(problem(within=groups.codes == code))
            search.run()
            model = LinearModel(search.training())
            results[label] = Contrasts.of(
                model, search.exposure, search.confounders.overfit
            )
        except ScopError:  # too few rows, or the exposure or the response is constant
            results[label] = None
    return Subgroups(str(name), results, np.bincount(groups.codes).tolist())
