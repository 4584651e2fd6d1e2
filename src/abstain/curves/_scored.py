"""From the user's arguments to a tally: the one way in for every curve on one score."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from abstain._assess.outcomes import outcomes_of
from abstain._errors import InputError, Note, shown, warned
from abstain._fit.remarks import if_reversed
from abstain._fit.window.from_cuts import window_at
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.prices import Prices, prices_of
from abstain._rows.base import Rows
from abstain._rows.given import Given, binary
from abstain._rows.opening import open_rows
from abstain._rules.kinds.window import Window
from abstain._solve.tally import Cuts, Tally, above, below, between
from abstain._solve.window.hull import hull_of
from abstain._types import Floats, Ints
from abstain.curves._result import rate


@dataclass(frozen=True)
class Scored:
    """One score against two classes.

    Attributes:
        tally: Later groups are more likely positive, so that it is mirrored if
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
        return self.tally.positive_high(self.lower_is_positive)

    @cached_property
    def thresholds(self) -> Floats:
        """The threshold at each cut, in the user's scores."""
        a, b = self.plain.high[:-1], self.plain.low[1:]
        middle = a / 2 + b / 2
        inner = np.where((a < middle) & (middle <= b), middle, b)
        for at in (0, -1) if len(inner) else ():  # only these can lie beside an infinite score
            inner[at] = between(float(a[at]), float(b[at]))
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
    label: str = "y_true",
) -> Scored:
    """`read` for the arguments that the curves share."""
    columns = {label: y_true}, {"y_score": y_score}
    weights = {"sample_weight": sample_weight, "prevalence": prevalence}
    given = Given(*columns, binary(pos_label), data=data, costs=costs, **weights)
    with warned(refusing=False) as notes:
        return read(given, checks.flag("lower_is_positive", lower_is_positive), notes)


def read(given: Given, lower_is_positive: bool, notes: list[Note]) -> Scored:
    """Open, check and tally, with a note if the score looks reversed."""
    with open_rows(given) as rows:
        result = tallied(rows, given.costs, lower_is_positive)
        notes += if_reversed(result.plain, rows, lower_is_positive)
    return result


def tallied(rows: Rows, costs: Costs | None, lower_is_positive: bool) -> Scored:
    tally = rows.fine_tally(partial(prices_of, costs)).positive_high(lower_is_positive)
    prices = prices_of(costs, rows.classes)
    floor = float(prices.matrix.min(axis=1) @ tally.sums[:2].sum(axis=1))
    if prices.columns:  # what one answer costs in full, less what the tally has of that
        action = int(tally.costs[:2].sum(axis=1).argmin())
        bound = -np.inf if action else np.inf
        floor = 0.0
        if prices_correct_answers(prices):
            [full] = outcomes_of([Window(bound, bound, labels=rows.classes)], rows, costs)
            floor = float(full.sums[2, :, action].sum() - tally.costs[action].sum())
    return Scored(
        tally,
        prices,
        rows.classes,
        lower_is_positive,
        rows.score_columns,
        floor,
        rows.weight_unit,
        rows.lightest,
        binned=rows.in_place and bool(tally.bin_shares().any()),
    )


def prices_correct_answers(prices: Prices) -> bool:
    """Whether a right answer costs anything."""
    return any(row[c] for c, row in enumerate(prices.cells))
