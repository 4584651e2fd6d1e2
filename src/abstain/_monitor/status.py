"""What `monitor` found, as figures and in words."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from html import escape
from typing import Any, NamedTuple

import numpy as np

from abstain._assess.by_segment import segment_name
from abstain._assess.figures import MEASURES
from abstain._assess.intervals import Interval, rate_interval
from abstain._backends.ops import ABSTAIN
from abstain._goals.limits import FLOORS
from abstain._guarantee.binomial import fewest_trials
from abstain._guarantee.sequence import flipped
from abstain._monitor.alarms import Watch
from abstain._monitor.counts import Counts
from abstain._monitor.periods import Periods
from abstain._rows.logs import pending_text
from abstain._rules.deciding.queue import overflow_remark
from abstain._solve.tally import above, below, run_starts
from abstain._text import counted, html_table, percent, printable, table
from abstain._types import Array, Floats, Ints, added_up

NO_SCORE = "no score"
_RECENT_LABELS, _RECENT_ROWS, _MOST_LINES = 500, 2000, 40


class Reading(NamedTuple):
    """What a watch shows, in the user's terms. Only an alarm has `rang` and `since`."""

    measure: str
    subject: str
    limit: float
    at_most: bool
    rang: Any
    since: Any
    recent: float | None
    interval: Interval | None
    labels: int


class Series(NamedTuple):
    """A figure for each row of the table, its limits, and the row in which its alarm rang."""

    title: str
    value: Floats
    low: Floats
    high: Floats
    limits: list[float]
    rang: int | None


