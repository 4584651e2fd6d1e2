"""A large source as the `Store` that narrowing reads: group-bys for bins, and filters for rows."""

from __future__ import annotations

from collections.abc import Iterator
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
from abstain._types import LARGEST, Floats

HOLD_UP_TO = 2_500_000
"""Numbers that are few enough to bring, so that no further pass is needed to split their bins."""

PROBE = 20_000

_Regret = tuple[frozenset[Linear], Linear]


class Bins:
    """One score against two classes. Making it takes the first pass.

    Args:
        unordered: The prices, with the classes in either order, since those are not known yet.
        loose: Whether a bin that is never opened may have edges that are not scores.
    """

    def __init__(self, rows: Queries, unordered: Prices, loose: bool = False) -> None:
        self.rows, self.ops = rows, rows.ops
        self._regrets = {
            regret: f"cost{at}" for at, regret in enumerate(dict.fromkeys(_regrets(unordered)))
        }
        self._held: tuple[CountedTally, Sample] | None = None
        self._passes = 0
        probe = as_numbers(rows.view.top(["n0"], PROBE)[0], "A score")
        first = self._plain(probe) if loose and rows.is_plain_file else None
        first = first or rows.group_all(lambda: self._query(keys.first_key(self.ops, probe)))
        self._first = first.with_weight

    def start(self, prices: Prices) -> CountedTally:
        """The bins of the first pass, at the prices for the classes that it found."""
        self.prices = prices
        scored = self._first.take(self._first.found["bin"] >= 0)
        return self._counted(scored)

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
        return self._same(spans, self._counted(self.rows.regroup(query, self._where(spans))))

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
        low, high = bins.lowest(step), np.nextafter(bins.lowest(step + 1), -np.inf)
        found = {"bin": step - step.min(), ("min", "n0"): low, ("max", "n0"): high}
        return Groups(groups.truth, groups.count, found)

    def _query(self, key: Any) -> Query:
        values, columns = {}, self.rows.cases.columns
        for (options, cell), name in self._regrets.items():
            costs = [self.ops.lift(c.value(columns)) for c in sorted(options, key=repr)]
            least = folded(lambda a, b: self.ops.case([(a <= b, a)], b), costs)
            values[name] = self.rows.weighing(self.ops.lift(cell.value(columns)) - least)
        sums: list[Aggregate] = [("sum", name) for name in values]
        return Query({"bin": key}, values, [("min", "n0"), ("max", "n0"), *sums])

    def _where(self, spans: CountedTally) -> Any:
        score, inside = self.ops.bare("n0"), []
        for low, high in _ranges(spans):
            ends = (-np.inf if low == -LARGEST else low), (np.inf if high == LARGEST else high)
            inside.append((score >= ends[0]) & (score <= ends[1]))
        conditions = [folded(or_, inside)]
        if self.rows.has_weights:
            conditions.append(self.rows.weight > 0.0)
        if self.rows.missing:
            conditions.append(self.ops.column("n0") >= -np.inf)
        return self.rows.labels.among_labelled(folded(and_, conditions))

    def _counted(self, groups: Groups) -> CountedTally:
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
            self._held = spans, self._fetch(spans).ordered()
        assert self._held is not None
        ordered, parts = self._held[1], []
        for low, high in _ranges(spans):
            part = slice(ordered.score.searchsorted(low), ordered.score.searchsorted(high, "right"))
            if part.start == part.stop:
                raise self.rows.changed()
            parts.append(grouped(ordered.take(part), bins))
        return self._same(spans, CountedTally.joined(parts))

    def _fetch(self, spans: CountedTally) -> Sample:
        self._passes += 1
        rows = self.rows
        costs = {name: rows.slots[rows.given.cost_keys[name]] for name in self.prices.columns}
        weights = [rows.slots["sample_weight"]] if rows.has_weights else []
        names = ["n0", *weights, *costs.values()]
        classes = {"positive": rows.labels.is_class(1)}
        positive, *columns = rows.view.rows(["positive", *names], self._where(spans), classes)
        numbers = {name: as_numbers(c, "A cell") for name, c in zip(names, columns, strict=True)}
        score = numbers["n0"]
        if max(-spans.tally.low[0], spans.tally.high[-1]) >= LARGEST:
            score = score.clip(-LARGEST, LARGEST)
        weight = rows.scaled(numbers[weights[0]]) if weights else None
        by_name = {name: numbers[slot] for name, slot in costs.items()}
        return Sample(
            score, np.asarray(positive, bool), self.prices, weight, rows.class_weight, by_name
        )

    def _same(self, spans: CountedTally, finer: CountedTally) -> CountedTally:
        """`finer`, if it has the rows that an earlier pass found in the spans."""
        runs = [finer.within(*ends) for ends in _ranges(spans)]
        if all(run.start < run.stop for run in runs):
            again = finer.spans([(run.start, run.stop) for run in runs])
            if np.array_equal(again.counts, spans.counts):
                return finer
        raise self.rows.changed()


def _ranges(spans: CountedTally) -> list[tuple[float, float]]:
    return list(zip(spans.tally.low.tolist(), spans.tally.high.tolist(), strict=True))


def _regrets(prices: Prices) -> Iterator[_Regret]:
    """Each cost that varies by row, beside the costs of which the row's least is subtracted."""
    if prices.columns:
        yield from ((frozenset(row), cell) for row in prices.cells for cell in row)
