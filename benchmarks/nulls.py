"""The standard null cases: 12 variables, on none of which the mean of y depends."""

import numpy as np
from harness import frame

FORMULA = "y ~ (x1+...+x12)**2"

CONTINUOUS = (
    "normal errors",
    "t₃ errors",
    "lognormal errors",
    "error sd = abs(x1)",
    "lognormal x and errors",
    "lognormal x, error sd = x1",
)
RARE_EVENTS = "4% events; half the x are 8% flags"


def null_data(case, n, rng):
    x = rng.standard_normal((n, 12))
    if case == RARE_EVENTS:
        x[:, 6:] = rng.random((n, 6)) < 0.08
        return frame(x, rng.permutation(n) < round(0.04 * n))
    if case.startswith("lognormal x"):
        x = np.exp(x)
    y = rng.standard_t(3, n) if case == "t₃ errors" else rng.standard_normal(n)
    if case in ("lognormal errors", "lognormal x and errors"):
        y = np.exp(y)
    return frame(x, y * np.abs(x[:, 0]) if "error sd" in case else y)