class Status:
    """Whether a rule's limits or shares have rung an alarm, over the whole log.

    Attributes:
        alarms: For each measure whose alarm rang, and for `"shares"`, the first row (from 0) or
            value of `time` at which it did, overall or in any segment. Empty if none rang.
        by: With segments, the status of each by its name; otherwise empty.
        rows: The number of rows.
        labelled: How many of them have a label that counts.
        pending: How many were chosen for labelling, and have no label yet.
        overflow: How many got a guess because the queue was full.
        missing: How many were abstained on for want of a score.
        confidence: The level of the alarms and of the intervals.
    """

    def __init__(
        self,
        counts: Counts,
        periods: Periods,
        used: Ints,
        watches: Sequence[tuple[Watch, float]],
        confidence: float,
        is_timed: bool,
    ) -> None:
        self._watches, self._periods, self._used, self._is_timed = watches, periods, used, is_timed
        self.confidence, self.rows = confidence, round(counts.rows.sum())
        self.pending = round(counts.pending.sum())
        self.labelled = round(counts.chosen.sum()) - self.pending
        self.overflow = round(counts.rows[counts.done != counts.wanted].sum())
        self.missing = round(float((counts.rows * counts.lacks).sum()))
        self._sizes = added_up(counts.period, counts.rows)
        self._answered = round(counts.rows.sum(where=counts.done != ABSTAIN))
        self._rang = [watch.rang(risk) for watch, risk in watches]
        self._first: dict[str, int] = {}
        self._remarks: list[str] = []
        self.by: dict[Any, Status] = {}
        for (watch, _), rang in zip(watches, self._rang, strict=True):
            if rang is not None:
                self._note(watch.name, int(used[rang]))

    @property
    def alarms(self) -> dict[str, Any]:
        return {name: self._periods.ends[period] for name, period in self._first.items()}

    def to_dict(self) -> dict[str, Any]:
        """The status as JSON values. A time that JSON has no type for is written as text."""
        counts = ("rows", "labelled", "pending", "overflow", "missing", "confidence")
        watched = []
        for own in self._readings:
            times = {"rang": _plain(own.rang), "since": _plain(own.since)}
            interval = own.interval and list(own.interval)
            watched.append(own._asdict() | times | {"interval": interval})
        return {
            "alarms": {name: _plain(when) for name, when in self.alarms.items()},
            **{name: getattr(self, name) for name in counts},
            "watched": watched,
            "remarks": [*self._too_few(), *self._remarks],
            "by": {str(key): own.to_dict() for key, own in self.by.items()},
        }

    def to_table(self) -> dict[str, Array]:
        """The watched figures over time, as columns that a data frame takes.

        There is a row for each value of `time`, or for each stretch of rows; of a long log,
        neighbours are joined. Each figure has the ends of its interval, and its `evidence` is the
        share of the way to an alarm, on a log scale.
        """
        starts = self._stretches
        last = np.append(starts[1:], len(self._used)) - 1
        when = np.fromiter((self._periods.ends[at] for at in self._used[last]), dtype=object)
        columns = {
            "time" if self._is_timed else "row": when,
            "rows": np.add.reduceat(self._sizes, starts),
        }
        for watch, risk in self._watches:
            name = _column(watch)
            estimates = [
                self._estimate(watch, slice(a, b + 1)) for a, b in zip(starts, last, strict=True)
            ]
            figures = np.array(
                [(value, *(ends or (None, None))) for value, ends in estimates], np.float64
            )
            columns |= dict(zip((name, f"{name}_low", f"{name}_high"), figures.T, strict=True))
            way = (np.maximum.reduceat(watch.evidence, starts) / -math.log(risk)).clip(0, 1)
            columns[f"{name}_evidence"] = np.maximum(way, columns.get(f"{name}_evidence", 0))
        return columns

    def __str__(self) -> str:
        parts = [_wrapped(text) for text in [self._heading(), *self._alarm_texts()]]
        rows = self._table()
        if len(rows) > 1:
            parts.append(table(rows))
        parts += map(_wrapped, self._footnotes())
        return "\n\n".join(parts)

    def __repr__(self) -> str:
        return f"Status(rows={self.rows}, labelled={self.labelled}, alarms={self.alarms!r})"

    def _repr_html_(self) -> str:
        opening = _paragraphs([self._heading(), *self._alarm_texts()])
        return opening + html_table(self._table()) + _paragraphs(self._footnotes())

    # The figures.

    def _note(self, name: str, period: int) -> None:
        self._first[name] = min(period, self._first.get(name, period))

    @cached_property
    def _stretches(self) -> Ints:
        """The first period of each row of the table."""
        if len(self._used) <= (400 if self._is_timed else _MOST_LINES):
            return np.arange(len(self._used))
        return run_starts(below(self._sizes)[:-1] * _MOST_LINES // self.rows)

    @cached_property
    def _readings(self) -> list[Reading]:
        readings = []
        for (watch, _), rang in zip(self._watches, self._rang, strict=True):
            labels = above(watch.tallies.chosen - watch.tallies.pending)
            enough = _RECENT_ROWS if watch.name == "shares" else _RECENT_LABELS
            start = max(int(np.count_nonzero(labels >= enough)) - 1, 0)
            when = since = None
            if rang is not None:
                start = watch.onset(rang)
                when = self._periods.ends[self._used[rang]]
                since = self._periods.starts[self._used[start]]
            limit = round(flipped(watch.name, watch.limit), 12)
            at_most = watch.rising and watch.name not in FLOORS
            subject = MEASURES.get(watch.name, "share")
            subject += "" if watch.subject is None else f": {watch.subject}"
            recent = self._estimate(watch, slice(start, None))
            readings.append(
                Reading(watch.name, subject, limit, at_most, when, since, *recent, round(labels[0]))
            )
        return readings

    def _series(self) -> Iterator[Series]:
        """Each watched figure over time, for a chart."""
        columns, names = self.to_table(), [_column(watch) for watch, _ in self._watches]
        for name in dict.fromkeys(names):
            own = [at for at, other in enumerate(names) if other == name]
            if self._watches[own[0]][0].subject == NO_SCORE and not self.missing:
                continue
            rung = [rang for rang in (self._rang[at] for at in own) if rang is not None]
            row = int(self._stretches.searchsorted(min(rung), "right")) - 1 if rung else None
            value, low, high = (columns[name + end] for end in ("", "_low", "_high"))
            limits = [self._readings[at].limit for at in own]
            yield Series(self._readings[own[0]].subject, value, low, high, limits, row)

    @property
    def _ticks(self) -> list[str]:
        """What to call each row of the table."""
        ends = self._used[np.append(self._stretches[1:], len(self._used)) - 1]
        return [re.sub("^(row|time) ", "", self._when(self._periods.ends[at])) for at in ends]

    def _estimate(self, watch: Watch, periods: slice) -> tuple[float | None, Interval | None]:
        """A figure over some periods. Pending rows are taken to be like the labelled ones."""
        bad, variance, trials, chosen, pending, weight = (
            float(sums[periods].sum()) for sums in watch.tallies
        )
        if chosen <= pending or trials <= 0:
            return None, None
        usual = variance / bad if bad else weight / chosen
        scale = chosen / (chosen - pending)
        bad, usual = min(bad * scale, trials), usual * scale
        wrong, right = (np.array([part, part * usual, usual]) for part in (bad, trials - bad))
        low, high = rate_interval(wrong, right, self.confidence) or (0.0, 1.0)
        if watch.name in FLOORS:
            return 1 - bad / trials, (1 - high, 1 - low)
        return bad / trials, (low, high)

    # The words.

    def _when(self, value: Any) -> str:
        if not self._is_timed:
            return f"row {value:,}"
        return f"time {value}" if isinstance(value, int | float) else printable(str(_plain(value)))

    def _heading(self) -> str:
        verdict, span = "ALARM" if self._first else "No alarm has rung", ""
        if self._is_timed:
            first, last = self._periods.starts[self._used[0]], self._periods.ends[self._used[-1]]
            span = f" from {self._when(first)} to {self._when(last)}"
        rows, labels = counted(self.rows, "row"), counted(self.labelled, "label")
        return f"{verdict}. The log has {rows}{span}, with {labels}."

    def _rung(self) -> list[tuple[str, Reading]]:
        """The readings whose alarm rang, each after the words that name its segment, if any."""
        named = [("", self), *((f" in {segment_name(key)}", own) for key, own in self.by.items())]
        return [
            (where, each)
            for where, own in named
            if own._first
            for each in own._readings
            if each.rang is not None
        ]

    def _alarm_texts(self) -> list[str]:
        rung = self._rung()
        texts = [
            f"The alarm on {each.subject}{where} rang at {self._when(each.rang)}. Since about "
            f"{self._when(each.since)} the figure has been {_with_interval(each)}, and it should "
            f"be {_bound(each)}."
            for where, each in rung[:10]
        ]
        if len(rung) > 10:
            texts.append(f"{len(rung) - 10:,} more alarms rang; the JSON output lists them.")
        if self._first.keys() - {"shares"}:
            queue = " Some of the errors may come from the full queue, so check the capacity too."
            texts.append(
                "What to do: look at the labelled errors since then, and fit the rule again on "
                "the log from that time on, with its label weights. Start a new log for the new "
                f"rule.{queue if self.overflow else ''}"
            )
        elif self._first:
            texts.append(
                "What to do: check whether the model, its inputs or the population changed then. "
                "A shift in the shares does not show that the answers are worse, so label some "
                "recent ones before fitting again."
            )
        return texts

    def _table(self) -> list[list[str]]:
        def line(reading: Reading, wanted: str, where: str = "") -> list[str]:
            ends = " to ".join(map(percent, reading.interval or ()))
            rang = "" if reading.rang is None else self._when(reading.rang)
            return [reading.subject + where, wanted, percent(reading.recent), ends, rang]

        interval = f"{percent(self.confidence)} interval"
        rows = [["watched", "should be", "recently", interval, "alarm"]]
        for subject in dict.fromkeys(each.subject for each in self._readings):
            own = [each for each in self._readings if each.subject == subject]
            own.sort(key=lambda each: each.limit)
            telling = next((each for each in own if each.rang is not None), own[0])
            between = " to ".join(percent(each.limit) for each in own)
            rows.append(line(telling, _bound(telling) if len(own) == 1 else between))
        in_segments = [line(each, _bound(each), where) for where, each in self._rung() if where]
        return rows + in_segments[:10]

    def _too_few(self) -> Iterator[str]:
        for (watch, risk), own in zip(self._watches, self._readings, strict=True):
            if watch.name == "shares" or watch.name in self._first:
                continue
            fewest = fewest_trials(watch.limit, risk) if 0 < watch.limit < 1 else 1
            trials, weight = watch.tallies.trials.sum(), watch.tallies.weight.sum()
            if watch.name in ("fnr", "fpr"):  # the audit must cover so many rows of one class
                fewest = math.ceil(fewest * max(weight / max(trials, 1), 1))
            if own.labels < fewest:
                share = "more than all"
                if fewest <= self._answered:
                    share = f"an audit of {percent(fewest / self._answered)} of"
                yield (
                    f"There are too few labels to judge {own.subject}: {own.labels:,}. Even "
                    f"without an error it takes {fewest:,}, which is {share} the answers so far."
                )

    def _footnotes(self) -> list[str]:
        notes = [*self._too_few(), *self._remarks]
        has_limits = any(watch.name != "shares" for watch, _ in self._watches)
        if self.pending:
            notes.append(
                f"{pending_text(self.pending)} Until it comes, each counts in the rule's favour."
            )
        if self.overflow:
            judged = " The limits judge those guesses too." if has_limits else ""
            notes.append(overflow_remark(self.overflow, False) + judged)
        if self.missing:
            notes.append(
                f"The rule abstained on {counted(self.missing, 'row')} for want of a score."
            )
        if has_limits and not self._first:
            notes.append(
                "Silence is no proof that a limit is met. The interval shows what the labels allow."
            )
        return notes


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False)


def _paragraphs(texts: Iterable[str]) -> str:
    return "".join(f"<p>{escape(text)}</p>" for text in texts)


def _column(watch: Watch) -> str:
    return watch.name if watch.subject is None else f"{watch.name}: {watch.subject}"


def _plain(time: Any) -> Any:
    """A time as JSON can hold it. A timestamp at midnight is its day."""
    if isinstance(time, str | int | float | None):
        return time
    return re.sub(r"[T ]00:00:00(\.0+)?$", "", str(time))


def _bound(reading: Reading) -> str:
    return f"at {'most' if reading.at_most else 'least'} {percent(reading.limit)}"


def _with_interval(reading: Reading) -> str:
    low, high = reading.interval or (None, None)
    return f"{percent(reading.recent)} ({percent(low)} to {percent(high)})"
