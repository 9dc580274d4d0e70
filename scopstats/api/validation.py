"""How a search and its model do on rows that they have not seen."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from scopstats.checks import check_choice
from scopstats.errors import counted
from scopstats.formula.response import Response
from scopstats.models.out_of_fold import SLOPE, Judged
from scopstats.report import search_charts
from scopstats.report.axes import Axes
from scopstats.report.render.blocks import Block, Notes, Table, Title
from scopstats.report.render.summary import Summarised, Summary
from scopstats.report.validation import plot_calibration

_SHOWN = 25
_NAMES = {"rsquared": "R²", "auc": "AUC"}


class Validation(Summarised):
    """What `Selection.validate` found. It prints as a short report.

    Attributes
    ----------
    table : DataFrame
        A row for each score. `apparent` is on the rows that were searched, `validated`
        on rows that were not, and `std_error` is from the spread between the folds.
    folds : DataFrame
        The scores of each fold.
    terms : Series
        For each term, the share of the folds whose model has it, largest first.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        folds: pd.DataFrame,
        terms: Mapping[str, int],
        own_terms: Sequence[str],
        judged: Sequence[Judged],
        response: Response,
        fold_name: str,
        n_blank: int,
    ) -> None:
        self.table, self.folds = table, folds
        shares = pd.Series(dict(terms), dtype=float, name="share") / len(folds)
        self.terms = shares.sort_values(ascending=False, kind="stable")
        self._own_terms, self._judged, self._response = own_terms, judged, response
        self._fold_name, self._n_blank = fold_name, n_blank

    def summary(self) -> Summary:
        """The report, with `as_text`, `as_html` and `as_latex`."""
        scores = [
            [_NAMES.get(name, name.replace("_", " ").capitalize())]
            + ["n/a" if np.isnan(value) else f"{value:.3f}" for value in values]
            for name, *values in self.table.itertuples()
        ]
        terms = [
            [term, f"{share:.0%}", "yes" if term in self._own_terms else ""]
            for term, share in self.terms.head(_SHOWN).items()
        ]
        more = len(self.terms) - _SHOWN
        blocks: list[Block] = [
            Title(
                f"The whole search, repeated for {len(self.folds)} {self._fold_name}"
            ),
            Table(["", "Apparent", "Validated", "Its SE"], scores),
        ]
        if terms:
            footer = f"And {more:,} rarer ones." if more > 0 else ""
            blocks.append(
                Table(["Term", "Chosen", "In the model"], terms, footer=footer)
            )
        notes = [
            "The validated scores are of rows that neither search nor fit had seen."
        ]
        if self.table.validated.notna()[SLOPE]:
            notes.append("A calibration slope below 1 means too extreme predictions.")
        if self._n_blank:
            notes.append(
                f"{counted(self._n_blank, 'row')} had a level or a gap that the other "
                "folds lacked, and got the mean prediction."
            )
        return Summary([*blocks, Notes(notes)])

    def plot(self, kind: str = "calibration", ax: Axes | None = None) -> Axes:
        """Draw the predictions of unseen rows, or how often each term was chosen.

        Parameters
        ----------
        kind : {"calibration", "terms"}
            For a Cox model, "calibration" is the survival seen in each third of the
            predicted risk.
        ax : matplotlib axes, optional

        Examples
        --------
        >>> from scopstats import load_dataset, stepwise
        >>> fit = stepwise("Surv(rfstime, status) ~ .", load_dataset("gbsg"))
        >>> fit.validate(folds=3).plot().get_xlabel()
        'rfstime'
        """
        check_choice("kind", kind, ("calibration", "terms"))
        if kind == "terms":
            return search_charts.frequencies(self.terms.head(40), self._own_terms, ax)
        return plot_calibration(self._judged, self._response, ax)
