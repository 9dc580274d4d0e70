"""The algebra of terms.

A term is a sorted tuple of atom numbers, in which a repeat is a power: (0, 0, 3) is
a²·d. A set of terms is an integer array with a row for each, padded with `PAD`.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import TypeAlias

import numpy as np

from scopstats.arrays import Ints, Mask
from scopstats.errors import ScopError

Term: TypeAlias = tuple[int, ...]

PAD = np.iinfo(np.int32).max  # sorts after every atom
MAX_TERMS = 10_000_000
MAX_DEGREE = 10


def from_tuples(terms: Iterable[Term]) -> Ints:
    rows = list(terms)
    width = max(map(len, rows), default=1)
    padded = [row + (PAD,) * (width - len(row)) for row in rows]
    return np.array(padded, dtype=np.int32).reshape(-1, width)


def as_tuple(row: Ints) -> Term:
    return tuple(atom for atom in row.tolist() if atom != PAD)


def degrees(terms: Ints) -> Ints:
    return sum((column != PAD for column in terms.T), np.zeros(len(terms), int))


def atoms_in(terms: Ints) -> Ints:
    return np.flatnonzero(np.bincount(terms[terms != PAD]))


def lower_order(term: Term) -> list[Term]:
    """The terms that divide this one, lowest degree first."""
    parts = (part for k in range(1, len(term)) for part in combinations(term, k))
    return list(dict.fromkeys(parts))


def check_size(count: int, degree: int = 1) -> None:
    if degree > MAX_DEGREE:
        raise ScopError(
            f"This makes terms of degree {degree:,}; the limit is {MAX_DEGREE}. "
            "Lower the power, or use a spline such as bs(x, df=6)."
        )
    if count > MAX_TERMS:
        raise ScopError(
            f"This expands to {count:,} terms; the limit is {MAX_TERMS:,}. Lower the "
            "power, name fewer columns, or use auction(), which streams .**k."
        )


def stacked(parts: Sequence[Ints]) -> Ints:
    """All rows of the parts, in order, padded to one width."""
    width = max(part.shape[1] for part in parts)
    rows = np.full((sum(map(len, parts)), width), PAD, dtype=np.int32)
    start = 0
    for part in parts:
        rows[start : start + len(part), : part.shape[1]] = part
        start += len(part)
    return rows


def keys(terms: Ints) -> Ints:
    """One integer a row: equal for equal rows, and ordered as the rows are."""
    key = np.zeros(len(terms), dtype=np.int64)
    for column in terms.T:
        if key.max(initial=0) >= 2**31:
            key = np.unique(key, return_inverse=True)[1]
        key = (key << 31) + column
    return key


def distinct(terms: Ints) -> Ints:
    """Each term once, where it first occurs."""
    first = np.unique(keys(terms), return_index=True)[1]
    terms = terms[np.sort(first)]
    return terms[:, : degrees(terms).max(initial=1)]


def positions(terms: Ints, among: Ints) -> Ints:
    """The row of `among` that holds each term, or -1."""
    found, codes = np.unique(keys(stacked([among, terms])), return_inverse=True)
    row = np.full(len(found), -1)
    row[codes[: len(among)]] = np.arange(len(among))
    return row[codes[len(among) :]]


def union(parts: Sequence[Ints]) -> Ints:
    if len(parts) <= 1:
        return parts[0] if parts else from_tuples([])
    check_size(sum(map(len, parts)))
    return distinct(stacked(parts))


def difference(terms: Ints, removed: Ints) -> Ints:
    return terms[positions(terms, removed) < 0] if len(removed) else terms


def interaction(left: Ints, right: Ints) -> Ints:
    """Each left term times each right term. As in patsy, `a:a` is `a`."""
    check_size(len(left) * len(right))
    lefts, rights = np.repeat(left, len(right), axis=0), np.tile(right, (len(left), 1))
    rows = np.hstack([lefts, rights])
    shared = (lefts[:, :, None] == rights[:, None, :]) & (lefts != PAD)[:, :, None]
    for i in np.flatnonzero(shared.any(axis=(1, 2))):
        powers = {*Counter(as_tuple(lefts[i])).items()}
        powers |= {*Counter(as_tuple(rights[i])).items()}
        product = [atom for atom, power in powers for _ in range(power)]
        rows[i] = product + [PAD] * (rows.shape[1] - len(product))
    rows = distinct(np.sort(rows, axis=1))
    check_size(len(rows), rows.shape[1])
    return rows


def power(terms: Ints, exponent: int, squares: bool) -> Ints:
    """All products of up to `exponent` of the terms, with repeats if `squares`."""
    count = len(terms)
    if not squares or count == 0:
        exponent = min(exponent, max(count, 1))
    check_size(0, exponent)
    if squares:
        check_size(math.comb(count + exponent, exponent) - 1)
    else:
        check_size(sum(math.comb(count, k) for k in range(1, exponent + 1)))
    if terms.shape[1] > 1:
        return _power_of_products(terms, exponent, squares)
    atoms = terms[:, 0]
    choices = [np.arange(count)[:, None]]
    for _ in range(exponent - 1):
        choices.append(_extend(choices[-1], count, squares))
    products = [atoms[choice] for choice in choices]
    if (np.diff(atoms) < 0).any():
        products = [np.sort(product, axis=1) for product in products]
    return stacked(products)


def _extend(choices: Ints, count: int, repeats: bool) -> Ints:
    """Lengthen each ascending choice from range(count) in every possible way."""
    lowest = choices[:, -1] + (not repeats)
    ways = count - lowest
    following = np.arange(ways.sum()) - np.repeat(ways.cumsum() - ways - lowest, ways)
    return np.column_stack([np.repeat(choices, ways, axis=0), following])


def _power_of_products(terms: Ints, exponent: int, squares: bool) -> Ints:
    """As patsy does it, and with the powers of the main effects besides."""
    products = terms
    for _ in range(exponent - 1):
        products = union([products, interaction(terms, products)])
    return union([products, power(terms[degrees(terms) == 1, :1], exponent, squares)])


def flagged(terms: Ints, flags: Mask) -> Mask:
    """For each entry of `terms`, its atom's flag; False for padding."""
    return np.append(flags, False)[np.minimum(terms, len(flags))]


