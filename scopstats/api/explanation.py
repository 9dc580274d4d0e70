"""The answer to "why is this term not in my model?"."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from scopstats.errors import counted, listed
from scopstats.report.render.blocks import Block, Facts, Notes, Table, Title
from scopstats.report.render.numbers import p_text, statistic_text
from scopstats.report.render.summary import Summarised, Summary

_OWN_P = (
    "The search's p is none of these, as it also allows for any permutations, and for "
    "curves that the term may stand in for."
)


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Summarised):
    """What `Selection.explain` found. It prints as a short report.

    Attributes
    ----------
    term : str
    status : str
        "selected", "kept", "parent", "rejected", "aliased", "skipped" or
        "not a candidate".
    verdict : str
        The same, in a sentence.
    p_value, threshold : float
        The search's own test of the term against the rest of the final model.
    tests : DataFrame
        The `p_value` of each test that applies, and the normal deviate `z` for it.
    rival : str or None
        The term of the model that took its place, by explaining the same variation.
    correlation, p_without_rival : float
        Its correlation with the rival, and its classical p-value were that to leave.
    rows : list
        The labels of up to three rows that supply half of its score, if any do.
    p_without_rows : float
        The classical p-value without those rows.
    """

    term: str
    status: str
    verdict: str
    p_value: float = math.nan
    threshold: float = math.nan
    tests: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["z", "p_value"], dtype=float)
    )
    rival: str | None = None
    correlation: float = math.nan
    p_without_rival: float = math.nan
    rows: Sequence[Hashable] = ()
    p_without_rows: float = math.nan

    def summary(self) -> Summary:
        """The report, with `as_text`, `as_html` and `as_latex`."""
        facts = [("Verdict", self.verdict)]
        if len(self.tests) and not math.isnan(self.threshold):
            text = f"p = {p_text(self.p_value)} against {p_text(self.threshold)}"
            facts.append(("Search", text.replace("= <", "<")))
        if self.rival:
            text = (
                f"{self.rival}, with which its correlation is {self.correlation:.2f}. "
                f"In its place the classical p-value is {p_text(self.p_without_rival)}."
            )
            facts.append(("Rival", text))
        blocks: list[Block] = [Title(f"{self.term}: {self.status}"), Facts(facts)]
        if len(self.tests):
            rows = [
                [name, statistic_text(z), p_text(p), self._passes(p)]
                for name, z, p in self.tests.itertuples()
            ]
            header = ["Test", "z", "p", "Passes"]
            blocks.append(Table(header, rows, footer=self._rows()))
        is_listed = np.isclose(
            self.tests.p_value, self.p_value, rtol=1e-3, atol=0
        ).any()
        if len(self.tests) and not (is_listed or math.isnan(self.p_value)):
            blocks.append(Notes([_OWN_P]))
        return Summary(blocks)

    def _passes(self, p: float) -> str:
        if math.isnan(self.threshold):
            return "n/a"
        return "yes" if p <= self.threshold else "no"

    def _rows(self) -> str:
        if not self.rows:
            is_notable = self.tests.p_value["classical"] <= 0.01
            return "The evidence does not rest on a few rows." if is_notable else ""
        return (
            f"The effect rests on {counted(len(self.rows), 'row')} "
            f"({listed(self.rows)}): on the other rows the classical p-value is "
            f"{p_text(self.p_without_rows)}."
        )
