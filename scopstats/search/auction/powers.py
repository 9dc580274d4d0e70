"""The products of `(a + b + ...)**k` as a stream of batches, never listed whole."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement, islice, pairwise

import numpy as np

from scopstats.arrays import Ints
from scopstats.candidates.base import Base
from scopstats.formula import terms as algebra
from scopstats.formula.parser import Power
from scopstats.search.auction.batches import Batch, ProductBatch, TermBatch

_TERMS_A_BATCH = 2**18


class PowerStream:
    """All monomials of degree 2 and up in the atoms of a power."""

    def __init__(
        self, base: Base, power: Power, squares: bool, narrow: Callable[[Ints], Ints]
    ) -> None:
        """`narrow` removes, and notes, the terms that have too many columns."""
        self._base, self._exponent, self._narrow = base, power.exponent, narrow
        atoms = base.usable(power.atoms[:, None])[:, 0]
        # With the wide atoms first, a product is one column if its first atom is.
        is_single = base.product_coding.width[atoms] == 1
        self._atoms = atoms[np.argsort(is_single, kind="stable")]
        self._n_wide = int((~is_single).sum())
        self._flat = base.has_no_powers(atoms)[self._atoms] | (not squares)
        removed = base.usable(algebra.from_tuples(power.removed))
        self._removed = removed[self.covers(removed)]

    def covers(self, terms: Ints) -> Ints:
        """Which of these products the stream holds."""
        member, flat = np.zeros((2, len(self._base.atoms)), dtype=bool)
        member[self._atoms], flat[self._atoms] = True, self._flat
        degree = algebra.degrees(terms)
        inside = algebra.flagged(terms, member).sum(axis=1) == degree
        idle = (algebra.repeats(terms) & algebra.flagged(terms, flat)).any(axis=1)
        return inside & ~idle & (degree > 1) & (degree <= self._exponent)

    def counts(self) -> Counter[str]:
        """How many squares, higher powers and interactions it holds."""
        flat = int(self._flat.sum())
        free = len(self._atoms) - flat
        total = sum(
            math.comb(flat, k) * math.comb(free + self._exponent - k, free)
            for k in range(self._exponent + 1)
        )
        counts = {"square": free, "higher power": free * (self._exponent - 2)}
        counts["interaction"] = total - 1 - len(self._atoms) - sum(counts.values())
        return Counter(counts) - algebra.count_by_kind(self._removed)

    def __iter__(self) -> Iterator[Batch]:
        count, flat = len(self._atoms), self._flat.tolist()
        for degree in range(2, self._exponent + 1):
            prefixes = (
                prefix
                for prefix in combinations_with_replacement(range(count), degree - 1)
                if not any(i == j and flat[i] for i, j in pairwise(prefix))
            )
            while some := list(
                islice(prefixes, min(256, max(16, _TERMS_A_BATCH // count)))
            ):
                places = np.array(some)
                is_wide = places[:, 0] < self._n_wide
                for prefix in places[is_wide]:
                    yield self._wide_batch(prefix)
                if not is_wide.all():
                    yield self._product_batch(places[~is_wide])

    def _product_batch(self, places: Ints) -> ProductBatch:
        first = places[:, -1] + self._flat[places[:, -1]]
        tail = self._atoms[first.min() :]
        batch = ProductBatch(self._base, self._atoms[places], tail, first - first.min())
        return batch.without(self._removed)

    def _wide_batch(self, prefix: Ints) -> Batch:
        terms = self._product_batch(prefix[None, :]).all_terms()
        return TermBatch(self._base, self._narrow(terms))
