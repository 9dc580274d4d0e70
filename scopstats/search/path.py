"""The state of a search: the model, each term's role in it, and the moves so far."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from scopstats.arrays import Floats, Ints, Mask
from scopstats.candidates.space import Space
from scopstats.errors import ScopError, counted
from scopstats.fitting.fit import Fit
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.screen import Screen
from scopstats.fitting.screens import screen_for
from scopstats.fitting.working_set import WorkingSet
from scopstats.formula.terms import Term, lower_order, parent_positions
from scopstats.inference.tails import p_value
from scopstats.search.progress import Progress

MIN_DF_RESID = 2
DIRECTIONS = {
    "both": "Stepwise selection",
    "forward": "Forward selection",
    "backward": "Backward selection",
}


class TermTest(NamedTuple):
    """A term's test against a model that lacks it."""

    term: Term
    df: int
    log_p: float
    threshold: float
    details: Mapping[str, Any]  # further columns for the table of steps

    @property
    def passes(self) -> bool:
        return self.df > 0 and self.log_p <= math.log(self.threshold) + 1e-12


class Path:
    def __init__(
        self,
        space: Space,
        outcome: Outcome,
        hierarchy: str,
        kept: Iterable[Term] = (),
        max_terms: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.space, self.hierarchy, self.max_terms = space, hierarchy, max_terms
        self.progress = progress or Progress()
        self.fit = Fit.intercept_only(outcome)
        self.roles: dict[Term, str] = {}  # "kept", "selected" or "parent"
        self.steps: list[dict[str, Any]] = []
        self.stop_reason = ""  # empty if the search ended because nothing passed
        self.newest: Term | None = None  # if the last move was its entry
        self._screen: Screen | None = None
        self.working_set: WorkingSet | None = None
        self.inside = np.zeros(len(space), dtype=bool)
        self._tried: dict[frozenset[Term], list[int]] = {}
        self._latest: tuple[tuple[Any, ...], Fit] = ((), self.fit)
        self.begin_with(kept, "kept")

    @property
    def selected(self) -> list[Term]:
        return [term for term, role in self.roles.items() if role == "selected"]

    def begin_with_all(self) -> None:
        self._check_room(
            len(self.space), self.fit.df_resid - len(self.space), "selected"
        )
        self.begin_with(map(self.space.term, range(len(self.space))), "selected")

    def begin_with(self, terms: Iterable[Term], role: str) -> None:
        """Put terms in the model untested."""
        terms = [term for term in terms if self.roles.get(term) != "kept"]
        roles = {
            part: "parent" for term in terms for part in self.missing_parents(term)
        }
        roles = {t: r for t, r in roles.items() if t not in terms} | dict.fromkeys(
            terms, role
        )
        new = [term for term in roles if term not in self.roles]
        self._check_room(len(new), self.fit.df_resid - len(new), role)
        self.fit = self.fit.plus({term: self.space.columns(term) for term in new})
        self._check_room(len(new), self.fit.df_resid, role)
        self._screen, self.working_set, self._untested = None, None, terms
        for term, each in roles.items():
            self._assign(term, each)

    def end_backward_search(self) -> None:
        self.stop_reason = (
            "every remaining term passes" if self.selected else "no term passes"
        )

    def _check_room(self, n_terms: int, df_left: int, role: str) -> None:
        if df_left < MIN_DF_RESID:
            remedy = "Keep fewer" if role == "kept" else "Search forward, from fewer"
            raise ScopError(
                f"The search would begin with {counted(n_terms, 'term')}, leaving too "
                f"few degrees of freedom in {self.fit.n_rows:,} rows. {remedy} terms."
            )

    def missing_parents(self, term: Term) -> list[Term]:
        """The terms that must come into the model with this one."""
        if self.hierarchy == "none":
            return []
        parts = [part for part in lower_order(term) if part not in self.roles]
        if self.hierarchy == "strict":
            return [part for part in parts if self.space.index(part) is not None]
        return parts

    def needed_by(self, terms: Iterable[Term]) -> set[Term]:
        """The lower-order terms that must stay while these do."""
        if self.hierarchy == "none":
            return set()
        return {part for term in terms for part in lower_order(term)}

    def removable(self, role: str = "selected") -> list[Term]:
        """The terms of a role that no product in the model needs."""
        needed = self.needed_by(self.roles)
        return [t for t, each in self.roles.items() if each == role and t not in needed]

    def eligible(self) -> Mask:
        """The candidates that may enter now. No move is ever made twice."""
        mask = ~self.inside
        mask[self._tried.get(frozenset(self.roles), [])] = False
        if self.hierarchy == "strict":
            mask &= np.append(self.inside, True)[self._parents].all(axis=1)
        return mask

    @cached_property
    def _parents(self) -> Ints:
        return parent_positions(self.space.terms)

    def gains(self) -> tuple[Floats, Ints]:
        """The classical gain and the rank of every candidate."""
        if not len(self.space):
            return np.zeros(0), np.zeros(0, dtype=int)
        return self.screen.gains()

    @property
    def screen(self) -> Screen:
        if self._screen is None:
            self._screen = screen_for(self.space, self.fit)
        return self._screen

    @property
    def is_screened(self) -> bool:
        """Whether `gains` would need no pass over the data."""
        return self._screen is not None and self._screen.is_current

    def aliased(self) -> Ints:
        """The candidates outside the model that would add nothing to it."""
        return np.flatnonzero(~self.inside & (self.gains()[1] == 0))

    def obstacle(self) -> str:
        """Why no term can enter, whatever its merit; empty if one can."""
        if self.is_full:
            return f"max_terms={self.max_terms} was reached"
        if self.fit.is_exact:
            return "the model fits the response exactly"
        if self.fit.df_resid <= MIN_DF_RESID:
            return "another term would leave too few residual degrees of freedom"
        return ""

    @property
    def is_full(self) -> bool:
        return self.max_terms is not None and len(self.selected) >= self.max_terms

    def with_parents(self, term: Term) -> Fit:
        """The fit with the parents that a term would bring."""
        key = (self.fit, *self.missing_parents(term))
        if key != self._latest[0]:  # the winner's fit is asked for twice
            parents = self.missing_parents(term)
            self._latest = (
                key,
                self.fit.plus({t: self.space.columns(t) for t in parents}),
            )
        return self._latest[1]

    def fits_without(self, term: Term) -> list[Fit]:
        """The fits against which a term must pass, to stay or to enter."""
        if term in self.roles:
            return [self.fit.minus(term)]
        return list(dict.fromkeys([self.fit, self.with_parents(term)]))

    def extended(self, term: Term) -> Fit:
        """The fit with a term and the parents that it brings."""
        return self.with_parents(term).plus({term: self.space.columns(term)})

    def add(self, result: TermTest) -> bool:
        """Let a term in, unless its parents would use up the degrees of freedom."""
        term, fit = result.term, self.extended(result.term)
        if (index := self.space.index(term)) is not None:
            self._tried.setdefault(frozenset(self.roles), []).append(index)
        if fit.df_resid < MIN_DF_RESID:
            return False
        for parent in self.missing_parents(term):
            self._assign(parent, "parent")
        self._assign(term, "selected")
        self._move_to(fit, fit.span.basis[len(self.fit.span.basis) :])
        self._record("add", result)
        self.newest = term
        return True

    def drop(self, result: TermTest, test_parent: Callable[[Term], TermTest]) -> None:
        """Remove a term. Each parent that it brought stays only if it passes."""
        self._remove(result.term)
        self._record("drop", result)
        parents = [t for t in lower_order(result.term) if self.roles.get(t) == "parent"]
        for parent in sorted(parents, key=lambda t: (-len(t), self.fit.wald(t)[0])):
            may_stay = not self.is_full and self.space.index(parent) is not None
            if may_stay and (own := test_parent(parent)).passes:
                self._assign(parent, "selected")
                self._record("add", own)
            elif parent in self.removable("parent"):
                self._remove(parent)
                self.steps[-1]["rsquared"] = self.fit.rsquared

    def demote_untested(self, retest: Callable[[Term], TermTest]) -> bool:
        """A starting term that survived only because a product needs it is a parent.

        Returns whether there was one.
        """
        if self.hierarchy != "parents":
            return False
        spared = set(self.selected) - set(self.removable())
        failed = [t for t in self._untested if t in spared and not retest(t).passes]
        for term in failed:
            self.roles[term], self.newest = "parent", None
        return bool(failed)

    def _remove(self, term: Term) -> None:
        span = self.fit.span
        self._move_to(self.fit.minus(term), span.own_directions[term] @ span.basis)
        self._assign(term, None)

    def _assign(self, term: Term, role: str | None) -> None:
        self.roles.pop(term, None)  # so that `roles` is in order of entry
        if role:
            self.roles[term] = role
        if (index := self.space.index(term)) is not None:
            self.inside[index] = role is not None

    def _move_to(self, fit: Fit, directions: Floats) -> None:
        self._screen = self._screen and self._screen.follow(self.fit, fit, directions)
        if self.working_set:
            self.working_set.follow(self.fit, fit, directions)
        self.fit, self.newest, self._latest = fit, None, ((), fit)

    def _record(self, action: str, result: TermTest) -> None:
        self.record(action, result, self.space.label(result.term), self.fit.rsquared)

    def record(
        self, action: str, result: TermTest, label: str, rsquared: float, **details: Any
    ) -> None:
        self.steps.append(
            {
                "action": action,
                "term": label,
                "df": result.df,
                "p_value": float(p_value(result.log_p)),
                "threshold": result.threshold,
                "rsquared": rsquared,
                **result.details,
                **details,
            }
        )
        self.tick()

    def tick(self) -> None:
        self.progress.update(len(self.steps), f"{len(self.selected)} selected")
