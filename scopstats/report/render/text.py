"""A report as text that fits a terminal."""

import textwrap
from collections.abc import Sequence

from scopstats.report.render.blocks import Block, Facts, Notes, Table, Title

WIDTH = 88
_GAP = "   "


def as_text(blocks: Sequence[Block]) -> str:
    lines: list[str] = []
    for block in blocks:
        match block:
            case Title(text):
                lines += _wrap(text, WIDTH, "    ")
            case Facts(pairs):
                indent = max(len(name) for name, _ in pairs) + 2
                for name, value in pairs:
                    first, *rest = _wrap(value, WIDTH - indent)
                    lines.append(name.ljust(indent) + first)
                    lines += [" " * indent + line for line in rest]
            case Table():
                lines += ["", *_table(block)]
            case Notes(notes):
                lines += [
                    "",
                    *(line for note in notes for line in _wrap(note, WIDTH, "  ")),
                ]
    return "\n".join(line.rstrip() for line in lines)


def _wrap(text: str, width: int, indent: str = "") -> list[str]:
    printable = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    lines = textwrap.wrap(
        printable, width, subsequent_indent=indent, break_on_hyphens=False
    )
    return lines or [""]


def _table(table: Table) -> list[str]:
    rows, named = [table.header, *table.rows], table.name_column
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    gap = _GAP if sum(widths) + len(_GAP) * (len(widths) - 1) <= WIDTH else _GAP[1:]
    excess = sum(widths) + len(gap) * (len(widths) - 1) - WIDTH
    widths[named] = max(widths[named] - max(excess, 0), 8)
    margin, lines = " " * (sum(widths[:named]) + len(gap) * named), []
    for row in rows:
        cells = [cell.rjust(width) for cell, width in zip(row, widths, strict=True)]
        # A name that is too long for its column stands above its numbers.
        above = _wrap_name(row[named], WIDTH - len(margin)) or [""]
        fits = len(above[-1]) <= widths[named]
        cells[named] = (above.pop() if fits else "").ljust(widths[named])
        lines += [*(margin + line for line in above), gap.join(cells)]
    return lines + (_wrap(table.footer, WIDTH, "  ") if table.footer else [])


def _wrap_name(name: str, width: int) -> list[str]:
    """A long product breaks after a colon."""
    if len(name) <= width or ":" not in name[:width]:
        return _wrap(name, width, "  ")
    head = name[: name.rindex(":", 0, width) + 1]
    return _wrap(head, width) + _wrap_name("  " + name[len(head) :], width)
