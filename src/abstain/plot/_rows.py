"""Pictures of the rows themselves: where their scores lie, and which are abstained on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from abstain import curves
from abstain._assess.evaluate import given_for
from abstain._errors import InputError, shown, warned
from abstain._goals import checks
from abstain._rules.kinds.window import Window
from abstain.curves._histogram import histogram
from abstain.curves._scored import read
from abstain.plot._names import checked_names
from abstain.plot._style import (
    BLUE,
    GREY,
    VERMILION,
    axes,
    checked,
    finish,
    legend_above,
    literal,
    percentages,
    score_axis,
)


def score_histogram(
    rule: Window,
    y_true: Any = None,
    y_score: Any = None,
    *,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    bins: int = 40,
    class_names: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each class's scores, positives upward and negatives downward, with the window shaded.

    The arguments are `evaluate`'s. Bars are shares of their own class, so a rare class is as easy
    to see as a common one. The end bars hold the scores beyond them too.
    """
    if not isinstance(rule, Window):
        raise InputError(f"score_histogram draws a Window, not {shown(rule)}.")
    if checks.whole("bins", bins, 1) > 10_000:
        raise InputError(f"bins is {bins:,}, but a picture has room for at most 10,000.")
    names = checked_names(rule.labels if class_names is None else class_names)
    given = given_for(rule, y_true, y_score, data, pos_label)
    given = replace(given, sample_weight=sample_weight, costs=None, missing_scores=False)
    with warned(refusing=False) as notes:
        rows = read(given, rule.lower_is_positive, notes)
    bars = histogram(rows.plain, (rule.lower, rule.upper), bins)
    axis = bars.axis
    left, right = axis.score(bars.left), axis.score(bars.right)
    ax = axes(ax)
    score_axis(ax, axis)
    for side, sign, colour in ((1, 1, VERMILION), (0, -1, BLUE)):
        name = f"Truly {names[side]}"
        style: dict[str, Any] = {"color": colour, "edgecolor": "white", "linewidth": 0.4}
        ax.bar(left, sign * bars.shares[side], right - left, align="edge", label=name, **style)
    if rule.lower < rule.upper:
        band = np.clip([rule.lower, rule.upper], axis.low, axis.high)
        name = f"Abstain: {rule.lower:.3g} to {rule.upper:.3g}"
        ax.axvspan(*band, color="#E4E4E4", zorder=0, label=name)
    for bound in {rule.lower, rule.upper} - {np.inf, -np.inf}:
        name = f"Threshold {bound:.4g}" if rule.lower == rule.upper else ""
        ax.axvline(bound, color="black", linewidth=0.9, linestyle="--", label=name)
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.yaxis.set_major_formatter(percentages())
    score = literal(rows.score_columns[0]) if rows.score_columns else "Score"
    legend_above(ax)
    return finish(ax, score, "Share of the class", rows.binned, legend=None)


def overlap(result: curves.Overlap, *, ax: Axes | None = None) -> Axes:
    """The share of rows by how many models abstain on them, beside what chance would give."""
    checked(result, curves.Overlap, "overlap")
    ax = axes(ax)
    count = np.arange(len(result.share))
    ax.bar(count - 0.2, result.share, 0.4, color=BLUE, label="Observed")
    hollow: dict[str, Any] = {"color": "white", "edgecolor": GREY, "hatch": "////"}
    ax.bar(count + 0.2, result.share_by_chance, 0.4, label="By chance", **hollow)
    ax.set_xticks(count)
    ax.yaxis.set_major_formatter(percentages())
    return finish(ax, "Models that abstain on a row", "Share of rows")
