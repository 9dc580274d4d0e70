"""What the charts share. matplotlib is loaded only when one is drawn."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from scopstats.arrays import Floats
from scopstats.errors import ScopError, counted

Axes: TypeAlias = Any

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, RED, GREY = "#0072B2", "#D55E00", "#7f7f7f"
PALETTE = (BLUE, RED, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "black")
_WIDTH = 6.4


def one_axes(ax: Axes | None, n_rows: int | None = None) -> Axes:
    """`ax`, or new axes; with room for `n_rows` of labels."""
    height = 4.2 if n_rows is None else max(2.2, 1.2 + 0.24 * n_rows)
    return several_axes(ax, 1, height)[0]


def several_axes(axes: Axes | None, count: int, height: float = 4.2) -> list[Axes]:
    import matplotlib.pyplot as plt

    if axes is None:
        across = 2 if count == 4 else min(count, 3)
        down = -(-count // across)
        size = (_WIDTH, height) if count == 1 else (3.2 * across, 2.6 * down)
        figure = plt.figure(figsize=size, layout="constrained")
        axes = [figure.add_subplot(down, across, i + 1) for i in range(count)]
        for ax in axes:
            ax.spines[["top", "right"]].set_visible(False)
    given = list(np.ravel(axes))
    if len(given) < count or not all(isinstance(ax, plt.Axes) for ax in given):
        raise ScopError(
            f"This plot has {counted(count, 'panel')}, so ax= must hold that many "
            "matplotlib axes. Leave it out for a new figure; test rows go in data=."
        )
    return given[:count]


def plain(text: object, width: int = 60) -> str:
    """A user's text for a label: never mathematics, and wrapped."""
    printable = "".join(c if c.isprintable() else " " for c in str(text))
    return textwrap.fill(printable, width).replace("$", r"\$")


def short(text: object, most: int = 44) -> str:
    """As `plain`, on one line; too long a text loses its middle."""
    text = str(text)
    if len(text) > most:
        text = text[: most // 2] + "…" + text[1 - most // 2 :]
    return plain(text, most + 1)


def label_rows(ax: Axes, labels: Sequence[object]) -> None:
    """Row i is drawn at y = i, from the top."""
    ax.set_yticks(range(len(labels)), list(map(short, labels)), fontsize="small")
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    ax.grid(axis="y", color="0.92")
    ax.set_axisbelow(True)


def label_dates(ax: Axes) -> None:
    """x is in days since 1970, as matplotlib's dates are."""
    from matplotlib import dates

    locator = dates.AutoDateLocator(minticks=3, maxticks=6)
    ax.xaxis.set(
        major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator)
    )


def name_axes(ax: Axes, labels: Iterable[object], width: int = 60) -> Axes:
    x, y = labels
    ax.set(xlabel=plain(x, width), ylabel=plain(y, 3 * width // 4))
    return ax


def scatter(ax: Axes, x: Floats, y: Floats) -> None:
    """Fainter as the points crowd; a PDF holds many as one image."""
    opacity = float(np.clip(12 / np.sqrt(len(x) + 1), 0.08, 0.8))
    options = {"mew": 0, "ms": 3.5, "alpha": opacity, "rasterized": len(x) > 2_000}
    ax.plot(x, y, "o", color=GREY, **options)


def legend_above(ax: Axes) -> None:
    """Where it can hide no data."""
    options = {"frameon": False, "fontsize": "small", "borderaxespad": 0.2}
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, **options)


def say(ax: Axes, text: str) -> None:
    ax.text(0.5, 0.5, text, ha="center", color=GREY, transform=ax.transAxes)
