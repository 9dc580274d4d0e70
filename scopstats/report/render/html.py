"""A report as HTML, in the colours of the notebook around it."""

from collections.abc import Sequence
from html import escape

from scopstats.report.render.blocks import Block, Facts, Notes, Table, Title

_STYLE = "border-collapse:collapse;margin:0.8em 0;font-variant-numeric:tabular-nums"
_TABLE = f'<table style="{_STYLE}">'
_HEAD = '<thead style="border-bottom:1px solid">'


def as_html(blocks: Sequence[Block]) -> str:
    parts = []
    for block in blocks:
        match block:
            case Title(text):
                parts.append(f"<p><strong>{escape(text)}</strong></p>")
            case Facts(pairs):
                rows = [
                    _cell("th", name, True) + _cell("td", value, True)
                    for name, value in pairs
                ]
                parts.append(f"{_TABLE}{_rows(rows)}</table>")
            case Table():
                parts.append(_table(block))
            case Notes(lines):
                parts += map(_note, lines)
    # These classes stop a notebook from reading the user's dollar signs as TeX.
    opening = '<div class="scopstats tex2jax_ignore mathjax_ignore">'
    return "\n".join([opening, *parts, "</div>"])


def _table(table: Table) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return "".join(
            _cell(tag, c, i == table.name_column) for i, c in enumerate(cells)
        )

    head = _HEAD + _rows([row("th", table.header)]) + "</thead>"
    body = _rows([row("td", cells) for cells in table.rows])
    footer = _note(table.footer) if table.footer else ""
    return f"{_TABLE}{head}<tbody>{body}</tbody></table>{footer}"


def _rows(rows: Sequence[str]) -> str:
    return "\n".join(f"<tr>{row}</tr>" for row in rows)


def _cell(tag: str, text: str, left: bool) -> str:
    style = "text-align:left" if left else "text-align:right;white-space:nowrap"
    return f'<{tag} style="{style};padding:0.15em 0.7em">{escape(text)}</{tag}>'


def _note(text: str) -> str:
    return f'<p style="margin:0.3em 0;max-width:50em">{escape(text)}</p>'
