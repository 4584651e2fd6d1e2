"""From the user's arguments to a tally: the one way in for every curve on one score."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from abstain._errors import InputError, shown
from abstain._fit.remarks import REVERSED_BELOW, warn_about
from abstain._fit.window.from_cuts import window_at
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.limits import Budget
from abstain._goals.prices import Prices, prices_of
from abstain._io.frames import opened
from abstain._rows.loaded import Classes, Rows, binary, read_rows
from abstain._rows.opening import out_of_core
from abstain._rules.window import Window
from abstain._solve.tally import Cuts, Tally, above, below
from abstain._solve.window.hull import corners, hull_of
from abstain._types import Floats, Ints
from abstain.curves._result import rate


@dataclass(frozen=True)
class Scored:
    """One score against two classes.

    Attributes:
        tally: Upright: later groups are more likely positive, so that it is mirrored if
            `lower_is_positive`. Every cut here is a cut of this tally.
        floor: The total of each row's cheapest cost, which the tally's costs leave out.
        weight_unit: What a weight of 1 stands for.
        lightest: The weight of the lightest row, or 0 if that is not known.
    """

    tally: Tally
    prices: Prices
    classes: tuple[Any, ...]
    lower_is_positive: bool = False
    score_columns: tuple[str, ...] = ()
    floor: float = 0.0
    weight_unit: float = 1.0
    lightest: float = 0.0
    binned: bool = False

    @cached_property
    def below(self) -> Floats:
        """For each cut, the negatives and the positives below it."""
        return below(self.tally.sums[:2])

    @cached_property
    def above(self) -> Floats:
        """Likewise above it."""
        return above(self.tally.sums[:2])

    @property
    def negatives(self) -> float:
        return float(self.below[0, -1])

    @property
    def positives(self) -> float:
        return float(self.below[1, -1])

    @property
    def total(self) -> float:
        return self.negatives + self.positives

    @cached_property
    def plain(self) -> Tally:
        """The tally in the order of the user's scores."""
        return self.tally.mirrored() if self.lower_is_positive else self.tally

    @cached_property
    def thresholds(self) -> Floats:
        """The threshold at each cut, in the user's scores."""
        a, b = self.plain.high[:-1], self.plain.low[1:]
        middle = a / 2 + b / 2
        inner = np.where((a < middle) & (middle <= b), middle, b)
        return np.concatenate([[-np.inf], inner, [np.inf]])[:: -1 if self.lower_is_positive else 1]

    def hull(self) -> Scored:
        """The same rows with only the cuts on the ROC hull."""
        return replace(self, tally=hull_of(self.tally))

    def at(self, cuts: Ints) -> Scored:
        """The same rows with only these cuts, and the two ends."""
        starts = np.union1d(cuts, [0])
        return replace(self, tally=self.tally.merged(starts[starts < len(self.tally)]))

    def spread(self, steps: int) -> Ints:
        """At most `steps` + 1 cuts with both ends, spaced so that each class gets half of them."""
        if len(self.tally) <= steps:
            return np.arange(len(self.tally) + 1)
        progress = np.sum([side / side[-1] for side in self.below if side[-1]], axis=0)
        inner = progress.searchsorted(np.linspace(0, progress[-1], steps + 1)[1:-1])
        return np.union1d(inner, [0, len(self.tally)])

    def windows(self, i: Ints, j: Ints) -> dict[str, Floats]:
        """The bounds and the rates of the windows with these cuts."""
        first, second = (j, i) if self.lower_is_positive else (i, j)
        share_below = self.below.sum(axis=0) / self.total
        return {
            "lower": self.thresholds.take(first),
            "upper": self.thresholds.take(second),
            "abstention": share_below.take(j) - share_below.take(i),
            "fpr": rate(self.above[0], self.negatives).take(j),
            "fnr": rate(self.below[1], self.positives).take(i),
        }

    def rule(self, cuts: Cuts) -> Window:
        """The window with these cuts."""
        window = window_at(self.plain, cuts, self.classes, self.lower_is_positive)
        return window._with(self.score_columns)

    def need_both_classes(self, what: str) -> None:
        if not self.negatives or not self.positives:
            label = shown(self.classes[bool(self.positives)])
            raise InputError(f"{what} needs rows of both classes, and every row is {label}.")


