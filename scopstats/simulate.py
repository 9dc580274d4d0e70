"""The examples of Minster's and Stine's talks, as seeded generators."""

from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from scopstats.arrays import Floats
from scopstats.checks import check_count
from scopstats.errors import ScopError

Seed: TypeAlias = int | np.random.Generator


class Simulation(NamedTuple):
    """Simulated data, with the truth behind it.

    Attributes
    ----------
    data : DataFrame
        The predictors, and the response ``y``.
    variables : list of str
        The columns on which the mean of ``y`` depends.
    terms : list of str
        The true terms, where a formula can state them; else the same as `variables`.
    mean : Series
        The true mean of ``y`` in each row.
    """

    data: pd.DataFrame
    variables: list[str]
    terms: list[str]
    mean: pd.Series


def _simulation(x: Floats, y: Floats, mean: Floats, terms: list[str]) -> Simulation:
    """`x` is p × n."""
    names = [f"x{j}" for j in range(1, len(x) + 1)]
    data = pd.DataFrame(x.T, columns=names, copy=False)
    data["y"] = y
    used = {name for term in terms for name in term.split(":")}
    variables = [name for name in names if name in used]
    return Simulation(data, variables, terms, pd.Series(mean, name="mean"))


def minster(
    model: int, n: int = 400, p: int = 10, rho: float = 0.5, *, seed: Seed = 0
) -> Simulation:
    """One of Minster's four models, with u = x1 − x2 + 0.8·x6 + 1.2·x7.

    1. y = u + N(0, 0.25)
    2. y = 2(u + 2)² / (u² + 9) + N(0, 0.5)
    3. y = 3·sin(1.05·u + π) + N(0, 1)
    4. y = (0.6·x1 + 0.8·x2)³ + 3·sign(x3) + exp(x10) + N(0, 1)

    Parameters
    ----------
    model : {1, 2, 3, 4}
    n, p : int
        The numbers of rows and of predictors (at least 10).
    rho : float
        The predictors are standard normal, with correlation ρ^|i − j|.
    seed : int or numpy.random.Generator

    Examples
    --------
    >>> minster(4).variables
    ['x1', 'x2', 'x3', 'x10']
    """
    if model not in (1, 2, 3, 4):
        raise ScopError(f"model={model!r} is not known. Choose from 1, 2, 3, 4.")
    if not -1 < rho < 1:
        raise ScopError(f"rho={rho!r} must lie between -1 and 1.")
    check_count("n", n, least=1)
    check_count("p", p, least=10)
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((p, n))
    for j in range(1, p):
        x[j] = rho * x[j - 1] + np.sqrt(1 - rho**2) * x[j]
    u = x[0] - x[1] + 0.8 * x[5] + 1.2 * x[6]
    mean, variance = {
        1: (u, 0.25),
        2: (2 * (u + 2) ** 2 / (u**2 + 9), 0.5),
        3: (3 * np.sin(1.05 * u + np.pi), 1.0),
        4: ((0.6 * x[0] + 0.8 * x[1]) ** 3 + 3 * np.sign(x[2]) + np.exp(x[9]), 1.0),
    }[model]
    truth = ["x1", "x2", "x3", "x10"] if model == 4 else ["x1", "x2", "x6", "x7"]
    return _simulation(x, rng.normal(mean, np.sqrt(variance)), mean, truth)


def stock_market(n: int = 85, p: int = 12, *, seed: Seed = 0) -> Simulation:
    """Stine's stock market: daily returns, and "trading rules" that are pure noise.

    The returns are simulated too, as normal with a standard deviation of 0.7%.

    Parameters
    ----------
    n, p : int
        The numbers of trading days and of rules.
    seed : int or numpy.random.Generator

    Examples
    --------
    >>> market = stock_market()
    >>> market.data.shape, market.variables
    ((85, 13), [])
    """
    check_count("n", n, least=1)
    check_count("p", p, least=1)
    rng = np.random.default_rng(seed)
    return _simulation(
        rng.standard_normal((p, n)), rng.normal(0, 0.7, n), np.zeros(n), []
    )


