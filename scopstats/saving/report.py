"""The model's table and its report, as they were when it was saved."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from scopstats.report.render.blocks import Block, Facts, Notes, Table, Title
from scopstats.report.render.summary import Summary
from scopstats.saving.codecs import (
    SCALAR,
    TEXT,
    Codec,
    list_of,
    one_of,
    optional,
    record,
    whole,
)


def _write_cell(value: Any) -> Any:
    return (
        None
        if isinstance(value, float) and not math.isfinite(value)
        else SCALAR.write(value)
    )


def _frame(
    index: Sequence[Any], columns: Sequence[tuple[str, Sequence[Any]]]
) -> pd.DataFrame:
    return pd.DataFrame({name: list(cells) for name, cells in columns}, list(index))


def _summary(blocks: Sequence[Block]) -> Summary:
    summary = Summary(blocks)
    summary.as_text()  # fails on a ragged table
    return summary


_CELL = Codec(_write_cell, optional(SCALAR, absent=math.nan).read)
_COLUMN = record(
    lambda *pair: pair, name=TEXT, values=(pd.Series.tolist, list_of(_CELL))
)
TABLE = record(
    _frame,
    index=list_of(SCALAR),
    columns=(lambda table: [column for _, column in table.items()], list_of(_COLUMN)),
)

_LINES = list_of(TEXT)
_BLOCK = one_of(
    {
        "title": (Title, record(Title, text=TEXT)),
        "facts": (Facts, record(Facts, pairs=list_of(list_of(TEXT, 2, 2), 1))),
        "table": (
            Table,
            record(
                Table,
                header=list_of(TEXT, 1, 100),
                rows=list_of(_LINES),
                name_column=whole(99),
                footer=TEXT,
            ),
        ),
        "notes": (Notes, record(Notes, lines=_LINES)),
    }
)
REPORT = record(_summary, blocks=list_of(_BLOCK))
