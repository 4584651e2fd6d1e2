"""A watch in the user's terms: its figure now, and what rang its alarms."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from abstain._assess.figures import MEASURES
from abstain._assess.intervals import Interval, count_interval
from abstain._monitor.alarms import Watch
from abstain._monitor.events import Tallies
from abstain._monitor.timeline import plain
from abstain._solve.tally import above, below
from abstain._text import percent
from abstain._types import Floats


class Figure(NamedTuple):
    """A figure over the rows from `start` to `end`, which are times or rows."""

    value: float | None
    interval: Interval | None
    start: Any
    end: Any

    def __str__(self) -> str:
        low, high = self.interval or (None, None)
        return f"{percent(self.value)} ({percent(low)} to {percent(high)})"


class Alarm(NamedTuple):
    """The figure that rang an alarm, which ends where it rang; and when the alarm ended."""

    cause: Figure
    ended: Any


@dataclass(frozen=True)
class Reading:
    watch: Watch
    confidence: float

    @property
    def column(self) -> str:
        """Its name in `Status.to_table`. The two bounds of a share have the same."""
        return self._qualified(self.watch.name)

    @property
    def subject(self) -> str:
        return self._qualified(MEASURES.get(self.watch.name, "share"))

    @property
    def limit(self) -> float:
        return round(1 - self.watch.ceiling if self.watch.is_floor else self.watch.ceiling, 12)

    @property
    def bound(self) -> str:
        return f"at {'least' if self.watch.is_floor else 'most'} {percent(self.limit)}"

    @property
    def labels(self) -> int:
        return round(float((self.watch.tallies.chosen - self.watch.tallies.pending).sum()))

    def breaks(self, value: float | None) -> bool:
        if value is None:
            return False
        return value < self.limit if self.watch.is_floor else value > self.limit

    @cached_property
    def alarms(self) -> list[Alarm]:
        ends = self.watch.timeline.ends
        return [
            Alarm(self.figure(onset, rang), None if ended is None else ends[ended])
            for onset, rang, ended in self.watch.episodes
        ]

    @cached_property
    def present(self) -> Figure:
        """The figure since it last changed, up to the last period that has most of its labels."""
        watch, first = self.watch, 0
        if watch.episodes:
            onset, rang, _ = watch.episodes[-1]
            first = onset if watch.is_active else rang + 1
        labelled = watch.tallies.chosen > watch.tallies.pending
        known = watch.sighted if watch.sighted[first:].any() else labelled
        last = int(known.nonzero()[0].max(initial=first))
        first += _last_change(Tallies(*(each[first : last + 1] for each in watch.tallies)))
        if watch.weekly and not watch.is_active:
            first = min(first, watch.timeline.week_before(last))
        return self.figure(first, last)

    def figure(self, first: int, last: int) -> Figure:
        """The figure over some periods.

        Its value takes the pending rows to be like the labelled ones, and its interval holds
        whatever they turn out to be. An audit draws more or fewer rows than its rate says, so the
        weights are stretched to stand for just the rows that were not chosen.
        """
        watch = self.watch
        span = watch.timeline.starts[first], watch.timeline.ends[last]
        sums = Tallies._make(each[first : last + 1].sum() for each in watch.tallies)
        if sums.chosen <= sums.pending or sums.likely <= 0:
            return Figure(None, None, *span)
        usual = float(sums.variance / sums.bad if sums.bad else sums.weight / sums.chosen)
        stretch, heaviest = 1.0, max(usual, float(sums.unchosen))
        if sums.surplus > 0:
            stretch = float(sums.unchosen / sums.surplus)
            heaviest = float(sums.heft / sums.surplus) * stretch
        bad = float(sums.bad + sums.inferred * (stretch - 1))
        if sums.bad:
            usual *= bad / float(sums.bad)
        value = min(float(bad * sums.weight / (sums.weight - sums.awaited) / sums.likely), 1.0)
        low = count_interval(bad, float(sums.trials), self.confidence, usual)[0]
        most, fewest = bad + float(sums.awaited) * max(stretch, 1), float(sums.trials - sums.unsure)
        high = count_interval(most, fewest, self.confidence, max(usual, heaviest))[1]
        if watch.is_floor:
            return Figure(1 - value, (1 - high, 1 - low), *span)
        return Figure(value, (low, high), *span)

    def to_dict(self) -> dict[str, Any]:
        """`rang` and `since` are those of the latest alarm."""
        episodes = [
            {
                "since": plain(cause.start),
                "rang": plain(cause.end),
                "figure": cause.value,
                "ended": plain(ended),
            }
            for cause, ended in self.alarms
        ]
        latest = episodes[-1] if episodes else {}
        return {
            "measure": self.watch.name,
            "subject": self.subject,
            "limit": self.limit,
            "at_most": not self.watch.is_floor,
            "rang": latest.get("rang"),
            "since": latest.get("since"),
            "active": self.watch.is_active,
            "episodes": episodes,
            "recent": self.present.value,
            "recent_from": plain(self.present.start),
            "recent_to": plain(self.present.end),
            "interval": self.present.interval and list(self.present.interval),
            "labels": self.labels,
        }

    def _qualified(self, name: str) -> str:
        return name if self.watch.subject is None else f"{name}: {self.watch.subject}"


def _last_change(sums: Tallies) -> int:
    """The first period of the last stretch in which the rate is steady, by binary segmentation."""
    if not sums.bad.any():
        return 0
    usual = sums.variance.sum() / sums.bad.sum()
    labelled = 1 - sums.pending / np.maximum(sums.chosen, 1)
    bad, trials = sums.bad / usual, sums.likely * labelled / usual
    start, needed = 0, math.log(len(bad)) + 4
    while True:
        earlier = _log_likelihood(below(bad[start:]), below(trials[start:]))
        later = _log_likelihood(above(bad[start:]), above(trials[start:]))
        gain = earlier + later - later[0]
        if gain.max() < needed:
            return start
        start += int(gain.argmax())


def _log_likelihood(bad: Floats, trials: Floats) -> Floats:
    from scipy.special import entr

    good = (trials - bad).clip(0)
    return entr(bad + good) - entr(bad) - entr(good)  # type: ignore[no-any-return]
