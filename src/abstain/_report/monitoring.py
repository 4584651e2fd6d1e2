"""The page that `abstain monitor -o` writes."""

from __future__ import annotations

from typing import Any

import numpy as np

from abstain._assess.by_segment import segment_name
from abstain._monitor.account import Account
from abstain._monitor.findings import Findings, Series
from abstain._report.charts import Chart, round_steps
from abstain._report.document import template
from abstain._report.names import clipped
from abstain._report.tables import bounds
from abstain._rules.rule import Rule
from abstain._solve.tally import run_starts
from abstain._text import percent
from abstain._types import Floats
from abstain._version import __version__

_MOST_SEGMENTS, _MOST_DRAWN = 200, 4


def monitoring_page(rule: Rule, account: Account, rule_name: str, log_name: str) -> str:
    """The verdict, the tables, and a chart of each watched figure over time."""
    rung = [(f" in {segment_name(key)}", own) for key, own in account.by.items() if own.rung]
    charts = [
        _chart(series, own, where, account.confidence)
        for where, own in [("", account.whole), *rung[:_MOST_DRAWN]]
        for series in own.series()
        if series.alarms or not where
    ]
    return template("monitoring.html").render(
        version=__version__,
        account=account,
        rule_name=clipped(rule_name, 200),
        log_name=clipped(log_name, 200),
        sentence=clipped(rule._sentence(), 2000),
        bounds=bounds(rule),
        charts=charts,
        table=[[*map(clipped, row)] for row in account.table()],
        stages=[[*map(clipped, row)] for row in account.stage_table()],
        segments=[[*map(clipped, row)] for row in account.segments()[: _MOST_SEGMENTS + 1]],
    )


def _chart(series: Series, findings: Findings, where: str, confidence: float) -> Chart:
    known, limits = ~np.isnan(series.value), [each.limit for each in series.readings]
    reach = [*limits]
    if known.any():
        reach += [*series.value[known], np.median(series.low[known]), np.median(series.high[known])]
    steps = [step for step in round_steps(min(reach), max(reach) + 1e-9, 4) if 0 <= step <= 1]
    steps = steps if len(steps) > 1 else [0.0, 1.0]

    def across(places: Any) -> Any:
        return 100 * (places + 0.5) / (series.across[-1] + 1)

    def height(values: Any) -> Any:
        return 100 * (np.clip(values, steps[0], steps[-1]) - steps[0]) / (steps[-1] - steps[0])

    def line(places: Floats, values: Floats) -> str:
        points = zip(across(places), height(values), strict=True)
        return "L".join(f"{x:.2f} {100 - y:.2f}" for x, y in points)

    ticks = findings.ticks
    named = findings.named_lines(3 if max(map(len, ticks)) <= 11 else 2)
    chart = Chart(
        clipped(series.title[0].upper() + series.title[1:] + where, 80),
        "Time" if findings.timeline.is_timed else "Row",
        "",
        [(float(across(findings.across[at])), clipped(ticks[at], 20)) for at in named],
        [(float(height(step)), percent(step)) for step in steps],
        legend=[
            ("negative", "Observed"),
            ("interval", f"{percent(confidence)} interval"),
            ("limit", "Limit"),
        ],
        caption=_caption(series),
    )
    for rang, ended in series.alarms:
        left, right = across(rang - 0.5), 100 if ended is None else across(ended + 0.5)
        chart.paths.append(("ringing", f"M{left:.2f} 0H{right:.2f}V100H{left:.2f}Z"))
    if series.alarms:
        chart.legend.append(("ringing", "Alarm active"))
    for run in np.split(np.arange(len(known)), run_starts(known)[1:]):
        if not known[run[0]]:
            continue
        x = series.across[run]
        if len(run) == 1:  # a line would have no length, and a band no width
            chart.dots.append(("lone", float(across(x[0])), float(height(series.value[run[0]]))))
            x, run = x + np.array([-0.2, 0.2]), run.repeat(2)
        high, low = line(x, series.high[run]), line(x[::-1], series.low[run][::-1])
        chart.paths.append(("interval", f"M{high}L{low}Z"))
        chart.paths.append(("line", f"M{line(x, series.value[run])}"))
    chart.paths += [("limit", f"M0 {100 - height(limit):.2f}H100") for limit in limits]
    return chart


def _caption(series: Series) -> str:
    """Why the line may cross a limit without an alarm, and why it has gaps."""
    sentences = []
    is_ringing = np.zeros(len(series.across), dtype=bool)
    for rang, ended in series.alarms:
        is_ringing |= (series.across >= rang) & (series.across <= (ended or np.inf))
    quiet = series.value[~is_ringing]
    if any(each.breaks(value) for each in series.readings for value in quiet):
        needs = "enough rows to rule out chance"
        if series.readings[0].watch.weekly:
            needs += " and a weekly pattern"
        sentences.append(f"The line crosses a limit without an alarm, because that takes {needs}.")
    if np.isnan(series.value).all():
        sentences.append("There is no label to measure this by yet.")
    elif np.isnan(series.value).any():
        sentences.append("A gap is a time without rows, or without labels for this figure.")
    return " ".join(sentences)
