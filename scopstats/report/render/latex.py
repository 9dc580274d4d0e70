"""A report as a LaTeX fragment that needs no package."""

import re
import unicodedata
from collections.abc import Sequence

from scopstats.report.render.blocks import Block, Facts, Notes, Table, Title

_GREEK = {
    letter: "\\" + unicodedata.name(letter).split()[-1].lower().replace("md", "mbd")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_GREEK |= {letter: _GREEK[letter.lower()].title() for letter in "ΓΔΘΛΞΠΣΥΦΨΩ"}
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "[": "{[}",  # after \\, LaTeX would take these two as arguments
        "*": "{*}",
        ":": r":\allowbreak{}",
        "²": r"\textsuperscript{2}",
        "′": "$'$",
        "\n": " ",
    }
    | {letter: f"${code}$" for letter, code in _GREEK.items()}
)
_ROWS_A_PAGE = 25  # a tabular cannot break across pages


def as_latex(blocks: Sequence[Block]) -> str:
    parts = []
    for block in blocks:
        match block:
            case Title(text):
                parts.append(rf"\textbf{{{_escape(text)}}}")
            case Facts(pairs):
                parts.append(
                    _tabular(r"@{}lp{0.78\linewidth}@{}", list(map(_row, pairs)))
                )
            case Table():
                parts += _table(block)
            case Notes(lines):
                parts += map(_escape, lines)
    body = "\n\n\\smallskip\n".join(parts)
    return f"\\begin{{flushleft}}\\small\\tabcolsep=4pt\n{body}\n\\end{{flushleft}}"


def _escape(text: str) -> str:
    return text.translate(_ESCAPES)


def _row(cells: Sequence[str]) -> str:
    signed = (re.sub(r"^-(?=[\d ])", "$-$", _escape(cell)) for cell in cells)
    return " & ".join(signed) + r" \\"


def _tabular(layout: str, lines: Sequence[str]) -> str:
    return "\n".join([rf"\begin{{tabular}}{{{layout}}}", *lines, r"\end{tabular}"])


def _table(table: Table) -> list[str]:
    layout = ["r"] * len(table.header)
    longest = max(len(row[table.name_column]) for row in [table.header, *table.rows])
    layout[table.name_column] = "l" if longest <= 28 else r"p{0.32\linewidth}"
    parts = []
    for first in range(0, len(table.rows), _ROWS_A_PAGE):
        rows = map(_row, table.rows[first : first + _ROWS_A_PAGE])
        lines = [r"\hline", _row(table.header), r"\hline", *rows, r"\hline"]
        parts.append(_tabular("@{}" + "".join(layout) + "@{}", lines))
    return parts + ([_escape(table.footer)] if table.footer else [])