def leverage_point(n: int = 10_000, *, seed: Seed = 0) -> Simulation:
    """Stine's first stylised example: one row that fools least squares.

    One row in 1,000 is an event, whatever x1 is. x1 has standard deviation 0.025, but
    is 1 in the first row, which happens to be an event.

    Parameters
    ----------
    n : int
        The number of rows.
    seed : int or numpy.random.Generator

    Examples
    --------
    >>> from scopstats import stepwise
    >>> data = leverage_point().data
    >>> stepwise("y ~ x1", data, family="gaussian", test="classical").selected
    ['x1']
    >>> stepwise("y ~ x1", data, family="gaussian", test="white").selected
    []
    """
    check_count("n", n, least=2)
    rng = np.random.default_rng(seed)
    x, y = rng.normal(0, 0.025, (1, n)), np.zeros(n, dtype=int)
    y[1 + rng.choice(n - 1, max(n // 1000 - 1, 0), replace=False)] = 1
    x[0, 0] = y[0] = 1
    return _simulation(x, y, np.full(n, 0.001), [])


def hidden_effect(n: int = 1_000, *, seed: Seed = 0) -> Simulation:
    """Stine's second stylised example: an effect that only White's estimator finds.

    Nine rows in ten have x1 = 0 and a large variance, which hides from least squares
    the clear difference between the quiet rows at x1 = −1 and 1. The sizes are ours,
    chosen to give about the talk's standard errors: 3.6 classical and 0.9 White.

    Parameters
    ----------
    n : int
        The number of rows.
    seed : int or numpy.random.Generator

    Examples
    --------
    >>> from scopstats import stepwise
    >>> data = hidden_effect().data
    >>> stepwise("y ~ x1", data, test="classical").selected
    []
    >>> stepwise("y ~ x1", data, test="white").selected
    ['x1']
    """
    check_count("n", n, least=20)
    rng = np.random.default_rng(seed)
    x = np.zeros((1, n))
    x[0, : n // 20], x[0, -(n // 20) :] = -1, 1
    mean = 4.3 * x[0]
    return _simulation(x, rng.normal(mean, np.where(x[0], 8, 38)), mean, ["x1"])


def bankruptcy(
    n: int = 100_000,
    p: int = 50,
    rate: float = 0.001,
    *,
    dtype: type = np.float64,
    seed: Seed = 0,
) -> Simulation:
    """A problem shaped like Stine's: rare events, sparse flags and interactions.

    The columns take turns at being normal (x1, x4, ...), lognormal (x2, x5, ...) and
    flags that are on in 8% of rows (x3, x6, ...). The log odds are a constant plus
    0.8·x1 + 0.3·x2 + 1.2·x3 − 0.6·x4 + 0.9·x1·x6 + 0.5·x4·x7.
    Stine's size is ``n=3_000_000, p=365``, which has about 67,000 products.

    Parameters
    ----------
    n, p : int
        The numbers of rows and of predictors (at least 7).
    rate : float
        The expected share of events.
    dtype : {numpy.float64, numpy.float32}
        The type of the predictors.
    seed : int or numpy.random.Generator

    Examples
    --------
    >>> loans = bankruptcy(20_000, p=10, rate=0.01)
    >>> loans.terms
    ['x1', 'x2', 'x3', 'x4', 'x1:x6', 'x4:x7']
    >>> round(float(loans.mean.mean()), 4)
    0.01
    """
    from scipy.optimize import brentq

    check_count("n", n, least=1)
    check_count("p", p, least=7)
    if not 0 < rate < 1:
        raise ScopError(f"rate={rate!r} must lie between 0 and 1.")
    rng = np.random.default_rng(seed)
    x: Floats = np.empty((p, n), dtype=dtype)
    for j in range(p):  # a column at a time, so that memory is the frame's alone
        z = rng.standard_normal(n)
        x[j] = (
            z
            if j % 3 == 0
            else np.exp(z / 2)
            if j % 3 == 1
            else z > special.ndtri(0.92)
        )
    x1, x2, x3, x4, _, x6, x7 = x[:7].astype(float)
    eta = 0.8 * x1 + 0.3 * x2 + 1.2 * x3 - 0.6 * x4 + 0.9 * x1 * x6 + 0.5 * x4 * x7
    intercept = brentq(lambda b: special.expit(b + eta).mean() - rate, -800, 800)
    mean = special.expit(intercept + eta)
    y = (rng.random(n) < mean).astype(np.int8)
    return _simulation(x, y, mean, ["x1", "x2", "x3", "x4", "x1:x6", "x4:x7"])
