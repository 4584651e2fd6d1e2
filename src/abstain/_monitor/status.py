"""What `monitor` returns."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from html import escape
from typing import Any

from abstain._monitor.account import Account
from abstain._monitor.timeline import plain
from abstain._text import html_paragraphs, html_table, table, wrapped
from abstain._types import Array


class Status:
    """Which of a rule's limits and shares have rung an alarm, and which of those still ring.

    Attributes:
        alarms: For each measure whose alarm has ever rung, and for `"shares"`, the first row
            (from 0) or value of `time` at which it did, overall or in any segment.
        active: The same for the alarms that have not ended, with the time at which each last rang.
        by: With segments, the status of each by its name; otherwise empty.
        rows: The number of rows.
        labelled: How many of them have a label that counts.
        pending: How many were chosen for labelling, and have no label yet.
        overflow: How many got a guess because the queue was full.
        missing: How many were abstained on for want of a score.
        stages: For `combine="cascade"`, what each stage did over the whole log, as in `Evaluation`.
        confidence: The level of the alarms and of the intervals.
    """

    def __init__(self, account: Account) -> None:
        self._account = account
        whole = account.whole
        self.confidence, self.rows = account.confidence, whole.rows
        self.labelled, self.pending = whole.labelled, whole.pending
        self.overflow, self.missing = whole.overflow, whole.missing
        self.stages = tuple(account.stages)

    @cached_property
    def alarms(self) -> dict[str, Any]:
        return self._earliest(only_active=False)

    @cached_property
    def active(self) -> dict[str, Any]:
        return self._earliest(only_active=True)

    @cached_property
    def by(self) -> dict[Any, Status]:
        alone = replace(self._account, by={}, remarks=(), introduction="", command=None, stages=())
        return {key: Status(replace(alone, whole=own)) for key, own in self._account.by.items()}

    def to_dict(self) -> dict[str, Any]:
        """The status as JSON values. A time that JSON has no type for is written as text."""
        account = self._account
        counts = ("rows", "labelled", "pending", "overflow", "missing", "confidence")
        return {
            "alarms": {name: plain(when) for name, when in self.alarms.items()},
            "active": {name: plain(when) for name, when in self.active.items()},
            **{name: getattr(self, name) for name in counts},
            "watched": [each.to_dict() for each in account.whole.readings],
            "stages": [stage._asdict() for stage in self.stages],
            "remarks": [*account.blindness(), *account.too_few(), *account.remarks],
            "command": self._account.command,
            "by": {str(key): own.to_dict() for key, own in self.by.items()},
        }

    def to_table(self) -> dict[str, Array]:
        """The watched figures over time, as columns that a data frame takes.

        There is a row for each value of `time`, or for each stretch of rows; of a long log,
        neighbours are joined. Each figure has the ends of its interval, and its `evidence` is the
        share of the way to an alarm, on a log scale.
        """
        return self._account.whole.table()

    def __str__(self) -> str:
        parts = [*map(wrapped, self._opening())]
        if self._account.command:
            parts.append(f"  {self._account.command}")
        rows = self._account.table()
        if len(rows) > 1:
            parts.append(table(rows))
        if self.stages:
            parts.append(table(self._account.stage_table()))
        return "\n\n".join([*parts, *map(wrapped, self._account.footnotes())])

    def __repr__(self) -> str:
        found = f"alarms={self.alarms!r}, active={self.active!r}"
        return f"Status(rows={self.rows}, labelled={self.labelled}, {found})"

    def _repr_html_(self) -> str:
        opening = html_paragraphs(self._opening())
        if self._account.command:
            opening += f"<pre>{escape(self._account.command)}</pre>"
        tables = filter(None, [self._account.table(), self._account.stage_table()])
        return (
            opening + "".join(map(html_table, tables)) + html_paragraphs(self._account.footnotes())
        )

    def _opening(self) -> list[str]:
        return [self._account.heading(), *self._account.news()]

    def _earliest(self, only_active: bool) -> dict[str, Any]:
        """For each name, the first of its watches' first alarms, or of their active ones."""
        rung = []
        for own in (self._account.whole, *self._account.by.values()):
            for watch in (reading.watch for reading in own.readings):
                for _, rang, ended in watch.episodes:
                    if ended is None or not only_active:
                        rung.append((int(own.used[rang]), watch.name, own.timeline.ends[rang]))
        first: dict[str, Any] = {}
        for _, name, time in sorted(rung):
            first.setdefault(name, time)
        return first
