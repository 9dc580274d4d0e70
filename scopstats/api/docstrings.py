"""The documentation of the common options, written once."""

from collections.abc import Callable
from typing import TypeVar

_Function = TypeVar("_Function", bound=Callable[..., object])

_INPUTS = """formula : str
        The response and the candidates, as in ``"y ~ (x1 + ... + x12)**2"``.
    data : DataFrame
        A pandas, Polars or Dask frame, or a dict of columns. It is never modified."""

_COMMON = """alpha : float, default 0.05
        The level that the rule spends.
    keep : str, optional
        Terms forced into every model, as in ``"age + region"``.
    hierarchy : {"parents", "strict", "none"}
        "parents": a product is tested centred, and brings its lower-order terms.
        "strict": it may enter only after them. "none": it stands alone, uncentred.
    squares : bool, default True
        Whether ``**k`` yields powers as well as products.
    missing : {"indicator", "drop", "raise"}
        "indicator" fills a numeric column with its mean and adds the candidate
        ``is_missing(x)``; a factor gains a level. Rows with no response are dropped.
    family : {"auto", "gaussian", "binomial", "poisson"}
        "auto" is Poisson for counts or events with an offset ``log(t)``; binomial for
        a response with two values; else Gaussian.
    event : optional
        The value of a binary response to model; by default the larger or the last.
    bounds : (float, float), optional
        Known limits of the response, for Bennett's bound.
    weights, cluster : str, optional
        The columns that hold sampling weights and cluster labels.
    holdout : float, optional
        A share of the rows to keep from the search. The model and its refits are
        estimated on them, so that their p-values are valid after selection.
    max_terms : int, optional
        Stop after this many selected terms.
    seed : int or numpy.random.Generator, default 0
        For anything random; the same call gives the same result.
    progress : {"auto", True, False}
        "auto" shows a bar in a terminal or notebook once a run proves slow."""


def with_common_options(function: _Function) -> _Function:
    text = function.__doc__ or ""
    # Python 3.13 strips the indentation of docstrings.
    indent = "\n    " if "\n    {inputs}" in text else "\n"
    for name, part in (("{inputs}", _INPUTS), ("{common}", _COMMON)):
        text = text.replace(name, part.replace("\n    ", indent))
    function.__doc__ = text
    return function
