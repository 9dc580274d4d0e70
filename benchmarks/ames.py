"""Ames with all its products, those of two factors included."""

import time

from harness import header, peak_bytes, row
from public_data import public_data

from scopstats import scop, stepwise

header("Function", "Candidates", "Selected", "Seconds", "Peak GB")
for select in (stepwise, scop):
    start = time.perf_counter()
    fit = select("y ~ .**2", public_data("Ames"))
    elapsed = f"{time.perf_counter() - start:.0f}"
    name, peak = f"`{select.__name__}`", f"{peak_bytes() / 1e9:.1f}"
    row(name, f"{fit.n_candidates:,}", len(fit.selected), elapsed, peak)
