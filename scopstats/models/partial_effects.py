"""Partial effects: a model as one or two variables move, and the others stay."""

from collections.abc import Callable, Hashable

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.data.columns import as_factor, as_numbers, distinct_values, missing_rows
from scopstats.data.expressions.evaluation import missing_in
from scopstats.data.variables import MISSING_LEVEL
from scopstats.errors import ScopError, listed
from scopstats.formula.atoms import Missingness, columns_of
from scopstats.models.training import Training

_MOST_CURVES = 6

# The linear predictor of some rows less its mean over others, and half its interval.
Contrast = Callable[[pd.DataFrame, pd.DataFrame], tuple[Floats, Floats]]


class Effects:
    """The others stay at their medians, or at their commonest levels.

    Unlike one term of a GAM, this is the same however overlapping terms share a shape.
    """

    def __init__(self, training: Training, contrast: Contrast) -> None:
        design, self._frame = training.with_lags_as_columns
        variables, self._contrast = design.variables.values(), contrast
        self._declared = {
            each.atom.columns[0]
            for each in variables
            if each.is_factor and each.atom.code.startswith("C(")
        }
        valued = (v.atom for v in variables if not isinstance(v.atom, Missingness))
        self._valued = set(columns_of(valued))  # the rest matter only by their gaps

    def known(self, name: Hashable) -> pd.Series:
        return self._complete(name)[name].reset_index(drop=True)

    def numbers(self, name: Hashable) -> Floats | None:
        """None for a factor."""
        return None if name in self._declared else as_numbers(self.known(name))

    def is_continuous(self, name: Hashable) -> bool:
        numbers = self.numbers(name)
        is_used = name in self._valued and numbers is not None
        return is_used and len(pd.unique(numbers)) > 2

    def _typical(self, name: Hashable) -> pd.Series:
        known, numbers = self.known(name), self.numbers(name)
        if numbers is not None:
            return known.iloc[[np.argsort(numbers)[len(numbers) // 2]]]
        codes = distinct_values(known)[0]
        return known.iloc[[(codes == np.bincount(codes).argmax()).argmax()]]

    def _grid(self, name: Hashable, size: int) -> pd.Series:
        known, numbers = self.known(name), self.numbers(name)
        if name not in self._valued:
            return self._typical(name)
        if numbers is None:
            return known.iloc[np.unique(as_factor(known).codes, return_index=True)[1]]
        if known.dtype.kind in "iuf" and self.is_continuous(name):
            return pd.Series(np.linspace(numbers.min(), numbers.max(), size))
        first = np.unique(numbers, return_index=True)[1]  # dates, or numbers as text
        return known.iloc[first[:: -(-len(first) // size)]]

    def _rows(self, moving: dict[Hashable, pd.Series]) -> pd.DataFrame:
        count = len(next(iter(moving.values())))
        columns = {
            name: moving[name] if name in moving else self._typical(name).repeat(count)
            for name in self._frame.columns
        }
        return pd.DataFrame({k: v.reset_index(drop=True) for k, v in columns.items()})

    def _complete(self, *names: Hashable) -> pd.DataFrame:
        rows = ~missing_in(self._frame, names)
        if not rows.any():
            raise ScopError(
                f"No row has a value of {' and '.join(map(str, names))} to plot."
            )
        return self._frame.loc[rows, list(names)]

    def points(self, first: Hashable, second: Hashable) -> tuple[Floats, Floats]:
        rows = self._complete(first, second)
        return self._position(first, rows[first]), self._position(second, rows[second])

    def _about_the_mean(self, moving: dict[Hashable, pd.Series]) -> pd.DataFrame:
        observed = self._complete(*moving)
        observed = observed.iloc[:: -(-len(observed) // 2_000)]
        rows = self._rows(moving), self._rows(dict(observed.items()))
        try:
            effect, margin = self._contrast(*rows)
        except ScopError as error:
            raise ScopError(
                f"A term cannot be computed when {listed(moving)} moves and the other "
                "variables stay. Make that term a column of the data, and refit."
            ) from error
        lower, upper = effect - margin, effect + margin
        return pd.DataFrame({"effect": effect, "lower": lower, "upper": upper})

    def _position(self, name: Hashable, values: pd.Series) -> Floats:
        if not self.is_continuous(name):
            texts = list(map(str, values)) if name in self._valued else "known"
            return np.where(missing_rows(values), MISSING_LEVEL, texts)
        numbers = as_numbers(values)
        assert numbers is not None
        return numbers

    def curve(self, name: Hashable) -> pd.DataFrame:
        """At each `x`, the `effect` and its 95% band, `lower` to `upper`.

        If the variable has gaps, the last row is for them.
        """
        grid, column = self._grid(name, 200), self._frame[name]
        if (gaps := missing_rows(column)).any():
            grid = pd.concat([grid, column[gaps][:1]])
        return self._about_the_mean({name: grid}).assign(x=self._position(name, grid))

    def curves_by(self, name: Hashable, factor: Hashable) -> dict[str, pd.DataFrame]:
        """The joint effect: a curve for each of the factor's commonest levels."""
        grid, known = self._grid(name, 100), self.known(factor)
        codes, curves = distinct_values(known)[0], {}
        for code in np.argsort(-np.bincount(codes), kind="stable")[:_MOST_CURVES]:
            level = known.iloc[[(codes == code).argmax()]]
            curve = self._about_the_mean({name: grid, factor: level.repeat(len(grid))})
            curves[f"{level.item()}"] = curve.assign(x=self._position(name, grid))
        return dict(sorted(curves.items()))

    def is_date(self, name: Hashable) -> bool:
        return self._frame[name].dtype.kind == "M"

    def surface(self, first: Hashable, second: Hashable) -> pd.DataFrame:
        """The joint effect, with a column for each value of the first variable."""
        across, down = (self._grid(name, 40) for name in (first, second))
        row, column = np.divmod(np.arange(len(across) * len(down)), len(across))
        moving = {first: across.iloc[column], second: down.iloc[row]}
        effect = self._about_the_mean(moving).effect.to_numpy().reshape(len(down), -1)
        return pd.DataFrame(
            effect, self._position(second, down), self._position(first, across)
        )
