"""What the monitor found in a log or in one of its segments, as figures over time."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._monitor.counts import Counts
from abstain._monitor.reading import Reading
from abstain._monitor.timeline import Timeline, plain
from abstain._solve.tally import below, run_starts
from abstain._types import Array, Bools, Floats, Ints, added_up

NO_SCORE = "no score"
_LINES, _MOST_LINES, _FEW_ROWS = 40, 400, 20


class Series(NamedTuple):
    """A figure for each line of the table, and a `nan` wherever days are missing.

    Attributes:
        across: Where each is drawn. A missing day takes up room as a line does.
        readings: The watches on the figure: one for each of its limits.
        alarms: Where each alarm rang, and where it ended or else `None`.
    """

    title: str
    across: Floats
    value: Floats
    low: Floats
    high: Floats
    readings: list[Reading]
    alarms: list[tuple[float, float | None]]

    @property
    def alone(self) -> Bools:
        """The figures that have no neighbour, so that no line would show them."""
        known: Bools = np.pad(~np.isnan(self.value), 1)
        return known[1:-1] & ~known[:-2] & ~known[2:]


@dataclass(frozen=True)
class Findings:
    """`used` gives each period of the `timeline` its position among those of the whole log."""

    counts: Counts
    timeline: Timeline
    used: Ints
    readings: list[Reading]

    @property
    def limits(self) -> list[Reading]:
        return [each for each in self.readings if each.watch.name != "shares"]

    @property
    def rung(self) -> list[Reading]:
        return [each for each in self.readings if each.alarms]

    @property
    def rows(self) -> int:
        return round(float(self.counts.rows.sum()))

    @property
    def pending(self) -> int:
        return round(float(self.counts.pending.sum()))

    @property
    def labelled(self) -> int:
        return round(float(self.counts.chosen.sum())) - self.pending

    @property
    def overflow(self) -> int:
        return round(float(self.counts.rows.sum(where=self.counts.done != self.counts.wanted)))

    @property
    def room(self) -> float | None:
        """The share of the rows that were reviewed since the queue was first full, if it was."""
        counts = self.counts
        full = counts.period[counts.done != counts.wanted]
        if not len(full):
            return None
        since = counts.period >= full.min()
        return float(np.average(counts.done[since] == ABSTAIN, weights=counts.rows[since]))

    @property
    def missing(self) -> int:
        return round(float(self.counts.rows.sum(where=self.counts.lacks > 0)))

    def table(self) -> dict[str, Array]:
        """See `Status.to_table`."""
        columns = {
            "time" if self.timeline.is_timed else "row": self.timeline.ends[self._lasts],
            "rows": np.add.reduceat(self._sizes, self._firsts),
        }
        for reading in self.readings:
            name = reading.column
            if name not in columns:
                names = name, f"{name}_low", f"{name}_high"
                columns |= dict(zip(names, self._figures(reading), strict=True))
            way = np.maximum.reduceat(reading.watch.progress, self._firsts)
            columns[f"{name}_evidence"] = np.maximum(way, columns.get(f"{name}_evidence", 0))
        return columns

    def series(self) -> Iterator[Series]:
        """Each watched figure over time, for a chart."""
        gaps = self.timeline.days_missing[self._firsts].nonzero()[0]
        across = np.insert(self.across, gaps, self.across[gaps] - 1)

        def place(period: int) -> float:
            return float(self.across[self._lasts.searchsorted(period)])

        for name in dict.fromkeys(each.column for each in self.readings):
            own = [each for each in self.readings if each.column == name]
            if own[0].watch.subject == NO_SCORE and not self.missing:
                continue
            alarms = [
                (place(rang), None if ended is None else place(ended))
                for each in own
                for _, rang, ended in each.watch.episodes
            ]
            value, low, high = np.insert(self._figures(own[0]), gaps, np.nan, axis=1)
            yield Series(own[0].subject, across, value, low, high, own, alarms)

    @cached_property
    def across(self) -> Floats:
        """Where each line of the table is drawn."""
        days, missing = self.timeline.days, self.timeline.days_missing[self._firsts]
        lines = np.arange(len(missing), dtype=np.float64)
        if days is None:
            return lines
        days_in_log = max(days[-1] - days[0] + 1 - missing.sum(), 1)
        room: Floats = np.ceil(missing * min(len(lines) / days_in_log, 1))
        return lines + room.cumsum()  # type: ignore[no-any-return]

    @property
    def ticks(self) -> list[str]:
        """A short name for each line. Of a timestamp, it has the part that tells lines apart."""
        ends, days = self.timeline.ends[self._lasts], self.timeline.days
        if not self.timeline.is_timed:
            return [f"{row:,}" for row in ends]
        texts = [str(plain(end)) for end in ends]
        if days is None or not all(":" in text for text in texts[1:]):
            return texts
        return [_part_of(text, days[-1] - days[0]) for text in texts]

    def named_lines(self, most: int) -> Ints:
        """Some lines of the table that are far enough apart for an axis to name them."""
        width = self.across[-1] + 1
        wanted = np.linspace(0.13, 0.87, most) * width - 0.5
        nearest: Ints = np.unique(np.abs(self.across - wanted[:, None]).argmin(axis=1))
        is_apart: Bools = np.diff(self.across[nearest], prepend=-np.inf) >= 0.9 * width / most
        return nearest[is_apart]

    def _figures(self, reading: Reading) -> Floats:
        """3 x lines: the value, and the ends of its interval."""
        figures = map(reading.figure, self._firsts, self._lasts)
        lines = [(each.value, *(each.interval or (None, None))) for each in figures]
        return np.array(lines, np.float64).T

    @cached_property
    def _sizes(self) -> Floats:
        return added_up(self.counts.period, self.counts.rows)

    @cached_property
    def _firsts(self) -> Ints:
        """The first period of each line: of each time, of each day, or of each stretch of rows."""
        periods, days = len(self.timeline), self.timeline.days
        is_daily = self.timeline.is_timed and self.rows >= _FEW_ROWS * periods
        if periods <= (_MOST_LINES if is_daily else _LINES):
            return np.arange(periods)
        if days is not None and _LINES / 4 <= len(np.unique(days)) <= _MOST_LINES:
            return run_starts(days)
        stretches = run_starts(below(self._sizes)[:-1] * _LINES // self.rows)
        long_gaps = self.timeline.days_missing > (0 if days is None else np.ptp(days) / _MOST_LINES)
        return np.union1d(stretches, long_gaps.nonzero()[0])

    @property
    def _lasts(self) -> Ints:
        ends: Ints = np.append(self._firsts[1:], len(self.timeline))
        return ends - 1


def _part_of(timestamp: str, days: int) -> str:
    """The time of day in a log of one day, the day in a long one, and otherwise both."""
    parts = re.fullmatch(r"(.*?)[T ,]+(\d{1,2}:\d\d)[\d:.]*( ?[AaPp][Mm])?.*", timestamp)
    if not parts:
        return timestamp
    day, hour, half = parts.groups("")
    if days == 0:
        return hour + half
    return day if days >= 3 else f"{day} {hour}{half}"
