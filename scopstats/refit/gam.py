"""Additive models: a smooth for each variable, a tensor for each product."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.features.design import Values
from scopstats.features.variables import spread
from scopstats.formula.terms import Term
from scopstats.model.outcome import Outcome
from scopstats.refit.base import Refit
from scopstats.refit.description import selection_note
from scopstats.refit.effect_plots import effect_plots
from scopstats.refit.effects import Effects
from scopstats.refit.linear import LinearRefit
from scopstats.refit.smoother import Piece, Smoother
from scopstats.refit.training import Training
from scopstats.render.axes import Axes
from scopstats.render.blocks import Block, Notes, Table
from scopstats.render.numbers import p_text, statistic_text

MIN_DISTINCT = 5  # values that a variable needs to be smoothed
_MAX_COEFS = 600
_CUBIC = 4  # the fewest basis functions of a cubic spline


class _Sizes(NamedTuple):
    """Basis functions for a smooth and for a tensor's margin; 0 means linear."""

    smooth: int
    margin: int


_SIZES = [
    _Sizes(*each)
    for each in ((20, 6), (15, 5), (10, 5), (10, 4), (6, 4), (10, 0), (6, 0), (4, 0))
]


def coefficient_budget(outcome: Outcome) -> float:
    """pygam is silently wrong once coefficients outnumber rows; stay well short."""
    rows = len(outcome.y)
    if outcome.is_logistic:
        rows = min(rows, 4 * min(outcome.y.sum(), rows - outcome.y.sum()))
    return 0.7 * rows


def spline(feature: int, values: Floats, size: int) -> Any:
    """A cubic P-spline, linear over far outliers, which would take all its knots."""
    import pygam

    low, high = np.quantile(values, [0.05, 0.95])
    edges = np.clip([2 * low - high, 2 * high - low], values.min(), values.max())
    if low == high:
        edges = np.array([values.min(), values.max()])
    return pygam.s(feature, n_splines=size, lam=1.0, edge_knots=edges)


class SmoothRefit(Refit):
    """A refit through pygam."""

    _smoother: Smoother

    def features(self, values: Values, n_rows: int) -> Floats:
        """The n × p matrix that pygam sees."""
        raise NotImplementedError

    def _fit(self, pieces: Sequence[Piece], linear: LinearRefit) -> None:
        features = self.features(self._training.values, len(self._outcome.y))
        # A normal prior with sd 4, where the likelihood alone has no maximum.
        ridge = 1 / 16 if linear.estimates.separated.any() else 0.0
        self._smoother = Smoother(pieces, features, self._outcome, ridge)
        self._eta, self.df, self._is_ridged = (
            self._smoother.eta,
            self._smoother.edf,
            ridge > 0,
        )

    @property
    def result(self) -> Any:
        return self._smoother.gam

    @property
    def table(self) -> pd.DataFrame:
        return self._table.copy()

    @cached_property
    def _table(self) -> pd.DataFrame:
        return self._smoother.table()

    def _predict(self, values: Values, n_rows: int) -> Floats:
        return self._smoother.predict(self.features(values, n_rows))

    def _prediction_sd(self, values: Values, n_rows: int) -> Floats:
        return self._smoother.prediction_sd(self.features(values, n_rows))

    def _body(self) -> list[Block]:
        rows = [
            [name, str(size), f"{edf:.1f}", statistic_text(f), p_text(p)]
            for name, size, edf, _, f, p in self._table.itertuples()
        ]
        if not rows:
            return [Notes(["The model has an intercept only."])]
        notes = [
            "Each row is what its term adds to those above it; an edf of 1 is a "
            "straight line. The tests are approximate."
        ]
        if self._is_ridged:
            notes.append("Separation: a weak penalty keeps the estimates finite.")
        if self._outcome.clusters is not None:
            notes.append("pygam takes no account of the clusters.")
        if self._outcome.is_weighted:
            notes.append("The tests and the smoothing treat the weights as precisions.")
        header = ["", "Basis", "edf", "F", "p"]
        return [Table(header, rows), Notes([*notes, selection_note(self._training)])]