def scored(
    y_true: Any,
    y_score: Any,
    data: Any,
    pos_label: Any,
    sample_weight: Any,
    prevalence: float | None,
    lower_is_positive: bool,
    *,
    costs: Costs | None = None,
    hull: bool = False,
    label: str = "y_true",
    classes: Classes | None = None,
) -> Scored:
    """Read, check and tally. With `hull`, only the cuts on the ROC hull are wanted."""
    lower_is_positive = checks.flag("lower_is_positive", lower_is_positive)
    classes = classes or binary(pos_label)
    options: dict[str, Any] = {"sample_weight": sample_weight, "prevalence": prevalence}
    rows = None
    with opened(data) as table:
        if out_of_core(table, y_true, y_score, sample_weight):
            result = from_source(y_true, y_score, table, classes, costs, lower_is_positive, options)
        else:
            columns = {label: y_true}, {"y_score": y_score}
            rows = read_rows(*columns, classes, data=table, costs=costs, **options)
            result = from_rows(rows, prices_of(costs, rows.classes), lower_is_positive, hull=hull)
    # Without the cuts off the hull, the area under the curve is only known from below.
    least_area = result.tally.positive @ result.below[0, :-1]
    if least_area < REVERSED_BELOW * result.negatives * result.positives:
        whole = from_rows(rows, result.prices, lower_is_positive) if rows and hull else result
        warn_about(whole.plain, Budget(0), whole.prices, whole.classes, lower_is_positive)
    return result.hull() if hull else result


def from_source(
    y_true: str,
    y_score: str,
    table: Any,
    classes: Classes,
    costs: Costs | None,
    lower_is_positive: bool,
    options: dict[str, Any],
) -> Scored:
    """Tally a source that stays out of core, in fine bins. `options` are those of `read_rows`."""
    from abstain._rows.in_place.actions import Actions
    from abstain._rows.in_place.bins import fine_bins
    from abstain._rows.in_place.rows import LargeRows

    bins = fine_bins(y_true, y_score, data=table, classes=classes, costs=costs, **options)
    tally, prices = bins.tally, prices_of(costs, bins.classes)
    floor = float(prices.matrix.min(axis=1) @ tally.sums[:2].sum(axis=1))
    if prices.columns and prices_correct_answers(prices):  # one more pass, for one action's cost
        columns = {"y_true": y_true}, {"y_score": y_score}
        rows = LargeRows(table, *columns, classes, costs=costs, **options)
        all_positive = Actions(rows, [Window(-np.inf, -np.inf)], prices).outcomes()
        floor = float(all_positive.sums[2, :, 1].sum() - tally.costs[1].sum())
    return Scored(
        tally.mirrored() if lower_is_positive else tally,
        prices,
        bins.classes,
        lower_is_positive,
        bins.score_columns,
        floor,
        bins.weight_unit,
        lightest=0.0 if bins.weighted else 1.0,
        binned=bins.note is not None,
    )


def from_rows(
    rows: Rows, prices: Prices, lower_is_positive: bool, model: int = 0, *, hull: bool = False
) -> Scored:
    """Tally rows that have been read. With `hull`, cuts that cannot be on it may be left out."""
    sample = rows.sample(prices, model)
    if lower_is_positive:
        sample = replace(sample, score=-sample.score)
    result = Scored(
        corners(sample) if hull else sample.tally(),
        prices,
        rows.classes,
        lower_is_positive,
        rows.score_columns[model : model + 1],
        weight_unit=rows.weight_unit,
    )
    if hull:
        return result
    weight = rows.full_weight()
    floor = 0.0
    if prices_correct_answers(prices):
        floor = float(prices.by_row(rows.truth, rows.columns).min(axis=0) @ weight)
    return replace(result, floor=floor, lightest=float(weight[weight > 0].min()))


def prices_correct_answers(prices: Prices) -> bool:
    """Whether a right answer costs anything."""
    return any(row[c] for c, row in enumerate(prices.cells))
