"""The effect of one exposure: crude, adjusted, and in subgroups."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from scopstats.checks import check_flag, check_share
from scopstats.errors import listed
from scopstats.formula.terms import Term
from scopstats.models.contrasts import Contrasts, p_of_difference
from scopstats.models.linear import LinearModel
from scopstats.models.tidy import filled, ratio_name
from scopstats.multitest.rules import familywise
from scopstats.report.axes import Axes
from scopstats.report.description import sample_facts
from scopstats.report.forest import forest, row_names
from scopstats.report.linear import separation_notes
from scopstats.report.render.blocks import Block, Facts, Notes, Table, Title
from scopstats.report.render.numbers import interval_texts, number_text, p_text
from scopstats.report.render.summary import Summarised, Summary
from scopstats.report.selection import data_facts
from scopstats.search.confounders import Confounders
from scopstats.search.record import Record

_CAVEAT = (
    "This is a causal effect only if every confounder is among the candidates, and "
    "none of them is itself changed by the exposure."
)


class Subgroups(NamedTuple):
    """By label; None where there is no estimate."""

    name: str
    results: Mapping[str, Contrasts | None]
    sizes: Sequence[int]


class Adjustment(Summarised):
    """What `adjust` found. It prints as a short report.

    Attributes
    ----------
    table : DataFrame
        A row for each contrast of the exposure, with its `estimate`, `std_error`,
        `p_value`, `ci_low` and `ci_high`, on the scale of the link. With `by`, a row
        for each subgroup and contrast.
    overall : DataFrame
        The same for all the rows, whether or not there are subgroups.
    crude : DataFrame
        The same for all the rows, with no adjustment.
    adjusted_for : list of str
    differences : DataFrame
        For each column of `by`, the `p_value` of a difference between its subgroups,
        and `p_search`, which allows for the number of those columns.
    """

    def __init__(
        self,
        model: LinearModel,
        exposure: Term,
        crude: Contrasts,
        adjusted_for: list[str],
        confounders: Confounders,
        record: Record,
        overlap: str,
        subgroups: Sequence[Subgroups],
    ) -> None:
        self._adjusted, self._crude = (
            Contrasts.of(model, exposure, confounders.overfit),
            crude,
        )
        self._ratio, self._subgroups = ratio_name(model), subgroups
        self.adjusted_for, self.crude = adjusted_for, crude.table()
        self.table = self.overall = self._adjusted.table()
        if parts := {(by, k): each.table() for by, k, _, each in self._estimated()}:
            self.table = pd.concat(parts, names=["by", "subgroup", "contrast"])
        p = [p_of_difference([*filter(None, g.results.values())]) for g in subgroups]
        self.differences = pd.DataFrame(
            {"p_value": p, "p_search": [familywise(each, len(p)) for each in p]},
            [each.name for each in subgroups],
            dtype=float,
        )
        self._is_flag = set(np.unique(model.training.values[exposure[0]])) == {0, 1}
        self._response = model.training.sample.response.label
        self._title = (
            f"Effect of {model.training.design.label(exposure)} on {self._response}"
        )
        self._facts = [
            *sample_facts(model),
            *data_facts(record),
            (
                "Adjusted for",
                f"{len(adjusted_for):,}: {listed(adjusted_for, 30)}"
                if adjusted_for
                else "nothing",
            ),
        ]
        if count := confounders.n_candidates:
            self._facts.append(("Chosen as", f"{confounders.method} (of {count:,})"))
        self._notes = [*separation_notes(model), *record.notes]
        if overlap:
            self._notes.insert(
                0,
                f"Poor overlap: {overlap}. The estimate then rests on the form of the "
                "model, more than on comparing like with like.",
            )
        if model.outcome.dependence.sequence is None:  # a series' note is about steps
            self._notes += model.outcome.dependence.notes()

    def _estimated(self) -> list[tuple[str, str, int, Contrasts]]:
        return [
            (by.name, label, size, each)
            for by in self._subgroups
            for (label, each), size in zip(by.results.items(), by.sizes, strict=True)
            if each
        ]

    def _tidy(
        self, contrasts: Contrasts, exponentiate: bool, level: float
    ) -> pd.DataFrame:
        return filled(
            contrasts.layout, contrasts.table(level), exponentiate, self._ratio
        )

    def tidy(self, exponentiate: bool = False, level: float = 0.95) -> pd.DataFrame:
        """The adjusted effect as a table for a paper; see `Selection.tidy`.

        With subgroups, it has the columns `by`, `subgroup` and `p_difference` too.

        Examples
        --------
        >>> from scopstats import adjust, load_dataset
        >>> credit = load_dataset("credit")
        >>> effect = adjust("Status ~ .", credit, "Records", event="bad")
        >>> effect.tidy(exponentiate=True)[["variable", "level", "estimate"]].round(1)
          variable level  estimate
        0  Records    no       1.0
        1  Records   yes       5.9
        """
        check_flag("exponentiate", exponentiate)
        check_share("level", level)
        table = self._tidy(self._adjusted, exponentiate, level)
        if not self._subgroups:
            return table
        parts = [table.assign(by="", subgroup="all", p_difference=np.nan)]
        for by, label, _, each in self._estimated():
            p = self.differences.p_search[by]
            own = self._tidy(each, exponentiate, level)
            parts.append(own.assign(by=by, subgroup=label, p_difference=p))
        order = ["by", "subgroup", *table.columns, "p_difference"]
        return pd.concat(parts, ignore_index=True)[order]

    def _rows(self) -> pd.DataFrame:
        """Crude, adjusted and each subgroup, as ratios if they are logarithms."""
        named = [("Crude", self._crude), ("Adjusted", self._adjusted)]
        named += [(f"{by} = {k} ({n:,})", each) for by, k, n, each in self._estimated()]
        parts = []
        for name, each in named:
            own = self._tidy(each, bool(self._ratio), 0.95)
            own = own[~own.reference]
            labels = [f"{name}, {label}" for label in row_names(own)]
            parts.append(
                own.assign(name=labels if len(self._adjusted.labels) > 1 else name)
            )
        return pd.concat(parts, ignore_index=True)

    @property
    def _contrast(self) -> str:
        layout = self._adjusted.layout
        if layout.reference.any():
            others = listed(layout.level[~layout.reference].unique())
            return f"{others} against {layout.level[layout.reference].iloc[0]}"
        name = layout.variable.iloc[0]
        return f"{name} = 1 against 0" if self._is_flag else f"one unit more of {name}"

    def summary(self) -> Summary:
        """The report, with `as_text`, `as_html` and `as_latex`."""
        rows = [
            [
                row.name,
                number_text(row.estimate),
                *interval_texts(row.ci_low, row.ci_high),
                p_text(row.p_value),
            ]
            for row in self._rows().itertuples()
        ]
        header = ["", self._ratio or "Difference", "95% from", "to", "p"]
        facts = Facts([*self._facts, ("Contrast", self._contrast)])
        blocks: list[Block] = [Title(self._title), facts, Table(header, rows)]
        notes = list(self._notes)
        if self._subgroups:
            rows = [
                [by, p_text(p), p_text(best)]
                for by, p, best in self.differences.itertuples()
            ]
            header = [
                "Does the effect differ by",
                "p",
                f"Allowing for {len(rows)} tried",
            ]
            shown = 2 + (len(rows) > 1)
            blocks.append(Table(header[:shown], [row[:shown] for row in rows]))
            notes.append(
                "Judge subgroups by the test of their difference, not by their own p."
            )
        for by in self._subgroups:
            if absent := [label for label, each in by.results.items() if not each]:
                notes.append(
                    f"No estimate where {by.name} is {listed(absent)}: too few rows, "
                    "or the exposure or the response does not vary."
                )
        return Summary([*blocks, Notes([*notes, _CAVEAT])])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the crude, the adjusted and any subgroups' effects as a forest plot.

        Examples
        --------
        >>> from scopstats import adjust, load_dataset
        >>> gbsg = load_dataset("gbsg")
        >>> effect = adjust("Surv(rfstime, status) ~ .", gbsg, "hormon", by="meno")
        >>> [label.get_text() for label in effect.plot().get_yticklabels()]
        ['Crude', 'Adjusted', 'meno = 0 (290)', 'meno = 1 (396)']
        """
        rows, name = self._rows(), self._ratio or f"Difference in {self._response}"
        label = f"{name} for {self._contrast}"
        return forest(rows, rows.name.tolist(), label, bool(self._ratio), ax)
