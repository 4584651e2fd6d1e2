"""What the monitor found, in words."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from abstain._assess.by_segment import segment_name
from abstain._guarantee.binomial import fewest_trials
from abstain._monitor.findings import NO_SCORE, Findings
from abstain._monitor.reading import Reading
from abstain._monitor.timeline import WEEK, plain
from abstain._rows.logs import pending_text
from abstain._rules.deciding.queue import overflow_remark
from abstain._rules.judging.base import StageResult, stage_table
from abstain._solve.tally import run_starts
from abstain._text import counted, percent

_MOST_ALARMS, _MOST_GAPS = 10, 3


@dataclass(frozen=True)
class Account:
    """The findings on a whole log and on its segments.

    Attributes:
        remarks: What the plan has to add.
        command: What to run about the active alarms, after the sentence that introduces it.
        stages: What each stage of a cascade for two classes did, over the whole log.
        answers: What tables call the rule's actions.
    """

    whole: Findings
    by: Mapping[Any, Findings]
    remarks: Sequence[str]
    confidence: float
    introduction: str = ""
    command: str | None = None
    stages: Sequence[StageResult] = ()
    answers: Sequence[str] = ()

    def stage_table(self) -> list[list[str]]:
        """A line for each stage; empty for a rule that has none."""
        if not self.stages:
            return []
        heads, *lines = stage_table(self.stages, self.answers)
        return [["over the whole log", *heads[1:]], *lines]

    @property
    def rung(self) -> list[tuple[str, Reading]]:
        """The readings whose alarm rang, active ones first, each after the name of its segment."""
        rung = [("", each) for each in self.whole.rung]
        for key, own in self.by.items():
            rung += [(f" in {segment_name(key)}", each) for each in own.rung]
        return sorted(rung, key=lambda pair: not pair[1].watch.is_active)

    @property
    def active(self) -> list[Reading]:
        return [each for _, each in self.rung if each.watch.is_active]

    @property
    def errors_grew(self) -> bool:
        return any(each.watch.name != "shares" for each in self.active)

    @property
    def since(self) -> Any:
        """When the last of the present faults began, so that later rows show all of them."""
        onsets = {}
        for own in (self.whole, *self.by.values()):
            for each in own.limits if self.errors_grew else own.readings:
                if each.watch.is_active:
                    onset = each.watch.episodes[-1].onset
                    onsets[own.used[onset]] = own.timeline.starts[onset]
        return onsets[max(onsets)]

    def heading(self) -> str:
        whole, line = self.whole, self.whole.timeline
        verdict = "No alarm is active" if self.rung else "No alarm has rung"
        if self.active:
            verdict = "ALARM"
        span = f" {line.span(line.starts[0], line.ends[-1])}" if line.is_timed else ""
        rows, labels = counted(whole.rows, "row"), counted(whole.labelled, "label")
        return f"{verdict}. The log has {rows}{span}, with {labels}."

    def news(self) -> list[str]:
        """Each alarm, where the monitor was blind, and what to do."""
        rung = self.rung
        texts = [_told(each, where) for where, each in rung[:_MOST_ALARMS]]
        if len(rung) > _MOST_ALARMS:
            more = len(rung) - _MOST_ALARMS
            texts.append(f"{more:,} more alarms rang; the JSON output lists them.")
        texts += self.blindness()
        if self.active:
            texts.append(f"{self._advice()} {self.introduction}".strip())
        return texts

    def blindness(self) -> Iterator[str]:
        line = self.whole.timeline
        if self.whole.limits:
            # A measure can lack labels merely because its answer has become rare.
            blind = np.all([each.watch.blind for each in self.whole.limits], axis=0)
            firsts = run_starts(blind)
            lasts = np.append(firsts[1:], len(blind)) - 1
            stretches = [(a, b) for a, b in zip(firsts, lasts, strict=True) if blind[a]]
            if blind[-1]:
                since = line.name(line.starts[stretches.pop()[0]])
                yield (
                    f"The limits have been blind since {since}: most of the answers that should "
                    "have a label since then have none."
                )
            for first, last in stretches[-_MOST_GAPS:]:
                span = line.span(line.starts[first], line.ends[last])
                yield f"The limits were blind {span}, for want of labels."
        gaps = line.days_missing.nonzero()[0]
        longest = gaps[line.days_missing[gaps].argsort(kind="stable")[-_MOST_GAPS:]]
        for after in np.sort(longest):
            yield (
                f"The log is missing {counted(int(line.days_missing[after]), 'day')}, so the "
                f"monitor was blind after {line.name(line.ends[after - 1])} and until "
                f"{line.name(line.starts[after])}."
            )
        if len(gaps) > _MOST_GAPS:
            yield f"In all it is missing {line.days_missing.sum():,} days, in {len(gaps):,} gaps."

    def _advice(self) -> str:
        since = self.whole.timeline.name(self.since)
        if not self.errors_grew:
            return (
                f"What to do: check whether the model, its inputs or the population changed at "
                f"{since}. A shift in the shares does not show that the answers are worse, so "
                "judge the labelled rows since then before fitting again."
            )
        queue = ""
        if self.whole.overflow:
            queue = " The queue was full at times, so check the capacity too."
        return (
            f"What to do: look at the labelled errors since {since}, fit the rule again on the "
            f"log from then on, and start a new log for the new rule.{queue}"
        )

    def table(self) -> list[list[str]]:
        interval = f"{percent(self.confidence)} interval"
        rows = [["watched", "should be", "now", interval, "measured", "alarm"]]
        for subject in dict.fromkeys(each.subject for each in self.whole.readings):
            own = [each for each in self.whole.readings if each.subject == subject]
            telling = max(own, key=lambda each: (each.watch.is_active, len(each.alarms)))
            between = " to ".join(map(percent, sorted(each.limit for each in own)))
            rows.append(_line(telling, subject, telling.bound if len(own) == 1 else between))
        in_segments = [(each, each.subject + where) for where, each in self.rung if where]
        return rows + [_line(each, name, each.bound) for each, name in in_segments[:_MOST_ALARMS]]

    def segments(self) -> list[list[str]]:
        """A line for each segment, those with an alarm first, with its first watched figure."""
        rows = [["segment", "rows", "labels", "watched", "should be", "now", "alarm"]]
        for key, own in sorted(self.by.items(), key=lambda pair: not pair[1].rung):
            telling = min(own.rung or own.readings, key=_importance)
            subject, bound, now, *_, alarm = _line(telling, telling.subject, telling.bound)
            sizes = f"{own.rows:,}", f"{own.labelled:,}"
            rows.append([segment_name(key), *sizes, subject, bound, now, alarm or "none"])
        return rows

    def too_few(self) -> Iterator[str]:
        for own in self.whole.limits:
            watch = own.watch
            exposed = watch.tallies.exposed.sum()
            fewest = fewest_trials(watch.ceiling, watch.risk) if watch.ceiling > 0 else 1
            if watch.name in ("fnr", "fpr"):  # the audit must cover so many rows of one class
                fewest = math.ceil(fewest * exposed / max(watch.tallies.trials.sum(), 1))
            if own.alarms or own.labels >= fewest:
                continue
            text = f"There are too few labels to judge {own.subject}: {own.labels:,}"
            if self.whole.counts.group is not None:
                yield f"{text} groups have one. Even without an error it takes {fewest:,}."
                continue
            share = "more than all"
            if fewest <= exposed:
                share = f"an audit of {percent(fewest / exposed)} of"
            yield (
                f"{text}. Even without an error it takes {fewest:,}, which is {share} the answers "
                "so far."
            )

    def footnotes(self) -> list[str]:
        whole, days = self.whole, self.whole.timeline.days
        notes = [*self.too_few(), *self.remarks]
        if self.by and not any(own.rung for own in self.by.values()):
            notes.append(f"No alarm has rung in any of {counted(len(self.by), 'segment')}.")
        is_weekly = any(each.watch.weekly for each in whole.readings)
        if is_weekly and days is not None and days[-1] - days[0] + 1 < WEEK:
            notes.append(
                "Until the log covers a week, a move from the fit's figures rings only if it is "
                "too large for a weekly pattern."
            )
        if whole.pending:
            notes.append(
                f"{pending_text(whole.pending)} Until it comes, such a row can neither ring an "
                "alarm nor help to end one."
            )
        if whole.overflow:
            notes.append(overflow_remark(whole.overflow, False))
        if whole.missing:
            notes.append(
                f"The rule abstained on {counted(whole.missing, 'row')} for want of a score."
            )
        if whole.limits and not self.active:
            notes.append(
                "Silence is no proof that a limit is met. The interval shows what the labels allow."
            )
        return notes


def _told(reading: Reading, where: str) -> str:
    line, present = reading.watch.timeline, reading.present
    (cause, ended), earlier = reading.alarms[-1], reading.alarms[:-1]
    sentences = [
        f"The alarm on {reading.subject}{where} rang at {line.name(cause.end)}, because the figure "
        f"was {cause} {line.span(cause.start, cause.end)}, and it should be {reading.bound}."
    ]
    if ended is not None:
        sentences.append(f"It ended at {line.name(ended)}.")
    elif reading.breaks(present.value):
        sentences.append("It is still active.")
    else:
        sentences.append("It is still active, until enough rows show that the fault is over.")
    if present.value is not None:
        sentences.append(f"Now, {line.span(present.start, present.end)}, the figure is {present}.")
    if earlier:
        first = line.name(earlier[0].cause.end)
        times = "once" if len(earlier) == 1 else f"{len(earlier):,} times"
        sentences.append(f"It had rung and ended {times} before, beginning at {first}.")
    return " ".join(sentences)


def _line(reading: Reading, name: str, wanted: str) -> list[str]:
    line, present = reading.watch.timeline, reading.present
    alarm = measured = ""
    if reading.alarms:
        cause, ended = reading.alarms[-1]
        alarm = f"since {line.name(cause.end)}" if ended is None else f"ended {line.name(ended)}"
    if present.value is not None:
        ends = dict.fromkeys(plain(end) for end in (present.start, present.end))
        measured = " to ".join(line.name(end) for end in ends)
    interval = " to ".join(map(percent, present.interval or ()))
    return [name, wanted, percent(present.value), interval, measured, alarm]


def _importance(reading: Reading) -> tuple[bool, ...]:
    """Sorts an active alarm first, then a limit, then the share of abstentions."""
    watch = reading.watch
    is_share = watch.name == "shares"
    return not watch.is_active, is_share, watch.subject == NO_SCORE, watch.subject != "abstain"
