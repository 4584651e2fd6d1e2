"""Curves. To compare models, draw each on the same `ax` with a `label`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from abstain import curves
from abstain._assess.figures import MEASURES
from abstain._errors import unknown
from abstain._text import percent
from abstain.plot._names import checked_names, worded
from abstain.plot._style import (
    GREY,
    axes,
    checked,
    finish,
    legend_above,
    literal,
    named,
    next_line,
    percentages,
    reference,
)

_FATES = {"treated": "treated", "untreated": "not treated", "resolved": "resolved without error"}


def cost_curve(
    curve: curves.CostCurve,
    *,
    class_names: Sequence[Any] | None = None,
    ax: Axes | None = None,
    label: str | None = None,
) -> Axes:
    """The cost curve under that of the constant answers. Dots end its operating range."""
    checked(curve, curves.CostCurve, "cost_curve")
    x = worded("x", class_names)
    ax = axes(ax)
    reference(ax, [0, 0.5, 1], [0, 0.5, 0], "Constant answer")
    style, ends = next_line(ax), curve.operating_range
    useful = f"useful from {ends[0]:.2f} to {ends[1]:.2f}" if ends else "never useful"
    ax.plot(curve.probability_cost, curve.cost, label=named(label, useful), **style)
    if ends:
        ax.plot(ends, [ends[0], 1 - ends[1]], "o", color=style["color"], clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 0.56 + 0.045 * len(ax.get_legend_handles_labels()[0])))
    return finish(ax, x, "Normalized expected cost", curve.binned, "upper left")


def trade_off(
    curve: curves.TradeOff,
    value: str | None = None,
    *,
    class_names: Sequence[Any] | None = None,
    ax: Axes | None = None,
    label: str | None = None,
) -> Axes:
    """A measure of the best window against its abstention, at the budgets of its `detail`.

    `value` is `"cost"`, `"cost_per_answer"`, `"error"`, `"fpr"` or `"fnr"`; by default the one
    that the windows minimise.
    """
    checked(curve, curves.TradeOff, "trade_off")
    known = ("cost", "cost_per_answer", "error", "fpr", "fnr")
    value = value or curve._measure
    if value not in known:
        raise unknown("value", value, known)
    title = MEASURES[value][0].upper() + MEASURES[value][1:]
    if class_names is not None:
        checked_names(class_names)
        title = worded(value, class_names) if value in ("fpr", "fnr") else title
    largest_budget, curve = curve.max_abstention[-1], curve.detail or curve
    ax = axes(ax)
    name = None if label is None else literal(label)
    style: dict[str, Any] = next_line(ax) | {"marker": "o", "markersize": 2.5, "linewidth": 1.3}
    ax.plot(curve.abstention, getattr(curve, value), label=name, **style)
    ax.update_datalim([(0, 0), (curve.abstention.max() or largest_budget, 0)])
    _spread_out(ax)
    ax.xaxis.set_major_formatter(percentages())
    if not value.startswith("cost"):
        ax.yaxis.set_major_formatter(percentages())
    return finish(ax, "Abstention", title, curve.binned)


def _spread_out(ax: Axes) -> None:
    """Make abstention logarithmic if half of some line's change is squeezed against zero."""
    lines = [np.asarray(line.get_xydata()).T for line in ax.lines if line.get_gid() == "model"]
    widest = max(x.max() for x, _ in lines)
    for x, y in lines:
        change = np.abs(y - y[0])
        if 0 < x[np.argmax(change >= change.max() / 2)] < widest / 50:
            least = min(own[own > 0].min(initial=1) for own, _ in lines)
            power = max(np.ceil(np.log10(least)), np.ceil(np.log10(widest)) - 5)
            ax.set_xscale("symlog", linthresh=10.0**power)
            ax.xaxis.set_minor_locator(NullLocator())
            return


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
    ax.plot(curve.coverage, risk, label=named(label, area), marker=marker, **next_line(ax))
    ax.update_datalim([(0, 0)])
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(percentages())
    y = "Errors among all rows" if generalized else "Error among answered"
    return finish(ax, "Coverage", y, curve.binned, "upper left")


def decision_curve(
    curve: curves.DecisionCurve,
    *,
    abstentions: str | Sequence[str] = ("treated", "untreated"),
    class_names: Sequence[Any] | None = None,
    ax: Axes | None = None,
    label: str | None = None,
) -> Axes:
    """Net benefit against the risk threshold, beside treating all and treating none.

    If the curve has a rule, that gets a line for each fate of its `abstentions`: `"treated"`,
    `"untreated"`, or `"resolved"` by a further test that never errs.
    """
    checked(curve, curves.DecisionCurve, "decision_curve")
    fates: Sequence[Any] = abstentions if isinstance(abstentions, list | tuple) else [abstentions]
    for fate in fates:
        if fate not in tuple(_FATES):
            raise unknown("abstentions", fate, _FATES)
    across, risk = worded("risk", class_names), curve.risk_threshold
    ax = axes(ax)
    if not any(line.get_gid() == "reference" for line in ax.lines):
        for benefit, name, colour in (
            (curve.treat_all, "Treat all", GREY),
            (curve.treat_none, "Treat none", "black"),
        ):
            ax.plot(risk, benefit, color=colour, linewidth=1, label=name, gid="reference")
    name = "Model" if label is None else literal(label)
    marker = "o" if len(risk) <= 12 else ""
    entry = f"{name} (calibrated on these rows)" if curve.calibrated else name
    ax.plot(risk, curve.net_benefit, label=entry, marker=marker, zorder=3, **next_line(ax))
    for fate in fates if curve.abstention is not None else ():
        owner = "Rule" if label is None else f"{name}: rule"
        entry = f"{owner}, abstentions ({percent(curve.abstention)}) {_FATES[fate]}"
        style: dict[str, Any] = next_line(ax) | {"linewidth": 1.3, "marker": marker}
        ax.plot(risk, getattr(curve, f"rule_{fate}"), label=entry, **style)
    # Nothing exceeds the prevalence, and how far a line falls below zero is of no interest.
    drawn = (np.max(line.get_ydata()) for line in ax.lines if line.get_gid() == "model")
    top = max(curve.prevalence, *drawn)
    ax.set_ylim(-0.12 * top, 1.06 * top)
    ax.margins(x=0)
    ax.xaxis.set_major_formatter(percentages())
    entries = ax.get_legend_handles_labels()[1]
    legend_above(ax, columns=2 if len(entries) > 3 else 3)
    return finish(ax, across, "Net benefit", curve.binned, legend=None)
