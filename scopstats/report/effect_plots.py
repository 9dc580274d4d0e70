"""A GAM's partial effects, drawn by the names of its variables."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import permutations

import numpy as np

from scopstats.models.effects import Effects
from scopstats.report import model_charts
from scopstats.report.axes import Axes, label_dates, one_axes, plain, say, several_axes


def effect_plots(
    effects: Effects, names: Sequence[Hashable], label: str
) -> dict[str | None, Callable[[Axes | None], Axes]]:
    """All the variables, each one, and each pair of continuous ones."""
    plots: dict[str | None, Callable[[Axes | None], Axes]] = {
        None: partial(_panels, effects, names, label)
    }
    plots |= {str(name): partial(_one, effects, name, label) for name in names}
    for a, b in permutations(filter(effects.is_continuous, names), 2):
        plots.setdefault(f"{a}:{b}", partial(_pair, effects, a, b, label))
    return plots


def _one(effects: Effects, name: Hashable, label: str, ax: Axes | None) -> Axes:
    observed = effects.numbers(name) if effects.is_continuous(name) else None
    curve = effects.curve(name)
    ax = model_charts.effect(curve, observed, (str(name), label), one_axes(ax))
    if observed is not None and effects.is_date(name):
        label_dates(ax)
    return ax


def _panels(
    effects: Effects, names: Sequence[Hashable], label: str, axes: Axes | None
) -> Axes:
    panels = several_axes(axes, max(len(names), 1))
    if not len(names):
        panels[0].set_axis_off()
        say(panels[0], "The model has an intercept only.")
    for name, ax in zip(names, panels, strict=False):
        _one(effects, name, label, ax)
    if axes is None and len(panels) > 1:
        for ax in panels:
            ax.set_ylabel("")
        panels[0].figure.supylabel(plain(label), fontsize="medium")
    return panels[0] if len(panels) == 1 else np.array(panels)


def _pair(
    effects: Effects, first: Hashable, second: Hashable, label: str, ax: Axes | None
) -> Axes:
    heights, labels = effects.surface(first, second), (str(first), str(second), label)
    return model_charts.surface(
        heights, effects.points(first, second), labels, one_axes(ax)
    )
