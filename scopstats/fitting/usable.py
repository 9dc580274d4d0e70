"""Which rows of a frame a search can use, and why not the others."""

from collections.abc import Hashable, Sequence
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from scopstats.arrays import Ints, Mask
from scopstats.data.columns import as_numbers, missing_rows
from scopstats.data.expressions.evaluation import missing_in
from scopstats.data.frames import Frame, fetch, scan
from scopstats.data.frequency import frequencies
from scopstats.data.remote import RemoteFrame
from scopstats.data.rows import Rows
from scopstats.data.variables import underlined
from scopstats.data.wild import totals_rows, wild_places
from scopstats.errors import ScopError, counted, listed
from scopstats.fitting.findings import Findings
from scopstats.fitting.responses.successes import has_no_trials
from scopstats.fitting.weights import read_weights
from scopstats.formula.atoms import Atom, Expression, Missingness, columns_of, is_lagged
from scopstats.formula.response import Response
from scopstats.options import Options

MIN_ROWS = 4
_WILD = 8  # times as far out as the next response


class UsableRows:
    """`dropped` counts the other rows by reason. `set_aside` names in sentences those
    that were a matter of judgement."""

    def __init__(
        self,
        data: Frame,
        response: Response,
        predictors: Sequence[Atom],
        options: Options,
        findings: Findings,
    ) -> None:
        if len(data) == 0:
            raise ScopError("The data has no rows. Check how it was read or filtered.")
        self.dropped: dict[str, int] = {}
        self.set_aside: list[str] = []
        self.wild_responses: dict[int, float] = {}  # by their positions in the data
        self._options, self.rows = options, Rows.all_of(data)
        self._blank(findings)
        if options.wild != "keep":
            self._drop_totals(response, predictors)
        self._drop_without_history([*response.atoms, *predictors])
        self._drop_without(response.parts, "no response")
        self._drop_without(response.group_atoms, "no group")
        self._drop_without(response.exposure, "no exposure")
        if response.kind == "cbind":
            self._drop(has_no_trials(response, self.rows), "no trials")
        if options.frequency is not None:
            counts = frequencies(self.rows.frame, options.frequency)
            self._drop(counts == 0, "zero frequency")
        if options.weights is not None and len(self.rows):
            frame = fetch(self.rows.frame, [options.weights])
            self._drop(read_weights(options.weights, frame) == 0, "zero weight")
        # A long exposure has a large count, and a long life is no error.
        may_be_wild = not (
            response.offsets or response.kind or findings.keeps_responses
        )
        if options.sets_aside and may_be_wild:
            self._drop_wild(response.parts[0])
        self._drop_found(findings)
        if options.missing != "indicator" and len(self.rows):
            own = [*columns_of(response.atoms), *options.columns]
            self._drop_incomplete(predictors, own)
        self._check_enough()

    def _drop(self, unusable: Mask, reason: str) -> None:
        if unusable.any():
            self.dropped[reason] = self.dropped.get(reason, 0) + int(unusable.sum())
            self.rows = self.rows[~unusable]

    def _drop_at(self, positions: Ints, reason: str) -> None:
        self._drop(np.isin(self.rows.positions, positions), reason)

    def _named(self, positions: Ints) -> str:
        labels = fetch(self.rows.data, []).index[positions]
        return f"{'rows' if len(labels) > 1 else 'row'} {listed(labels)}"

    def _wild(self, name: object, values: pd.Series, positions: Ints) -> str:
        texts = (f"{v:.10g}" if isinstance(v, float) else str(v) for v in values)
        shown = listed(dict.fromkeys(texts))
        return f"{name} = {shown} in {self._named(positions)}, far beyond the rest"

    def _blank(self, findings: Findings) -> None:
        """A wild value of a predictor becomes a missing one, in a copy of the data."""
        is_filled = self._options.missing == "indicator"
        for name, positions in findings.wild_cells.items():
            data = fetch(self.rows.data, [name]).copy(deep=False)
            values = data[name].iloc[positions]
            action = "taken as missing" if is_filled else "dropped"
            self.set_aside.append(f"{self._wild(name, values, positions)}: {action}")
            if is_filled:
                data[name] = data[name].mask(np.isin(range(len(data)), positions))
                self.rows = Rows.all_of(data)

    def _drop_totals(self, response: Response, predictors: Sequence[Atom]) -> None:
        data = self.rows.data
        if isinstance(data, RemoteFrame):
            return
        names = dict.fromkeys(columns_of([*response.parts, *predictors[:40]]))
        numeric = (name for name in names if data[name].dtype.kind in "iuf")
        if len(positions := totals_rows(data, list(islice(numeric, 9)))):
            self.set_aside.append(
                f"{self._named(positions)} holds the totals of the others: dropped"
            )
            self._drop_at(positions, "totals")

    def _drop_without(self, atoms: Sequence[Atom], reason: str) -> None:
        for atom in atoms:
            with underlined(atom):
                self._drop(self.rows.values_of(atom)[1].is_missing, reason)

    def _drop_without_history(self, atoms: Sequence[Atom]) -> None:
        self.lags = [a for a in atoms if type(a) is Expression and is_lagged(a)]
        for atom in self.lags:
            if isinstance(self.rows.data, RemoteFrame):
                raise ScopError("lag() needs the data in memory. Pass data.compute().")
            if self._options.frequency is not None:
                raise ScopError("lag() does not work with frequency=. Remove one.")
            self._drop_without([atom], "no history")

    def _drop_wild(self, response: Atom) -> None:
        column = self.rows.values_of(response)[1].values
        if not isinstance(column, pd.Series) or (y := as_numbers(column)) is None:
            return
        if len(places := wild_places(y, _WILD)):
            positions = self.rows.positions[places]
            found = self._wild(response.label, column.iloc[places], positions)
            self.set_aside.append(f"{found}: dropped")
            self._drop_at(positions, "a wild value")
            self.wild_responses = dict(zip(positions.tolist(), y[places], strict=True))

    def _drop_found(self, findings: Findings) -> None:
        if self._options.missing != "indicator":
            for positions in findings.wild_cells.values():
                self._drop_at(positions, "a wild value")
        for name, positions in findings.gaps.items():
            self.set_aside.append(
                f"{name} is missing in {self._named(positions)}, where its mean would "
                "spoil the fit: dropped"
            )
            self._drop_at(positions, "missing values")

    def _drop_incomplete(
        self, predictors: Sequence[Atom], outcome_columns: Sequence[Hashable]
    ) -> None:
        frame, missing = self.rows.frame, self._options.missing
        names = columns_of(a for a in predictors if not isinstance(a, Missingness))
        gaps = scan(frame, names, partial(_count_gaps, names), sum)
        # A column with no values is skipped, and does not take every row with it.
        counts = {n: c for n, c in zip(names, gaps, strict=True) if 0 < c < len(frame)}
        if counts and missing == "raise":
            named = listed(f"{n!r} ({counted(c, 'row')})" for n, c in counts.items())
            raise ScopError(
                f"Values are missing in {named}. Fill them, or pass "
                "missing='indicator' or missing='drop'."
            )
        needed = tuple({*counts, *outcome_columns}) if missing == "drop" else ()
        gaps = scan(frame, needed, partial(missing_in, names=needed), np.concatenate)
        self._drop(gaps, "missing values")

    def _check_enough(self) -> None:
        if len(self.rows) < MIN_ROWS:
            counts = self.dropped.items()
            lost = "".join(f"; {counted(n, 'row')} had {why}" for why, n in counts)
            has_gaps = "missing values" in self.dropped
            hint = " or use missing='indicator'" if has_gaps else ""
            raise ScopError(
                f"Too few rows: {len(self.rows)} can be used, and a search needs at "
                f"least {MIN_ROWS}{lost}. Supply more{hint}."
            )


def _count_gaps(names: Sequence[Hashable], frame: pd.DataFrame) -> Ints:
    return np.array([missing_rows(frame[name]).sum() for name in names], dtype=int)