class GamRefit(SmoothRefit):
    """pygam's features are the variables, then the columns that stay linear."""

    _title = "GAM"

    def __init__(self, training: Training, linear: LinearRefit) -> None:
        self._training, self._outcome = training, training.sample.outcome
        variables = training.design.variables
        self._atoms = [i for i, each in variables.items() if len(each.mean) <= 1]
        self._distinct = {i: len(np.unique(training.values[i])) for i in self._atoms}
        self._estimable = np.flatnonzero(linear.estimates.estimable[1:])
        budget = coefficient_budget(self._outcome)
        plans = (self._plan(sizes) for sizes in _SIZES)
        affordable = min(budget, _MAX_COEFS + len(self._estimable))
        plan = next((p for p in plans if self._size(p) < affordable), None)
        plan = plan or dict.fromkeys(training.terms)
        self._linear = [
            i
            for term, margins in plan.items()
            if not margins
            for i in self._columns_of(term)
        ]
        columns = training.design.matrix(training.values, len(self._outcome.y))[
            self._linear
        ]
        self._centre = columns.mean(axis=1, keepdims=True)
        self._scale = spread(columns - self._centre)[:, None]
        pieces = [self._piece(term, margins) for term, margins in plan.items()]
        self._fit([piece for piece in pieces if piece.terms], linear)

    def _columns_of(self, term: Term) -> list[int]:
        columns = self._training.design.columns
        return [i for i in self._estimable.tolist() if columns[i].term == term]

    def _is_smoothable(self, atom: int) -> bool:
        is_factor = self._training.design.variables[atom].is_factor
        return not is_factor and self._distinct.get(atom, 0) >= MIN_DISTINCT

    def _plan(self, sizes: _Sizes) -> dict[Term, list[int] | None]:
        """For each piece, its variables' basis sizes; None if it stays linear."""
        plan: dict[Term, list[int] | None] = {}
        for term in sorted(self._training.terms, key=lambda term: len(set(term))):
            atoms = tuple(dict.fromkeys(term))
            smooth = [atom for atom in atoms if self._is_smoothable(atom)]
            size = sizes.smooth if len(atoms) == 1 else sizes.margin
            size = size if len(atoms) < 3 else min(size, _CUBIC)
            is_factor = (
                len(term) == 1 and self._training.design.variables[term[0]].is_factor
            )
            # A power of a variable that is not smoothed needs its own column.
            covered = all(
                a in smooth or (a in self._distinct and term.count(a) == 1)
                for a in atoms
            )
            if covered and (is_factor or (size and smooth and len(atoms) <= 3)):
                plan[atoms] = [
                    min(size, self._distinct[a])
                    if a in smooth
                    else len(self._training.design.variables[a].levels) or 1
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
        import pygam

        design = self._training.design
        if not sizes:
            places = [
                len(self._atoms) + self._linear.index(i) for i in self._columns_of(term)
            ]
            return Piece(
                design.label(term), [pygam.l(i, penalties=None) for i in places]
            )
        margins = []
        for atom, size in zip(term, sizes, strict=True):
            place = self._atoms.index(atom)
            if self._is_smoothable(atom):
                margins.append(spline(place, self._training.values[atom], size))
            else:
                kind = pygam.f if design.variables[atom].is_factor else pygam.l
                margins.append(kind(place, penalties=None))
        names = ", ".join(design.label((atom,)) for atom in term)
        if len(term) > 1:
            return Piece(f"te({names})", [pygam.te(*margins)], True)
        is_smooth = self._is_smoothable(term[0])
        return Piece(f"s({names})" if is_smooth else names, margins, is_smooth)

    def _plots(self) -> dict[str | None, Callable[[Axes | None], Axes]]:
        effects = Effects(self._training, self._contrast)
        return effect_plots(effects, self._training.frame.columns, self.effect_label)

    def _contrast(self, *frames: pd.DataFrame) -> tuple[Floats, Floats]:
        encode = self._training.design.encode
        return self._smoother.contrast(
            *(self.features(encode(f), len(f)) for f in frames)
        )

    def features(self, values: Values, n_rows: int) -> Floats:
        design, rows = self._training.design, []
        for atom in self._atoms:
            row = values[atom].ravel()
            if design.variables[atom].is_factor:
                row = np.where(row < 0, np.nan, row)
            elif not self._is_smoothable(atom):
                centred = self._training.values[atom] - design.variables[atom].mean
                row = (row - design.variables[atom].mean) / spread(centred)
            rows.append(row)
        linear = (
            design.matrix(values, n_rows)[self._linear] - self._centre
        ) / self._scale
        return np.vstack([*rows, linear, np.zeros((int(not design.terms), n_rows))]).T
