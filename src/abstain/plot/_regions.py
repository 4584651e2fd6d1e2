"""An expected-cost rule, as the action that it takes at each score and amount."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter

from abstain._assess.evaluate import given_for
from abstain._backends.ops import ABSTAIN
from abstain._errors import InputError, listed, shown, unknown
from abstain._goals import checks
from abstain._rows.base import Cases
from abstain._rows.in_memory import MemoryRows
from abstain._rows.opening import open_rows
from abstain._rules.kinds.expected_cost import ExpectedCost
from abstain._rules.kinds.member import HUGE
from abstain._text import amount
from abstain._types import Floats, Ints
from abstain.curves._histogram import Axis, axis_for
from abstain.plot._names import checked_names
from abstain.plot._style import BLUE, VERMILION, axes, finish, legend_above, literal, score_axis

_FILLS = {0: "#D2E6F4", ABSTAIN: "#F2F2F2", 1: "#FAD7BC"}
_STEPS = 600
_MOST_DOTS = 1500
"""Of each class."""


def decision_regions(
    rule: ExpectedCost,
    y_true: Any = None,
    y_score: Any = None,
    *,
    data: Any = None,
    pos_label: Any = None,
    amounts: Mapping[str, Any] | None = None,
    class_names: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Where an expected-cost rule gives each answer or abstains, by score and amount.

    Args:
        rule: A rule fitted with `method="expected_cost"`, whose costs read a column.
        y_true: As in `evaluate`, and likewise the next three.
        y_score: The score's column.
        data: Labelled rows to draw on top, up to 1,500 of each class. They are loaded. Those
            beyond an axis are drawn at its end.
        pos_label: The positive label, if these rows name their classes unlike the rule.
        amounts: For the column to draw upwards, a range such as `{"amount": (1, 5000)}`, and for
            any other that the costs read, a number. With `data` and one column, it can be left out.
        class_names: The negative class's name and the positive's; by default the rule's labels.
        ax: The axes to draw on.
    """
    if not isinstance(rule, ExpectedCost) or not rule._reads.columns:
        raise InputError(
            "decision_regions draws an ExpectedCost rule whose costs read a column, not "
            f"{shown(rule)}. For a Window, use score_histogram."
        )
    names = checked_names(rule.labels if class_names is None else class_names)
    rows = None
    if any(argument is not None for argument in (y_true, y_score, data)):
        given = replace(given_for(rule, y_true, y_score, data, pos_label), costs=None)
        with open_rows(given, math.inf) as opened:
            assert isinstance(opened, MemoryRows)
            rows = opened
    column, span, fixed = _chosen(rule, amounts, rows)

    def actions(scores: Floats, values: Floats) -> Ints:
        across, up = (grid.ravel() for grid in np.meshgrid(scores, values))
        columns = {name: np.full(len(up), value) for name, value in fixed.items()}
        return rule._actions(Cases([across], columns | {column: up})).reshape(len(values), -1)

    ax = axes(ax)
    values = _amount_axis(ax, *span)
    knots = np.array(rule.scores)
    fine = np.interp(np.linspace(0, len(knots) - 1, 20 * len(knots)), np.arange(len(knots)), knots)
    axis = _axis_around(fine, fine[1:][np.diff(actions(fine, values[:: _STEPS // 4])).any(axis=0)])
    score_axis(ax, axis)
    scores = axis.score(np.linspace(0, 1, _STEPS + 1))
    taken, entries = actions(scores, values), []
    for action, fill in _FILLS.items():
        here = taken == action
        if here.any():
            region = ax.contourf(scores, values, here, [0.5, 1.5], colors=fill, zorder=0)
            region.set_gid(f"action {action}")
            name = "Abstain" if action == ABSTAIN else f"Answer {names[action]}"
            entries.append(Patch(facecolor=fill, edgecolor="black", linewidth=0.5, label=name))
            if not here.all():
                ax.contour(scores, values, here, [0.5], colors="black", linewidths=0.7)
    if rows is not None:
        entries += _dots(ax, rows, column, axis, span, names)
    legend_above(ax, entries, [entry.get_label() for entry in entries], columns=2 if rows else 3)
    held = ", ".join(f"{name} = {amount(value)}" for name, value in fixed.items())
    known = rule.score_columns if rows is None else rows.score_columns
    up = literal(f"{column} (at {held})" if held else column)
    return finish(ax, literal(known[0]) if known else "Score", up, legend=None)


def _chosen(
    rule: ExpectedCost, amounts: Any, rows: MemoryRows | None
) -> tuple[str, tuple[float, float], dict[str, float]]:
    """The column to draw, its range, and the value at which each other column is held."""
    read = rule._reads.columns
    if amounts is None and rows is not None and len(read) == 1:
        values = rows.columns[read[0]]
        values = values[np.abs(values) <= HUGE]
        if len(values) and np.ptp(values):
            return read[0], (float(values.min()), float(values.max())), {}
    given = amounts if isinstance(amounts, Mapping) else {}
    for name in given:
        if name not in read:
            raise unknown("column", name, read, "amounts")
    ranges = [name for name, value in given.items() if np.ndim(value)]
    if len(ranges) != 1 or len(given) != len(read):
        example = {read[0]: (1, 1000)} | dict.fromkeys(read[1:], 5)
        raise InputError(
            f"The rule's costs read {listed(read)}. Say which amounts to draw, with a range for "
            f"one column and a number for any other, such as amounts={example}."
        )
    [column] = ranges
    ends = [checks.number(f"amounts[{column!r}]", end) for end in given[column]]
    if len(ends) != 2 or not -HUGE <= ends[0] < ends[1] <= HUGE:
        raise InputError(
            f"amounts[{column!r}] must be a lower and a higher finite number, not "
            f"{shown(given[column])}."
        )
    others = {n: checks.number(f"amounts[{n!r}]", v) for n, v in given.items() if n != column}
    return column, (ends[0], ends[1]), others


def _axis_around(scores: Floats, borders: Floats) -> Axis:
    """An axis for these scores that leaves room on both sides of the regions' borders."""
    axis = axis_for(scores, np.ones(len(scores)), borders.tolist())
    top = float(borders.max(initial=0))
    if axis.scale == "log" and axis.high <= 1.001 and 0.5 < top < 1:
        return Axis(axis.low, 1 - (1 - top) / 30, "logit")
    return axis


def _amount_axis(ax: Axes, low: float, high: float) -> Floats:
    """Set the upward axis, logarithmic for amounts of many sizes. Returns even steps along it."""
    if low > 0 and high > 100 * low:
        ax.set_yscale("log")
    elif low == 0 and high > 100:
        ax.set_yscale("symlog", linthresh=10.0 ** max(math.floor(math.log10(high)) - 4, 0))
    ax.set_ylim(low, high)
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: amount(value, 12)))
    scale = ax.yaxis.get_transform()
    bottom, top = scale.transform(np.array([low, high]))
    steps: Floats = scale.inverted().transform(np.linspace(bottom, top, _STEPS + 1))
    return steps.clip(low, high)


def _dots(
    ax: Axes,
    rows: MemoryRows,
    column: str,
    axis: Axis,
    span: tuple[float, float],
    names: Sequence[str],
) -> list[Any]:
    """Draw the rows of each class, or evenly spaced ones among them."""
    score, value = rows.scores[0].clip(axis.low, axis.high), rows.columns[column].clip(*span)
    dots = []
    for truth, marker, colour, size in (0, "o", BLUE, 5), (1, "^", VERMILION, 14):
        own = (rows.truth == truth).nonzero()[0]
        placed = own[~np.isnan(score[own]) & ~np.isnan(value[own])]
        drawn = placed[np.linspace(0, len(placed) - 1, min(len(placed), _MOST_DOTS), dtype=int)]
        part = f" ({len(drawn):,} of {len(own):,})" if len(drawn) < len(own) else ""
        look: dict[str, Any] = {"marker": marker, "color": colour, "s": size, "linewidths": 0}
        name = f"Truly {names[truth]}{part}"
        dots.append(
            ax.scatter(score[drawn], value[drawn], label=name, alpha=0.7, clip_on=False, **look)
        )
    return dots
