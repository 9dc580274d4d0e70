"""For the tests and for the examples in docstrings alike."""

import os

import matplotlib
import matplotlib.pyplot as plt
import pytest

matplotlib.use("agg")
# The workers inherit this. With a thread for each core each, they would be slow.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(name, "1")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")
