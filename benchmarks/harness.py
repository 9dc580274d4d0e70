"""What the benchmarks share: seeded runs on all cores, timing, and Markdown tables."""

import multiprocessing
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits


@cache
def pool():
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(mp_context=context, initializer=_one_thread)


def _one_thread():
    import scopstats  # loads BLAS, so that the limit takes hold

    threadpool_limits(1)
    warnings.simplefilter("ignore", scopstats.ScopWarning)


def average(run, runs, seed):
    """The mean of `run(rng)` over independent generators."""
    generators = np.random.default_rng(seed).spawn(runs)
    return np.mean(list(pool().map(run, generators, chunksize=10)), axis=0)


def seconds(call, repeats=5):
    """The median time of a call, after one call to warm up."""
    call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def peak_bytes():
    """The most memory that this process has held, on Linux."""
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def frame(x, y, **more):
    """An n × p matrix as the columns x1, x2, ..., with the response y."""
    names = [f"x{j}" for j in range(1, x.shape[1] + 1)]
    return pd.DataFrame(x, columns=names).assign(y=y, **more)


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def percent(shares):
    return [f"{share:.1%}" for share in np.atleast_1d(shares)]
