"""Rows in place that come in segments, which share each pass over the rows.

One group-by gives the bins of every segment. A filter then brings the rows of the undecided bins
of as many segments as memory should hold, and so on until none is left.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from operator import or_
from typing import Any, cast

import numpy as np

from abstain._backends.categories import looked_up
from abstain._backends.choosing import folded
from abstain._goals.limits import Goal
from abstain._goals.prices import Prices
from abstain._io.columns import Coded
from abstain._io.plan import TooManyLabelsError
from abstain._rows.base import Cases, Decider, Rows
from abstain._rows.given import Given
from abstain._rows.in_place import keys, store
from abstain._rows.in_place.queries import Groups
from abstain._rows.in_place.rows import EngineRows
from abstain._rows.in_place.store import Bins, ends_of
from abstain._solve.narrowing.counted import CountedTally, grouped
from abstain._solve.narrowing.in_store import narrowed_in_store
from abstain._solve.narrowing.undecided import covering, to_open
from abstain._types import Floats

MOST_SEGMENTS = 5_000
ALL_BINS = 250_000
"""The bins that the segments share among them."""

_SPANS = 3
"""One for each threshold, and one for the best single threshold."""


class SegmentedRows(EngineRows):
    """Rows with the category `by`. Making them takes a pass, which finds its values."""

    def __init__(self, given: Given) -> None:
        super().__init__(given)
        source = self._source
        by = source.category("by", 2 * MOST_SEGMENTS)
        labels = by.labels or {}
        are_plain = all(isinstance(label, str | int | float | None) for label in labels.values())
        if len(labels) > MOST_SEGMENTS or not are_plain:  # a query does not tell a date's type
            raise TooManyLabelsError
        source.read_categories = {"by": by}
        self.category_columns = dict(source.categories)
        values = tuple(dict.fromkeys(label for label in labels.values() if label is not None))
        self._keys = [key for key, _ in Coded(np.arange(len(values)), values).groups()]
        order = {key: at for at, key in enumerate(self._keys)}
        self._cells = by.column.exact
        self._places = {cell: order[key] for cell, key in labels.items() if key is not None}

    @property
    def segment_count(self) -> int:
        return len(self._keys)

    def segments(self) -> Iterator[tuple[Any, Rows]]:
        return iter(self._parts.items())

    def in_turn(
        self, parts: Iterable[tuple[Any, Rows]], goals: Sequence[Goal], lower_is_positive: bool
    ) -> Iterator[tuple[Any, Rows]]:
        waiting = deque(cast("Iterable[tuple[Any, _Segment]]", parts))
        most = store.HOLD_UP_TO / (len(self._source.slots) + 1)
        while waiting:
            batch: list[_Wanted] = []
            room = most
            while waiting and room > 0:
                key, part = waiting.popleft()
                opened = to_open(part.bins.tally, goals, lower_is_positive)
                if opened.any():
                    spans = part.bins.spans(covering(opened, part.bins.rows, _SPANS))
                    if spans.rows.sum() <= most / 4:
                        batch.append(_Wanted(key, part, spans))
                        room -= spans.rows.sum()
                        continue
                    bins = narrowed_in_store(part.bins, goals, part.store, lower_is_positive)
                    part = part.with_bins(bins)
                yield key, part.solved_for(goals)
            waiting.extendleft(self._opened(batch))
        self._source.confirm()

    def _by_place(self, values: dict[int, float], otherwise: float) -> Any:
        """For each row, the value at its segment's place among the keys."""
        table = {cell: values[at] for cell, at in self._places.items() if at in values}
        ops = self._source.ops
        return looked_up(ops, self._cells, table, ops.lift(otherwise)) if table else otherwise

    @cached_property
    def _place(self) -> Any:
        size = len(self._keys)
        return self._source.ops.lift(self._by_place({at: at for at in range(size)}, size))

    @cached_property
    def _parts(self) -> dict[Any, _Segment]:
        """The segments' bins, at the prices of the tally that all the rows have given."""
        assert self._solved is not None
        source, prices = self._source, self._solved[0]
        size = len(self._keys) + 1
        bins = min(ALL_BINS // size, keys.BINS)
        whole = Bins(source, prices)
        groups, places = whole.by_place(self._place, size, bins, np.array(self._range))
        parts = {}
        for at, index in Coded(places, tuple(range(size))).groups():
            own = groups.take(index)
            if own.weight.any():
                key = self._keys[at] if at < len(self._keys) else None
                parts[key] = _Segment(self, at, own, prices)
        return parts

    def _opened(self, batch: Sequence[_Wanted]) -> Iterator[tuple[Any, _Segment]]:
        """The segments, with a group for each distinct score in their spans."""
        if not batch:
            return
        score, inside = self._source.ops.bare("n0"), []
        ends = {each.part.place: ends_of(each.spans) for each in batch}
        for turn in range(max(map(len, ends.values()))):
            ranges = {at: own[turn] for at, own in ends.items() if turn < len(own)}
            low = self._by_place({at: low for at, (low, _) in ranges.items()}, 1.0)
            high = self._by_place({at: high for at, (_, high) in ranges.items()}, 0.0)
            # This is quicker to test than a look-up, and rules out most rows.
            near = (score >= np.min([*ranges.values()])) & (score <= np.max([*ranges.values()]))
            inside.append(near & (score >= low) & (score <= high))
        whole = Bins(self._source, batch[0].part.store.prices)
        among = (self._place >= float(min(ends))) & (self._place <= float(max(ends)))
        where = folded(or_, inside) if len(ends) == len(self._keys) else among & folded(or_, inside)
        sample, places = whole.fetch(where, self._place)
        rows = dict(Coded(places, tuple(range(len(self._keys) + 1))).groups())
        for each in batch:
            if each.part.place not in rows:
                raise self._source.changed()
            found = grouped(sample.take(rows[each.part.place]).ordered())
            found = whole.same(each.spans, found)
            yield each.key, each.part.with_bins(each.part.bins.replaced(each.spans, found))


class _Segment(EngineRows):
    """The rows of one segment. They make a pass of their own only if they are very many."""

    def __init__(self, whole: SegmentedRows, place: int, groups: Groups, prices: Prices) -> None:
        vars(self).update(vars(whole))
        self._source = source = copy(whole._source)
        self.place = place
        source.rows, source.counted = int(groups.count.sum()), groups.with_weight
        self.store = Bins(source, prices, lambda: whole._place == float(place))
        self._latest = self.bins = self.store.counted(source.counted)
        self._solved = None
        self._are_even = _are_even(groups, source.class_weight)

    @property
    def has_own_weights(self) -> bool:
        return self.weighted

    @property
    def has_even_weights(self) -> bool:
        return self._are_even

    def shares_of(self, rule: Decider) -> Floats:
        """The rule must have been fitted to these bins, or be a constant."""
        tally = self.bins.tally
        actions = rule._actions(Cases([tally.low]))
        weight = np.bincount(actions + 1, tally.weight, len(rule._answers) + 1)
        return cast(Floats, np.roll(weight / weight.sum(), -1))

    def with_bins(self, bins: CountedTally) -> _Segment:
        part = copy(self)
        part._latest = part.bins = bins
        return part

    def solved_for(self, goals: Sequence[Goal]) -> _Segment:
        part = copy(self)
        part._solved = self.store.prices, goals, self.bins
        return part


@dataclass(frozen=True)
class _Wanted:
    """A segment, and its undecided spans."""

    key: Any
    part: _Segment
    spans: CountedTally


def _are_even(groups: Groups, class_weight: tuple[float, float]) -> bool:
    """Whether all the rows weigh the same."""
    ends = [groups.found.get((end, "weight"), 1.0) for end in ("min", "max")]
    return not np.ptp([end * np.take(class_weight, groups.truth) for end in ends])
