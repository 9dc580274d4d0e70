"""A GAM's partial effects, drawn by the names of its variables."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from itertools import permutations

import numpy as np

from scopstats.models.partial_effects import Effects
from scopstats.report import model_charts
from scopstats.report.axes import Axes, label_dates, one_axes, plain, say, several_axes


def effect_plots(
    effects: Mapping[str, Effects],
    names: Sequence[Hashable],
    chief: Sequence[Hashable],
    paired: Sequence[Hashable],
    label: str,
) -> dict[str | None, Callable[[Axes | None], Axes]]:
    """The `chief` variables together, each of `names`, and each pair of the `paired`.
    A multinomial model has `effects` for each class, and no plots of pairs."""
    plots: dict[str | None, Callable[[Axes | None], Axes]] = {
        None: partial(_panels, effects, chief, label)
    }
    plots |= {str(name): partial(_one, effects, name, label) for name in names}
    first, *others = effects.values()
    for a, b in permutations(() if others else paired, 2):
        plots.setdefault(f"{a}:{b}", partial(_pair, first, a, b, label))
    return plots


def _one(
    effects: Mapping[str, Effects], name: Hashable, label: str, ax: Axes | None
) -> Axes:
    first = next(iter(effects.values()))
    observed = first.numbers(name) if first.is_continuous(name) else None
    curves = {key: each.curve(name) for key, each in effects.items()}
    ax = model_charts.effect(curves, observed, (str(name), label), one_axes(ax))
    if observed is not None and first.is_date(name):
        label_dates(ax)
    return ax


def _panels(
    effects: Mapping[str, Effects],
    names: Sequence[Hashable],
    label: str,
    axes: Axes | None,
) -> Axes:
    panels = several_axes(axes, max(len(names), 1))
    if not len(names):
        panels[0].set_axis_off()
        say(panels[0], "The model has an intercept only.")
    for name, ax in zip(names, panels, strict=False):
        _one(effects, name, label, ax)
        if len(effects) > 1 and ax is not panels[0]:  # they share the classes' colours
            ax.get_legend().remove()
    if axes is None and len(panels) > 1:
        for ax in panels:
            ax.set_ylabel("")
        panels[0].figure.supylabel(plain(label), fontsize="medium")
    return panels[0] if len(panels) == 1 else np.array(panels)


def _pair(
    effects: Effects, first: Hashable, second: Hashable, label: str, ax: Axes | None
) -> Axes:
    if effects.is_continuous(second) and not effects.is_continuous(first):
        first, second = second, first
    if not effects.is_continuous(second):
        observed = effects.numbers(first) if effects.is_continuous(first) else None
        names = f"{first}, by {second}", label
        curves = effects.curves_by(first, second)
        return model_charts.effect(curves, observed, names, one_axes(ax))
    heights, labels = effects.surface(first, second), (str(first), str(second), label)
    return model_charts.surface(
        heights, effects.points(first, second), labels, one_axes(ax)
    )
