"""Pictures in ROC space: single thresholds, a rule's two, and all windows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap

from abstain import curves
from abstain._errors import InputError, listed, shown
from abstain._rules.kinds.window import Window
from abstain._text import percent
from abstain._types import Floats
from abstain.plot._names import worded
from abstain.plot._style import axes, checked, finish, named, next_line, percentages, reference

_LEVELS = (0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1)
_RARE_LEVELS = (0, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1)

_SQUEEZED = 0.005
"""A false positive rate too near 0 to be seen on a plain axis."""

_FEW_THRESHOLDS = 12


def roc_curve(
    curve: curves.RocCurve,
    *,
    rule: Window | None = None,
    hull: bool = True,
    class_names: Sequence[Any] | None = None,
    ax: Axes | None = None,
    label: str | None = None,
) -> Axes:
    """The ROC curve, with its hull as a thin line through dots unless `hull` is false.

    A `rule` is marked by two points, and the stretch between them is where it abstains. At the
    rule-in point an abstention counts as a negative answer, and at the rule-out point as a
    positive one. `class_names` are the negative class's and the positive's.
    """
    checked(curve, curves.RocCurve, "roc_curve")
    titles = worded("1 - specificity", class_names), worded("tpr", class_names)
    points = None if rule is None else _points_of(rule, curve)
    ax = axes(ax)
    reference(ax, [0, 1], [0, 1], "")
    style = next_line(ax)
    areas = f"AUC {curve.area:.3f}" + (f", hull {curve.hull_area:.3f}" if hull else "")
    ax.plot(curve.fpr, curve.tpr, label=named(label, areas), **style)
    if hull:
        vertices = curve.fpr[curve.on_hull], curve.tpr[curve.on_hull]
        ax.plot(*vertices, color=style["color"], linewidth=0.6, marker="o", markersize=2.5)
    if rule is not None and points is not None:
        _mark(ax, curve, rule, points, style["color"])
    ax.set_aspect("equal")
    finish(ax, *titles, curve.binned, legend=None)
    ax.legend(loc="lower right", fontsize="small", edgecolor="none")  # backed, over the diagonal
    return ax


def _points_of(rule: Window, curve: curves.RocCurve) -> tuple[int, int]:
    """The curve's points at the rule's positive answers, and at those and its abstentions."""
    if not isinstance(rule, Window):
        raise InputError(f"A ROC curve can be marked with a Window, not {shown(rule)}.")
    if rule.lower_is_positive != curve._lower_is_positive:
        raise InputError("The rule and the curve must both have lower_is_positive, or neither.")
    if rule.goal is not None and rule.labels == curve._classes[::-1]:
        raise InputError(
            f"The rule and the curve disagree on which of {listed(rule.labels)} is positive. Make "
            f"the curve with pos_label={shown(rule.labels[1])}."
        )
    lower, upper = curve._scores.searchsorted([rule.lower, rule.upper]).tolist()
    last = len(curve._scores)
    return (lower, upper) if rule.lower_is_positive else (last - upper, last - lower)


def _mark(
    ax: Axes, curve: curves.RocCurve, rule: Window, points: tuple[int, int], colour: str
) -> None:
    def dot(at: int, name: str, marker: str, face: str) -> None:
        rates = f"sens. {percent(curve.tpr[at])}, spec. {percent(1 - curve.fpr[at])}"
        look: dict[str, Any] = {"color": face, "markeredgecolor": "black", "markersize": 7}
        place = curve.fpr[at], curve.tpr[at]
        ax.plot(*place, marker, label=f"{name}\n{rates}", zorder=3, gid="rule", **look)

    sides = [f"< {rule.lower:.3g}", f"\N{GREATER-THAN OR EQUAL TO} {rule.upper:.3g}"]
    negative, positive = sides[::-1] if rule.lower_is_positive else sides
    rule_in, rule_out = points
    if rule.lower == rule.upper:
        dot(rule_in, f"Positive if {positive}", "o", colour)
        return
    if rule_out < len(curve.fpr) - 1:
        dot(rule_out, f"Rule out if {negative}", "s", "white")
    called_positive = curve.true_positives + curve.false_positives
    share = (called_positive[rule_out] - called_positive[rule_in]) / called_positive[-1]
    stretch = slice(rule_in, rule_out + 1)
    band: dict[str, Any] = {"color": colour, "alpha": 0.25, "linewidth": 7, "zorder": 1}
    ax.plot(curve.fpr[stretch], curve.tpr[stretch], label=f"Abstain on {percent(share)}", **band)
    if rule_in > 0:
        dot(rule_in, f"Rule in if {positive}", "o", colour)


def window_roc(
    curve: curves.WindowRoc, *, class_names: Sequence[Any] | None = None, ax: Axes | None = None
) -> Axes:
    """How much abstention each pair of error rates takes, as bands above the ROC curve.

    The axes are stretched where errors are rare. With few distinct scores they are plain, and
    dots show the windows that exist. On axes with `projection="3d"`, abstention is an axis of its
    own, as Friedel draws it.
    """
    checked(curve, curves.WindowRoc, "window_roc")
    across, up = worded("fpr", class_names), worded("1 - fnr", class_names)
    ax = axes(ax)
    fpr, kept, abstention = _grids(curve)
    single = fpr.diagonal(), kept.diagonal()
    if ax.name == "3d":
        _in_space(ax, fpr, kept, abstention, up)
        return finish(ax, across, "Abstention", curve.binned)

    is_squeezed = single[0][single[1] >= 0.75].min() < _SQUEEZED and len(fpr) > _FEW_THRESHOLDS
    levels = _RARE_LEVELS if is_squeezed else _LEVELS
    colours = ListedColormap(colormaps["YlGnBu"](np.linspace(0.04, 0.9, len(levels) - 1)))
    shades: dict[str, Any] = {"cmap": colours, "norm": BoundaryNorm(levels, colours.N)}
    bands = ax.contourf(fpr, kept, abstention.clip(0, 1), levels, **shades)
    ax.contour(fpr, kept, abstention, levels[1:-1], colors="#444444", linewidths=0.4)
    ax.plot(*single, color="black", linewidth=1.6, label="No abstention", clip_on=False)
    if len(fpr) <= _FEW_THRESHOLDS:
        dots: dict[str, Any] = {"s": 14, "c": "white", "edgecolors": "black", "zorder": 3}
        ax.scatter(curve.fpr, 1 - curve.fnr, label="A window", clip_on=False, **dots)
    else:
        _stretch_corner(ax)
    if is_squeezed:
        least = 10.0 ** math.ceil(math.log10(curve.fpr[curve.fpr > 0].min()))
        ax.set_xscale("symlog", linthresh=max(least, 1e-4))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(percentages())
    ax.set(xlim=(0, 1), ylim=(0, 1))
    ax.set_box_aspect(1)
    bar = ax.inset_axes((1.04, 0, 0.045, 1))
    ax.figure.colorbar(bands, cax=bar, label="Abstention", format=percentages(), ticks=levels)
    return finish(ax, across, up, curve.binned, "lower right")


def _stretch_corner(ax: Axes) -> None:
    """Space both axes by the square root of the error rate, since good windows crowd near 0."""
    ax.set_xscale("function", functions=(_root, _square))
    ax.set_yscale("function", functions=(_root_from_one, _square_from_one))
    ticks = np.array([0, 0.02, 0.1, 0.25, 0.5, 1])
    ax.set(xticks=ticks, yticks=1 - ticks)


def _root(x: Any) -> Any:
    return np.sign(x) * np.sqrt(np.abs(x))


def _square(x: Any) -> Any:
    return x * np.abs(x)


def _root_from_one(y: Any) -> Any:
    return 1 - _root(1 - y)


def _square_from_one(y: Any) -> Any:
    return 1 - _square(1 - y)


def _in_space(ax: Any, fpr: Floats, kept: Floats, abstention: Any, height: str) -> None:
    """The windows as a surface, which stands on the ROC curve."""
    ax.plot_surface(fpr, abstention.filled(np.nan), kept, cmap="viridis", vmin=0, vmax=1)
    ax.plot(fpr.diagonal(), np.zeros(len(fpr)), kept.diagonal(), color="black", zorder=5)
    ax.set(zlabel=height, xlim=(0, 1), ylim=(0, 1), zlim=(0, 1))
    ax.set(xticks=(0, 0.5, 1), yticks=(0.5, 1), zticks=(0, 0.5, 1))
    ax.zaxis.set_rotate_label(False)
    ax.zaxis.label.set_rotation(90)
    ax.view_init(elev=22, azim=-128)
    ax.set_box_aspect(None, zoom=0.88)


def _grids(curve: curves.WindowRoc) -> tuple[Floats, Floats, Any]:
    """The FPR, 1 - FNR and abstention of the window with each two cuts, masked where they cross."""
    size = math.isqrt(2 * len(curve.fpr))
    i, j = np.triu_indices(size)
    fpr, kept = np.meshgrid(curve.fpr[i == j], 1 - curve.fnr[i == j])
    abstention = np.full((size, size), np.nan)
    abstention[i, j] = curve.abstention
    return fpr, kept, np.ma.masked_invalid(abstention)
