"""A deployed rule's log over time."""

from __future__ import annotations

import re

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from abstain._assess.by_segment import segment_name
from abstain._errors import InputError, shown, unknown
from abstain._monitor.status import Series, Status
from abstain._text import percent
from abstain.plot._style import BLUE, VERMILION, axes, finish, legend_above, literal, percentages


def monitor(status: Status, value: str | None = None, *, ax: Axes | None = None) -> Axes:
    """A figure that `abstain.monitor` watched, over time, with its limit and its alarm.

    `value` names a column of `status.to_table()`, such as `"error"` or `"shares: abstain"`. By
    default it is the first figure whose alarm rang, or else the first that is watched. If alarms
    rang only within segments, the default is from the first of those segments. For any one segment,
    pass `status.by[name]`.
    """
    if not isinstance(status, Status):
        raise InputError(f"This draws what abstain.monitor returns, not {shown(status)}.")
    series, where = _chosen(status, value), ""
    rung = [(key, own) for key, own in status.by.items() if own.alarms]
    if value is None and series.rang is None and rung:
        key, status = rung[0]
        series, where = _chosen(status, None), f" in {segment_name(key)}"
    ticks = [re.sub(r"[T ](\d\d:\d\d):00(\.0+)?$", r" \1", tick) for tick in status._ticks]
    ax = axes(ax)
    x, known = np.arange(len(ticks)), ~np.isnan(series.value)
    marker = "o" if known.sum() <= 60 else ""
    ax.plot(x[known], series.value[known], color=BLUE, marker=marker, ms=3, label="Observed")
    interval = f"{percent(status.confidence)} interval"
    ends = x[known], series.low[known], series.high[known]
    if known.sum() == 1:  # a band would have no width
        ax.vlines(*ends, color=BLUE, alpha=0.2, linewidth=8, label=interval)
    else:
        ax.fill_between(*ends, color=BLUE, alpha=0.2, linewidth=0, label=interval)
    for at, limit in enumerate(series.limits):
        ax.axhline(limit, color="black", linewidth=1, linestyle="--", label="" if at else "Limit")
    if series.rang is not None:
        ax.axvline(series.rang, color=VERMILION, linewidth=1.5, label="Alarm")
    ax.set_xlim(-0.5, len(ticks) - 0.5)
    ax.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    ax.xaxis.set_major_formatter(
        FuncFormatter(lambda at, _: literal(ticks[int(at)]) if 0 <= at < len(ticks) else "")
    )
    if max(map(len, ticks)) > 12:
        ax.tick_params(axis="x", labelrotation=20, labelsize="small")
    low, high = ax.get_ylim()
    ax.set_ylim(max(low, -0.02 * high), min(high, 1.01))
    ax.yaxis.set_major_formatter(percentages())
    legend_above(ax, columns=4)
    title = literal(series.title[0].upper() + series.title[1:] + where)
    return finish(ax, "Time" if status._is_timed else "Row", title, legend=None)


def _chosen(status: Status, value: str | None) -> Series:
    columns = {
        each.subject: each.measure + "".join(each.subject.partition(": ")[1:])
        for each in status._readings
    }
    watched = {columns[series.title]: series for series in status._series()}
    if not watched:
        raise InputError("The monitor watched nothing in this log, so there is nothing to draw.")
    if value is None:
        return min(watched.values(), key=lambda series: series.rang is None)
    if value not in tuple(watched):
        raise unknown("value", value, watched)
    return watched[value]
