"""How often terms and variables are selected on subsamples."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from scopstats.checks import check_choice
from scopstats.report import search_charts
from scopstats.report.axes import Axes
from scopstats.report.render.blocks import Block, Notes, Table, Title
from scopstats.report.render.summary import Summarised, Summary

_SHOWN = 40


class Stability(Summarised):
    """What `Selection.stability` found. It prints as a short report.

    Attributes
    ----------
    terms : Series
        For each term, the share of the subsamples whose model has it, largest first.
        It counts as a parent too.
    variables : Series
        The same for each column of the data that any term uses.
    runs : int
    """

    def __init__(
        self,
        terms: Mapping[str, int],
        variables: Mapping[Hashable, int],
        own_terms: Sequence[str],
        runs: int,
        part: str,
    ) -> None:
        self.terms, self.variables = _shares(terms, runs), _shares(variables, runs)
        self.runs, self._own_terms, self._part = runs, own_terms, part

    def summary(self) -> Summary:
        """The report, with `as_text`, `as_html` and `as_latex`."""
        title = f"Stability over {self.runs:,} subsamples, each of {self._part}"
        blocks: list[Block] = [Title(title)]
        for name, shares in (("Term", self.terms), ("Variable", self.variables)):
            rows = [[str(key), f"{share:.0%}"] for key, share in shares.items()]
            header, more = [name, "Selected"], len(rows) - _SHOWN
            if name == "Term":
                header.append("In the model")
                rows = [
                    [*row, "yes" if row[0] in self._own_terms else ""] for row in rows
                ]
            footer = f"And {more:,} rarer ones." if more > 0 else ""
            blocks += [Table(header, rows[:_SHOWN], footer=footer)] if rows else []
        note = (
            "A subsample has less power than the whole, so weak true terms look rare."
        )
        if self.terms.empty:
            note = "Nothing was selected on any of them."
        return Summary([*blocks, Notes([note])])

    def plot(self, kind: str = "terms", ax: Axes | None = None) -> Axes:
        """Draw the 40 most frequent as bars.

        Parameters
        ----------
        kind : {"terms", "variables"}
        ax : matplotlib axes, optional

        Examples
        --------
        >>> from scopstats import simulate, stepwise
        >>> fit = stepwise("y ~ .", simulate.minster(1).data)
        >>> fit.stability(runs=5).plot().get_xlabel()
        'Share of subsamples on which it is selected'
        """
        check_choice("kind", kind, ("terms", "variables"))
        marked = self._own_terms if kind == "terms" else None
        return search_charts.frequencies(getattr(self, kind).head(_SHOWN), marked, ax)


def _shares(counts: Mapping[Any, int], runs: int) -> pd.Series:
    shares = pd.Series(dict(counts), dtype=float, name="share") / runs
    return shares.sort_values(ascending=False, kind="stable")
