"""`Rows` for a table that is not loaded."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, cast

import numpy as np

from abstain._errors import InputError
from abstain._goals.expression import Linear
from abstain._goals.limits import Goal
from abstain._goals.prices import Prices
from abstain._rows.base import Cases, Decided, Decider, Pricing, Rows
from abstain._rows.given import Given
from abstain._rows.in_place.actions import decided_by_bin, decided_by_query
from abstain._rows.in_place.condensed import condensed
from abstain._rows.in_place.queries import Queries
from abstain._rows.in_place.store import Bins
from abstain._solve.curve.expected_tally import smoothed_tally
from abstain._solve.narrowing.counted import CountedTally
from abstain._solve.narrowing.in_store import narrowed_in_store, split_largest
from abstain._solve.tally import Tally
from abstain._types import Array, Floats

LARGEST_SHARE = 0.002
"""The share of a class beyond which a fine bin is split."""

FEW_ROWS = 100
MOST_PASSES = 6
MOST_CLASSES = 100_000


class EngineRows(Rows):
    """Rows that stay in their engine. Bins go to the same narrowing and solvers as in memory."""

    in_place: ClassVar[bool] = True
    classes: tuple[Any, ...] = ()

    def __init__(self, given: Given) -> None:
        self._source = source = Queries(given)
        self.prevalence, self.predicted = given.prevalence, None
        self.score_columns, self.label_columns = source.score_columns, source.label_columns
        self._solved: tuple[Prices, Sequence[Goal], CountedTally] | None = None
        self._latest: CountedTally | None = None
        self._ran: tuple[Any, Decided] | None = None

    def __len__(self) -> int:
        return self._source.rows

    @property
    def has_weights(self) -> bool:
        return self._source.has_weights

    @property
    def class_weight(self) -> tuple[float, float]:
        return self._source.class_weight

    def label_count(self) -> int:
        return int(self._source.counted.count.sum())

    def class_counts(self) -> Floats:
        counted = self._source.counted
        return cast(Floats, np.bincount(counted.truth, counted.count, 2))

    def rarer_count(self) -> float:
        return float(self.class_counts().min())

    def score_ranges(self) -> list[tuple[float, float]]:
        return [self._range]

    def some_cases(self, most: int) -> Cases:
        return self._source.first_cases(most)

    def classes_now(self) -> tuple[Any, ...]:
        return self._source.labels.refuse_many(MOST_CLASSES, self.prevalence)

    def only(self, model: int) -> EngineRows:
        given = self._source.given
        label = self.label_columns[model if len(self.label_columns) > 1 else 0]
        scores = {"y_score": self.score_columns[model]}
        return EngineRows(replace(given, labels={"y_true": label}, scores=scores))

    def exact_tally(
        self, pricing: Pricing, goals: Sequence[Goal], lower_is_positive: bool = False
    ) -> Tally:
        if self._solved is not None:
            prices, solved, bins = self._solved
            if prices == pricing(self.classes) and set(goals) <= set(solved):
                return bins.tally
        store, bins = self._first_bins(pricing, loose=True)
        bins = narrowed_in_store(bins, goals, store, lower_is_positive)
        store.finish()
        self._solved = store.prices, goals, bins
        self._latest = bins
        return bins.tally

    def fine_tally(self, pricing: Pricing) -> Tally:
        store, bins = self._first_bins(pricing, loose=False)
        for _ in range(MOST_PASSES):  # a pile of scores, or a sorted file, leaves large bins
            share = bins.tally.bin_shares()
            large = (share > LARGEST_SHARE) & (bins.rows > FEW_ROWS)
            if not large.any():
                break
            bins = split_largest(bins, large, share, store)
        store.finish()
        self._latest = bins
        return bins.tally

    def row_counts(self, fine: Tally) -> Floats:
        if not self.has_weights:
            return super().row_counts(fine)
        assert self._latest is not None
        is_present = fine.sums[:2] > 0  # a bin does not count its rows by class
        return np.where(is_present & ~is_present.all(axis=0), self._latest.rows, 1.0 * is_present)

    def expected_tally(self, fine: Tally, prices: Prices) -> Tally:
        count = len(self) if self.has_weights else None
        return smoothed_tally(fine, prices, self._source.class_weight, count)

    def decided(self, rules: Sequence[Decider], prices: Sequence[Prices]) -> Iterator[Decided]:
        alike = not self.has_weights and not any(each.columns for each in prices)
        bins = self._latest if alike else None
        if bins is not None and all(_cuts_between(rule, bins.tally) for rule in rules):
            yield decided_by_bin(self._source, rules, bins)
        else:
            asked = [*rules], {each for each in prices if each.columns}
            if self._ran is None or self._ran[0] != asked:
                self._ran = asked, decided_by_query(self._source, rules, prices)
                self._learn()
            yield self._ran[1]

    def shares_of(self, rule: Decider) -> Floats:
        [found] = self.decided([rule], [])
        free = Prices(((Linear(),) * (len(rule._answers) + 1),) * 2)
        weight = found.sums(found.truth, found.actions[0], free).totals[0].sum(axis=0)
        return cast(Floats, weight / weight.sum())

    def condensed(self, rule: Decider, values: Sequence[str]) -> tuple[Rows, dict[str, Array]]:
        return condensed(self._source, rule, values)

    def _first_bins(self, pricing: Pricing, loose: bool) -> tuple[Bins, CountedTally]:
        source, costs = self._source, self._source.given.costs
        either_order = costs._classes if costs and len(costs._classes) == 2 else (0, 1)
        store = Bins(source, pricing(either_order))
        groups = store.first_pass(loose)
        if source.missing == source.rows:
            raise InputError(f"No row of {source.table.name} has a score.")
        self._learn()
        store.prices = pricing(self.classes)
        bins = store.counted(groups)
        self._range = float(bins.tally.low[0]), float(bins.tally.high[-1])
        return store, bins

    def _learn(self) -> None:
        self.classes, self.weight_unit = self._source.classes, self._source.weight_unit
        self.biased = self._source.biased


def _cuts_between(rule: Decider, bins: Tally) -> bool:
    cuts = rule._cuts
    return cuts is not None and not any(((bins.low < t) & (t <= bins.high)).any() for t in cuts)
