"""What a search did, in plain values that outlive the candidates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from scopstats.formula.terms import Term


class Miss(NamedTuple):
    term: str
    p_value: float
    threshold: float


class Adjusted(NamedTuple):
    """A kept term's coefficient, beside the candidates that were left out."""

    estimate: float
    std_error: float
    ci_low: float
    ci_high: float


class Account(NamedTuple):
    """How one of an auction's experts fared."""

    expert: str
    tests: int
    discoveries: int
    wealth: float


class Deferred:
    """Text that is worked out on first use. A pickle holds the text, not the work."""

    def __init__(self, compute: Callable[[], str]) -> None:
        self._compute = compute

    def __call__(self) -> str:
        self._compute = partial(str, self._compute())
        return self._compute()

    def __reduce__(self) -> tuple[Any, ...]:
        return Deferred, (partial(str, self()),)


@dataclass(frozen=True)
class Record:
    title: str
    formula: str  # as the user wrote it
    facts: Sequence[tuple[str, str]]  # the rule and the test
    notes: Sequence[str]
    roles: Mapping[Term, str]  # "kept", "selected" or "parent", in order of entry
    steps: Sequence[Mapping[str, Any]]
    step_columns: Sequence[str]  # beyond those that every search has
    candidates: Mapping[str, int]  # counts by kind
    skipped: Mapping[str, str]  # reasons by label
    filled: Mapping[str, int]  # counts of missing values by label
    stop_reason: str
    nearest_miss: Miss | None
    alternatives: Mapping[str, Mapping[str, float]]  # weights, by label
    curvature: Deferred | None = None  # along what the residuals bend, if anything
    leftover: Deferred | None = None  # advice, if the shrunk refit would do better
    adjusted: Mapping[str, Adjusted] | None = None  # by the label of a coefficient
    accounts: Sequence[Account] = ()
    ledgers: Mapping[str, Sequence[tuple[int, float]]] | None = None  # tests, wealth