def repeats(terms: Ints) -> Mask:
    """The entries that repeat the atom before them, and so make a power."""
    mask = np.zeros(terms.shape, dtype=bool)
    mask[:, 1:] = (terms[:, 1:] == terms[:, :-1]) & (terms[:, 1:] != PAD)
    return mask


def without_powers(terms: Ints, flat: Mask) -> Ints:
    """Lower to the first power every atom flagged in `flat`."""
    needless = repeats(terms) & flagged(terms, flat)
    if not needless.any():
        return terms
    return distinct(np.sort(np.where(needless, PAD, terms), axis=1))


def with_companions(terms: Ints, companion: Ints) -> Ints:
    """Add the terms that arise when atoms give way to their companions (-1: none)."""
    if (companion < 0).all():
        return terms
    for position in range(terms.shape[1]):
        swapped = terms[flagged(terms[:, position], companion >= 0)]
        swapped[:, position] = companion[swapped[:, position]]
        check_size(len(terms) + len(swapped))
        terms = np.vstack([terms, swapped])
    # A filled value is constant where its own indicator is on.
    partner = np.append(companion, -1)[np.minimum(terms, len(companion))]
    redundant = (partner[:, :, None] == terms[:, None, :]).any(axis=(1, 2))
    return distinct(np.sort(terms[~redundant], axis=1))


def parent_positions(terms: Ints) -> Ints:
    """For each term, the rows that hold its lower-order terms.

    An entry is -1 where the set lacks that parent, and `len(terms)` where a term of
    low degree has no more parents.
    """
    degree = degrees(terms)
    columns = [np.full(len(terms), len(terms))]
    for part in lower_order(tuple(range(terms.shape[1]))):
        applies = (degree > len(part)) & (degree > part[-1])
        found = positions(terms[:, part], terms)
        columns.append(np.where(applies, found, len(terms)))
    return np.column_stack(columns)


def unlisted_parents(terms: Ints, removable: Mask | None = None) -> Ints:
    """The lower-order terms that the set lacks: those left by taking out any atoms,
    or only `removable` ones."""
    degree, missing = degrees(terms), [from_tuples([])]
    for size in range(terms.shape[1], 1, -1):
        products = stacked([terms[degree == size], missing[-1]])[:, :size]
        parts = []
        for place in range(size):
            rows = slice(None) if removable is None else removable[products[:, place]]
            parts.append(np.delete(products[rows], place, axis=1))
        parents = np.vstack(parts)
        if size == 2:  # spares a sort of millions of pairs
            parents = atoms_in(parents).astype(np.int32)[:, None]
        missing.append(difference(distinct(parents), terms[degree == size - 1]))
    return distinct(stacked(missing[::-1]))


def count_by_kind(terms: Ints) -> Counter[str]:
    degree, is_power = degrees(terms), np.ones(len(terms), dtype=bool)
    for atoms in terms.T[1:]:
        is_power &= (atoms == terms[:, 0]) | (atoms == PAD)
    kinds = {
        "linear": degree == 1,
        "square": is_power & (degree == 2),
        "higher power": is_power & (degree > 2),
        "interaction": ~is_power,
    }
    return Counter({kind: int(mask.sum()) for kind, mask in kinds.items()})
