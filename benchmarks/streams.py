"""The auction's time and memory on long streams. Each case runs in a new process."""

import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from harness import frame, header, peak_bytes, row, seconds
from scipy import sparse

from scopstats import Expert, auction


def peak_megabytes():
    return f"{peak_bytes() / 1e6:.0f}"


def products(has_signal):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((1000, 1413)), rng.standard_normal(1000)
    y += has_signal * (x[:, 5] + x[:, 900] + 0.5 * x[:, 700] * x[:, 1200])
    data = frame(x, y)

    def plain():
        squares = x**2
        return ((x * y[:, None]).T @ x) ** 2 / (squares.T @ squares)

    fit = auction("y ~ .**2", data)
    ours, theirs = seconds(lambda: auction("y ~ .**2", data)), seconds(plain)
    name = "products, " + ("three true terms" if has_signal else "noise")
    return name, fit, ours, theirs, peak_megabytes()


def dense_blocks(count):
    rng = np.random.default_rng(1)
    data = frame(rng.standard_normal((1000, 1)), rng.standard_normal(1000))
    blocks, y = rng.standard_normal((4, 1000, 5000)), data.y.to_numpy()

    def stream(model):
        for i in range(count // 5000):
            yield range(5000 * i, 5000 * (i + 1)), blocks[i % 4]

    def plain():
        for _, block in stream(None):
            (y @ block) ** 2 / np.einsum("nb,nb->b", block, block)

    def run():
        return auction("y ~ x1", data, experts=Expert(stream))

    return "dense blocks", run(), seconds(run, 3), seconds(plain, 3), peak_megabytes()


def sparse_blocks(count):
    """Each feature is on in five rows. The last is on in 40, and matters."""
    rng, size = np.random.default_rng(2), 50_000
    word = np.arange(500) < 40
    data = frame(rng.standard_normal((500, 1)), 3 * word + rng.standard_normal(500))

    def stream(model):
        for first in range(0, count, size):
            parts = (
                np.ones(5 * size),
                rng.integers(0, 500, 5 * size),
                5 * np.arange(size + 1),
            )
            yield range(first, first + size), sparse.csc_array(parts, (500, size))
        yield ["word"], sparse.csc_array(word[:, None])

    start = time.perf_counter()
    fit = auction("y ~ x1", data, experts=Expert(stream))
    return "sparse blocks", fit, time.perf_counter() - start, None, peak_megabytes()


if __name__ == "__main__":
    header(
        "Stream",
        "Tests",
        "Selected",
        "Seconds",
        "Plain products, seconds",
        "Ratio",
        "Peak MB",
    )
    cases = [(products, False), (products, True), (dense_blocks, 10**6)]
    for case, argument in [*cases, (sparse_blocks, 10**6), (sparse_blocks, 10**7)]:
        with ProcessPoolExecutor(1) as pool:
            name, fit, ours, theirs, peak = pool.submit(case, argument).result()
        baseline = (f"{theirs:.3f}", f"{ours / theirs:.1f}") if theirs else ("", "")
        row(
            name,
            f"{fit.experts.tests.sum():,}",
            len(fit.selected),
            f"{ours:.3f}",
            *baseline,
            peak,
        )
