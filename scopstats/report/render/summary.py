"""One report in three forms."""

from collections.abc import Iterable

from scopstats.report.render.blocks import Block
from scopstats.report.render.html import as_html
from scopstats.report.render.latex import as_latex
from scopstats.report.render.text import as_text


class Summary:
    """A report. It prints as text, and shows as HTML in a notebook."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self.blocks = tuple(blocks)

    def as_text(self) -> str:
        """The report in lines of at most 88 columns."""
        return as_text(self.blocks)

    def as_html(self) -> str:
        """The report as an HTML fragment."""
        return as_html(self.blocks)

    def as_latex(self) -> str:
        """The report as a LaTeX fragment that needs no package."""
        return as_latex(self.blocks)

    __repr__ = as_text
    _repr_html_ = as_html


class Summarised:
    """Makes an object print as its `summary()`."""

    def summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.summary().as_text()

    def _repr_html_(self) -> str:
        return self.summary().as_html()
