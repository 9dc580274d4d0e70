"""What every kind of search hands back."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from scopstats.api.problem import Problem
from scopstats.features.ridges import Ridge
from scopstats.formula.terms import Term
from scopstats.inference.trial import Trial
from scopstats.results.record import Method
from scopstats.search.path import Path, Verdict


class Shape(NamedTuple):
    """A nonlinear model."""

    ridges: Sequence[Ridge]
    additive: Sequence[Term]
    best_move: Callable[[Term], Trial | None]  # that would bring a variable in


class Finding(NamedTuple):
    path: Path
    method: Method
    # The search's own verdict on a term, in or out; None if it was no candidate.
    hearing: Callable[[Term], Verdict | None]
    ranks_by_gain: bool = True  # whether it compares terms as a linear model does
    checks_curvature: bool = False
    # For a search that looks beyond the problem's space.
    nearest_miss: tuple[str, Verdict] | None = None
    candidates: Mapping[str, int] | None = None
    shape: Shape | None = None


Search: TypeAlias = Callable[[Problem], Finding]
