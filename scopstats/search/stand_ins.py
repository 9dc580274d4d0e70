"""What the model's own variables could explain, and a new one only seems to.

A variable that is in the model as a straight line, or with its gaps filled by the mean,
leaves part of its effect over. Any correlate of it would pick that up.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import special

from scopstats.arrays import Floats
from scopstats.candidates.space import Space
from scopstats.data.splines import hinges
from scopstats.fitting.added import AddedVariables
from scopstats.fitting.fit import Fit
from scopstats.fitting.span import unit
from scopstats.formula.atoms import Missingness, columns_of
from scopstats.formula.terms import Term
from scopstats.inference.classical import classical

_SAMPLED = 2_000  # rows, on which to see whether two variables are related
_RELATED, _FEW = 2.5, 12  # a z statistic; variables, among more of which it rises
_MOST_COEFFICIENTS = 100  # of the controls, past which no more are added
_BENT = np.log(0.05)
_FUNCTION = 0.95  # of a candidate: if a curve explains as much, it is that curve
_WEAKER = 0.7  # the slope in the complete rows, as a share of that in all


class StandIns:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._rows = slice(None, None, -(-space.n_rows // _SAMPLED))
        self._shapes: dict[int, Floats] = {}
        self._curves: dict[int, Floats] = {}

    def widened(
        self, fit: Fit, terms: Iterable[Term], model: Iterable[Term]
    ) -> Fit | None:
        """The fit beside which new terms must pass too; None if there is no need of
        one, or no room. `model` has the terms of `fit`."""
        model = list(model)
        controls: list[Floats] = []
        for _, each in (c for t in terms for c in self._controls(fit, t, model)):
            controls.append(each)
            if sum(map(len, controls)) * fit.root.width > _MOST_COEFFICIENTS:
                break
        if not controls or 2 * sum(map(len, controls)) > fit.df_resid:
            return None
        return fit.beside(np.vstack(controls))

    def explaining(self, fit: Fit, term: Term) -> list[int]:
        """The variables of `fit` that supply a term's controls."""
        controls = self._controls(fit, term, list(fit.span.coordinates))
        return list(dict.fromkeys(atom for atom, _ in controls))

    def _controls(
        self, fit: Fit, term: Term, model: list[Term]
    ) -> Iterator[tuple[int, Floats]]:
        if not (related := self.related(term, model)):
            return
        added = fit.added(self._space.columns(term))
        for atom in related:
            for columns in (*self._curve(added, atom), *self._gaps(added, atom)):
                yield atom, columns

    def related(self, term: Term, model: Iterable[Term]) -> list[int]:
        """The model's variables for which a term may stand in, the closest first. There
        are none unless the term has a variable that the model lacks."""
        base, inside = self._space.base, [each[0] for each in model if len(each) == 1]
        own = set(columns_of(base.atoms[atom] for atom in term))
        if own <= set(columns_of(base.atoms[atom] for atom in inside)):
            return []
        atoms = [
            atom
            for atom in inside
            if base.width[atom] == 1
            and own.isdisjoint(base.atoms[atom].columns)
            and not isinstance(base.atoms[atom], Missingness)
        ]
        if not atoms:
            return []
        columns = _centred(self._space.columns(term)[:, self._rows])
        z = np.array([self._shapes_of(atom) @ columns.T for atom in atoms])
        z = np.abs(z).max(axis=(1, 2)) * np.sqrt(columns.shape[1])
        # Among many variables, chance alone would else relate some to every term.
        level = special.ndtr(-_RELATED) * min(1, _FEW / len(atoms)) ** 2
        is_related = z > -special.ndtri(level)
        return np.array(atoms)[is_related][np.argsort(-z[is_related])].tolist()

    def _shapes_of(self, atom: int) -> Floats:
        """A line and a V, both flat where the variable's far values would decide."""
        if atom not in self._shapes:
            line = np.tanh(self._space.columns((atom,))[0, self._rows])
            self._shapes[atom] = _centred(np.array([line, np.abs(line)]))
        return self._shapes[atom]

    def _curve(self, added: AddedVariables, atom: int) -> list[Floats]:
        if atom not in self._curves:
            self._curves[atom] = hinges(self._space.columns((atom,))[0])
        if not len(curve := self._curves[atom]):
            return []
        bend = added.fit.added(curve)
        if 2 * bend.rank > bend.df_resid or classical(bend)[0] > _BENT:
            return []
        overlap = ((bend.directions[0] @ added.directions[0].T) ** 2).sum() / added.rank
        return [curve] if overlap < _FUNCTION else []

    def _gaps(self, added: AddedVariables, atom: int) -> list[Floats]:
        """A slope of its own in the rows with a gap, so that the others decide."""
        if atom not in self._space.base.filled:
            return []
        is_gap = self._space.columns((atom,))[0] == 0
        effect = added.score[0] @ added.directions[0]
        complete = effect * np.resize(~is_gap, len(effect))
        if complete @ added.fit.residual >= _WEAKER * (complete @ complete):
            return []
        return [
            np.vstack([is_gap, unit(is_gap * added.fit.root.unscaled(effect[None]))])
        ]


def _centred(columns: Floats) -> Floats:
    return unit(columns - columns.mean(axis=1, keepdims=True))
