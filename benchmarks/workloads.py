"""The timed problems: normal predictors and some true terms."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from harness import frame
from scipy import special


class Size(NamedTuple):
    rows: int
    variables: int
    has_products: bool = False  # whether all pairs and squares are candidates
    family: str = "gaussian"
    effects: int = 10


# Each has a second, nearby size, which no tuning has seen.
SIZES = {
    "small": (Size(400, 12, True), Size(550, 14, True)),
    "pairs": (Size(2_000, 100, True), Size(3_000, 80, True)),
    "tall": (Size(100_000, 50, True), Size(60_000, 64, True)),
    "wide": (Size(1_000, 10_000), Size(1_500, 8_000)),
    "wide, logistic": (
        Size(1_000, 10_000, False, "binomial"),
        Size(1_500, 8_000, False, "binomial"),
    ),
    "pairs, logistic": (
        Size(5_000, 60, True, "binomial"),
        Size(4_000, 70, True, "binomial"),
    ),
    "pairs, Poisson": (
        Size(5_000, 60, True, "poisson"),
        Size(4_000, 70, True, "poisson"),
    ),
    "many effects": (Size(20_000, 500, effects=100), Size(15_000, 600, effects=80)),
    "many, logistic": (
        Size(20_000, 500, False, "binomial", 100),
        Size(15_000, 600, False, "binomial", 80),
    ),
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


def workload(size, seed=0):
    n, p, has_products, family, effects = size
    rng = np.random.default_rng(seed)
    x, n_products = rng.standard_normal((n, p)), effects // 2 if has_products else 0
    terms = [(j,) for j in rng.choice(p, effects - n_products, replace=False)]
    if has_products:
        pairs = list(combinations(range(p), 2))
        terms += [pairs[i] for i in rng.choice(len(pairs), n_products, replace=False)]
    mean = sum(x[:, term].prod(axis=1) for term in terms)
    if family == "binomial":
        y = (rng.random(n) < special.expit(3 * mean / np.sqrt(effects))).astype(int)
    elif family == "poisson":
        y = rng.poisson(np.exp(0.2 * mean))
    else:
        y = 0.5 * mean + rng.standard_normal(n)
    truth = {":".join(f"x{j + 1}" for j in term) for term in terms}
    formula = "y ~ .**2" if has_products else "y ~ ."
    return Workload(formula, frame(x, y), truth, has_products)
