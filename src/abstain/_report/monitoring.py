"""The page that `abstain monitor -o` writes."""

from __future__ import annotations

from typing import Any

import numpy as np

from abstain._assess.by_segment import segment_name
from abstain._monitor.status import Series, Status
from abstain._report.charts import Chart, round_steps
from abstain._report.document import template
from abstain._report.names import clipped
from abstain._report.tables import bounds
from abstain._rules.rule import Rule
from abstain._text import percent
from abstain._types import Floats
from abstain._version import __version__


def monitoring_page(rule: Rule, status: Status) -> str:
    """The verdict, a chart of each watched figure over time, and the table."""
    rung = [(f" in {segment_name(key)}", own) for key, own in status.by.items() if own.alarms]
    charts = [
        _chart(series, own, where)
        for where, own in [("", status), *rung[:4]]
        for series in own._series()
        if not where or series.rang is not None
    ]
    return template("monitoring.html").render(
        version=__version__,
        alarmed=bool(status.alarms),
        heading=status._heading(),
        alarms=status._alarm_texts(),
        sentence=clipped(rule._sentence(), 2000),
        bounds=bounds(rule),
        charts=charts,
        table=[[*map(clipped, row)] for row in status._table()],
        footnotes=status._footnotes(),
    )


def _chart(series: Series, status: Status, where: str) -> Chart:
    known, reach = ~np.isnan(series.value), [*series.limits]
    if known.any():
        reach += [*series.value[known], np.median(series.low[known]), np.median(series.high[known])]
    steps = [step for step in round_steps(min(reach), max(reach) + 1e-9, 4) if 0 <= step <= 1]
    steps = steps if len(steps) > 1 else [0.0, 1.0]

    def height(values: Any) -> Any:
        return 100 * (np.clip(values, steps[0], steps[-1]) - steps[0]) / (steps[-1] - steps[0])

    def line(across: Floats, values: Floats) -> str:
        return "L".join(
            f"{a:.2f} {100 - b:.2f}" for a, b in zip(across, height(values), strict=True)
        )

    ticks, size = status._ticks, len(series.value)
    x = 100 * (np.arange(size) + 0.5) / size
    named = np.unique((np.array([0.12, 0.5, 0.88]) * size).astype(int))
    chart = Chart(
        clipped(series.title[0].upper() + series.title[1:] + where, 80),
        "Time" if status._is_timed else "Row",
        "",
        [(float(x[at]), clipped(ticks[at], 20)) for at in named],
        [(float(height(step)), percent(step)) for step in steps],
        legend=[
            ("negative", "Observed"),
            ("interval", f"{percent(status.confidence)} interval"),
            ("limit", "Limit"),
        ],
    )
    if known.any():
        x, low, high = x[known], series.low[known], series.high[known]
        chart.paths.append(("interval", f"M{line(x, high)}L{line(x[::-1], low[::-1])}Z"))
        chart.paths.append(("line", f"M{line(x, series.value[known])}"))
    chart.paths += [("limit", f"M0 {100 - height(limit):.2f}H100") for limit in series.limits]
    if series.rang is not None:
        chart.band = 100 * series.rang / size, 100.0
        chart.legend.append(("band", "Since the alarm"))
    return chart
