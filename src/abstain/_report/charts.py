"""The drawings, as paths and labels in a square of 100 by 100 with y upward.

The page stretches the square to fit, and sets the labels as ordinary text, so that they stay
readable on a phone.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby

import numpy as np

from abstain._assess.figures import judged_by, show
from abstain._report.evidence import Evidence
from abstain._report.names import NAMES, clipped
from abstain._rules.interface import ModelScore
from abstain._solve.tally import below
from abstain._text import amount, percent
from abstain._types import Floats
from abstain.curves._histogram import Axis, Histogram, histogram
from abstain.curves._risk import risk_coverage_on
from abstain.curves._scored import Scored, prices_correct_answers
from abstain.curves._surface import surface_on
from abstain.curves._trade_off import trade_off_on

Ticks = list[tuple[float, str]]
_BARS, _STEPS, _CELLS, _SHADES = 50, 50, 72, 8


@dataclass
class Chart:
    """`paths` are (style, outline) and `dots` are (style, x, y). `legend` names the styles."""

    title: str
    x_title: str
    y_title: str
    x_ticks: Ticks
    y_ticks: Ticks
    paths: list[tuple[str, str]] = field(default_factory=list)
    dots: list[tuple[str, float, float]] = field(default_factory=list)
    legend: list[tuple[str, str]] = field(default_factory=list)
    band: tuple[float, float] | None = None
    caption: str = ""


def bars_of(view: ModelScore, cells: Scored) -> Histogram:
    """Bars in which a cell's rows are spread evenly between its thresholds."""
    plain = cells.plain
    bars = histogram(plain, view.band or (), _BARS)
    if len(bars.left) != _BARS or (plain.low == plain.high).all():
        return bars
    totals = plain.sums[:2].sum(axis=1, keepdims=True)
    so_far = below(plain.sums[:2] / np.where(totals > 0, totals, 1))
    places = bars.axis.position(np.sort(cells.thresholds))
    lowest, highest = _BARS * bars.axis.position(np.array([plain.low[0], plain.high[-1]]))
    places[[0, -1]] = math.floor(lowest) / _BARS, math.ceil(highest) / _BARS  # whole bars
    inner = [np.interp(bars.left[1:], places, side) for side in so_far]
    return replace(bars, shares=np.diff(inner, prepend=so_far[:, :1], append=so_far[:, -1:]))


def score_chart(evidence: Evidence, model: int) -> Chart:
    """Positives upward and negatives downward, with heights on a square-root scale."""
    view = evidence.models[model][0]
    bars = bars_of(view, evidence.cells(model).counted)
    names = ["Model wrong", "Model right"]
    styles = ["positive", "negative"]  # the class to worry about keeps the warm colour
    if view.ungated is None:
        names, styles = evidence.names.truths(evidence.rule), styles[::-1]
    top = min(round_steps(0, float(bars.shares.max()), 5)[-1], 1.0)
    marks = [(50.0, "0%")] + [
        (50 + sign * 48 * math.sqrt(part), percent(top * part))
        for sign in (1, -1)
        for part in (0.25, 1)
    ]
    name, scale = clipped(view.name), bars.axis.scale
    axis_title = name if scale == "linear" else f"{name} ({scale} scale)"
    chart = Chart(name, axis_title, "Share of each class", _score_ticks(bars.axis), marks)
    inset = (bars.right - bars.left) * 0.06
    for side, sign in ((1, 1), (0, -1)):
        heights = np.maximum(48 * np.sqrt(bars.shares[side] / top), 0.5) * sign
        boxes = zip(bars.left + inset, bars.right - inset, heights, bars.shares[side], strict=True)
        outline = "".join(_box(100 * a, 50, 100 * b, 50 + h) for a, b, h, share in boxes if share)
        chart.paths.append((styles[side], outline))
        chart.legend.append((styles[side], names[side]))
    if view.band:
        lower, upper = view.band
        left, right = 100 * bars.axis.position(np.array(view.band))
        if lower < upper or math.isfinite(lower):
            chart.band = left, right
            band = "band", evidence.band_name()
            chart.legend.append(band if lower < upper else ("threshold", "Threshold"))
    return chart


