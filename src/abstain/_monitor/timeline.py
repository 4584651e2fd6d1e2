"""The periods of a log as a calendar: what to call them, their weeks, and the days it lacks."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any

import numpy as np

from abstain._text import printable
from abstain._types import Array, Bools, Floats, Ints

WEEK = 7


@dataclass(frozen=True)
class Timeline:
    """The arrays have an entry for each period.

    Attributes:
        starts: What the user calls its first row: a time, or a row from 0.
        ends: Likewise its last.
        days: The number of its last day, if the times are dates or count up by one.
        is_over: Whether the last day is known to be over, which timestamps cannot tell.
    """

    starts: Array
    ends: Array
    is_timed: bool
    days: Ints | None = None
    is_over: bool = True

    def __len__(self) -> int:
        return len(self.ends)

    def take(self, index: Ints) -> Timeline:
        """Some of the periods, such as those in which a segment has rows."""
        starts, ends = self.starts[index], self.ends[index]
        if self.days is None:
            return Timeline(starts, ends, self.is_timed)
        days = self.days[index]
        return Timeline(starts, ends, True, days, self.is_over or days[-1] < self.days[-1])

    @property
    def is_whole(self) -> Bools:
        """Whether each period is the last of a day that is over."""
        assert self.days is not None
        return np.append(np.diff(self.days) > 0, self.is_over)

    def name(self, value: Any) -> str:
        """A start or an end in a sentence."""
        if not self.is_timed:
            return f"row {value:,}"
        if isinstance(value, int | float):
            return f"time {value}"
        return printable(str(plain(value)))

    def span(self, start: Any, end: Any) -> str:
        if start == end:
            return f"at {self.name(end)}"
        return f"from {self.name(start)} to {self.name(end)}"

    @cached_property
    def has_weeks(self) -> bool:
        """Whether the periods are days or parts of days, so that a weekly pattern could show."""
        return self.days is not None and self._usual_step < 4

    def week_before(self, period: int) -> int:
        """The first period of the seven days that end with this one."""
        assert self.days is not None
        return int(self.days.searchsorted(self.days[period] - WEEK, "right"))

    @cached_property
    def weekdays(self) -> tuple[Ints, Ints]:
        """For each period, the weekday that came before it, and the one that it completes.

        From a period with one weekday before it to a period that completes the same, there are
        whole weeks. A day that ends a week with holes completes none, and has -1.
        """
        assert self.days is not None
        before = np.append(self.days[0] - 1, self.days[:-1]) % WEEK
        distinct = np.unique(self.days)
        in_week = distinct.searchsorted(self.days, "right")
        in_week -= distinct.searchsorted(self.days - WEEK, "right")
        is_full = in_week >= np.median(in_week) - 1
        return before, np.where(is_full & self.is_whole, self.days % WEEK, -1)

    @cached_property
    def days_missing(self) -> Ints:
        """How many days are missing before each period. A weekday that never has rows is not."""
        if self.days is None:
            return np.zeros(len(self), np.intp)
        steps = np.diff(self.days, prepend=self.days[0])
        if not self.has_weeks:
            return np.where(steps > 1.5 * self._usual_step, steps - 1, 0)
        is_open = np.isin(np.arange(WEEK), self.days % WEEK)
        whole_weeks, weekday = np.divmod(self.days, WEEK)
        open_days = whole_weeks * is_open.sum() + is_open.cumsum()[weekday]
        missing: Ints = np.diff(open_days, prepend=open_days[0]) - 1
        return missing.clip(0)

    @cached_property
    def _usual_step(self) -> float:
        assert self.days is not None
        steps: Floats = np.diff(np.unique(self.days)).astype(np.float64)
        return float(np.median(steps)) if len(steps) else 1.0


def timeline_of(starts: list[Any], ends: list[Any], moments: list[Any] | None) -> Timeline:
    """The timeline, given each period's end as the date reader understood it, if there are times.

    Whole numbers that mostly go up by one, and texts such as `day 7`, are taken for days.
    """
    named = np.fromiter(starts, object), np.fromiter(ends, object)
    days = None if moments is None else _day_numbers(moments)
    if moments is None or days is None:
        return Timeline(*named, moments is not None)
    return Timeline(*named, True, days, not isinstance(moments[-1], datetime))


def _day_numbers(moments: list[Any]) -> Ints | None:
    if isinstance(moments[0], date):
        # Times in several zones can be in order while their days are not.
        return np.maximum.accumulate([moment.toordinal() for moment in moments])
    numbers = np.array(moments, np.float64).reshape(len(moments), -1)
    if numbers.shape[1] != 1 or not (np.abs(numbers) < 1e6).all() or (numbers % 1).any():
        return None
    days = numbers[:, 0].astype(np.intp)
    return days if len(days) == 1 or np.median(np.diff(days)) == 1 else None


def plain(time: Any) -> Any:
    """A time as JSON can hold it. A timestamp at midnight is its day."""
    if isinstance(time, str | int | float | None):
        return time
    return re.sub(r"[T ]00:00:00(\.0+)?$", "", str(time))
