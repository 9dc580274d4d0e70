"""Data that must not be copied: genotypes, sparse matrices and a huge factor.

Each case runs in a process of its own, as the peak of memory is the process's.
"""

import subprocess
import sys
import time

import numpy as np
import pandas as pd
from harness import frame, header, peak_bytes, row
from scipy import sparse, special

from scopstats import scop
from scopstats.sklearn import ScopRegressor

rng = np.random.default_rng(0)


def genotypes(n=5_000, p=500_000, block=20):
    """Counts of an allele. Within a block each marker mostly copies the one before."""
    x = np.empty((p, n), dtype=np.int8)
    for first in range(0, p, 2_000):
        count = 2_000 // block
        limits = (256 * rng.uniform(0.05, 0.5, (count, 1))).astype(np.uint8)
        alleles = rng.integers(256, size=(2, count, n), dtype=np.uint8) < limits
        for j in range(block):
            is_new = rng.integers(256, size=alleles.shape, dtype=np.uint8) < 3
            fresh = rng.integers(256, size=alleles.shape, dtype=np.uint8) < limits
            alleles = (is_new & fresh) | (~is_new & alleles)
            x[first + j : first + 2_000 : block] = alleles.sum(axis=0, dtype=np.int8)
    causes = rng.choice(p, 10, replace=False)
    y = (0.15 * x[causes] / x[causes].std(axis=1)[:, None]).sum(axis=0)
    data = pd.DataFrame(x.T, columns=[f"x{j}" for j in range(p)], copy=False)
    data["y"] = y + rng.standard_normal(n)
    return lambda: scop("y ~ .", data), x.nbytes, [f"x{j}" for j in causes]


def sparse_matrix(n=100_000, p=100_000, each=100):
    places = rng.integers(n, size=p * each), np.repeat(np.arange(p), each)
    x = sparse.csc_array((1.0 + rng.poisson(1, p * each), places), shape=(n, p))
    causes = rng.choice(p, 10, replace=False)
    y = x[:, causes].sum(axis=1) + rng.standard_normal(n)
    return x, y, x.data.nbytes + x.indices.nbytes, [f"x{j}" for j in causes]


def through_estimator():
    x, y, size, causes = sparse_matrix()
    return lambda: ScopRegressor().fit(x, y).selection_, size, causes


def sparse_frame():
    x, y, size, causes = sparse_matrix()
    names = [f"x{j}" for j in range(x.shape[1])]
    data = pd.DataFrame.sparse.from_spmatrix(x.astype(int), columns=names)
    data["y"] = y
    return lambda: scop("y ~ .", data), size, causes


def useless_factor(n=100_000, levels=900):
    x = rng.standard_normal((n, 5))
    g = pd.Categorical(rng.integers(levels, size=n))
    data = frame(x, x[:, 0] + rng.standard_normal(n), g=g)
    return lambda: scop("y ~ .", data), data.memory_usage().sum(), ["x1"]


def useful_factor(n=10_000, levels=160):
    x, g = rng.standard_normal((n, 5)), rng.integers(levels, size=n)
    y = rng.random(n) < special.expit(x[:, 0] + rng.standard_normal(levels)[g])
    data = frame(x, y, g=pd.Categorical(g))
    return lambda: scop("y ~ .", data), data.memory_usage().sum(), ["x1", "g"]


CASES = {
    "genotypes": ("5,000 × 500,000 genotypes, int8", genotypes),
    "estimator": ("100,000 × 100,000 sparse, `ScopRegressor`", through_estimator),
    "sparse": ("the same, as a sparse frame", sparse_frame),
    "useless": ("100,000 rows, a useless factor of 900 levels", useless_factor),
    "useful": ("10,000 rows, logistic, a useful one of 160", useful_factor),
}


def measure(name):
    title, make = CASES[name]
    search, size, causes = make()
    start = time.perf_counter()
    fit = search()
    searched = time.perf_counter()
    str(fit)
    printed = time.perf_counter()
    named = {term for terms in fit.alternatives.values() for term in terms.index}
    row(
        title,
        f"{searched - start:.2f}",
        f"{printed - searched:.2f}",
        f"{size / 1e9:.2f}",
        f"{peak_bytes() / 1e9:.2f}",
        len(fit.selected),
        f"{len(named.intersection(causes))} of {len(causes)}",
    )


if __name__ == "__main__" and sys.argv[1:]:
    measure(sys.argv[1])
elif __name__ == "__main__":
    header(
        "Data", "Search, s", "Report, s", "Data, GB", "Peak, GB", "Selected", "Found"
    )
    for name in CASES:
        subprocess.run([sys.executable, __file__, name], check=True)
