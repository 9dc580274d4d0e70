"""The forest plot: estimates or ratios with their intervals, and the same as text."""

import numpy as np
import pandas as pd

from scopstats.report.axes import BLUE, GREY, Axes, label_rows, one_axes, plain, say
from scopstats.report.render.numbers import interval_texts


def row_names(table: pd.DataFrame) -> list[str]:
    """Of a tidy table."""
    names = table.variable + (": " + table.level).where(table.level != "", "")
    return (table["class"] + " | " + names if "class" in table else names).tolist()


def forest(
    table: pd.DataFrame, names: list[str], label: str, is_ratio: bool, ax: Axes | None
) -> Axes:
    """`table` is a tidy one."""
    from matplotlib import ticker

    ax, rows = one_axes(ax, len(table)), np.arange(len(table))
    is_reference = table.reference.to_numpy()
    ax.axvline(int(is_ratio), color="black", lw=0.8)
    ax.hlines(rows, table.ci_low, table.ci_high, color=BLUE)
    ax.plot(table.estimate[~is_reference], rows[~is_reference], "s", color=BLUE, ms=5)
    ax.plot(table.estimate[is_reference], rows[is_reference], "o", color=GREY, mfc="w")
    label_rows(ax, names)
    if is_ratio:
        ax.set_xscale("log")
        decades = np.diff(np.log10(ax.get_xlim()))[0]
        marks = (1, 2, 5) if decades < 3 else (1,)
        is_narrow = decades < 0.7
        locator = ticker.MaxNLocator(5) if is_narrow else ticker.LogLocator(subs=marks)
        ax.xaxis.set(major_locator=locator, major_formatter="{x:g}")
        ax.xaxis.set_minor_locator(ticker.NullLocator())
    for row, each in zip(rows, table.itertuples(), strict=True):
        low, high, estimate = interval_texts(each.ci_low, each.ci_high, each.estimate)
        text = "reference" if each.reference else f"{estimate} ({low} to {high})"
        where = ax.get_yaxis_transform()
        ax.text(1.02, row, text, transform=where, va="center", fontsize="small")
    if table.empty:
        say(ax, "The model has no terms.")
    ax.set_xlabel(plain(f"{label}, with its 95% interval", 48))
    return ax
