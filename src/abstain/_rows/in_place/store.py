"""A large source as the `Store` that narrowing reads: group-bys for bins, and filters for rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import and_, or_
from typing import Any

import numpy as np

from abstain._backends.choosing import folded
from abstain._goals.expression import Linear
from abstain._goals.prices import Prices
from abstain._io.arrays import as_numbers
from abstain._io.engines.view import Aggregate
from abstain._rows.in_place import keys
from abstain._rows.in_place.queries import Groups, Queries, Query
from abstain._solve.narrowing.counted import CountedTally, grouped
from abstain._solve.sample import Sample, priced
from abstain._types import LARGEST, Floats, Ints

HOLD_UP_TO = 2_500_000
"""Numbers that are few enough to bring, so that no further pass is needed to split their bins."""

PROBE = 20_000

_Regret = tuple[frozenset[Linear], Linear]


class Bins:
    """One score against two classes.

    Args:
        prices: Until the first pass has found the classes, they may have those in either order.
        among: Gives the condition that the rows meet, if they are only some of the source's.
    """

    def __init__(
        self, rows: Queries, prices: Prices, among: Callable[[], Any] | None = None
    ) -> None:
        self.rows, self.ops, self.prices, self._among = rows, rows.ops, prices, among
        self._regrets = {
            regret: f"cost{at}" for at, regret in enumerate(dict.fromkeys(_regrets(prices)))
        }
        self._held: tuple[CountedTally, Sample] | None = None
        self._passes = 0

    @property
    def _probe(self) -> Floats:
        """The first few scores."""
        return as_numbers(self.rows.view.top(["n0"], PROBE)[0], "A score")

    def first_pass(self, loose: bool) -> Groups:
        """The rows that have a score and weight, by bin and class.

        Args:
            loose: Whether a bin that is never opened may have edges that are not scores.
        """
        rows, probe = self.rows, self._probe
        first = self._plain(probe) if loose and rows.is_plain_file else None
        if first is None:
            key = keys.first_key(self.ops, probe, keys.BINS)
            first = rows.group_all(lambda: self._query(key))
        first = first.with_weight
        return first.take(first.found["bin"] >= 0)

    def finish(self) -> None:
        """Make sure that all passes saw the same rows."""
        self._held = None
        if self._passes:
            self.rows.confirm()

    def split(self, spans: CountedTally) -> CountedTally:
        if self._holds(spans) or spans.rows.sum() * len(self.rows.slots) <= HOLD_UP_TO:
            return self._from_rows(spans, max(keys.BINS // 4 // len(spans), 2))
        self._passes += 1
        query = self._query(keys.finer_key(self.ops, _ranges(spans), spans.rows.sum()))
        groups = self.rows.regroup(query, self._where(self._inside(spans)))
        return self.same(spans, self.counted(groups))

    def exact(self, spans: CountedTally) -> CountedTally:
        return self._from_rows(spans, None)

    def _plain(self, probe: Floats) -> Groups | None:
        """A quicker first pass, unless some score is missing or far beyond the probe."""
        bins = keys.plain_bins(probe)
        if bins is None:
            return None
        groups = self.rows.group_all(lambda: Query({"step": bins.key(self.ops)}, {}, []))
        step = groups.found["step"]
        if np.isnan(step).any():
            self.rows.forget()
            return None
        return _with_edges(groups, bins, step)

    def by_place(self, place: Any, places: int, bins: int, ends: Floats) -> tuple[Groups, Ints]:
        """A later pass like the first, with each group's `place`. The scores lie within `ends`."""
        rows, ops, probe = self.rows, self.ops, self._probe
        plain = keys.plain_bins(probe) if rows.is_plain_file else None
        plain = plain and plain.coarser(ends, bins)
        if plain:
            first, last = plain.steps(ends).tolist()
            key = ops.bare(plain.key(ops))
        else:
            first, last = -1.0, bins + 4.0
            key = keys.first_key(ops, probe, bins)
        width = int(last - first + 1)
        cell = ops.below(key - first + place * float(width), width * places)
        query = Query({"bin": cell}, {}, []) if plain else self._query(cell)
        if rows.has_weights:
            query = replace(query, aggregates=[*query.aggregates, ("min", "weight")])
        groups = rows.group_all(lambda: query)
        found, step = np.divmod(groups.found["bin"], width)
        if plain:
            groups = _with_edges(groups, plain, step + first)
        return groups, found.astype(np.intp)

    def _query(self, key: Any) -> Query:
        values, columns = {}, self.rows.cases.columns
        for (options, cell), name in self._regrets.items():
            costs = [self.ops.lift(c.value(columns)) for c in sorted(options, key=repr)]
            least = folded(lambda a, b: self.ops.case([(a <= b, a)], b), costs)
            values[name] = self.rows.weighing(self.ops.lift(cell.value(columns)) - least)
        sums: list[Aggregate] = [("sum", name) for name in values]
        return Query({"bin": key}, values, [("min", "n0"), ("max", "n0"), *sums])

    def _inside(self, spans: CountedTally) -> Any:
        score = self.ops.bare("n0")
        return folded(or_, [(score >= low) & (score <= high) for low, high in ends_of(spans)])

    def _where(self, inside: Any) -> Any:
        conditions = [inside]
        if self._among:
            conditions.append(self._among())
        if self.rows.has_weights:
            conditions.append(self.rows.weight > 0.0)
        if self.rows.missing:
            conditions.append(self.ops.column("n0") >= -np.inf)
        return self.rows.labels.among_labelled(folded(and_, conditions))

    def counted(self, groups: Groups) -> CountedTally:
        """Groups by bin and class as bins. Those whose scores overlap become one."""
        if not len(groups.count):
            raise self.rows.changed()
        low, high = (
            groups.found[end, "n0"].clip(-LARGEST, LARGEST) + 0.0 for end in ("min", "max")
        )
        order = np.lexsort((low, groups.found["bin"]))
        groups, low, high = groups.take(order), low[order], high[order]
        reached, ahead = np.maximum.accumulate(high), np.minimum.accumulate(low[::-1])[::-1]
        begins = np.append(True, (np.diff(groups.found["bin"]) > 0) & (reached[:-1] < ahead[1:]))
        index, starts = begins.cumsum() - 1, begins.nonzero()[0]

        def by_class(values: Any) -> Any:
            return np.bincount(2 * index + groups.truth, values, 2 * len(starts)).reshape(-1, 2).T

        totals = list(by_class(groups.weight))
        if self.prices.columns:
            sums = [groups.found["sum", self._regrets[regret]] for regret in _regrets(self.prices)]
            for on_negatives, on_positives in zip(sums[:3], sums[3:], strict=True):
                cost = by_class(np.where(groups.truth, on_positives, on_negatives))
                totals.append(np.dot(self.rows.class_weight, cost))
        ends = ahead[starts], reached[np.append(starts[1:], len(high)) - 1]
        tally = priced(*ends, np.array(totals), self.prices, self.rows.class_weight)
        return CountedTally(tally, by_class(groups.count))

    def _holds(self, spans: CountedTally) -> bool:
        held = _ranges(self._held[0]) if self._held else []
        return all(any(a <= low and high <= b for a, b in held) for low, high in _ranges(spans))

    def _from_rows(self, spans: CountedTally, bins: int | None) -> CountedTally:
        if not self._holds(spans):
            self._held = None
            self._held = spans, self.fetch(self._inside(spans))[0].ordered()
        assert self._held is not None
        ordered, parts = self._held[1], []
        for low, high in _ranges(spans):
            part = slice(ordered.score.searchsorted(low), ordered.score.searchsorted(high, "right"))
            if part.start == part.stop:
                raise self.rows.changed()
            parts.append(grouped(ordered.take(part), bins))
        return self.same(spans, CountedTally.joined(parts))

    def fetch(self, inside: Any, place: Any = None) -> tuple[Sample, Ints]:
        """The rows that meet a condition, and if a `place` is given, its value on each."""
        self._passes += 1
        rows = self.rows
        costs = {name: rows.slots[rows.given.cost_keys[name]] for name in self.prices.columns}
        weights = [rows.slots["sample_weight"]] if rows.has_weights else []
        names = ["n0", *weights, *costs.values()]
        computed = {"positive": rows.labels.is_class(1)}
        if place is not None:
            computed["place"] = place
            names.append("place")
        positive, *columns = rows.view.rows(["positive", *names], self._where(inside), computed)
        numbers = {name: as_numbers(c, "A cell") for name, c in zip(names, columns, strict=True)}
        score = numbers["n0"]
        if np.isinf(score).any():
            score = score.clip(-LARGEST, LARGEST)
        weight = rows.scaled(numbers[weights[0]]) if weights else None
        by_name = {name: numbers[slot] for name, slot in costs.items()}
        sample = Sample(
            score, np.asarray(positive, bool), self.prices, weight, rows.class_weight, by_name
        )
        return sample, numbers.get("place", np.empty(0)).astype(np.int32)

    def same(self, spans: CountedTally, finer: CountedTally) -> CountedTally:
        """`finer`, if it has the rows that an earlier pass found in the spans."""
        runs = [finer.within(*ends) for ends in _ranges(spans)]
        if all(run.start < run.stop for run in runs):
            again = finer.spans([(run.start, run.stop) for run in runs])
            if np.array_equal(again.counts, spans.counts):
                return finer
        raise self.rows.changed()


def _ranges(spans: CountedTally) -> list[tuple[float, float]]:
    return list(zip(spans.tally.low.tolist(), spans.tally.high.tolist(), strict=True))


def _with_edges(groups: Groups, bins: keys.PlainBins, step: Floats) -> Groups:
    low, high = bins.lowest(step), np.nextafter(bins.lowest(step + 1), -np.inf)
    found = {"bin": step - step.min(), ("min", "n0"): low, ("max", "n0"): high}
    return Groups(groups.truth, groups.count, found)


def ends_of(spans: CountedTally) -> list[tuple[float, float]]:
    """The range of each span among the engine's scores, which may be infinite."""
    ends = np.column_stack([spans.tally.low, spans.tally.high])
    ends[ends[:, 0] == -LARGEST, 0] = -np.inf
    ends[ends[:, 1] == LARGEST, 1] = np.inf
    return [(low, high) for low, high in ends.tolist()]


def _regrets(prices: Prices) -> Iterator[_Regret]:
    """Each cost that varies by row, beside the costs of which the row's least is subtracted."""
    if prices.columns:
        yield from ((frozenset(row), cell) for row in prices.cells for cell in row)
