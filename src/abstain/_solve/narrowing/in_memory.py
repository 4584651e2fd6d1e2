"""Narrowing (see `undecided`) for rows in memory, a cache-sized chunk at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from abstain._goals.limits import Goal
from abstain._solve.narrowing.grid import grid_for
from abstain._solve.narrowing.undecided import covering, to_open
from abstain._solve.sample import Sample
from abstain._solve.tally import Tally, joined, run_starts
from abstain._types import LARGEST, Bools, Floats, Ints

SORT_UP_TO = 20_000
"""Rows that are quicker to sort than to bin."""

CHUNK = 1 << 16
BINS = 1 << 13
PROBES = 1 << 12
MOST_RANGES = 4
MOST_ROUNDS = 6
FEW_VALUES = 300

Range = tuple[float, float]


def tally_for(sample: Sample, goals: Sequence[Goal], lower_is_positive: bool = False) -> Tally:
    """A tally on which each of the goals has the same best window as after a full sort."""
    if len(sample) <= SORT_UP_TO:
        return sample.tally()
    scan = _Scan(sample)
    tally = scan.split(None)
    while True:
        opened = to_open(tally, goals, lower_is_positive)
        if not opened.any():
            return tally
        tally = scan.refine(tally, opened)


class _Scan:
    """Splits bins. Once few rows are left in play, it keeps a copy of those and reads no others."""

    def __init__(self, sample: Sample) -> None:
        self.whole = self.rows = sample
        self.held: list[Range] = [(-LARGEST, LARGEST)]
        self.rounds = 0

    def refine(self, tally: Tally, opened: Bools) -> Tally:
        self.rounds += 1
        runs = covering(opened, tally.weight, MOST_RANGES)
        ranges = [(float(tally.low[start]), float(tally.high[stop - 1])) for start, stop in runs]
        if not all(any(a <= low and high <= b for a, b in self.held) for low, high in ranges):
            self.rows, self.held = self.whole, [(-LARGEST, LARGEST)]
        if _inside(_probe(self.rows), ranges).mean() * len(self.rows) <= len(self.whole) / 6:
            self.rows = Sample.joined(list(_chunks(self.rows, ranges)))
            self.held = ranges
        parts, done = [], 0
        for (start, stop), bounds in zip(runs, ranges, strict=True):
            parts += [tally.take(slice(done, start)), self.split(bounds)]
            done = stop
        return joined([*parts, tally.take(slice(done, None))])

    def split(self, bounds: Range | None) -> Tally:
        """The rows within `bounds` (or all), in bins if they are many and differ, else exactly."""
        rows, ranges = self.rows, [bounds] if bounds else []
        probe = _probe(rows)
        seen = probe[_inside(probe, ranges)] if ranges else probe
        count = len(rows) * len(seen) / len(probe)
        distinct = np.unique(seen).astype(np.float64)
        tied = len(distinct) < (max(len(seen) / 20, 4) if ranges else 4)
        if tied or count <= SORT_UP_TO / 4 or self.rounds >= MOST_ROUNDS:
            return _regrouped([part.tally() for part in _chunks(rows, ranges)])
        if not ranges and len(distinct) < FEW_VALUES:
            exact = _by_value(rows, distinct)
            if exact:
                return exact
        grid = grid_for(distinct, max(min(BINS, int(count) // 32), 4))
        parts = _chunks(rows, ranges)
        totals = sum(part.totals(grid.bins(part.score), grid.size) for part in parts)
        return rows.priced(*grid.bounds(*(bounds or self.held[0])), np.asarray(totals))


def _probe(rows: Sample) -> Floats:
    """Scores from all over the rows, at steps that no regular pattern in them can match."""
    if len(rows) <= PROBES:
        return rows.score
    where: Ints = (np.arange(PROBES) * 0.6180339887498949 % 1 * len(rows)).astype(np.intp)
    return rows.score[where]


def _inside(score: Floats, ranges: Sequence[Range]) -> Bools:
    masks = ((score >= np.float64(low)) & (score <= np.float64(high)) for low, high in ranges)
    inside = next(masks)
    for mask in masks:
        inside |= mask
    return inside


def _chunks(rows: Sample, ranges: Sequence[Range]) -> Iterator[Sample]:
    """The rows of each chunk that lie in the ranges, if any are given."""
    for start in range(0, len(rows), CHUNK):
        part = rows.take(slice(start, start + CHUNK))
        if ranges:
            part = part.take(_inside(part.score, ranges).nonzero()[0])
        yield part


def _by_value(rows: Sample, distinct: Floats) -> Tally | None:
    """The exact tally in one pass, if nearly every score is one of these, each in its own bin."""
    grid = grid_for(np.pad(distinct, 1, "edge"), BINS)
    value = np.full(grid.size, np.nan)
    value[grid.bins(distinct)] = distinct + 0.0
    probe = _probe(rows)
    if (value[grid.bins(probe)] != probe).mean() > 0.01:
        return None

    totals = np.zeros(1)
    strays = []
    for part in _chunks(rows, []):
        bins = grid.bins(part.score)
        others = (value.take(bins, mode="wrap") != part.score).nonzero()[0]
        bins[others] = grid.size
        totals = totals + part.totals(bins, grid.size + 1)[:, :-1]
        strays.append(part.take(others))
    tallies = [rows.priced(value, value, totals)]
    if any(strays):
        tallies.append(Sample.joined(strays).tally())
    return _regrouped(tallies)


def _regrouped(tallies: Sequence[Tally]) -> Tally:
    """One tally from exact tallies of different rows."""
    tally = joined(tallies)
    if len(tallies) == 1 or not len(tally):
        return tally
    tally = tally.take(tally.low.argsort())
    return tally.merged(run_starts(tally.low))
