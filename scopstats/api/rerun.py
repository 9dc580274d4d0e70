"""Questions that need the candidates again, which a `Selection` does not keep."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scopstats.api.explain import explain
from scopstats.api.finding import Finding, Search
from scopstats.api.problem import Problem
from scopstats.api.request import Request
from scopstats.arrays import Mask
from scopstats.errors import ScopError
from scopstats.formula.atoms import columns_of
from scopstats.formula.namespace import callers_namespace
from scopstats.model.splitting import balanced_share
from scopstats.results.explanation import Explanation
from scopstats.results.selection import Selection
from scopstats.results.stability import Stability
from scopstats.search.evidence import every_z
from scopstats.search.progress import Progress


class Rerun:
    """`steps` are those of the first run, which a second must repeat."""

    def __init__(
        self,
        request: Request,
        search: Search,
        steps: Sequence[Mapping[str, Any]],
    ) -> None:
        self._request, self._search = request, search
        self._steps = steps

    def _problem(self, within: Mask | None = None) -> Problem:
        options = self._request.options
        options = replace(options, seed=deepcopy(options.seed))
        request = self._request._replace(options=options, within=within)
        return Problem(request, Progress())

    @cached_property
    def _again(self) -> tuple[Problem, Finding]:
        problem = self._problem()
        finding = self._search(problem)
        first, second = (
            [(step["term"], round(step["rsquared"], 7)) for step in steps]
            for steps in (self._steps, finding.path.steps)
        )
        if first != second:
            raise ScopError(
                "The search cannot be repeated: the data, or what an expert offers, "
                "has changed since. Run the selection again."
            )
        return problem, finding

    def explain(self, term: str) -> Explanation:
        problem, finding = self._again
        with problem.also_seeing(callers_namespace(depth=2)):
            return explain(term, problem, finding)

    def every_z(self) -> pd.DataFrame:
        finding = self._again[1]
        if not finding.ranks_by_gain:
            raise ScopError(
                "This search does not rank terms by a linear score, so it has no "
                "half-normal plot. Use plot('path')."
            )
        return every_z(finding.path)

    def stability(
        self,
        runs: int,
        share: float,
        rng: np.random.Generator,
        progress: bool | str,
        own: Selection,
    ) -> Stability:
        outcome = self._again[0].sample.outcome
        own_terms, first = own.terms, self._again[1].path
        # A kept term is in every model, even where a subsample makes it constant.
        forced = [term for term, role in first.roles.items() if role == "kept"]
        kept = list(map(first.space.label, forced))
        kept_columns = columns_of(first.space.base.atoms[a] for t in forced for a in t)
        terms: Counter[str] = Counter(dict.fromkeys(own_terms, 0))
        variables: Counter[Hashable] = Counter(dict.fromkeys(own.variables, 0))
        # An auction numbers its features as it meets them: a:b may come as b:a.
        spellings = {_key(label): label for label in own_terms}
        with Progress(progress, "Subsamples", runs) as bar:
            for run in range(1, runs + 1):
                try:
                    part = balanced_share(outcome, share, rng)
                    path = self._search(self._problem(part)).path
                except ScopError as error:
                    raise ScopError(
                        f"Subsample {run} cannot be searched; try a larger share=. "
                        f"{error}"
                    ) from error
                labels = [*map(path.space.label, path.roles), *kept]
                terms.update({spellings.setdefault(_key(t), t): 1 for t in labels})
                variables.update(dict.fromkeys([*path.variables, *kept_columns], 1))
                bar.update(run)
        unit = "rows" if outcome.clusters is None else "clusters"
        return Stability(
            terms, variables, own_terms, runs, f"{share:.0%} of the {unit}"
        )


def _key(label: str) -> tuple[str, ...]:
    return tuple(sorted(label.split(":")))