def live_chart(evidence: Evidence) -> Chart:
    """The leading score's histogram, with a band for the page's controls to move."""
    chart = score_chart(evidence, 0)
    return replace(chart, band=(0, 0), legend=[*chart.legend[:2], ("band", "Review")])


def trade_off_chart(evidence: Evidence) -> Chart | None:
    """What the best rule on the leading score does within each budget, and where this rule is."""
    if not evidence.has_cost_charts:
        return None
    scored, result, by = evidence.cells().priced, evidence.evaluation, judged_by(evidence.costs)
    wanted = 2 * max(result.abstention, evidence.baseline_evaluation.abstention) or 4 * (
        evidence.baseline_evaluation.error or 0.05
    )
    x_steps = round_steps(0, min(wanted, 1.0), 5)
    name = clipped(evidence.view.name)
    caption = f"The line is the best pair of thresholds on {name} within each limit on review"
    if evidence.is_gated:
        curve, by = risk_coverage_on(evidence.cells().counted), "error"
        x, y = 1 - curve.coverage[::-1], curve.risk[::-1]
        kept = np.unique(x.searchsorted(np.linspace(0, x_steps[-1], 200), side="right") - 1)
        x, y = x[kept], y[kept]
        area = risk_coverage_on(evidence.scored).aurc
        caption = (
            f"The line ranks cases by {name} and reviews the most doubtful "
            f"first. Its mean over all shares (AURC) is {percent(area)}."
        )
    elif by != "cost" and prices_correct_answers(scored.prices):
        return None
    else:
        x = np.linspace(0, x_steps[-1], _STEPS + 1)
        x = np.union1d(x, [result.abstention])
        y = getattr(trade_off_on(scored, evidence.costs, x), by)
        caption += ", of those that the page tries. It is tuned on these cases."
    if result.missing:
        caption += " Cases without a score are left out of the line."
    points = [
        (style, title, side.abstention, getattr(side, by))
        for style, title, side in (
            ("baseline", evidence.baseline_title, evidence.baseline_evaluation),
            ("rule", "This rule", result),
        )
        if getattr(side, by) is not None
    ]
    top = max(float(y.max()), *(point[3] for point in points)) * 1.03 or 1.0
    y_steps = round_steps(0, min(top, 1.0) if by == "error" else top, 5)
    across, up = 100 / x_steps[-1], 100 / y_steps[-1]
    line = "L".join(f"{a * across:.2f} {100 - b * up:.2f}" for a, b in zip(x, y, strict=True))
    return Chart(
        "What review buys",
        "Share of cases sent to review",
        NAMES[by],
        [(step * across, percent(step)) for step in x_steps],
        [(step * up, show(by, step)) for step in y_steps],
        [("line", f"M{line}")],
        [(style, a * across, b * up) for style, _, a, b in points],
        [(f"dot {style}", name) for style, name, *_ in points[::-1]],
        caption=caption,
    )


