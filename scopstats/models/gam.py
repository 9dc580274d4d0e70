"""Additive models: a smooth for each variable, a tensor for each product."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.data.design import Design, Values
from scopstats.data.variables import spread
from scopstats.fitting.outcome import Outcome
from scopstats.formula.terms import Term
from scopstats.inference.covariance import root_of, standard_errors
from scopstats.models.linear import LinearModel
from scopstats.models.model import CurvedModel, Model
from scopstats.models.pieces import Levels, Line, Margin, Piece, Spline, basis_of
from scopstats.models.pygam_result import pygam_result
from scopstats.models.smoother import Smoother
from scopstats.models.training import Training

MIN_DISTINCT = 5  # values that a variable needs to be smoothed
_MAX_COEFS = 600
_CUBIC = 4  # the fewest basis functions of a cubic spline
# Basis functions for a smooth and for a tensor's margin, best first; 0 means linear.
_SIZES = ((20, 6), (15, 5), (10, 5), (10, 4), (6, 4), (10, 0), (6, 0), (4, 0))


def coefficient_budget(outcome: Outcome) -> float:
    """Well short of the rows, or of what the events can support."""
    return 0.7 * min(
        outcome.family.effective_rows(outcome.y), len(outcome.y) - outcome.n_absorbed
    )


class Features(NamedTuple):
    """What the pieces are functions of: the values of some `atoms`, and then the
    `columns` of the design that stay linear, less `centre` and over `scale`."""

    atoms: Sequence[int]
    columns: Sequence[int]
    centre: Floats
    scale: Floats

    def of(self, design: Design, values: Values, n_rows: int) -> Floats:
        rows = [design.numbers(atom, values) for atom in self.atoms]
        if self.columns:
            rows.append(design.matrix(values, n_rows)[list(self.columns)])
        raw = np.vstack([np.empty((0, n_rows)), *rows])
        return (raw - self.centre[:, None]) / self.scale[:, None]


class AdditiveEquation(NamedTuple):
    features: Features
    pieces: Sequence[Piece]
    coefficients: Floats
    covariance_root: Floats

    def gradients(self, design: Design, values: Values, n_rows: int) -> Floats:
        return basis_of(self.pieces, self.features.of(design, values, n_rows))

    def eta(self, design: Design, values: Values, n_rows: int) -> Floats:
        return self.coefficients @ self.gradients(design, values, n_rows)

    def sd(self, design: Design, values: Values, n_rows: int) -> Floats:
        return standard_errors(
            self.covariance_root, self.gradients(design, values, n_rows)
        )


class SmoothModel(Model):
    """A refit with penalised splines."""

    def _fit(
        self, pieces: Sequence[Piece], features: Floats, linear: LinearModel
    ) -> None:
        # A normal prior with sd 4, where the likelihood alone has no maximum.
        ridge = 1 / 16 if linear.estimates.separated.any() else 0.0
        self.smoother = Smoother(pieces, features, self.outcome, ridge)
        self.eta, self.df = (
            self.smoother.eta,
            self.outcome.n_parameters(self.smoother.fit.edf),
        )

    @cached_property
    def result(self) -> Any:
        return pygam_result(self.smoother)

    @cached_property
    def table(self) -> pd.DataFrame:
        return self.smoother.table(self.smoother.pieces, self.smoother.features)


class AdditiveModel(SmoothModel, CurvedModel):
    title = "GAM"

    def __init__(self, training: Training, linear: LinearModel) -> None:
        self.training, self.outcome = training, training.sample.outcome
        design, n_rows = training.design, len(self.outcome.y)
        atoms = [i for i, each in design.variables.items() if len(each.mean) <= 1]
        self._distinct = {i: len(np.unique(training.values[i])) for i in atoms}
        self._estimable = np.flatnonzero(linear.estimates.estimable[1:])
        budget = coefficient_budget(self.outcome)
        plans = (self._plan(*sizes) for sizes in _SIZES)
        most = _MAX_COEFS / math.prod(self.outcome.family.shape)
        affordable = min(budget, most + len(self._estimable))
        plan = next((p for p in plans if self._size(p) < affordable), None)
        plan = plan or dict.fromkeys(training.terms)
        columns = [
            i for t, sizes in plan.items() if not sizes for i in self._columns_of(t)
        ]
        count = len(atoms) + len(columns)
        features = Features(atoms, columns, np.zeros(count), np.ones(count))
        raw = features.of(design, training.values, n_rows)
        is_raw = [
            design.variables[a].is_factor or self._is_smoothable(a) for a in atoms
        ]
        is_line = ~np.array(is_raw + [False] * len(columns), dtype=bool)
        features.centre[is_line] = raw[is_line].mean(axis=1)
        features.scale[is_line] = spread(raw[is_line] - features.centre[is_line, None])
        self._features = features
        pieces = [self._piece(term, sizes) for term, sizes in plan.items()]
        self._fit(
            [piece for piece in pieces if piece.products],
            features.of(design, training.values, n_rows),
            linear,
        )

    def _columns_of(self, term: Term) -> list[int]:
        columns = self.training.design.columns
        return [i for i in self._estimable.tolist() if columns[i].term == term]

    def _is_smoothable(self, atom: int) -> bool:
        is_factor = self.training.design.variables[atom].is_factor
        return not is_factor and self._distinct.get(atom, 0) >= MIN_DISTINCT

    def _plan(self, single: int, margin: int) -> dict[Term, list[int] | None]:
        """For each piece, its variables' basis sizes; None if it stays linear."""
        variables = self.training.design.variables
        plan: dict[Term, list[int] | None] = {}
        for term in sorted(self.training.terms, key=lambda term: len(set(term))):
            atoms = tuple(dict.fromkeys(term))
            smooth = [atom for atom in atoms if self._is_smoothable(atom)]
            size = single if len(atoms) == 1 else margin
            size = size if len(atoms) < 3 else min(size, _CUBIC)
            is_factor = len(term) == 1 and variables[term[0]].is_factor
            # A power of a variable that is not smoothed needs its own column.
            covered = all(
                a in smooth or (a in self._distinct and term.count(a) == 1)
                for a in atoms
            )
            if covered and (is_factor or (size and smooth and len(atoms) <= 3)):
                plan[atoms] = [
                    min(size, self._distinct[a])
                    if a in smooth
                    else len(variables[a].levels) or 1
                    for a in atoms
                ]
            else:
                plan[term] = None
        return plan

    def _size(self, plan: dict[Term, list[int] | None]) -> int:
        return 1 + sum(
            math.prod(margins) if margins else len(self._columns_of(term))
            for term, margins in plan.items()
        )

    def _piece(self, term: Term, sizes: list[int] | None) -> Piece:
        design, (atoms, columns, *_) = self.training.design, self._features
        if not sizes:
            places = (len(atoms) + columns.index(i) for i in self._columns_of(term))
            return Piece(design.label(term), term, [[Line(i)] for i in places])
        margins: list[Margin] = []
        for atom, size in zip(term, sizes, strict=True):
            place = atoms.index(atom)
            if self._is_smoothable(atom):
                margins.append(Spline.over(place, self.training.values[atom], size))
            else:
                is_factor = design.variables[atom].is_factor
                margins.append(Levels(place, size) if is_factor else Line(place))
        name = ", ".join(design.label((atom,)) for atom in term)
        if len(term) > 1:
            name = f"te({name})"
        elif self._is_smoothable(term[0]):
            name = f"s({name})"
        return Piece(name, term, [margins])

    @cached_property
    def equations(self) -> list[AdditiveEquation]:
        """One for each linear predictor."""
        smoother, rows = self.smoother, np.atleast_2d(self.smoother.coefficients)
        roots = np.hsplit(root_of(smoother.covariance(smoother.influence())), len(rows))
        return [
            AdditiveEquation(self._features, smoother.pieces, row, root)
            for row, root in zip(rows, roots, strict=True)
        ]
