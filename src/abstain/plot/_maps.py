"""Maps over a grid of costs, for surfaces of either type."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter

from abstain import curves
from abstain._errors import InputError, unknown
from abstain._types import Floats
from abstain.curves._surface import Surface
from abstain.plot._names import worded
from abstain.plot._style import COLOURS, axes, checked, legend_above, literal, percentages

_VALUES = {
    "cost": "Least cost",
    "abstention": "Abstention",
    "lower": "Lower bound",
    "upper": "Upper bound",
    "fpr": "False positive rate",
    "fnr": "False negative rate",
    "constant_cost": "Cost of the best constant rule",
}
_NEITHER = "#DDDDDD"


def cost_surface(
    surface: Surface,
    value: str = "cost",
    *,
    class_names: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """One array of a surface of either type, in colour.

    `value` is `"cost"`, `"abstention"`, `"lower"`, `"upper"`, `"fpr"`, `"fnr"` or
    `"constant_cost"`. An infinite bound is left blank.
    """
    checked(surface, Surface, "cost_surface or probability_cost_surface")
    if value not in _VALUES:
        raise unknown("value", value, _VALUES)
    ax = axes(ax)
    floor = None if value in ("lower", "upper") else 0
    mesh = _mesh(ax, surface, getattr(surface, value), class_names, cmap="viridis", vmin=floor)
    is_rate = value in ("abstention", "fpr", "fnr")
    label = worded(value, class_names) if value in ("fpr", "fnr") else _VALUES[value]
    ax.figure.colorbar(mesh, ax=ax, label=label, format=percentages() if is_rate else None)
    return ax


def difference(
    comparison: curves.Comparison,
    model: Any,
    other: Any = None,
    *,
    value: str = "difference",
    class_names: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Blue where `model` is cheaper than `other` (by default the constant rules), else red.

    `value` is `"difference"`, `"relative_difference"` or `"ratio"`.
    """
    checked(comparison, curves.Comparison, "compare")
    known = ("difference", "relative_difference", "ratio")
    if value not in known:
        raise unknown("value", value, known)
    cells = getattr(comparison, value)(model, other)
    ticks = None
    if value == "ratio":  # on a log scale, so that half and double look alike
        cells = np.log2(cells.clip(2.0**-6, 2.0**6))
        ticks = FuncFormatter(lambda power, _: f"{2**power:.3g}")
    ax = axes(ax)
    reach = float(np.nanmax(np.abs(cells))) or 1.0
    mesh = _mesh(ax, comparison._grid, cells, class_names, cmap="RdBu_r", vmin=-reach, vmax=reach)
    rival = "constant rules" if other is None else literal(other)
    name = value.replace("_", " ").capitalize()
    label = f"{name} in cost\n{literal(model)} (blue: cheaper) against {rival}"
    ax.figure.colorbar(mesh, ax=ax, label=label, format=ticks)
    return ax


def compare(
    comparison: curves.Comparison,
    *,
    class_names: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The cheapest model at each point, or grey where no single model is."""
    checked(comparison, curves.Comparison, "compare")
    winners = np.unique(comparison.best[comparison.decisive]).tolist()
    if len(winners) > len(COLOURS):
        raise InputError(
            f"{len(winners)} models each win somewhere, and only {len(COLOURS)} colours can be "
            "told apart. Compare fewer at a time."
        )
    # A model keeps its colour from plot to plot, if there are enough to go round.
    few = len(comparison.models) <= len(COLOURS)
    colours = [*(COLOURS[model if few else k] for k, model in enumerate(winners)), _NEITHER]
    names = [*(literal(comparison.models[model]) for model in winners), "Tie, or constant rule"]
    shade = np.where(comparison.decisive, np.searchsorted(winners, comparison.best), len(winners))
    ax = axes(ax)
    values = np.where(comparison.best < 0, np.nan, shade)
    palette = ListedColormap(colours)
    _mesh(
        ax, comparison._grid, values, class_names, cmap=palette, vmin=-0.5, vmax=len(winners) + 0.5
    )
    legend_above(ax, [Patch(color=colour) for colour in colours], names)
    return ax


def _mesh(
    ax: Axes, surface: Surface, values: Floats, class_names: Sequence[Any] | None, **colours: Any
) -> QuadMesh:
    """Colour a cell around each point. An axis whose steps multiply is logarithmic."""
    if min(values.shape) < 2:
        raise InputError("A map needs at least two costs on each axis.")
    edges = []
    for side, name, axis in zip("xy", surface._axis_names, surface._axes, strict=True):
        steps = np.diff(axis)
        log = axis[0] > 0 and steps[-1] > 10 * steps[0]
        middles = np.sqrt(axis[1:] * axis[:-1]) if log else axis[:-1] + steps / 2
        edges.append(np.concatenate([axis[:1], middles, axis[-1:]]))
        label = worded(name, class_names)
        if surface.binned and side == "x":
            label += " (on binned scores)"
        ax.set(**{f"{side}scale": "log" if log else "linear", f"{side}label": label})
    return ax.pcolormesh(*edges, np.ma.masked_invalid(values.T), rasterized=True, **colours)
