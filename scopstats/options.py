"""The options that all selection functions share, and their checks."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, TypedDict

import numpy as np

from scopstats.checks import (
    check_choice,
    check_count,
    check_flag,
    check_level,
    check_progress,
    check_seed,
    check_share,
    refuse_idle,
)
from scopstats.dependence import DEPENDENCES
from scopstats.errors import ScopError, suggestion
from scopstats.families import FAMILIES

DEFAULT_ALPHA = 0.05


class CommonOptions(TypedDict, total=False):
    """The keywords that every selection function takes."""

    alpha: float
    keep: str | None
    hierarchy: str
    squares: bool
    missing: str
    family: str
    event: Any
    bounds: tuple[float, float] | None
    weights: Hashable
    frequency: Hashable
    wild: str
    cluster: Hashable
    order: Hashable
    holdout: float | None
    max_terms: int | None
    seed: int | np.random.Generator
    progress: bool | str


@dataclass(frozen=True)
class Options:
    """What a call asks for, besides its formula, its data and its kind of search."""

    alpha: float = DEFAULT_ALPHA
    keep: str | None = None
    hierarchy: str = "parents"
    squares: bool = True
    missing: str = "indicator"
    family: str = "auto"
    event: Any = None
    bounds: tuple[float, float] | None = None
    weights: Hashable = None
    frequency: Hashable = None
    wild: str = "set aside"
    holdout: float | None = None
    max_terms: int | None = None
    seed: int | np.random.Generator = 0
    progress: bool | str = "auto"
    # The column that declares a dependence, by the option that named it.
    dependence: Mapping[str, Hashable] = field(default_factory=dict)
    is_unordered: bool = False  # order=False
    is_textbook: bool = False  # a classical method, which takes the data as they come
    start: str | None = None
    exposure: str | None = None
    is_open_ended: bool = False  # streams large powers, and may go beyond the formula
    adds_parents: bool = True  # as candidates, if the formula does not list them

    @classmethod
    def of(cls, given: Mapping[str, Any], **implied: Any) -> "Options":
        """From the user's common options, and any that a kind of search implies."""
        known = [*CommonOptions.__annotations__, *DEPENDENCES]
        for name in given.keys() - known:
            raise TypeError(f"There is no option {name!r}. {suggestion(name, known)}")
        own = {k: v for k, v in given.items() if k not in DEPENDENCES}
        own["is_unordered"] = given.get("order") is False
        if given.get("frequency") is not None:  # copies are then meant, and no series
            is_ordered = given.get("order") is not None and not own["is_unordered"]
            refuse_idle("with frequency=", order=is_ordered)
            own["is_unordered"] = True
        declared = {
            name: given[name]
            for name in DEPENDENCES
            if given.get(name) is not None and given[name] is not False
        }
        return cls(**own, dependence=declared, **implied)

    @property
    def sets_aside(self) -> bool:
        return self.wild != "keep" and not self.is_textbook

    @property
    def named_columns(self) -> dict[str, Hashable]:
        named = {"weights": self.weights, "frequency": self.frequency}
        return {k: v for k, v in named.items() if v is not None} | dict(self.dependence)

    @property
    def columns(self) -> list[Hashable]:
        return list(self.named_columns.values())

    def among(self, columns: Mapping[str, Hashable]) -> "Options":
        """With the data's own labels, given by their text, for the columns it names."""
        labels = {}
        for option, name in self.named_columns.items():
            if str(name) not in columns:
                raise ScopError(
                    f"{option}={name!r} is not a column of the data. "
                    + suggestion(name, columns)
                )
            labels[option] = columns[str(name)]
        weights, frequency = (labels.pop(k, None) for k in ("weights", "frequency"))
        return replace(self, weights=weights, frequency=frequency, dependence=labels)

    def __post_init__(self) -> None:
        check_level("alpha", self.alpha)
        check_choice("wild", self.wild, ("set aside", "keep"))
        check_choice("hierarchy", self.hierarchy, ("parents", "strict", "none"))
        check_choice("missing", self.missing, ("indicator", "drop", "raise"))
        check_choice("family", self.family, ("auto", *FAMILIES))
        check_flag("squares", self.squares)
        check_progress(self.progress)
        check_seed(self.seed)
        if self.holdout is not None:
            check_share("holdout", self.holdout)
        if self.max_terms is not None:
            check_count("max_terms", self.max_terms, least=0)
        for name, value in self.named_columns.items():
            if not isinstance(value, str | Integral) or value is True:
                raise ScopError(
                    f"{name}= takes the name of a column, not {type(value).__name__}. "
                    "Add the values to the data."
                )
        if self.bounds is not None and not _is_range(self.bounds):
            raise ScopError(
                f"bounds={self.bounds!r} must be two finite numbers, (lower, upper)."
            )

    def refuse_product_options(self, reason: str) -> None:
        refuse_idle(
            reason, hierarchy=self.hierarchy != "parents", squares=not self.squares
        )

    def drop_level(self, alpha_drop: float | None) -> float:
        if alpha_drop is None:
            return min(2 * self.alpha, 1.0)
        check_level("alpha_drop", alpha_drop)
        if alpha_drop < self.alpha:
            raise ScopError(
                f"alpha_drop={alpha_drop} is below alpha={self.alpha}, so a term could "
                "enter and leave for ever. Make it at least alpha."
            )
        return alpha_drop


def _is_range(bounds: Any) -> bool:
    try:
        lower, upper = bounds
        return bool(0 < upper - lower < np.inf)
    except (TypeError, ValueError):
        return False
