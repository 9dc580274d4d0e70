"""What `hierarchy=` makes of a formula's terms, before the search begins."""

from itertools import compress

import numpy as np

from scopstats.arrays import Ints
from scopstats.candidates.base import Base
from scopstats.formula import terms as algebra
from scopstats.formula.terms import Term


def kept_with_parents(kept: list[Term], terms: Ints, hierarchy: str) -> list[Term]:
    """Under a strict hierarchy, a kept product keeps those parents that are listed."""
    parents = [part for term in kept for part in algebra.lower_order(term)]
    if hierarchy != "strict" or not parents:
        return kept
    is_listed = algebra.positions(algebra.from_tuples(parents), terms) >= 0
    return list(dict.fromkeys([*compress(parents, is_listed), *kept]))


def always_in(kept: list[Term], hierarchy: str) -> Ints:
    """The terms that every model has."""
    parents = [part for term in kept for part in algebra.lower_order(term)]
    return algebra.from_tuples(kept + parents if hierarchy == "parents" else kept)


def parents_to_offer(base: Base, terms: Ints, kept: list[Term], hierarchy: str) -> Ints:
    """A product is tested beside its parents, so they must have their chance too.

    Under a strict hierarchy it brings none, but g:x spans x if g is a factor.
    """
    products = algebra.difference(terms, algebra.from_tuples(kept))
    is_factor = np.isin(np.arange(len(base.atoms)), list(base.codes))
    return algebra.unlisted_parents(
        products, is_factor if hierarchy == "strict" else None
    )


def uncentred_atoms(terms: Ints, kept: list[Term], hierarchy: str) -> Ints:
    """Centred products are safer, and the same model once all parents are in."""
    terms = algebra.union([terms, algebra.from_tuples(kept)])
    if hierarchy == "strict" and (algebra.parent_positions(terms) >= 0).all():
        return np.zeros(0, dtype=int)
    return algebra.atoms_in(terms[algebra.degrees(terms) > 1])
