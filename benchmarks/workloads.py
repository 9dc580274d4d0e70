"""The timed problems: normal predictors and ten true terms."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from harness import frame

# rows, variables, and whether all pairwise products and squares are candidates
SIZES = {
    "small": (400, 12, True),
    "pairs": (2_000, 100, True),
    "tall": (100_000, 50, True),
    "genetics": (1_000, 10_000, False),
}


class Workload(NamedTuple):
    formula: str
    data: pd.DataFrame
    truth: set
    has_products: bool

    def matrix(self):
        """The candidate matrix that a peer needs, built as fast as NumPy allows."""
        x = np.asfortranarray(self.data.drop(columns="y"))
        if not self.has_products:
            return x
        n, p = x.shape
        matrix = np.empty((n, p + p * (p + 1) // 2), order="F")
        matrix[:, :p], start = x, p
        for j in range(p):
            np.multiply(x[:, j:], x[:, [j]], out=matrix[:, start : start + p - j])
            start += p - j
        return matrix


def workload(n, p, has_products, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, p))
    terms = [(j,) for j in rng.choice(p, 5 if has_products else 10, replace=False)]
    if has_products:
        pairs = list(combinations(range(p), 2))
        terms += [pairs[i] for i in rng.choice(len(pairs), 5, replace=False)]
    mean = sum(x[:, term].prod(axis=1) for term in terms)
    truth = {":".join(f"x{j + 1}" for j in term) for term in terms}
    data = frame(x, 0.5 * mean + rng.standard_normal(n))
    return Workload("y ~ .**2" if has_products else "y ~ .", data, truth, has_products)