def surface_charts(evidence: Evidence) -> list[Chart]:
    """The least cost and its abstention over powers of ten of the two cost ratios."""
    scored = evidence.cells().counted
    if not evidence.has_cost_charts:
        return []
    if evidence.is_gated or not scored.negatives or not scored.positives:
        return []
    false_negative, false_positive, review = mean_prices(scored)
    here = None
    if judged_by(evidence.costs) == "cost" and min(false_negative, false_positive, review) > 0:
        here = np.log10([false_positive / false_negative, review / false_negative])
    balanced = math.log10(scored.positives / scored.negatives)
    centre = (balanced / 2, min(balanced / 2, 0) - 1) if here is None else here
    centre_x, centre_y = np.clip(np.round(centre), -40, 40)
    powers = [
        (centre_x - 2, centre_x + 2),
        (min(centre_y, 0) - 2, max(min(centre_y + 2, 0), centre_y + 1)),
    ]
    middles = (np.arange(_CELLS) + 0.5) / _CELLS
    surface = surface_on(scored.hull(), *(10 ** (a + (b - a) * middles) for a, b in powers))
    x_ticks, y_ticks = (
        [(100 * (p - a) / (b - a), amount(10.0**p)) for p in range(int(a), int(b) + 1)]
        for a, b in powers
    )
    charts = []
    for title, values, written in (
        (
            "Least cost per case, if a false negative costs 1",
            surface.cost,
            partial(amount, digits=3),
        ),
        ("Share sent to review", surface.abstention, percent),
    ):
        titles = "False positive cost / false negative cost", "Review cost / false negative cost"
        chart = Chart(title, *titles, x_ticks, y_ticks)
        _shade(chart, values, written)
        if here is not None:
            x, y = (100 * (p - a) / (b - a) for p, (a, b) in zip(here, powers, strict=True))
            chart.dots.append(("costs", min(max(x, 0), 100), min(max(y, 0), 100)))
        charts.append(chart)
    return charts


def mean_prices(scored: Scored) -> Floats:
    """What a false negative, a false positive and a review cost on average, beyond the cheapest."""
    units = np.array([scored.positives, scored.negatives, scored.total])
    means: Floats = scored.tally.costs.sum(axis=1) / np.where(units > 0, units, 1)
    return means


def _shade(chart: Chart, values: Floats, written: Callable[[float], str]) -> None:
    """Colour the cells by a few round levels, about as many different values to each."""
    some = np.unique(values[values > 0])
    levels: Floats = np.zeros(1)
    if len(some):
        quantiles = np.quantile(some, np.arange(1, _SHADES - 1) / (_SHADES - 1))
        rounded = np.array([float(f"{level:.1e}") for level in quantiles])
        levels = np.union1d(levels, rounded[(rounded >= some.min()) & (rounded < some.max())])
    level = levels.searchsorted(values)
    size = 100 / _CELLS
    for index in np.unique(level):
        outline = []
        for column, cells in enumerate(level):
            start = 0
            for value, run in groupby(cells):
                end = start + len(list(run))
                if value == index:
                    outline.append(
                        _box(column * size, start * size, (column + 1) * size, end * size)
                    )
                start = end
        style = f"shade shade{round(index * (_SHADES - 1) / len(levels))}"
        limit = levels[index] if index < len(levels) else values.max()
        chart.paths.append((style, "".join(outline)))
        chart.legend.append(
            (style, f"\N{LESS-THAN OR EQUAL TO} {written(limit)}" if index else "0")
        )


def _box(left: float, bottom: float, right: float, top: float) -> str:
    return f"M{left:.2f} {100 - bottom:.2f}H{right:.2f}V{100 - top:.2f}H{left:.2f}Z"


def round_steps(low: float, high: float, most: int) -> list[float]:
    """Round numbers that span `low` to `high` in about `most` steps."""
    rough = max((high - low) / most, 1e-300)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * k for k in (1, 2, 5, 10) if power * k >= rough * (1 - 1e-9))
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [float(f"{k * step:.15g}") for k in range(first, max(last, first + 1) + 1)]


def _score_ticks(axis: Axis) -> Ticks:
    if axis.scale == "linear":
        values = round_steps(axis.low, axis.high, 6)
    else:
        top = math.ceil(math.log10(axis.high)) if axis.scale == "log" else -1
        values = [float(f"1e{p}") for p in range(math.floor(math.log10(axis.low)), top + 1)]
        if axis.scale == "logit":
            values += [0.5, *(1 - 10.0**-p for p in range(1, 15))]
    ticks: Ticks = []
    for value in values:
        place = 100 * float(axis.position(value))
        crowded = ticks and axis.scale != "linear" and place - ticks[-1][0] < 16
        if axis.low <= value <= axis.high and not crowded:
            ticks.append((place, f"{value:.15g}"))
    return ticks
