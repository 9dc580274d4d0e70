"""The options that all selection functions share, and their checks."""

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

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
from scopstats.errors import ScopError
from scopstats.model.families import FAMILIES

DEFAULT_ALPHA = 0.05


@dataclass(frozen=True)
class Options:
    alpha: float
    keep: str | None
    hierarchy: str
    squares: bool
    missing: str
    family: str
    event: Any
    bounds: tuple[float, float] | None
    weights: Hashable
    cluster: Hashable
    holdout: float | None
    max_terms: int | None
    seed: int | np.random.Generator
    progress: bool | str

    @classmethod
    def among(cls, arguments: dict[str, Any]) -> "Options":
        """Pick the common options out of a function's `locals()`."""
        return cls(**{name: arguments[name] for name in cls.__dataclass_fields__})

    def __post_init__(self) -> None:
        check_level("alpha", self.alpha)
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
        for name in ("weights", "cluster"):
            value = getattr(self, name)
            if not (value is None or isinstance(value, str | Integral)):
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
