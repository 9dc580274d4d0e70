"""Stine's bankruptcy problem: 365 columns, all their products, 0.1% events.

Usage: python bankruptcy.py [rows] [float64 or float32] [stepwise or scop]
"""

import sys
import time

import numpy as np
from harness import header, peak_bytes, row, seconds

import scopstats

ROWS, DTYPE, FUNCTION = (
    sys.argv[1:] + ["600000", "float64", "stepwise"][len(sys.argv) - 1 :]
)

if __name__ == "__main__":
    n = int(ROWS)
    data, _, truth, _ = scopstats.simulate.bankruptcy(
        n, 365, dtype=np.dtype(DTYPE).type
    )
    start = time.perf_counter()
    fit = getattr(scopstats, FUNCTION)("y ~ .**2", data)
    elapsed, peak, size = (
        time.perf_counter() - start,
        peak_bytes(),
        data.memory_usage().sum(),
    )
    x = data.iloc[:600_000, :-1].to_numpy(float)
    product = seconds(lambda: x.T @ x, 3) * n / len(x)
    step = elapsed / (len(fit.steps) + 1)  # the last pass finds nothing
    header(
        "Call",
        "Candidates",
        "Seconds",
        "Steps",
        "A step / X′X",
        "Peak GB",
        "Peak / frame",
        "Missed",
        "False",
    )
    row(
        f"`{FUNCTION}`, {n:,} rows, {DTYPE}",
        f"{fit.n_candidates:,}",
        f"{elapsed:.0f}",
        len(fit.steps),
        f"{step:.1f} s / {product:.1f} s = {step / product:.1f}",
        f"{peak / 1e9:.1f}",
        f"{peak / size:.2f}",
        ", ".join(sorted(set(truth) - set(fit.terms))) or "none",
        ", ".join(sorted(set(fit.selected) - set(truth))) or "none",
    )
