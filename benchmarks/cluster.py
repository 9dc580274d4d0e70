"""A search on Parquet files that exceed the memory limits of two workers together."""

import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from harness import frame, header, peak_bytes, row

from scopstats import stepwise

PARTS, ROWS, COLUMNS, LIMIT = 64, 25_000, 200, 800_000_000


def write(folder):
    for part, rng in enumerate(np.random.default_rng(0).spawn(PARTS)):
        x = rng.standard_normal((ROWS, COLUMNS))
        y = rng.normal(0.02 * (x[:, 0] + x[:, 1] + x[:, 2] * x[:, 3]))
        frame(x, y).to_parquet(folder / f"{part:03}.parquet", use_dictionary=False)
    return sum(file.stat().st_size for file in folder.iterdir())


if __name__ == "__main__":
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(2, threads_per_worker=1, memory_limit=LIMIT, **options) as cluster,
        Client(cluster),
    ):
        size, start = write(Path(folder)), time.perf_counter()
        fit = stepwise("y ~ .**2", dd.read_parquet(folder))
        elapsed, peak = time.perf_counter() - start, peak_bytes()
        same = stepwise("y ~ .**2", pd.read_parquet(folder))
    header(
        "Rows × candidates",
        "Parquet",
        "Worker limits",
        "Client peak",
        "Seconds",
        "Selected",
        "As in memory",
    )
    row(
        f"{fit.nobs:,} × {fit.n_candidates:,}",
        *(f"{each / 1e9:.1f} GB" for each in (size, 2 * LIMIT, peak)),
        f"{elapsed:.0f}",
        ", ".join(fit.selected),
        same.terms == fit.terms and np.allclose(same.params, fit.params, rtol=1e-9),
    )
