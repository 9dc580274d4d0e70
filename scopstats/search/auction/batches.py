"""Batches of candidates, each scored against the current fit in a few products."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from scopstats.arrays import Floats, Ints
from scopstats.candidates.base import Base
from scopstats.candidates.kernels import scores_and_norms
from scopstats.candidates.space import Space
from scopstats.data.variables import accurate_mean, spread
from scopstats.errors import ScopError
from scopstats.fitting.gains import column_gains, matrix_gains
from scopstats.fitting.screens import screen_for
from scopstats.formula import terms as algebra
from scopstats.formula.terms import Term
from scopstats.search.path import TermTest
from scopstats.search.ranking import least_gain
from scopstats.search.testers import Tester, results_of
from scopstats.tolerances import NULL_SQUARE

_NONE = np.zeros(0, dtype=int)


class Batch(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def gains(self, tester: Tester, level: float) -> tuple[Floats, Ints]:
        """Classical gains and ranks. A candidate of rank 0 is not tested, and is free.

        A gain need not be exact if it is too small to pass at `level`.
        """

    @abstractmethod
    def subset(self, indices: Ints) -> "Batch": ...

    @abstractmethod
    def term(self, index: int) -> Term:
        """The candidate as a term over the base, ready to enter the model."""

    @abstractmethod
    def label(self, index: int) -> str: ...

    def unscreened(self, tester: Tester) -> Ints:
        return _NONE

    def test_term(self, tester: Tester, index: int, level: float) -> TermTest:
        result = tester.test_term(tester.path.fit, self.term(index), level)
        return tester.confirmed(result) if result.passes else result


class TermBatch(Batch):
    """Any terms over the base."""

    def __init__(self, base: Base, terms: Ints) -> None:
        self.space = Space(base, terms)

    def __len__(self) -> int:
        return len(self.space)

    def gains(self, tester: Tester, level: float) -> tuple[Floats, Ints]:
        path = tester.path
        gain, rank = screen_for(self.space, path.fit).gains()
        if path.hierarchy == "strict":
            listed = algebra.positions(self.space.terms, path.space.terms)
            rank[(listed >= 0) & ~np.append(path.eligible(), True)[listed]] = 0
            for index in np.flatnonzero(listed < 0).tolist():
                rank[index] *= not path.missing_parents(self.term(index))
        return gain, rank

    def subset(self, indices: Ints) -> Batch:
        return TermBatch(self.space.base, self.space.terms[indices])

    def term(self, index: int) -> Term:
        return self.space.term(index)

    def label(self, index: int) -> str:
        return self.space.label(self.term(index))

    def unscreened(self, tester: Tester) -> Ints:
        return tester.unscreened(self.space)


class ProductBatch(Batch):
    """Each of some terms times each atom of a tail, from its own `first` on.

    All are single columns. Two matrix products give their scores and norms; only
    those that look promising are then residualised on the model.
    """

    def __init__(self, base: Base, prefixes: Ints, tail: Ints, first: Ints) -> None:
        self._base, self._prefixes, self._tail = base, prefixes, tail
        self._cells = np.flatnonzero(np.arange(len(tail)) >= first[:, None])

    def __len__(self) -> int:
        return len(self._cells)

    def gains(self, tester: Tester, level: float) -> tuple[Floats, Ints]:
        fit, base = tester.path.fit, self._base
        if fit.group_means or fit.root.is_stacked:  # the rough gains would be far off
            return self.subset(np.arange(len(self))).gains(tester, level)
        start = base.product_coding.start
        kernel = partial(
            scores_and_norms, start[self._prefixes], start[self._tail, None]
        )
        sums = base.store.total(kernel, np.array([fit.row_scores, fit.row_information]))
        scores, norms = sums.reshape(2, -1).take(self._cells, axis=1)
        rank = (norms > NULL_SQUARE).astype(int)
        gain = scores**2 / np.maximum(norms, NULL_SQUARE)
        # This would miss a product that the model already explains by more than
        # two thirds. Uncentred products are often that, so all get the second look.
        is_centred = tester.path.hierarchy == "parents"
        least = least_gain(fit, level) / 3 if is_centred else 0
        doubtful = np.flatnonzero((gain >= least) | (gain < 1e-24 * fit.rss))
        if len(doubtful):
            gain[doubtful], rank[doubtful] = self._exact_gains(tester, doubtful)
        return gain, rank

    def _exact_gains(self, tester: Tester, indices: Ints) -> tuple[Floats, Ints]:
        if len(indices) > len(self) / 30:  # then more matrix products are cheaper
            return self.subset(indices).gains(tester, 1)
        factors = self._base.product_coding.start[self._terms(indices)]
        return column_gains(
            tester.path.fit,
            lambda some: self._base.store.products(factors[some]),
            len(indices),
        )

    def _terms(self, indices: Ints) -> Ints:
        left, right = np.divmod(self._cells[indices], len(self._tail))
        return np.sort(
            np.column_stack([self._prefixes[left], self._tail[right]]), axis=1
        )

    def subset(self, indices: Ints) -> Batch:
        return TermBatch(self._base, self._terms(indices))

    def term(self, index: int) -> Term:
        return algebra.as_tuple(self._terms(np.array([index]))[0])

    def label(self, index: int) -> str:
        return self.subset(np.array([index])).label(0)

    def all_terms(self) -> Ints:
        return self._terms(np.arange(len(self)))

    def without(self, removed: Ints) -> "ProductBatch":
        if len(removed):
            found = algebra.positions(self.all_terms(), removed)
            self._cells = self._cells[found < 0]
        return self


class BlockBatch(Batch):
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

    def gains(self, tester: Tester, level: float) -> tuple[Floats, Ints]:
        fit = tester.path.fit
        gain, norms, is_doubtful = matrix_gains(fit, self._block)
        if not np.isfinite(norms).all():
            name = self.label(int(np.isfinite(norms).argmin()))
            raise ScopError(
                f"The feature {name} has missing or infinite values. Fill them "
                "before yielding it."
            )
        rank, doubtful = (norms > 0).astype(int), np.flatnonzero(is_doubtful)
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

    def test_term(self, tester: Tester, index: int, level: float) -> TermTest:
        added = tester.path.fit.each_added(self._standardised(np.array([index])))
        return results_of(added, [()], tester.test(added).tolist(), level)[0]

    def subset(self, indices: Ints) -> Batch:
        names = [self._names[i] for i in indices.tolist()]
        return BlockBatch(names, self._block[:, indices], self._adopt)

    def term(self, index: int) -> Term:
        return (self._adopt(self.label(index), self._columns(np.array([index]))[0]),)

    def label(self, index: int) -> str:
        return str(self._names[index])
