"""What the selection functions share: their common options, and how they run."""

import inspect
import re
from collections.abc import Callable, Collection, Hashable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from inspect import Parameter
from typing import Any, TypeVar

import pandas as pd

from scopstats.api.rerun import Rerun
from scopstats.api.selection import Selection
from scopstats.data.frames import as_frame
from scopstats.dependence import DEPENDENCES
from scopstats.errors import ScopError
from scopstats.families import FAMILIES
from scopstats.formula.namespace import Namespace, callers_namespace
from scopstats.nonlinear.curvature import curvature_check
from scopstats.options import CommonOptions, Options
from scopstats.review.leftover import leftover_check
from scopstats.review.run import reviewed_search
from scopstats.search.adjusting import moved_by_confounders
from scopstats.search.problem import Problem
from scopstats.search.progress import Progress
from scopstats.search.record import Deferred
from scopstats.search.search import Search

_Function = TypeVar("_Function", bound=Callable[..., object])

_INPUTS = """formula : str
        The response and the candidates, as in ``"y ~ (x1 + ... + x12)**2"``.
    data : DataFrame
        A pandas, Polars or Dask frame, or a dict of columns. It is never modified."""

_FAMILIES = ", ".join(f'"{name}"' for name in ("auto", *FAMILIES))
_COMMON = f"""alpha : float, default 0.05
        The level that the rule spends.
    keep : str, optional
        Terms forced into every model, as in ``"age + region"``.
    hierarchy : {{"parents", "strict", "none"}}
        "parents": a product is tested centred, and brings its lower-order terms.
        "strict": it may enter only after them. "none": it stands alone, uncentred.
    squares : bool, default True
        Whether ``**k`` yields powers as well as products.
    missing : {{"indicator", "drop", "raise"}}
        "indicator" fills a numeric column with its mean and adds the candidate
        ``is_missing(x)``; a factor gains a level. Rows with no response are dropped.
    family : {{{_FAMILIES}}}
        "auto" is Poisson for counts or events with an offset ``log(t)``; binomial for
        a response with two values; ordinal for more ordered categories, and multinomial
        for unordered ones; else Gaussian. ``Surv`` and ``cbind`` imply their own.
    event : optional
        The value of a binary response to model; by default the larger or the last.
        In ``Surv``, the value that marks an event.
    bounds : (float, float), optional
        Known limits of the response, for Bennett's bound.
    weights : str, optional
        The column of sampling weights.
    frequency : str, optional
        The column that says for how many identical rows each one stands.
    wild : {{"set aside", "keep"}}
        What to do with a value, such as 9999, that lies far beyond the rest of its
        column. The report names each one that is set aside.
    holdout : float, optional
        A share of the rows to keep from the search. The model and its refits are
        estimated on them, so that their p-values are valid after selection.
    max_terms : int, optional
        Stop after this many selected terms.
    seed : int or numpy.random.Generator, default 0
        For anything random; the same call gives the same result.
    progress : {{"auto", True, False}}
        "auto" shows a bar in a terminal or notebook once a run proves slow."""


def with_common_options(
    without: Collection[str] = (),
) -> Callable[[_Function], _Function]:
    return partial(_spelt_out, without)


def _spelt_out(without: Collection[str], function: _Function) -> _Function:
    """Spell out `**options` in the function's signature and its docstring."""
    text = function.__doc__ or ""
    # Python 3.13 strips the indentation of docstrings.
    indent = "\n    " if "\n    {inputs}" in text else "\n"
    common = _COMMON + "".join(
        f"\n    {name} : str, optional\n        {kind.option_doc}"
        for name, kind in DEPENDENCES.items()
    )
    entries = re.split(r"\n    (?=\w)", common)
    common = "\n    ".join(e for e in entries if e.split()[0] not in without)
    for name, part in (("{inputs}", _INPUTS), ("{common}", common)):
        text = text.replace(name, part.replace("\n    ", indent))
    function.__doc__ = text
    signature = inspect.signature(function)
    kinds = dict.fromkeys(DEPENDENCES, Hashable) | CommonOptions.__annotations__
    *own, _ = signature.parameters.values()
    own += [
        Parameter(
            name,
            Parameter.KEYWORD_ONLY,
            default=getattr(Options, name, None),
            annotation=kinds[name],
        )
        for name in {**CommonOptions.__annotations__, **kinds}
        if name not in without
    ]
    function.__signature__ = signature.replace(parameters=own)  # type: ignore[attr-defined]
    return function


def select(
    formula: str, data: Any, options: Options, kind: Callable[[Problem], Search]
) -> Selection:
    """Run a search. Only a public function may call this, as it reads its caller's
    variables."""
    if isinstance(data, str) and not isinstance(formula, str):
        raise ScopError("The formula comes first, and then the data. Swap them.")
    frame, namespace = as_frame(data), callers_namespace(depth=2)
    same_options = replace(options, seed=deepcopy(options.seed))
    with Progress(options.progress) as bar:
        problem = partial(Problem, formula, frame, namespace=namespace, progress=bar)
        search = reviewed_search(problem, options, kind)
    record = replace(search.record(), adjusted=moved_by_confounders(search))
    if search.checks_curvature and (check := curvature_check(search.path)):
        record = replace(record, curvature=Deferred(check))
    if search.checks_curvature and not search.problem.base.is_remote:
        check = leftover_check(search.path)
        record = replace(record, leftover=Deferred(check) if check else None)
    if isinstance(frame, pd.DataFrame):
        data = frame.copy(deep=False)  # not the values: the caller may add a column
    namespace, findings = Namespace(namespace.used), search.problem.findings
    same_problem = partial(
        Problem, formula, data, namespace=namespace, findings=findings
    )
    rerun = Rerun(same_problem, same_options, kind, record.steps)
    return Selection(record, search.training(), rerun)
