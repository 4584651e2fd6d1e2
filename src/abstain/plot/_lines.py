"""Curves. To compare models, draw each on the same `ax` with a `label`."""

from __future__ import annotations

from typing import Any

from matplotlib.axes import Axes

from abstain import curves
from abstain._assess.measures import MEASURES
from abstain._errors import unknown
from abstain.plot._style import axes, checked, finish, literal, next_line, percentages, reference


def roc_curve(curve: curves.RocCurve, *, ax: Axes | None = None, label: str | None = None) -> Axes:
    """The ROC curve, with its hull as a thin line through dots."""
    checked(curve, curves.RocCurve, "roc_curve")
    ax = axes(ax)
    reference(ax, [0, 1], [0, 1], "")
    style = next_line(ax)
    areas = f"AUC {curve.area:.3f}, hull {curve.hull_area:.3f}"
    ax.plot(curve.fpr, curve.tpr, label=_named(label, areas), **style)
    hull = curve.fpr[curve.on_hull], curve.tpr[curve.on_hull]
    ax.plot(*hull, color=style["color"], linewidth=0.6, marker="o", markersize=2.5)
    ax.set_aspect("equal")
    return finish(ax, "False positive rate", "True positive rate", curve.binned, "lower right")


def window_roc(curve: curves.WindowRoc, *, ax: Axes | None = None) -> Axes:
    """The ROC of windows in three dimensions, or seen from above if `ax` has only two."""
    checked(curve, curves.WindowRoc, "window_roc")
    ax = axes(ax, "3d")
    space: Any = ax
    height = "1 \N{MINUS SIGN} false negative rate"
    dots = {"c": 1 - curve.fnr, "cmap": "viridis", "vmin": 0, "vmax": 1, "s": 7, "linewidths": 0}
    if ax.name == "3d":
        space.scatter(curve.fpr, curve.abstention, 1 - curve.fnr, depthshade=False, **dots)
        space.set(zlabel=height, xlim=(0, 1), ylim=(0, 1), zlim=(0, 1))
        space.set(xticks=(0, 0.5, 1), yticks=(0.5, 1), zticks=(0, 0.5, 1))
        space.zaxis.set_rotate_label(False)
        space.zaxis.label.set_rotation(90)
        space.view_init(elev=22, azim=-128)
        space.set_box_aspect(None, zoom=0.88)
    else:
        ax.figure.colorbar(space.scatter(curve.fpr, curve.abstention, **dots), ax=ax, label=height)
    return finish(ax, "False positive rate", "Abstention", curve.binned)


def cost_curve(
    curve: curves.CostCurve, *, ax: Axes | None = None, label: str | None = None
) -> Axes:
    """The cost curve under that of the constant answers. Dots end its operating range."""
    checked(curve, curves.CostCurve, "cost_curve")
    ax = axes(ax)
    reference(ax, [0, 0.5, 1], [0, 0.5, 0], "Constant answer")
    style, ends = next_line(ax), curve.operating_range
    useful = f"useful from {ends[0]:.2f} to {ends[1]:.2f}" if ends else "never useful"
    ax.plot(curve.probability_cost, curve.cost, label=_named(label, useful), **style)
    if ends:
        ax.plot(ends, [ends[0], 1 - ends[1]], "o", color=style["color"], clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 0.56 + 0.045 * len(ax.get_legend_handles_labels()[0])))
    x = "Probability cost of the positives"
    return finish(ax, x, "Normalized expected cost", curve.binned, "upper left")


def trade_off(
    curve: curves.TradeOff,
    value: str | None = None,
    *,
    ax: Axes | None = None,
    label: str | None = None,
) -> Axes:
    """A measure of the best window against its abstention.

    `value` is `"cost"`, `"cost_per_answer"`, `"error"`, `"fpr"` or `"fnr"`; by default the one
    that the windows minimise.
    """
    checked(curve, curves.TradeOff, "trade_off")
    known = ("cost", "cost_per_answer", "error", "fpr", "fnr")
    value = value or curve._measure
    if value not in known:
        raise unknown("value", value, known)
    ax = axes(ax)
    name = None if label is None else literal(label)
    style: dict[str, Any] = next_line(ax) | {"marker": "o", "markersize": 2.5, "linewidth": 1.3}
    ax.plot(curve.abstention, getattr(curve, value), label=name, **style)
    ax.update_datalim([(0, 0)])
    ax.xaxis.set_major_formatter(percentages())
    if not value.startswith("cost"):
        ax.yaxis.set_major_formatter(percentages())
    title = MEASURES[value]
    return finish(ax, "Abstention", title[0].upper() + title[1:], curve.binned)


def risk_coverage(
    curve: curves.RiskCoverage,
    *,
    generalized: bool = False,
    ax: Axes | None = None,
    label: str | None = None,
) -> Axes:
    """Risk against coverage. With `generalized`, errors are divided by all rows."""
    checked(curve, curves.RiskCoverage, "risk_coverage")
    ax = axes(ax)
    risk = curve.generalized_risk if generalized else curve.risk
    area = f"AUGRC {curve.augrc:.3g}" if generalized else f"AURC {curve.aurc:.3g}"
    marker = "o" if len(risk) <= 30 else ""
    ax.plot(curve.coverage, risk, label=_named(label, area), marker=marker, **next_line(ax))
    ax.update_datalim([(0, 0)])
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(percentages())
    y = "Errors among all rows" if generalized else "Error among answered"
    return finish(ax, "Coverage", y, curve.binned, "upper left")


def _named(label: str | None, figures: str) -> str:
    return figures[0].upper() + figures[1:] if label is None else f"{literal(label)} ({figures})"
