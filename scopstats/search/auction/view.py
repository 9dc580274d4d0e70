"""What an expert's generator sees of the auction."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from scopstats.formula.atoms import Column, columns_of
from scopstats.search.path import Path
from scopstats.search.problem import Problem


class CurrentModel:
    """The model as it stands; its attributes change as terms are accepted.

    Attributes
    ----------
    data : DataFrame
        The rows in use. Features must not be built from its response.
    selected, terms, variables : list
        As on a `Selection`.
    numeric_columns : list
        The numeric columns that the search has read, from the formula or an expert.
    fitted, residuals : Series
        On the scale of the response.
    rng : numpy.random.Generator
        Seeded by the auction's `seed`.
    """

    def __init__(self, problem: Problem, path: Path) -> None:
        self._problem, self._path = problem, path
        self.rng = np.random.default_rng(problem.options.seed)

    @property
    def data(self) -> pd.DataFrame:
        return self._problem.frame.copy(deep=False)

    @property
    def selected(self) -> list[str]:
        return list(map(self._path.space.label, self._path.selected))

    @property
    def terms(self) -> list[str]:
        return list(map(self._path.space.label, self._path.roles))

    @property
    def variables(self) -> list[Hashable]:
        atoms = self._problem.base.atoms
        return columns_of(atoms[atom] for term in self._path.roles for atom in term)

    @property
    def numeric_columns(self) -> list[Hashable]:
        base = self._problem.base
        atoms = (
            base.atoms[i] for i in np.flatnonzero(base.width) if i not in base.codes
        )
        return [atom.name for atom in atoms if isinstance(atom, Column)]

    @property
    def fitted(self) -> pd.Series:
        outcome = self._path.fit.outcome
        if not outcome.family.is_glm:
            outcome.refuse("An expert's use of fitted values", "Use the model's terms.")
        return pd.Series(self._path.fit.mean, self._problem.frame.index, copy=True)

    @property
    def residuals(self) -> pd.Series:
        return self._path.fit.outcome.y - self.fitted
