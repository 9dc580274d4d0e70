"""An additive model with pairs, on all the variables, with no tuning.

Three fits are averaged. The *strict* one has the selected terms alone. The *informed*
one has everything, and lets the selected variables have larger effects than the rest.
The *blind* one does not know which they are, so the search's luck cannot mislead it.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from scopstats.arrays import Floats, Ints
from scopstats.data.design import Values
from scopstats.errors import ScopError
from scopstats.fitting.fit import Fit
from scopstats.formula.atoms import columns_of
from scopstats.models.model import CurvedModel
from scopstats.models.shrunk.blocks import (
    Block,
    Dummies,
    Lines,
    Pair,
    ShrunkEquation,
    Waves,
    atoms_by_column,
    basis_of,
    contributions,
)
from scopstats.models.shrunk.ridge import Ridge, Shrunken
from scopstats.models.training import Training

# The kinds of column. Each has a twin, one higher, for the selected variables.
_LINE, _LEVEL, _CURVE, _PAIR, _PRODUCT = range(0, 10, 2)
_STRAIGHT = (_LINE, _LEVEL, _PRODUCT)
# Columns, over all the linear predictors. With more variables than the first, only the
# selected ones get curves.
_CURVE_COLUMNS, _PAIR_COLUMNS = 300, 200
_ROWS_A_WAVE, _MOST_PAIRED, _PAIRED_LEVELS = 60, 12, 5
_HALF_TRUST = 1.5  # times the price of the search
_PRICE_OF_MORE = 2.0  # log odds, before the data, that the selected terms are all
MOST_COEFFICIENTS, MOST_CELLS = 5_000, 800_000_000


def part_name(key: tuple[Any, ...]) -> str:
    return ":".join(map(str, key))


class ShrunkModel(CurvedModel):
    """`training` has the search's terms, and every variable of its formula."""

    title = "Shrunk model"
    is_smooth = False  # its curves follow the ranks, which are jagged
    least_df = 30  # it can fit every row, and yet know its own error

    def __init__(self, training: Training) -> None:
        self.training, self.outcome = training, training.sample.outcome
        self._count = math.prod(self.outcome.family.shape)
        self._selected = {atom for term in training.terms for atom in term}
        widths = [np.atleast_2d(each).shape[0] for each in training.values.values()]
        self._check_size([sum(widths)])
        # Its curves are bounded, and so need a limit only where a link magnifies them.
        self.is_straight = self.outcome.is_least_squares or sum(widths) > _CURVE_COLUMNS
        self._blind = [[kind, kind + 1] for kind in (_LINE, _LEVEL, _PAIR)]
        self.blocks = self._main_blocks()
        self.blocks += self._pairs()
        ridge = self._ridge_on(self.blocks)
        three, shares = self._three_fits(ridge)
        fits, outcome = [each.fit for each in three], self.outcome
        self.coefficients = ridge.expanded(shares @ [f.beta for f in fits])
        self.coefficients[:, -1:] += fits[0].level
        self.eta = np.tensordot(shares, [fit.eta for fit in fits], 1)
        self.df = outcome.n_parameters(float(shares @ [fit.edf for fit in fits]))
        if outcome.family.has_baseline:  # any level will do, so take that of the mean
            level = (self.eta - outcome.offset).mean()
            self.coefficients[:, -1] -= level
            self.eta = self.eta - level
        # Worked out now, so that the columns need not be kept.
        self._root = ridge.covariance_root(three, shares)

    def _three_fits(self, ridge: Ridge) -> tuple[list[Shrunken], Floats]:
        """The blind, the informed and the strict fit, and the share of each."""
        blind = informed = ridge.fitted(self._blind)
        if self._selected:
            apart = [[kind] for kind in range(_PRODUCT + 2)]
            informed = ridge.fitted(apart, blind)
        # From little shrinkage, lest it miss an exact fit.
        own = [[kind + 1] for kind in _STRAIGHT]
        strict = ridge.fitted(own, informed, start=1e-4)
        fits = [blind, informed, strict]
        evidence = [each.log_evidence for each in fits]
        trust = self._trust(max(evidence[1:]) - evidence[0]) if self._selected else 1
        more = special.expit(evidence[1] - evidence[2] - _PRICE_OF_MORE)
        return fits, np.array([1 - trust, trust * more, trust * (1 - more)])

    def _trust(self, gain: float) -> float:
        """In the selection. Its `gain` in evidence is set against the log of the
        number of ways to pick so many terms, which luck alone can nearly earn."""
        count, n_tests = len(self.training.thresholds), self.training.n_tests
        others = max(n_tests - count, 0)
        price = -special.betaln(others + 1, count + 1) - np.log1p(n_tests)
        gain = max(gain, 0)
        return float(gain**2 / (gain**2 + (_HALF_TRUST * max(price, 1)) ** 2))

    def _main_blocks(self) -> list[Block]:
        design, values, n_rows = self.training.design, self.training.values, self.nobs
        numbers = [a for a, each in design.variables.items() if not each.is_factor]
        factors = [a for a, each in design.variables.items() if each.is_factor]
        products = [i for i, c in enumerate(design.columns) if len(c.term or ()) > 1]
        blocks: list[Block] = [Lines.learn(numbers, products, design, values, n_rows)]
        blocks += (Dummies.learn(atom, values[atom]) for atom in factors)
        curved = [atom for atom in numbers if len(values[atom]) == 1]
        room = _CURVE_COLUMNS // self._count
        if len(curved) <= room:
            self._blind.append([_CURVE, _CURVE + 1])
        else:
            curved = [atom for atom in curved if atom in self._selected]
        most = min(
            np.clip(n_rows // _ROWS_A_WAVE, 6, 16), max(room // max(len(curved), 1), 3)
        )
        curves = (Waves.learn(atom, values[atom][0], int(most)) for atom in curved)
        return blocks + [curve for curve in curves if curve.size > 1]

    def _pairs(self) -> list[Block]:
        """Of the variables with the largest effects in a first fit, as rows allow."""
        design, values, n_rows = self.training.design, self.training.values, self.nobs
        atoms = [a for a, each in design.variables.items() if len(each.mean) <= 1]
        if len(atoms) < 2 or 2 * self.blocks[0].size > n_rows:
            return []
        ridge = self._ridge_on(self.blocks)
        coefficients = ridge.expanded(ridge.fitted(self._blind).fit.beta)
        del ridge
        parts = contributions(self.blocks, coefficients, design, values, n_rows)
        atoms.sort(key=lambda atom: -parts[(atom,)].var(axis=1).sum())
        margins: list[Dummies | Waves] = []
        for atom in atoms[:_MOST_PAIRED]:
            if levels := design.variables[atom].levels:
                most = min(len(levels) - 1, _PAIRED_LEVELS)
                wider = [*margins, Dummies.learn(atom, values[atom], most)]
            else:
                wider = [*margins, Waves.learn(atom, values[atom][0], 2)]
            size = sum(a.size * b.size for a, b in combinations(wider, 2))
            if size > min(_PAIR_COLUMNS / self._count, n_rows):
                break
            margins = wider
        return [Pair(a, b) for a, b in combinations(margins, 2) if a.size * b.size]

    def _ridge_on(self, blocks: Sequence[Block]) -> Ridge:
        kinds = np.hstack([self._kinds(block) for block in blocks]).astype(int)
        self._check_size(np.bincount(kinds).tolist())
        training = self.training
        basis = basis_of(blocks, training.design, training.values, self.nobs)
        return Ridge(basis, kinds, self.outcome, self._scores)

    def _check_size(self, counts: list[int]) -> None:
        """`counts` are the columns of each kind."""
        fitted = self._count * sum(min(count, self.nobs) for count in counts)
        if fitted > MOST_COEFFICIENTS or sum(counts) * self.nobs > MOST_CELLS:
            raise ScopError(
                f"refit('shrunk') would need {sum(counts):,} columns on {self.nobs:,} "
                f"rows. Its limits are {MOST_CELLS:,} cells, and {MOST_COEFFICIENTS:,} "
                "coefficients unless the rows are fewer. Name fewer variables, or pass "
                "a sample of the rows in data=."
            )

    @cached_property
    def _scores(self) -> Floats | None:
        """Of the rows in the selected model, if they may be dependent."""
        if self.outcome.dependence.is_independent:
            return None
        columns = self.training.design.matrix(self.training.values, self.nobs)
        fit = Fit.intercept_only(self.outcome).plus(
            {"terms": columns} if len(columns) else {}
        )
        return np.atleast_2d(self.outcome.scores(fit.eta))[0]

    def _kinds(self, block: Block) -> Ints:
        kind = {Lines: _LINE, Dummies: _LEVEL, Waves: _CURVE, Pair: _PAIR}[type(block)]
        atoms = atoms_by_column(block, self.training.design)
        is_product = [isinstance(block, Lines) and len(each) > 1 for each in atoms]
        is_selected = [self._selected.issuperset(each) for each in atoms]
        return np.where(is_product, _PRODUCT, kind) + np.array(is_selected, int)

    @cached_property
    def equations(self) -> list[ShrunkEquation]:
        pairs = zip(self.coefficients, self._root.swapaxes(0, 1), strict=True)
        return [ShrunkEquation(self.blocks, row, root) for row, root in pairs]

    def _names(self, atoms: Iterable[int]) -> list[Any]:
        design, _ = self.training.with_lags_as_columns
        return columns_of(design.variables[atom].atom for atom in atoms)

    def parts(self, values: Values, n_rows: int) -> dict[tuple[Any, ...], Floats]:
        """By the data's columns that each uses: linear predictors × rows."""
        design = self.training.design
        parts: dict[tuple[Any, ...], Floats] = {}
        own = contributions(self.blocks, self.coefficients, design, values, n_rows)
        for atoms, part in own.items():
            key = tuple(sorted(self._names(atoms), key=str))
            parts[key] = part + parts[key] if key in parts else part
        return parts

    @cached_property
    def _ranked(self) -> pd.DataFrame:
        """A part's `share` is its covariance with the sum of them all."""
        parts = self.parts(self.training.values, self.nobs)
        weights = self.outcome.weights
        stack = np.reshape([*parts.values()], (len(parts), self._count, self.nobs))
        stack -= (stack @ weights / weights.sum())[..., None]
        if self._count > 1:  # about the mean of all classes, the reference too
            stack = np.pad(stack, ((0, 0), (1, 0), (0, 0)))
            stack -= stack.mean(axis=1, keepdims=True)
        stack *= np.sqrt(weights / weights.sum() / stack.shape[1])
        total = stack.sum(axis=0).ravel()
        flat = stack.reshape(len(parts), len(total))
        chosen = set(self._names(self._selected))
        columns = {
            "importance": np.linalg.norm(flat, axis=1),
            "share": flat @ total / max(total @ total, 1e-300),
            "selected": np.array([chosen.issuperset(key) for key in parts], dtype=bool),
        }
        table = pd.DataFrame(columns).assign(key=list(parts))
        return table.sort_values("importance", ascending=False, kind="stable")

    @property
    def keys(self) -> list[tuple[Any, ...]]:
        """The data's columns in each row of the table."""
        return self._ranked.key.tolist()

    @cached_property
    def table(self) -> pd.DataFrame:
        return self._ranked.drop(columns="key").set_axis([*map(part_name, self.keys)])

    @cached_property
    def result(self) -> Any:
        raise ScopError("No other library has this model. Use importance and predict.")
