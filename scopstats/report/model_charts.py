"""Charts of a fitted model. `labels` name the two axes."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.report.axes import (
    BLUE,
    GREY,
    PALETTE,
    RED,
    Axes,
    label_rows,
    legend_above,
    name_axes,
    one_axes,
    plain,
    scatter,
    short,
)

Points: TypeAlias = tuple[Floats, Floats]
_PANEL = 36  # characters of a label that fit one panel of several


def coefficients(table: pd.DataFrame, label: str, ax: Axes | None) -> Axes:
    """`table` has an `estimate` from `ci_low` to `ci_high` for each label."""
    ax, rows = one_axes(ax, len(table)), np.arange(len(table))
    ax.axvline(0, color="black", lw=0.8)
    ax.hlines(rows, table.ci_low, table.ci_high, color=BLUE)
    ax.plot(table.estimate, rows, "o", color=BLUE, ms=4)
    label_rows(ax, table.index.tolist())
    ax.set_xlabel(plain(label, 48))
    return ax


def residuals(
    points: Points | None, bins: pd.DataFrame, labels: Sequence[str], ax: Axes | None
) -> Axes:
    ax = one_axes(ax)
    if points:
        scatter(ax, *points)
    ax.axhline(0, color="black", lw=0.8)
    name = "mean in a bin, ± 2 SE"
    ax.errorbar(bins.x, bins.y, 2 * bins.se, fmt="o", color=BLUE, ms=4, label=name)
    legend_above(ax)
    return name_axes(ax, labels)


def link(points: Points | None, curve: Points, labels: Sequence[str], ax: Axes) -> Axes:
    if points:
        scatter(ax, *points)
    else:
        _rug(ax, curve[0])
    order = np.argsort(curve[0])
    is_point = np.ptp(curve[0]) == 0
    ax.plot(
        curve[0][order], curve[1][order], "o" if is_point else "-", color=BLUE, lw=2
    )
    return name_axes(ax, labels, _PANEL if len(ax.figure.axes) > 1 else 70)


def lift(curve: pd.DataFrame, auc: float, ax: Axes | None) -> Axes:
    ax = one_axes(ax)
    ax.plot([0, 1], [0, 1], color="black", lw=0.8, label="at random")
    ax.plot(curve.rows, curve.events, color=BLUE, lw=2, label=f"model, AUC {auc:.3f}")
    ax.set(xlim=(0, 1), ylim=(0, 1.01))
    legend_above(ax)
    return name_axes(ax, ("Share of rows, highest risk first", "Share of events found"))


def calibration(bins: pd.DataFrame, ax: Axes | None, labels: Sequence[str]) -> Axes:
    ax = one_axes(ax)
    ends = [min(bins.x.min(), bins.lower.min()), max(bins.x.max(), bins.upper.max())]
    ax.plot(ends, ends, color="black", lw=0.8, label="perfect")
    ax.vlines(bins.x, bins.lower, bins.upper, color=BLUE)
    ax.plot(
        bins.x, bins.y, "o", color=BLUE, label="a bin of rows, with its 95% interval"
    )
    legend_above(ax)
    return name_axes(ax, labels)


def effect(
    curves: Mapping[str, pd.DataFrame],
    observed: Floats | None,
    labels: Sequence[str],
    ax: Axes,
) -> Axes:
    """Bands along the `observed` values; without them, an interval for each level."""
    ax.axhline(0, color="black", lw=0.6)
    for i, (name, curve) in enumerate(curves.items()):
        style = {"color": PALETTE[i % len(PALETTE)], "label": short(name, 16)}
        if observed is None:
            places = np.arange(len(curve)) + 0.6 * ((i + 0.5) / len(curves) - 0.5)
            ax.vlines(places, curve.lower, curve.upper, color=style["color"])
            ax.plot(places, curve.effect, "o", ms=4, **style)
            _label_levels(ax, curve.x)
            continue
        ax.fill_between(
            curve.x, curve.lower, curve.upper, color=style["color"], alpha=0.2, lw=0
        )
        ax.plot(curve.x, curve.effect, **style)
        for gap in curve[curve.x.isna()].itertuples():
            x = observed.max() + (0.12 + 0.04 * i) * np.ptp(observed)
            colour = style["color"] if name else RED
            ax.vlines(x, gap.lower, gap.upper, color=colour)
            ax.plot(
                x, gap.effect, "s", color=colour, ms=4, label="" if name else "missing"
            )
    if observed is not None:
        _rug(ax, observed)
    if ax.get_legend_handles_labels()[0]:
        legend_above(ax)
    return name_axes(ax, labels, _PANEL)


def _label_levels(ax: Axes, levels: pd.Series) -> None:
    names = [short(level, 16) for level in levels]
    turn = {
        "rotation": 90 if len(names) > 8 else 35,
        "ha": "right",
        "rotation_mode": "anchor",
    }
    size, is_long = "small" if len(names) <= 15 else 5, len("".join(names)) > 22
    ax.set_xticks(range(len(names)), names, fontsize=size, **(turn if is_long else {}))
    ax.set_xlim(-0.5, len(names) - 0.5)


def survival(curves: pd.DataFrame, time: str, ax: Axes | None) -> Axes:
    """`curves` has a row for each, and a column for each time."""
    ax = one_axes(ax)
    for i, (name, curve) in enumerate(curves.iterrows()):
        style = {"color": PALETTE[i % len(PALETTE)], "label": short(name, 24)}
        ax.step(curves.columns, curve, where="post", **style)
    if len(curves) <= len(PALETTE):
        legend_above(ax)
    ax.set_ylim(0, 1.02)
    return name_axes(ax, (time, "Probability of no event so far"))


def surface(
    heights: pd.DataFrame, points: Points, labels: Sequence[str], ax: Axes
) -> Axes:
    """The last of three `labels` names the heights. Far from data they are blank."""
    from scipy.spatial import KDTree

    x, y = np.meshgrid(heights.columns, heights.index)
    spans = np.array([np.ptp(x), np.ptp(y)])
    distance = KDTree(np.transpose(points) / spans).query(np.dstack([x, y]) / spans)[0]
    shown = np.ma.masked_where(distance > 0.1, heights.to_numpy())
    reach = np.abs(shown).max() or 1
    filled = ax.contourf(x, y, shown, 12, cmap="RdBu_r", vmin=-reach, vmax=reach)
    ax.figure.colorbar(filled, ax=ax, label=plain(labels[2], _PANEL))
    scatter(ax, *points)
    return name_axes(ax, labels[:2], _PANEL)


def _rug(ax: Axes, values: Floats) -> None:
    marks = np.unique(np.quantile(values, np.linspace(0, 1, 400), method="nearest"))
    where = ax.get_xaxis_transform()
    ax.plot(marks, np.zeros(len(marks)), "|", color=GREY, mew=0.5, transform=where)
