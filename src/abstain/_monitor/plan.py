"""What to watch in a log, and how the risk of a false alarm is shared out."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from abstain._assess.intervals import count_interval
from abstain._backends.ops import ABSTAIN
from abstain._errors import InputError, listed
from abstain._goals.limits import FLOORS
from abstain._io.columns import Coded
from abstain._monitor.alarms import Watch
from abstain._monitor.counts import Counts
from abstain._monitor.events import Events, by_group, design_effect, limit_events, share_events
from abstain._monitor.findings import NO_SCORE, Findings
from abstain._monitor.reading import Reading
from abstain._monitor.timeline import Timeline
from abstain._rules.rule import Rule

_POINTS, _MOST_ANSWERS = 0.03, 10
_LEAST_MARGIN = 1.1
"""However many rows a fit had, a rate may grow by this factor."""

_HIDDEN_ERRORS = 1.25
"""An exact fit puts a threshold where its rows have few errors, which hides about so many."""


@dataclass(frozen=True)
class Plan:
    """How one log is watched.

    Attributes:
        ceilings: The highest rate of bad events that each limit allows. `None` stands for the
            rates that the fit found.
    """

    rule: Rule
    ceilings: Mapping[str, float] | None
    tolerance: float | None
    confidence: float
    timeline: Timeline
    weighted: bool

    def findings(
        self, counts: Counts, by: Coded | None, are_its_own: bool
    ) -> tuple[Findings, dict[Any, Findings]]:
        """Those of the whole log, which has half of the risk if segments take the rest."""
        if by is None:
            return self._findings(counts, self.rule, 1.0), {}
        parts = dict(Coded(counts.segment, by.values).groups())
        firsts = np.array([counts.period[index].min() for index in parts.values()])
        # Segments that first appear in one period, as the a-th to the b-th, share 1/a - 1/(b + 1).
        # The shares never add up to more than 1, however many segments the log goes on to gain.
        a, b = (np.sort(firsts).searchsorted(firsts, side) for side in ("left", "right"))
        risks = (0.5 / ((a + 1) * (b + 1))).tolist()
        segments = {}
        for (key, index), part in zip(parts.items(), risks, strict=True):
            planner = self.rule._in_segment(key) if are_its_own else None
            segments[key] = self._findings(counts.take(index), planner, part)
        return self._findings(counts, self.rule, 0.5), segments

    def remarks(self, labelled: bool, whole: Findings, by: Mapping[Any, Findings]) -> Iterator[str]:
        """What this monitoring judges, and what it cannot see."""
        if not labelled:
            usual = f", as {listed(self.rule.label_columns)}" if self.rule.label_columns else ""
            remedy = "Audit some answers to see that."
            if self.weighted:
                remedy = f"Give the labels{usual}, in the log or in a file of their own (--labels)."
            yield (
                "Without labels only the shares are watched. They cannot show a change in how "
                f"often the answers are right. {remedy}"
            )
        if self.ceilings is None:
            yield (
                "The limits are the error rates that the fit found, with a margin for its noise. "
                "To state your own, give limits, such as --max-error 5%."
            )
            without = sum(not own.limits for own in by.values())
            if without:
                yield (
                    f"The fit found no such rates for {without:,} of the {len(by):,} segments, so "
                    "it takes a stated limit to watch their errors one by one."
                )
        if whole.counts.group is not None and self.ceilings:
            yield "Each limit is on a group's own rate, averaged over the groups that have one."
        if labelled and not self.weighted and whole.pending > whole.labelled:
            yield (
                "Most rows have no label. If only some were chosen, give label_weight "
                "(--label-weight)."
            )
        if not self.rule._record.shares:
            yield "The rule was made by hand, so it has no planned shares to watch."
        elif not self._planned(self.rule):
            yield (
                "The rule was fitted with weights, so its shares need not be those of the rows. "
                "To watch them anyway, give tolerance."
            )

    def _findings(self, counts: Counts, planner: Rule | None, part: float) -> Findings:
        used, period = np.unique(counts.period, return_inverse=True)
        counts = replace(counts, period=period)
        plan = replace(self, timeline=self.timeline.take(used))
        risk = (1 - self.confidence) * part
        if self.ceilings is None:
            limits = [*plan._found_watches(counts, planner, risk)]
        else:
            limits = [*plan._limit_watches(counts, self.ceilings)]
        readings = [
            Reading(replace(watch, risk=risk / len(kind)), self.confidence)
            for kind in (limits, [*plan._share_watches(counts, planner)])
            for watch in kind
        ]
        return Findings(counts, plan.timeline, used, readings)

    def _watch(self, name: str, subject: str | None, ceiling: float, events: Events) -> Watch:
        floor = name in FLOORS
        return Watch(name, subject, ceiling, floor, events, self.timeline, weighted=self.weighted)

    def _limit_watches(self, counts: Counts, ceilings: Mapping[str, float]) -> Iterator[Watch]:
        """A stated limit is on all that was done, and on each group's own rate."""
        is_audited = counts.chosen.sum() < counts.rows.sum()
        for name, ceiling in ceilings.items():
            if name in ("fnr", "fpr") and counts.group is not None and is_audited:
                raise InputError(
                    f"An audit of some rows cannot show each group's own {name.upper()}. With "
                    "groups, limit error, npv or ppv."
                )
            answers: Mapping[int | None, str | None] = {{"npv": 0, "ppv": 1}.get(name): None}
            if name == "ppv" and not self.rule._judging.sides:  # the precision of each class
                answers = dict(enumerate(self.rule._action_names()[:-1]))
            for answer, called in answers.items():
                events = limit_events(name, counts, answer, with_guesses=True)
                yield self._watch(name, called, ceiling, by_group(events, counts, pooled=False))

    def _found_watches(self, counts: Counts, planner: Rule | None, risk: float) -> Iterator[Watch]:
        """The fit measured the rule's own answers, over all rows and over whole weeks."""
        if planner is None:
            return
        rates = planner._record.rates
        for name, rate, rows in rates:
            events = limit_events(name, counts, None, with_guesses=False)
            rows /= design_effect(events, counts)
            thresholds = planner._freedom * (2 if name == "error" and len(rates) > 1 else 1)
            hidden = math.sqrt(thresholds) - 1
            if planner.method != "smooth":
                hidden = _HIDDEN_ERRORS * thresholds
            bad = min(rate * rows + hidden, rows)
            highest = count_interval(bad, rows, 1 - risk / len(rates))[1]
            ceiling = max(highest, _LEAST_MARGIN * rate)
            if ceiling < 1:
                watch = self._watch(name, None, ceiling, by_group(events, counts, pooled=True))
                yield replace(watch, weekly=self.timeline.has_weeks)

    def _share_watches(self, counts: Counts, planner: Rule | None) -> Iterator[Watch]:
        def watch(subject: str, is_bad: Any, planned: float, room: float) -> Watch:
            events = by_group(share_events(counts, is_bad), counts, pooled=True)
            tolerance = room if counts.group is None else None
            return replace(
                self._watch("shares", subject, planned + room, events), tolerance=tolerance
            )

        lacking = watch(NO_SCORE, counts.lacks > 0, 0.0, self.tolerance or _POINTS)
        if lacking.ceiling < 1:
            yield lacking
        for action, share in self._planned(planner).items():
            assert planner is not None
            subject, is_taken = self.rule._action_names()[action], counts.wanted == action
            noise = design_effect(share_events(counts, is_taken), counts)
            rows = max(planner._record.rows, 1) / noise
            low, high = count_interval(share * rows, rows, self.confidence)
            room = min(_POINTS, share / 4) if self.tolerance is None else self.tolerance
            room += max(share - low, high - share)
            rise = watch(subject, is_taken, share, room)
            fall = replace(watch(subject, ~is_taken, 1 - share, room), is_floor=True)
            for each in (rise, fall):
                if each.ceiling < 1:
                    yield replace(each, weekly=self.timeline.has_weeks)

    def _planned(self, rule: Rule | None) -> dict[int, float]:
        """The planned share of abstention and of the commonest answers."""
        if rule is None:
            return {}
        record = rule._record
        if not record.shares or (record.weighted and self.tolerance is None):
            return {}
        commonest = np.argsort(record.shares[:-1], kind="stable")[::-1][:_MOST_ANSWERS]
        occurs = [record.shares[action] > 0 for action in commonest]
        commonest = commonest[rule._judging.worth_showing(occurs)]
        return {action: record.shares[action] for action in (*sorted(commonest.tolist()), ABSTAIN)}
