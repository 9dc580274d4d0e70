"""The parts of a shrunk model, as a table and as a plot."""

import numpy as np

from scopstats.errors import counted
from scopstats.models.shrunk.model import ShrunkModel
from scopstats.report.axes import BLUE, Axes, label_rows, legend_above, one_axes, plain
from scopstats.report.description import effect_label
from scopstats.report.render.blocks import Block, Notes, Table
from scopstats.report.render.numbers import number_text

_SHOWN, _DRAWN = 12, 25


def shrunk_blocks(model: ShrunkModel) -> list[Block]:
    table = model.table
    if table.empty:
        return [Notes(["The model has an intercept only."])]
    rows = [
        [
            name,
            number_text(size, 3),
            f"{round(share, 2) + 0:.0%}",
            "yes" if is_selected else "",
        ]
        for name, size, share, is_selected in table.head(_SHOWN).itertuples()
    ]
    more = len(table) - _SHOWN
    footer = f"And {counted(more, 'smaller part')}." if more > 0 else ""
    own = float(np.clip(table.share[table.selected].sum(), 0, 1))
    notes = [
        f"The selected variables give {own:.0%} of the variance of the predictions, "
        f"and the rest {1 - own:.0%}.",
        "Importance is the standard deviation of a part's contribution. It is no test: "
        "the selection says what matters.",
    ]
    header = ["", "Importance", "Share", "Selected"]
    return [Table(header, rows, footer=footer), Notes(notes)]


def plot_importance(model: ShrunkModel, ax: Axes | None) -> Axes:
    table = model.table.head(_DRAWN)
    ax, is_selected = one_axes(ax, len(table)), table.selected.to_numpy()
    for own, colour, name in (
        (is_selected, BLUE, "selected"),
        (~is_selected, "0.7", "the rest"),
    ):
        if own.any():
            ax.barh(
                np.flatnonzero(own),
                table.importance[own],
                0.7,
                color=colour,
                label=name,
            )
    label_rows(ax, table.index.tolist())
    if len(table):
        legend_above(ax)
    ax.set_xlabel(
        plain(f"{effect_label(model)}:\nits standard deviation over the rows")
    )
    return ax
