"""Ridge regression in which each kind of column has its own variance."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from scopstats.arrays import Floats, Ints
from scopstats.fitting.outcome import Outcome
from scopstats.inference.covariance import root_of
from scopstats.models.penalised import PenalisedFit, Penalty, Smoothing
from scopstats.tolerances import TINY

_SMOOTHING = Smoothing(least=1e-6, most=1e7, start=1.0, tolerance=0.01)
_DRAWS, _MOST_EXACT = 100, 600  # draws of the coefficients; coefficients
_MOST_NUMBERS = 4_000_000  # in those draws


class _Part(NamedTuple):
    """The columns of one kind. If they outnumber the rows, as many `axes` as there are
    rows stand for them: a ridge has no use for any other direction."""

    columns: Ints
    axes: Floats | None
    places: Ints  # among the columns that are fitted


class Ridge:
    """`basis` is K × n, with the intercept last. `kinds` numbers the others from 0.

    `scores` are those of dependent rows in a simpler model.
    """

    def __init__(
        self, basis: Floats, kinds: Ints, outcome: Outcome, scores: Floats | None
    ) -> None:
        self._outcome, self._size, self._parts = outcome, len(basis), {}
        self._count, n_rows, start = math.prod(outcome.family.shape), basis.shape[1], 0
        is_wide = np.bincount(kinds).max(initial=0) > n_rows
        blocks = []
        for kind in np.unique(kinds).tolist():
            own = places = np.flatnonzero(kinds == kind)
            axes = None
            if is_wide:
                blocks.append(block := basis[own])
                if len(own) > n_rows:
                    sizes, scores_of_rows = np.linalg.eigh(block.T @ block)
                    is_used = sizes > 1e-10 * sizes[-1]
                    roots, rows = np.sqrt(sizes[is_used]), scores_of_rows[:, is_used]
                    axes, blocks[-1] = block @ (rows / roots), (rows * roots).T
                places = np.arange(start, start := start + len(blocks[-1]))
            self._parts[kind] = _Part(own, axes, places)
        self._columns = np.vstack([*blocks, basis[-1:]]) if is_wide else basis
        self._cautions = {k: self._caution(p, scores) for k, p in self._parts.items()}
        self._squares = np.vecdot(self._columns, self._columns)
        least = outcome.family.least_dispersion(outcome.y, outcome.weights)
        self._smoothing = _SMOOTHING._replace(least_dispersion=least)

    def _caution(self, part: _Part, scores: Floats | None) -> float:
        """How much more the scores of a kind vary than on independent rows."""
        dependence = self._outcome.dependence
        if scores is None:
            return 1.0
        parts = self._columns[part.places[:200]] * scores
        apart, together = (
            (each**2).sum() for each in (parts, dependence.in_units().total(parts))
        )
        return max(float(together / max(apart, TINY)), 1.0)

    def fitted(
        self,
        groups: Sequence[Sequence[int]],
        near: "Shrunken | None" = None,
        start: float | None = None,
    ) -> "Shrunken":
        """Each of the `groups` of kinds has one variance. Any other kind has none."""
        groups = [[kind for kind in each if kind in self._parts] for each in groups]
        groups = [group for group in groups if group]
        places = np.arange(self._count * len(self._columns)).reshape(self._count, -1)
        known = near.weights if near else {}
        penalties, units, starts = [], [], []
        for group in groups:
            own = np.hstack([self._parts[kind].places for kind in group])
            # So that a weight of 1 halves the coefficient of a typical column.
            units.append(unit := max(self._squares[own].mean(), TINY))
            penalty = Penalty.of(
                places[:, own], unit * sparse.eye_array(len(own)), len(own)
            )
            penalties.append(
                penalty._replace(caution=max(self._cautions[k] for k in group))
            )
            starts.append(known.get(group[0], _SMOOTHING.start * unit) / unit)
        fixed = np.zeros(places.shape)
        for kind in self._parts.keys() - {kind for group in groups for kind in group}:
            own = self._parts[kind].places
            fixed[:, own] = 1e9 * self._squares[own].max()
        fit = PenalisedFit(
            self._columns,
            penalties,
            self._outcome,
            np.diag(fixed.ravel()),
            np.full(len(starts), start) if start else np.clip(starts, 0.01, 100),
            self._smoothing,
            near.fit if near else None,
        )
        weights = zip(groups, fit.smoothing * units, strict=True)
        by_kind = {kind: weight for group, weight in weights for kind in group}
        scales = [penalty.rank for penalty in penalties] @ np.log(units) / 2
        return Shrunken(fit, by_kind, fit.log_evidence + float(scales))

    def expanded(self, beta: Floats) -> Floats:
        """From the fitted columns, along the last axis, to those of the basis."""
        beta = beta.reshape(*beta.shape[:-1], self._count, -1)
        whole = np.zeros((*beta.shape[:-1], self._size))
        for columns, axes, places in self._parts.values():
            own = beta[..., places]
            whole[..., columns] = own if axes is None else own @ axes.T
        whole[..., -1] = beta[..., -1]
        return whole

    def covariance_root(self, fits: Sequence["Shrunken"], shares: Floats) -> Floats:
        """R × linear predictors × K, of the posterior. That of many coefficients is
        too large to keep, so some draws from it stand for it."""
        pairs = list(zip(fits, shares, strict=True))
        covariance = sum(
            share * each.fit.dispersion * each.fit.inverse for each, share in pairs
        )
        # The fits also differ among themselves.
        betas = np.array([each.fit.beta for each in fits])
        gaps = (betas - shares @ betas) * np.sqrt(shares)[:, None]
        caution = np.mean([*self._cautions.values()] or [1])
        root = root_of(caution * covariance + gaps.T @ gaps)
        size = self._count * self._size
        if size <= _MOST_EXACT and self._size == len(self._columns):
            return self.expanded(root)
        rng = np.random.default_rng(0)
        count = int(np.clip(_MOST_NUMBERS // size, 20, _DRAWS))
        draws = self.expanded(rng.standard_normal((count, len(root))) @ root)
        for kind, (columns, axes, _) in self._parts.items():
            if axes is not None:  # the rows say nothing of the other directions
                variance = sum(
                    s * f.fit.dispersion / f.weights.get(kind, np.inf) for f, s in pairs
                )
                prior = rng.normal(
                    0, np.sqrt(variance), (count, self._count, len(columns))
                )
                draws[..., columns] += prior - prior @ axes @ axes.T
        return draws / np.sqrt(count)


class Shrunken(NamedTuple):
    fit: PenalisedFit
    weights: dict[int, float]  # of the squared coefficients, by kind
    log_evidence: float
