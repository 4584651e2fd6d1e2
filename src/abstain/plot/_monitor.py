"""A deployed rule's log over time."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from abstain._assess.by_segment import segment_name
from abstain._errors import InputError, shown, unknown
from abstain._monitor.findings import Findings, Series
from abstain._monitor.status import Status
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
    account = status._account
    findings, where = account.whole, ""
    rung = [(key, own) for key, own in account.by.items() if own.rung]
    if value is None and not findings.rung and rung:
        key, findings = rung[0]
        where = f" in {segment_name(key)}"
    series = _chosen(findings, value)
    ticks = dict(zip(findings.across, findings.ticks, strict=True))
    ax = axes(ax)
    x, alone = series.across, series.alone
    marked = np.ones_like(alone) if len(x) <= 60 else alone
    ax.plot(x, series.value, color=BLUE, marker="o", markevery=marked, ms=3, label="Observed")
    interval = f"{percent(status.confidence)} interval"
    ax.fill_between(x, series.low, series.high, color=BLUE, alpha=0.2, linewidth=0, label=interval)
    if alone.any():  # a band would have no width
        ax.vlines(x[alone], series.low[alone], series.high[alone], BLUE, alpha=0.2, linewidth=6)
    for at, reading in enumerate(series.readings):
        label = "" if at else "Limit"
        ax.axhline(reading.limit, color="black", linewidth=1, linestyle="--", label=label)
    for at, (rang, ended) in enumerate(series.alarms):
        ax.axvline(rang, color=VERMILION, linewidth=1.5, label="" if at else "Alarm")
        ax.axvspan(rang, x[-1] + 0.5 if ended is None else ended, color=VERMILION, alpha=0.08, lw=0)
    ax.set_xlim(-0.5, x[-1] + 0.5)
    ax.set_xticks(findings.across[findings.named_lines(4)])
    ax.xaxis.set_major_formatter(FuncFormatter(lambda at, _: literal(ticks.get(at, ""))))
    if max(map(len, ticks.values())) > 12:
        ax.tick_params(axis="x", labelrotation=20, labelsize="small")
    low, high = ax.get_ylim()
    ax.set_ylim(max(low, -0.02 * high), min(high, 1.01))
    ax.yaxis.set_major_formatter(percentages())
    legend_above(ax, columns=4)
    title = literal(series.title[0].upper() + series.title[1:] + where)
    return finish(ax, "Time" if findings.timeline.is_timed else "Row", title, legend=None)


def _chosen(findings: Findings, value: str | None) -> Series:
    watched = {series.readings[0].column: series for series in findings.series()}
    if not watched:
        raise InputError("The monitor watched nothing in this log, so there is nothing to draw.")
    if value is None:
        return min(watched.values(), key=lambda series: not series.alarms)
    if value not in tuple(watched):
        raise unknown("value", value, watched)
    return watched[value]
