"""Batches of candidates, each scored against the current fit in a few products."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from scopstats.arrays import BATCH_SIZE, Floats, Ints
from scopstats.errors import ScopError
from scopstats.features.base import Base
from scopstats.features.kernels import scores_and_norms
from scopstats.features.space import Space
from scopstats.features.variables import accurate_mean, spread
from scopstats.formula import terms as algebra
from scopstats.formula.terms import Term
from scopstats.inference.trial import Trial
from scopstats.model.fit import Fit
from scopstats.model.span import ALIAS_SHARE
from scopstats.search.judges import Judge, verdicts_of
from scopstats.search.path import Verdict
from scopstats.search.ranking import least_gain
from scopstats.search.screen import Screen

_NONE = np.zeros(0, dtype=int)


class Lot(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def gains(self, judge: Judge, level: float) -> tuple[Floats, Ints]:
        """Classical gains and ranks. A candidate of rank 0 is not tested, and is free.

        A gain need not be exact if it is too small to pass at `level`.
        """

    @abstractmethod
    def subset(self, indices: Ints) -> "Lot": ...

    @abstractmethod
    def term(self, index: int) -> Term:
        """The candidate as a term over the base, ready to enter the model."""

    @abstractmethod
    def label(self, index: int) -> str: ...

    def unscreened(self, judge: Judge) -> Ints:
        return _NONE

    def verdict(self, judge: Judge, index: int, level: float) -> Verdict:
        verdict = judge.verdict(judge.path.fit, self.term(index), level)
        return judge.given_parents(verdict) if verdict.passes else verdict


class TermLot(Lot):
    """Any terms over the base."""

    def __init__(self, base: Base, terms: Ints) -> None:
        self.space = Space(base, terms)

    def __len__(self) -> int:
        return len(self.space)

    def gains(self, judge: Judge, level: float) -> tuple[Floats, Ints]:
        path = judge.path
        gain, rank = Screen(self.space, path.fit).gains()
        if path.hierarchy == "strict":
            listed = algebra.positions(self.space.terms, path.space.terms)
            rank[(listed >= 0) & ~np.append(path.eligible(), True)[listed]] = 0
            for index in np.flatnonzero(listed < 0).tolist():
                rank[index] *= not path.missing_parents(self.term(index))
        return gain, rank

    def subset(self, indices: Ints) -> Lot:
        return TermLot(self.space.base, self.space.terms[indices])

    def term(self, index: int) -> Term:
        return self.space.term(index)

    def label(self, index: int) -> str:
        return self.space.label(self.term(index))

    def unscreened(self, judge: Judge) -> Ints:
        return judge.unscreened(self.space)


class ProductLot(Lot):
    """Each of some terms times each atom of a tail, from its own `first` on.

    All are single columns. Two matrix products give their scores and norms; only
    those that look promising are then residualised on the model.
    """

    def __init__(self, base: Base, prefixes: Ints, tail: Ints, first: Ints) -> None:
        self._base, self._prefixes, self._tail = base, prefixes, tail
        self._cells = np.flatnonzero(np.arange(len(tail)) >= first[:, None])

    def __len__(self) -> int:
        return len(self._cells)

    def gains(self, judge: Judge, level: float) -> tuple[Floats, Ints]:
        fit, base = judge.path.fit, self._base
        start = base.product_coding.start
        kernel = partial(
            scores_and_norms, start[self._prefixes], start[self._tail, None]
        )
        sums = base.store.total(kernel, np.array([fit.residual, fit.scale]) * fit.scale)
        scores, norms = sums.reshape(2, -1).take(self._cells, axis=1)
        rank = (norms > 1e-18).astype(int)
        gain = scores**2 / np.maximum(norms, 1e-18)
        # This would miss a product that the model already explains by more than
        # two thirds. Uncentred products are often that, so all get the second look.
        is_centred = judge.path.hierarchy == "parents"
        least = least_gain(fit, level) / 3 if is_centred else 0
        doubtful = np.flatnonzero((gain >= least) | (gain < 1e-24 * fit.rss))
        if len(doubtful):
            gain[doubtful], rank[doubtful] = self._exact_gains(judge, doubtful)
        return gain, rank

    def _exact_gains(self, judge: Judge, indices: Ints) -> tuple[Floats, Ints]:
        if len(indices) > len(self) / 30:  # then more matrix products are cheaper
            return self.subset(indices).gains(judge, 1)
        factors = self._base.product_coding.start[self._terms(indices)]
        return column_gains(
            judge.path.fit,
            lambda some: self._base.store.products(factors[some]),
            len(indices),
        )

    def _terms(self, indices: Ints) -> Ints:
        left, right = np.divmod(self._cells[indices], len(self._tail))
        return np.sort(
            np.column_stack([self._prefixes[left], self._tail[right]]), axis=1
        )

    def subset(self, indices: Ints) -> Lot:
        return TermLot(self._base, self._terms(indices))

    def term(self, index: int) -> Term:
        return algebra.as_tuple(self._terms(np.array([index]))[0])

    def label(self, index: int) -> str:
        return self.subset(np.array([index])).label(0)

    def all_terms(self) -> Ints:
        return self._terms(np.arange(len(self)))

    def without(self, removed: Ints) -> "ProductLot":
        if len(removed):
            found = algebra.positions(self.all_terms(), removed)
            self._cells = self._cells[found < 0]
        return self


class BlockLot(Lot):
    """An expert's own features: an n × B matrix, dense or in sparse columns.

    `adopt` makes a base atom of the name and the values of one that is accepted.
    """

    def __init__(
        self, names: Sequence[Any], block: Any, adopt: Callable[[str, Floats], int]
    ) -> None:
        self._names, self._block, self._adopt = names, block, adopt
        self._is_dense = isinstance(block, np.ndarray)

    def __len__(self) -> int:
        return self._block.shape[1]

    def gains(self, judge: Judge, level: float) -> tuple[Floats, Ints]:
        fit, block = judge.path.fit, self._block
        vectors = np.vstack([fit.residual, fit.basis]) * fit.scale
        with np.errstate(all="ignore"):
            if not self._is_dense:
                norms = block.power(2).T @ fit.scale**2
            elif fit.outcome.is_linear and not fit.outcome.is_weighted:
                norms = np.einsum("nb,nb->b", block, block)
            else:
                norms = fit.scale**2 @ np.square(block)
            if not np.isfinite(norms).all():
                name = self.label(int(np.isfinite(norms).argmin()))
                raise ScopError(
                    f"The feature {name} has missing or infinite values. Fill them "
                    "before yielding it."
                )
        sums = vectors @ block
        left = norms - np.einsum("rb,rb->b", sums[1:], sums[1:])
        rank = (norms > 0).astype(int)
        gain = sums[0] ** 2 / np.maximum(left, 1e-300)
        # Far from the origin, or near the model, the difference is mostly rounding.
        doubtful = np.flatnonzero((left < np.sqrt(ALIAS_SHARE) * norms) & (rank > 0))
        gain[doubtful], rank[doubtful] = column_gains(
            fit, lambda some: self._standardised(doubtful[some]), len(doubtful)
        )
        return gain, rank

    def _columns(self, indices: Ints) -> Floats:
        block = self._block[:, indices]
        return (block if self._is_dense else block.toarray()).T

    def _standardised(self, indices: Ints) -> Floats:
        columns = self._columns(indices)
        centred = columns - accurate_mean(columns)[:, None]
        return centred / spread(centred)[:, None]

    def verdict(self, judge: Judge, index: int, level: float) -> Verdict:
        trial = Trial.of_columns(judge.path.fit, self._standardised(np.array([index])))
        return verdicts_of(trial, [()], judge.test(trial).tolist(), level)[0]

    def subset(self, indices: Ints) -> Lot:
        names = [self._names[i] for i in indices.tolist()]
        return BlockLot(names, self._block[:, indices], self._adopt)

    def term(self, index: int) -> Term:
        return (self._adopt(self.label(index), self._columns(np.array([index]))[0]),)

    def label(self, index: int) -> str:
        return str(self._names[index])


def column_gains(
    fit: Fit, build: Callable[[slice], Floats], count: int
) -> tuple[Floats, Ints]:
    """The exact gains and ranks of `count` single columns, built a batch at a time."""
    gain, rank = np.zeros(count), np.zeros(count, dtype=int)
    step = max(1, BATCH_SIZE // 8 // fit.n_rows)
    for first in range(0, count, step):
        some = slice(first, first + step)
        trial = Trial.of_columns(fit, build(some))
        gain[some], rank[some] = trial.gain, ~trial.is_aliased
    return gain, rank
