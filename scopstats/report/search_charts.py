"""Charts of what a search did."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import special

from scopstats.report.axes import (
    BLUE,
    GREY,
    RED,
    Axes,
    label_rows,
    legend_above,
    name_axes,
    one_axes,
    say,
    short,
)

_MOVES = {
    "add": ("+ ", "enters", {"marker": "o", "color": BLUE}),
    "drop": ("− ", "leaves", {"marker": "X", "color": RED}),
    "miss": ("", "nearest miss", {"marker": "o", "color": GREY, "mfc": "white"}),
}
_MOST_EXPERTS = 9


def path(steps: pd.DataFrame, ax: Axes | None) -> Axes:
    """`steps` has an `action`, a `term`, a `p_value` and a `threshold`."""
    ax = one_axes(ax, len(steps))
    rows = np.arange(len(steps))
    evidence, needed = (
        -np.log10(steps[c].to_numpy(float)) for c in ("p_value", "threshold")
    )
    label_rows(
        ax, [_MOVES[a][0] + t for a, t in zip(steps.action, steps.term, strict=True)]
    )
    # Even up to 1e-10, where the thresholds are; logarithmic beyond.
    ax.set_xscale("symlog", linthresh=10, linscale=1.5)
    reach = 1.1 * max(evidence.max(initial=0), needed.max(initial=0), 2)
    powers = [0, 1, 2, 3, 4, 5] if reach < 6 else [0, 2, 5, 10, 30, 100, 300]
    powers = [k for k in powers if k <= reach]
    ax.set_xticks(powers, [f"$10^{{-{k}}}$" if k else "1" for k in powers])
    ax.set(xlim=(-0.015 * min(reach, 20), reach), xlabel="p-value")
    if steps.empty:
        say(ax, "The search made no move.")
        return ax
    edges = np.column_stack([rows - 0.5, rows + 0.5]).ravel()
    ax.plot(needed.repeat(2), edges, color="black", lw=1, label="threshold")
    for action, (_, name, style) in _MOVES.items():
        if (own := (steps.action == action).to_numpy()).any():
            ax.plot(evidence[own], rows[own], ls="", label=name, **style)
    legend_above(ax)
    return ax


def half_normal(candidates: pd.DataFrame, ax: Axes | None) -> Axes:
    """`candidates` has a descending `z`, a `term` and whether it was `selected`."""
    ax, count = one_axes(ax), len(candidates)
    expected = -special.ndtri((np.arange(count) + 0.5) / (2 * count))
    z, selected = candidates.z.to_numpy(), candidates.selected.to_numpy(bool)
    # In the bulk, a few thousand points already draw a solid line.
    drawn = (np.arange(count) < 2_000) | (np.arange(count) % (count // 2_000 + 1) == 0)
    end = expected.max(initial=1)
    ax.plot([0, end], [0, end], color="black", lw=1, label="pure noise")
    rest = drawn & ~selected
    ax.plot(expected[rest], z[rest], ".", color=GREY, label="left out")
    ax.plot(expected[selected], z[selected], "o", color=BLUE, ms=5, label="selected")
    top = max(z.max(initial=0), end) * 1.08
    ax.set(xlim=(0, 1.03 * end), ylim=(0, top))
    named = np.flatnonzero((candidates.term != "").to_numpy() & (selected | (z > end)))
    for place, i in enumerate(named[:10] if len(named) else range(min(count, 1))):
        ax.annotate(
            short(candidates.term.iloc[i], 30),
            (expected[i], z[i]),
            (0.42 * end, (0.96 - 0.055 * place) * top),
            ha="right",
            va="center",
            fontsize="small",
            arrowprops={
                "arrowstyle": "-",
                "color": "0.8",
                "lw": 0.6,
                "relpos": (1, 0.5),
            },
        )
    legend_above(ax)
    x = f"Half-normal quantile among {count:,} candidates"
    return name_axes(ax, (x, "Classical |z| beside the model's other terms"))


def alternatives(sets: Mapping[str, Mapping[str, float]], ax: Axes | None) -> Axes:
    """A bar for each selected term, shared out among it and its alternatives."""
    ax = one_axes(ax)
    for row, (term, weights) in enumerate(sets.items()):
        sizes = np.array(list(weights.values()))
        colours = [BLUE if other == term else GREY for other in weights]
        starts = sizes.cumsum() - sizes
        ax.barh(row, sizes, left=starts, color=colours, edgecolor="white")
        for other, middle, size in zip(weights, starts + sizes / 2, sizes, strict=True):
            if other != term and size > 0.08:
                name = short(other, int(60 * size) + 2)
                ax.text(middle, row, name, ha="center", va="center", fontsize="small")
    if not sets:
        say(ax, "No term has a set of alternatives.")
    label_rows(ax, list(sets))
    ax.set_xlim(0, 1)
    return name_axes(
        ax, ("Weight of the selected term (blue) and its alternatives", "")
    )


def wealth(ledgers: Mapping[str, Sequence[tuple[int, float]]], ax: Axes | None) -> Axes:
    """Each expert's wealth after so many tests by all of them."""
    ax, lines, names = one_axes(ax), [], []
    last = max((ledger[-1][0] for ledger in ledgers.values()), default=0)
    for place, (name, ledger) in enumerate(ledgers.items()):
        tests, amounts = np.transpose([*ledger, (last, ledger[-1][1])])
        is_named = place < _MOST_EXPERTS
        style = (
            {"color": f"C{place + (place > 6)}"}
            if is_named
            else {"color": "0.8", "zorder": 1}
        )
        drawn = ax.step(tests, amounts, where="post", lw=1.3, **style)
        if place <= _MOST_EXPERTS:
            lines += drawn
            names.append(
                short(name, 32) if is_named else f"{len(ledgers) - place} more"
            )
    if last > 10_000:
        ax.set_xscale("symlog", linthresh=10)
    ax.set_ylim(bottom=0)
    ax.legend(
        lines,
        names,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize="small",
    )
    return name_axes(ax, ("Tests so far", "Alpha-wealth"))


def frequencies(
    shares: pd.Series, marked: Collection[str] | None, ax: Axes | None
) -> Axes:
    ax = one_axes(ax, len(shares))
    inside = shares.index.isin(shares.index if marked is None else list(marked))
    for own, colour, name in (
        (inside, BLUE, "in the model"),
        (~inside, "0.7", "not in it"),
    ):
        if own.any():
            ax.barh(np.flatnonzero(own), shares[own], 0.7, color=colour, label=name)
    label_rows(ax, shares.index.tolist())
    ax.set(xlim=(0, 1), xlabel="Share of subsamples on which it is selected")
    if shares.empty:
        say(ax, "Nothing was ever selected.")
    elif marked is not None:
        legend_above(ax)
    return ax
