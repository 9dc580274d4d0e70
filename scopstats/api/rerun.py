"""Questions that need the candidates again, which a `Selection` does not keep."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scopstats.api.explain import explain
from scopstats.api.explanation import Explanation
from scopstats.api.stability import Stability
from scopstats.api.validate import validate
from scopstats.api.validation import Validation
from scopstats.arrays import Mask
from scopstats.errors import ScopError
from scopstats.formula.atoms import columns_of
from scopstats.formula.namespace import callers_namespace
from scopstats.models.linear import LinearModel
from scopstats.models.model import Model
from scopstats.models.refits import SHRUNK, refitted
from scopstats.models.shrunk.model import ShrunkModel
from scopstats.options import Options
from scopstats.search.evidence import every_z
from scopstats.search.problem import Problem
from scopstats.search.progress import Progress
from scopstats.search.search import Search


class Rerun:
    """`steps` are those of the first run, which a second must repeat."""

    def __init__(
        self,
        problem: Callable[..., Problem],
        options: Options,
        kind: Callable[[Problem], Search],
        steps: Sequence[Mapping[str, Any]],
    ) -> None:
        self._problem, self._options = problem, options
        self._kind, self._steps = kind, steps

    def _run(self, within: Mask | None = None, **changes: Any) -> Search:
        options = replace(self._options, seed=deepcopy(self._options.seed), **changes)
        search = self._kind(self._problem(options, within=within))
        search.run()
        return search

    @cached_property
    def _search(self) -> Search:
        search = self._run()
        first, second = (
            [(step["term"], round(step["rsquared"], 7)) for step in steps]
            for steps in (self._steps, search.path.steps)
        )
        if first != second:
            raise ScopError(
                "The search cannot be repeated: the data, or what an expert offers, "
                "has changed since. Run the selection again."
            )
        return search

    def explain(self, term: str) -> Explanation:
        with self._search.problem.also_seeing(callers_namespace(depth=2)):
            return explain(term, self._search)

    def shrunk(self, data: Any) -> ShrunkModel:
        self._search.problem.refuse_dask("refit('shrunk')")
        training = self._search.training_with_all()
        return ShrunkModel(training if data is None else training.on(data))

    def every_z(self) -> pd.DataFrame:
        if not self._search.ranks_by_gain:
            raise ScopError(
                "This search does not rank terms by a linear score, so it has no "
                "half-normal plot. Use plot('path')."
            )
        return every_z(self._search.path)

    def validate(
        self,
        folds: int,
        refit: str | None,
        rng: np.random.Generator,
        progress: bool | str,
    ) -> Validation:
        whole = (
            self._search if self._options.holdout is None else self._run(holdout=None)
        )
        whole.problem.refuse_dask("validate()")
        spellings: dict[tuple[str, ...], str] = {}

        def model_on(rows: Mask | None) -> tuple[Model, list[str]]:
            search = whole if rows is None else self._run(rows, holdout=None)
            labels = [spellings.setdefault(_key(t), t) for t in _contents(search)[0]]
            if refit == SHRUNK:
                return ShrunkModel(search.training_with_all()), labels
            model = LinearModel(training := search.training())
            return refitted(refit, training, None, model) if refit else model, labels

        return validate(whole.problem.sample, model_on, folds, rng, progress)

    def stability(
        self,
        runs: int,
        share: float,
        rng: np.random.Generator,
        progress: bool | str,
        own_terms: list[str],
        own_variables: list[Hashable],
    ) -> Stability:
        outcome = self._search.problem.sample.outcome
        # A kept term is in every model, even where a subsample makes it constant.
        kept, kept_columns = _contents(self._search, "kept")
        terms: Counter[str] = Counter(dict.fromkeys(own_terms, 0))
        variables: Counter[Hashable] = Counter(dict.fromkeys(own_variables, 0))
        # An auction numbers its features as it meets them: a:b may come as b:a.
        spellings = {_key(label): label for label in own_terms}
        with Progress(progress, "Subsamples", runs) as bar:
            for run in range(1, runs + 1):
                try:
                    rows = outcome.dependence.split(outcome.events, share, rng)
                    labels, columns = _contents(self._run(rows))
                except ScopError as error:
                    raise ScopError(
                        f"Subsample {run} cannot be searched; try a larger share=. "
                        f"{error}"
                    ) from error
                terms.update(
                    {spellings.setdefault(_key(t), t): 1 for t in labels + kept}
                )
                variables.update(dict.fromkeys(columns + kept_columns, 1))
                bar.update(run)
        part = f"{share:.0%} of the {outcome.dependence.unit_name}"
        return Stability(terms, variables, own_terms, runs, part)


def _contents(search: Search, role: str = "") -> tuple[list[str], list[Hashable]]:
    """The labels and the columns of a model's terms, or of those with one role."""
    space, terms = (
        search.path.space,
        [t for t, r in search.roles.items() if role in ("", r)],
    )
    atoms = (space.base.atoms[atom] for term in terms for atom in term)
    return list(map(space.label, terms)), columns_of(atoms)


def _key(label: str) -> tuple[str, ...]:
    return tuple(sorted(label.split(":")))
