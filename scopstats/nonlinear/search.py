"""Add the best move and refit; then remove any variable that could not get back in."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scopstats.arrays import Floats
from scopstats.candidates.space import Space
from scopstats.errors import ScopError
from scopstats.fitting.added import AddedVariables
from scopstats.fitting.fit import Fit
from scopstats.formula.atoms import Missingness
from scopstats.formula.terms import Term
from scopstats.inference.catalogue import choose_test
from scopstats.inference.classical import classical
from scopstats.models.training import Training
from scopstats.nonlinear.moves import MAX_RIDGES, Move, Proposer
from scopstats.nonlinear.pursuit import KNOTS, Direction, Pursuit
from scopstats.nonlinear.training import FoundRidge, RidgeTraining
from scopstats.search.path import MIN_DF_RESID, TermTest
from scopstats.search.problem import Problem
from scopstats.search.search import Search
from scopstats.search.stand_ins import StandIns
from scopstats.search.testers import Tester, results_of
from scopstats.tolerances import TIE

MAX_VARIABLES = 2_000  # all pairs of them are screened at every step
_MIN_ROWS = 20
# In a large sample any spline's misfit is significant. A move that brings no new
# variable must also remove this share of what is left.
_WORTHWHILE = 0.005
_RARE = 3  # standard deviations: the height of a flag that is on in a tenth of rows
_FAINT = 0.3  # a ridge goes if its index has no more sd than this without a variable


class State(NamedTuple):
    pursuit: Pursuit
    additive: tuple[Term, ...]  # factors, flags and kept terms


class _Offer(NamedTuple):
    terms: tuple[Term, ...]
    move: Move | None  # None for an additive term
    added: AddedVariables
    level: float


class RidgeSearch(Search):
    """Its path stays at the kept terms, and only records the steps."""

    title, step_columns = "Nonlinear SCOP selection", ("move",)
    ranks_by_gain = takes_products = False

    def __init__(self, problem: Problem) -> None:
        _check_size(problem)
        super().__init__(problem)
        self._alpha, space = problem.options.alpha, problem.space
        self.tester = Tester(self.path, choose_test("auto", self.path.fit.outcome))
        self.facts = [
            ("Rule", f"Bonferroni at {self._alpha:g} over all the moves of a step"),
            ("Test", self.tester.test.description),
        ]
        self.notes = [
            "The p-values after the first step steer the search; they are not "
            "inference."
        ]
        base = space.base
        mains = [
            *map(space.term, range(len(space))),
            *(t for t in self.path.roles if len(t) == 1),
        ]
        is_flag = base.has_no_powers(np.array([term[0] for term in mains], dtype=int))
        bends = {term: _may_bend(space, term, is_flag[term[0]]) for term in mains}
        for term in self.path.roles:  # a kept flag's row must be its whole effect
            bends[term] = bends.get(term, False) and not is_flag[term[0]]
        self.variables = [term for term in mains if bends[term]]
        self._blocks = [t for t in mains if not bends[t] and t not in self.path.roles]
        atoms = np.array([term[0] for term in self.variables], dtype=int)
        self._is_flag = is_flag[atoms]
        self._has_gaps = np.isin(atoms, list(base.filled))
        self._z, self._p = (
            np.vstack(
                [np.empty((0, space.n_rows)), *map(space.columns, self.variables)]
            ),
            len(mains),
        )
        self._proposer = Proposer(self._z, self._is_flag, self._has_gaps, self._p)
        self._stand_ins = StandIns(space)
        self._kept = tuple(self.path.roles)
        self.state = self._fitted([], self._kept)

    @property
    def fit(self) -> Fit:
        return self.state.pursuit.linearised

    @property
    def _selected(self) -> list[Term]:
        return [term for term, role in self.roles.items() if role == "selected"]

    @property
    def _room(self) -> float:
        """For more variables."""
        most = self.path.max_terms
        return math.inf if most is None else most - len(self._selected)

    def training(self) -> Training:
        """With first the ridge that moves the fit most."""
        training, (pursuit, additive) = super().training(), self.state
        order = np.argsort([-curve.var() for curve in pursuit.curves], kind="stable")
        ridges = [
            self._ridge(pursuit.directions[r], pursuit.splines[r].knots) for r in order
        ]
        return RidgeTraining.around(replace(training, terms=additive), ridges)

    def _ridge(self, direction: Direction, knots: Floats) -> FoundRidge:
        """With its variables in formula order, and its largest weight positive."""
        support, weights = direction
        sign, order = np.sign(weights[np.abs(weights).argmax()]), np.argsort(support)
        atoms = tuple(self.variables[support[i]][0] for i in order)
        return FoundRidge(atoms, sign * weights[order], np.sort(sign * knots))

    def run(self) -> None:
        visited = set()
        while True:
            while self._grow():
                pass
            if frozenset(self._selected) in visited:
                break
            visited.add(frozenset(self._selected))
            if not self._prune():
                return
        # In a cycle, end on the side where every variable has passed.
        while self._prune():
            self.path.stop_reason = (
                "a variable kept entering and leaving, and is left out"
            )

    def _fitted(self, directions: list[Direction], additive: tuple[Term, ...]) -> State:
        columns = np.vstack([self._z[:0], *map(self.path.space.columns, additive)])
        return State(
            Pursuit(
                self.path.fit.outcome, self._z, self._has_gaps, directions, columns
            ).improved(),
            additive,
        )

    def _terms_in(self, state: State) -> set[Term]:
        supports = (direction.support for direction in state.pursuit.directions)
        return {
            *state.additive,
            *(self.variables[j] for each in supports for j in each),
        }

    def _grow(self) -> bool:
        path, fit = self.path, self.state.pursuit.linearised
        path.stop_reason, self.nearest_miss = "", None
        if self.state.pursuit.deviance <= 1e-6 * path.fit.null_deviance:
            path.stop_reason = "the model fits the response all but exactly"
        elif fit.df_resid < 2 * KNOTS and fit.rank > 1:
            path.stop_reason = "another ridge would leave too few degrees of freedom"
        if path.stop_reason:
            return False
        for offer, result in self._results(self.state, self._wanted()):
            if result.passes:
                grown = self._applied(offer)
                if grown.pursuit.deviance < self.state.pursuit.deviance * (1 - TIE):
                    self._record(
                        "add", offer.terms, result, self._describe(offer, grown), grown
                    )
                    return True
            elif not self.nearest_miss or _margin(result) < _margin(
                self.nearest_miss[1]
            ):
                label = " and ".join(map(path.space.label, offer.terms))
                self.nearest_miss = label, result
        if self._room <= 0:
            path.stop_reason = f"max_terms={path.max_terms} was reached"
        return False

    def _wanted(self) -> Iterator[_Offer]:
        fit = self.state.pursuit.linearised
        for offer in self._offers(self.state):
            new = len(set(offer.terms) - set(self.roles))
            if new <= self._room and (
                new or offer.added.gain[0] > _WORTHWHILE * fit.deviance
            ):
                yield offer

    def _offers(self, state: State, only: Term | None = None) -> Iterator[_Offer]:
        fit = state.pursuit.linearised
        for term in self._blocks:
            if term not in state.additive and only in (None, term):
                added = fit.added(self.path.space.columns(term))
                yield _Offer((term,), None, added, self._alpha / (4 * self._p))
        if only not in self._blocks:
            row = None if only is None else self.variables.index(only)
            for move in self._proposer.moves(state.pursuit, row):
                yield self._offer(state, move)

    def _offer(self, state: State, move: Move) -> _Offer:
        terms = tuple(self.variables[j] for j in move.direction.support)
        added = state.pursuit.linearised.added(move.columns)
        return _Offer(terms, move, added, self._alpha / move.multiplicity)

    def _results(
        self, state: State, offers: Iterator[_Offer]
    ) -> Iterator[tuple[_Offer, TermTest]]:
        """Best first, by the classical p-value times the move's count."""
        most = state.pursuit.linearised.df_resid - MIN_DF_RESID
        usable = (o for o in offers if o.added.gain[0] > 0 and o.added.rank <= most)
        scored = [(float(classical(o.added)[0]) - math.log(o.level), o) for o in usable]
        for place, (margin, offer) in enumerate(
            sorted(scored, key=lambda each: each[0])
        ):
            if margin <= 0 or place == 0 or offer.move is None:
                log_p = self.tester.log_p(
                    offer.added, offer.terms[0] if offer.move is None else ()
                )
                if log_p < math.log(offer.level):
                    log_p = max(log_p, self._beside_stand_ins(state, offer))
                yield offer, results_of(offer.added, [()], [log_p], offer.level)[0]

    def _beside_stand_ins(self, state: State, offer: _Offer) -> float:
        """A ridge has too few knots for every curve, and fills gaps by the mean."""
        fit, model = state.pursuit.linearised, sorted(self._terms_in(state))
        wider = self._stand_ins.widened(fit, offer.terms, model)
        if wider is None:
            return -math.inf
        own = offer.terms[0] if offer.move is None else ()
        return self.tester.log_p(wider.added(offer.added.columns[0]), own)

    def _applied(self, offer: _Offer) -> State:
        directions, move = list(self.state.pursuit.directions), offer.move
        if move is None or (
            move.kind == "linear"
            and (
                self._is_flag[move.direction.support[0]]
                or len(directions) >= MAX_RIDGES
            )
        ):
            return self._fitted(directions, self.state.additive + offer.terms)
        if move.kind == "triple":
            # Cubics along these four diagonals add up to the product.
            for signs in ((1, 1, 1), (1, 1, -1), (1, -1, 1), (1, -1, -1)):
                directions.append(
                    move.direction._replace(weights=np.array(signs) * 1.0)
                )
        elif move.ridge is None:
            directions.append(move.direction)
        else:
            support, weights = directions[move.ridge]
            weights = np.append(weights, move.direction.weights)
            directions[move.ridge] = Direction(
                support + move.direction.support, weights
            )
        return self._fitted(directions, self.state.additive)

    def _describe(self, offer: _Offer, state: State) -> str:
        if offer.move and offer.move.ridge is not None:
            return "joins a ridge"
        return (
            "additive"
            if offer.terms[0] in state.additive[len(self.state.additive) :]
            else "new ridge"
        )

    def test_any(self, term: Term) -> TermTest | None:
        """The result on the best move that brings in, or back, any variable."""
        return self._best_return(term)[1] if self._is_listed(term) else None

    def additions(self, term: Term) -> list[AddedVariables]:
        best = self._best_return(term)[2] if self._is_listed(term) else None
        return [best] if best else []

    def _is_listed(self, term: Term) -> bool:
        return term in self.variables or term in self._blocks

    def _best_return(self, term: Term) -> tuple[State, TermTest, AddedVariables | None]:
        """The model without a variable, and the first move back that passes, or else
        the nearest miss."""
        state = self._without(term) if term in self.roles else self.state
        return state, *self._best_move(state, term)

    def _best_move(
        self, state: State, term: Term
    ) -> tuple[TermTest, AddedVariables | None]:
        best, added = TermTest((), 0, 0.0, self._alpha, {}), None
        for offer, result in self._results(state, self._offers(state, term)):
            if added is None or _margin(result) < _margin(best):
                best, added = result, offer.added
            if result.passes:
                break
        return best, added

    def _returns_simply(self, state: State, term: Term) -> bool:
        if term in self._blocks:
            return False
        moves = self._proposer.simple_moves(state.pursuit, self.variables.index(term))
        offers = (self._offer(state, move) for move in moves)
        return any(result.passes for _, result in self._results(state, offers))

    def _prune(self) -> bool:
        failures = []
        for term in self._selected:
            state = self._without(term)
            if not self._returns_simply(state, term):
                result, _ = self._best_move(state, term)
                if not result.passes:
                    failures.append((result, term, state))
            self.path.tick()
        if not failures:
            return False
        result, term, state = max(failures, key=lambda each: _margin(each[0]))
        self._record("drop", (term,), result, "", state)
        return True

    def _without(self, term: Term) -> State:
        directions = []
        for support, weights in self.state.pursuit.directions:
            rest = [i for i, j in enumerate(support) if self.variables[j] != term]
            direction = Direction(tuple(support[i] for i in rest), weights[rest])
            if rest and direction.project(self._z).std() > _FAINT:
                directions.append(direction)
        return self._fitted(
            directions, tuple(t for t in self.state.additive if t != term)
        )

    def _label(self, terms: tuple[Term, ...]) -> str:
        return ", ".join(map(self.path.space.label, terms))

    def _record(
        self,
        action: str,
        terms: tuple[Term, ...],
        result: TermTest,
        move: str,
        state: State,
    ) -> None:
        path, self.state = self.path, state
        inside = self._terms_in(state)
        roles = self.roles | {t: "selected" for t in terms if t not in self.roles}
        self.roles = {term: role for term, role in roles.items() if term in inside}
        rsquared = 1 - state.pursuit.deviance / path.fit.null_deviance
        path.record(action, result, self._label(terms), rsquared, move=move)


