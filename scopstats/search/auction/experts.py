"""Experts: streams of candidates for `auction`."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from scopstats.checks import check_count, check_level
from scopstats.data import derived
from scopstats.data.columns import as_numbers
from scopstats.data.frames import require_columns
from scopstats.errors import ScopError
from scopstats.formula.atoms import Column, Derived
from scopstats.multitest.investing import Strategy, check_strategy
from scopstats.search.auction.view import CurrentModel


@dataclass(frozen=True)
class Expert:
    """A stream of candidates for `auction`, with a bidding rule and its own wealth.

    Parameters
    ----------
    candidates : str, list of str, or generator function
        Formula text, with the most promising terms first. Or a function that takes
        the current model and yields, any number of times:

        - ``(names, block)``: features as an n × B array or scipy.sparse matrix
        - a DataFrame or a dict of features
        - formula text
        - None, to sleep until the model changes

        The model has ``data``, ``selected``, ``terms``, ``variables``,
        ``numeric_columns``, ``fitted``, ``residuals`` and ``rng``. To predict, new
        data needs a column for each accepted feature that came as values.
    share : float, optional
        Its share of the opening wealth. Experts without one, and the formula's own
        two, divide what is left.
    strategy : {"aggressive", "conservative"} or callable, optional
        Bid most on the first candidates and after each discovery, the default for
        text; or bid evenly, the default for a generator; or a function from a
        `scopstats.multitest.Standing` to a level.
    name : str, optional
        For the report.
    size : int, optional
        How many candidates a generator will yield, so that it can spend all it has.

    Examples
    --------
    >>> from scopstats import auction, load_dataset
    >>> hunch = Expert("log(age) + I(water / cement)", share=0.6, name="engineer")
    >>> concrete = load_dataset("concrete")
    >>> fit = auction("compressive_strength ~ .", concrete, experts=hunch)
    >>> fit.selected[0], int(fit.experts.discoveries["engineer"])
    ('log(age)', 2)
    """

    candidates: str | Sequence[str] | Callable[[CurrentModel], Iterable[Any]]
    _: KW_ONLY
    share: float | None = None
    strategy: Strategy | None = None
    name: str | None = None
    size: int | None = None

    def __post_init__(self) -> None:
        given = self.candidates
        is_text = isinstance(given, str) or (
            isinstance(given, Sequence) and all(isinstance(each, str) for each in given)
        )
        if not (is_text or callable(given)):
            raise ScopError(
                "An Expert takes formula text, a list of terms, or a generator "
                f"function (itself, not called); not {type(given).__name__}."
            )
        if self.share is not None:
            check_level("share", self.share)
        if self.strategy is not None:
            check_strategy(self.strategy)
        if self.size is not None:
            check_count("size", self.size, least=1)
            if is_text:
                raise ScopError("size= applies only to a generator. Remove it.")

    @classmethod
    def transformations(cls, *, share: float | None = None) -> "Expert":
        """Offers the log, root, reciprocal and a spline of each accepted variable.

        Parameters
        ----------
        share : float, optional
            Its share of the opening wealth.

        Examples
        --------
        >>> from scopstats import auction, load_dataset
        >>> concrete, expert = load_dataset("concrete"), Expert.transformations()
        >>> formula = "compressive_strength ~ cement + age"
        >>> "log(age)" in auction(formula, concrete, experts=expert, max_degree=1).terms
        True
        """
        return cls(_transformations, share=share, name="transformations")

    @classmethod
    def principal_components(
        cls,
        count: int = 10,
        columns: Sequence[Hashable] | None = None,
        *,
        share: float | None = None,
    ) -> "Expert":
        """Offers the leading principal components, PC1 first, of standardised columns.

        Parameters
        ----------
        count : int, default 10
        columns : list, optional
            By default the formula's numeric columns.
        share : float, optional
            Its share of the opening wealth.

        Examples
        --------
        >>> from scopstats import auction, load_dataset
        >>> expert = Expert.principal_components(2, share=1)
        >>> auction("y ~ .", load_dataset("cement"), experts=expert).selected
        ['PC1']
        """
        check_count("count", count, least=1)

        def offers(model: CurrentModel) -> Iterator[list[Derived]]:
            yield derived.principal_components(
                _standardiser(model, columns), model.data, count
            )

        return cls(
            offers,
            share=share,
            strategy="aggressive",
            name="principal components",
            size=count,
        )

    @classmethod
    def clusters(
        cls,
        counts: Sequence[int] = (2, 4, 8),
        columns: Sequence[Hashable] | None = None,
        *,
        share: float | None = None,
    ) -> "Expert":
        """Offers k-means clusters of the rows as factors: cluster2, cluster4, ...

        Parameters
        ----------
        counts : list of int, default (2, 4, 8)
            The numbers of clusters to try.
        columns : list, optional
            By default the formula's numeric columns. They are standardised.
        share : float, optional
            Its share of the opening wealth.

        Examples
        --------
        >>> from scopstats import auction, load_dataset
        >>> expert = Expert.clusters([2], share=1)
        >>> auction("y ~ .", load_dataset("cement"), experts=expert).selected
        ['cluster2']
        """
        counts = np.ravel(counts).tolist()
        for count in counts:
            check_count("counts", count, least=2)

        def offers(model: CurrentModel) -> Iterator[list[Derived]]:
            standardise = _standardiser(model, columns)
            yield [
                derived.clusters(standardise, model.data, k, model.rng) for k in counts
            ]

        return cls(offers, share=share, name="clusters", size=len(counts))


def _standardiser(
    model: CurrentModel, columns: Sequence[Hashable] | None
) -> derived.Standardiser:
    names = list(model.numeric_columns if columns is None else columns)
    if not names or isinstance(columns, str):
        raise ScopError(
            "This expert needs a list of numeric columns. Give it columns=."
        )
    require_columns(model.data, names)
    return derived.Standardiser.learn(model.data, names)


def _transformations(model: CurrentModel) -> Iterator[str | None]:
    seen: set[Hashable] = set()
    while True:
        numeric = set(model.numeric_columns) - seen
        fresh = [name for name in model.variables if name in numeric]
        seen.update(fresh)
        terms = [term for name in fresh for term in _curves(name, model)]
        yield " + ".join(terms) or None


def _curves(name: Hashable, model: CurrentModel) -> list[str]:
    values, x = as_numbers(model.data[name]), Column(name).label
    assert values is not None
    distinct = np.unique(values[~np.isnan(values)])
    curves = []
    if len(distinct) > 2 and distinct[0] > 0:
        curves = [f"log({x})", f"sqrt({x})", f"I(1 / {x})"]
    elif len(distinct) > 2 and distinct[0] == 0:
        curves = [f"log1p({x})", f"sqrt({x})"]
    return [*curves, f"bs({x}, df=5)"] if len(distinct) >= 20 else curves
