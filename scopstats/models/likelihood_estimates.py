"""The estimates of the families that are no GLM: Cox, ordinal and multinomial."""

import math

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.data.design import Design, DesignColumn, Values
from scopstats.families.multinomial import about_their_mean
from scopstats.families.ordinal import OrdinalLikelihood
from scopstats.fitting.newton import maximise
from scopstats.fitting.span import independent_columns, norms, whitening
from scopstats.inference.covariance import root_of
from scopstats.models.equations import ClassEquations, Equation, LinearEquation
from scopstats.models.estimates import Estimates
from scopstats.tolerances import TINY

# Where the likelihood has no maximum, this is the sd of a normal prior on the effect of
# a flag, or of two standard deviations of a number.
PRIOR_SD = 2.5
_FEW = 10  # rows


class LikelihoodEstimates(Estimates):
    """The errors are White's, with no correction; for Cox that is Lin and Wei's."""

    def _estimable(self, independent: Mask) -> Mask:
        """A baseline hazard also spans any column that varies with time alone."""
        outcome, columns = self.outcome, self._standard[independent]
        if not outcome.family.has_baseline:
            return independent
        likelihood = outcome.at(np.zeros(len(outcome.y)))
        sizes = np.sqrt(columns**2 @ likelihood.information)
        shares, axes = np.linalg.eigh(likelihood.hessian(columns / sizes[:, None]))
        root = axes * np.sqrt(np.where(shares > 1e-11, shares, 0))
        independent[independent] = independent_columns(root)
        return independent

    def _solve(self) -> None:
        outcome, columns, family = self.outcome, self._columns, self.outcome.family
        self._count, self._first = math.prod(family.shape), int(family.has_baseline)
        self._units = outcome.dependence.in_units()
        self.df = self._units.df(np.inf)
        best, penalty = maximise(columns, outcome), np.zeros(1)
        self.separated = best.diverging
        if self.separated.any():
            best = maximise(columns, outcome, penalty=(penalty := self._prior()))
        # From here on, the coefficients are those of the standardised columns.
        carry = self._to_basis.T.copy()
        carry[: self._first] = 0
        carry, standard = self._each(carry), self._standard[self.estimable]
        self._coefficients = (carry @ best.coefficients).reshape(self._count, -1)
        self.eta = self._coefficients.reshape(*family.shape, -1) @ standard
        self.eta += outcome.offset
        bread = np.linalg.inv(best.likelihood.hessian(columns) + penalty)
        influence = carry @ bread @ best.likelihood.row_scores(columns)
        # Residuals near 0, or just a few, would flatter the sandwich.
        if self.separated.any() or family.fewest_of_a_kind(outcome.y) < _FEW:
            least = np.sqrt(np.maximum((carry @ bread @ carry.T).diagonal(), 0))
            sizes = np.maximum(norms(self._units.total(influence)), TINY)
            influence *= np.maximum(least / sizes, 1)[:, None]
        self._standard_covariance = self._sandwich(influence)
        to_params = self._each(self._unstandardise[self._first :])
        self.params = to_params @ self._coefficients.ravel()
        self._covariance = to_params @ self._standard_covariance @ to_params.T
        if isinstance(likelihood := outcome.at(self.eta), OrdinalLikelihood):
            self._add_cutpoints(likelihood, standard, influence)

    def _each(self, matrix: Floats) -> Floats:
        """For every linear predictor."""
        return np.kron(np.eye(self._count), matrix)

    def _sandwich(self, influence: Floats) -> Floats:
        totals = self._units.total(influence)
        return totals @ totals.T

    def _prior(self) -> Floats:
        """It is the same whichever class is the reference."""
        standard = self._standard[self.estimable][1:]
        sizes = [np.ptp(x) if len(np.unique(x)) == 2 else 2.0 for x in standard]
        root = self._to_basis.T[1:] * np.array(sizes)[:, None] / PRIOR_SD
        return np.kron(about_their_mean(self._count), root.T @ root)

    def _add_cutpoints(
        self, likelihood: OrdinalLikelihood, standard: Floats, influence: Floats
    ) -> None:
        """As `polr` gives them: for a row whose columns are all 0."""
        to_slopes, to_origin = self._unstandardise[1:], self._unstandardise[0]
        origin = to_origin @ self._coefficients[0]
        self.params = np.append(self.params, likelihood.cutpoints - origin)
        moves = likelihood.shifts(standard).T - to_origin
        on_cutpoints = likelihood.cutpoint_influence() + moves @ influence
        self._covariance = self._sandwich(
            np.vstack([to_slopes @ influence, on_cutpoints])
        )

    def covariance(self) -> Floats:
        return self._covariance

    def understatement(self, places: list[int]) -> Floats:
        """As for least squares, with the events or the clusters for its rows."""
        events = self.outcome.family.n_events(self.outcome.y)
        count = max(min(events, 2 * self.df), 2)
        room = max(count - len(self.params), count / 2)
        return np.full(len(places), np.sqrt(count / room))

    def named(self, columns: list[DesignColumn]) -> list[DesignColumn]:
        family = self.outcome.family
        if family.shape:
            return [
                column._replace(
                    name=f"{k}: {column.name}",
                    label=f"{k}: {column.label}",
                    class_name=str(k),
                )
                for k in family.classes[1:]
                for column in columns
            ]
        names = map("{}|{}".format, family.classes, family.classes[1:])
        return columns[1:] + [DesignColumn(n, n, (), "Cutpoint", n) for n in names]

    def equation(self, design: Design, values: Values) -> Equation:
        roots = np.hsplit(root_of(self._standard_covariance), self._count)
        equations = list(map(self._equation, self._coefficients, roots))
        if self.outcome.family.shape:
            return ClassEquations(equations)
        return self._with_directions(equations[0], design, values)

    def _with_directions(
        self, equation: LinearEquation, design: Design, values: Values
    ) -> LinearEquation:
        """Those of any ridges were estimated too."""
        gradients = equation.gradients(design, values, len(self.eta))
        if len(gradients) == len(self.estimable):
            return equation
        sizes, likelihood = (
            np.maximum(norms(gradients), TINY),
            self.outcome.at(self.eta),
        )
        whiten = whitening(gradients / sizes[:, None]) / sizes
        columns = whiten @ gradients
        bread = np.linalg.pinv(likelihood.hessian(columns), hermitian=True)
        covariance = self._sandwich(bread @ likelihood.row_scores(columns))
        return equation._replace(covariance_root=root_of(covariance) @ whiten)