def _check_size(problem: Problem) -> None:
    problem.refuse_dask("nonlinear=True")
    outcome = problem.sample.outcome
    if outcome.family.shape or outcome.has_fixed_effects:
        outcome.refuse("nonlinear=True", "Search for products, and refit('gam').")
    problem.refuse_products("nonlinear=True finds curves and interactions itself")
    if len(problem.space) > MAX_VARIABLES:
        raise ScopError(
            f"nonlinear=True takes at most {MAX_VARIABLES:,} variables, not "
            f"{len(problem.space):,}. Name fewer, or use auction()."
        )
    if problem.space.n_rows < _MIN_ROWS:
        raise ScopError(
            f"nonlinear=True needs at least {_MIN_ROWS} rows to fit a curve, not "
            f"{problem.space.n_rows}. Use the linear search."
        )


def _may_bend(space: Space, term: Term, is_flag: bool) -> bool:
    """In an index, a rare flag or that of a gap would set its rows apart from the
    rest, and the curve between would rest on nothing."""
    if space.width(term) > 1 or isinstance(space.base.atoms[term[0]], Missingness):
        return False
    return not is_flag or bool(np.abs(space.columns(term)).max() <= _RARE)


def _margin(result: TermTest) -> float:
    return result.log_p - math.log(result.threshold)
