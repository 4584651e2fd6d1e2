"""What to watch in a log, and how the risk of a false alarm is shared out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from abstain._assess.intervals import rate_interval
from abstain._backends.ops import ABSTAIN
from abstain._errors import listed
from abstain._io.columns import Coded
from abstain._monitor.alarms import Watch, limit_watch, share_watches
from abstain._monitor.counts import Counts
from abstain._monitor.periods import Periods
from abstain._monitor.status import NO_SCORE, Status
from abstain._rules.rule import Rule
from abstain._types import added_up

_POINTS, _MOST_ANSWERS = 0.03, 10


@dataclass(frozen=True)
class Plan:
    rule: Rule
    ceilings: Mapping[str, float]
    tolerance: float | None
    confidence: float
    periods: Periods
    weighted: bool
    is_timed: bool

    def statuses(self, counts: Counts, by: Coded | None, are_its_own: bool) -> Status:
        """The overall status, which has half of the risk if there are segments to take the rest."""
        if by is None:
            return self._status(counts, self.rule, 1.0)
        status = self._status(counts, self.rule, 0.5)
        parts = dict(Coded(counts.segment, by.values).groups())
        firsts = np.array([counts.period[index].min() for index in parts.values()])
        # Segments that first appear in one period, as the a-th to the b-th, share 1/a - 1/(b + 1).
        # The shares never add up to more than 1, however many segments the log goes on to gain.
        a, b = (np.sort(firsts).searchsorted(firsts, side) for side in ("left", "right"))
        risks = (0.5 / ((a + 1) * (b + 1))).tolist()
        for (key, index), part in zip(parts.items(), risks, strict=True):
            planner = self.rule._in_segment(key) if are_its_own else None
            own = status.by[key] = self._status(counts.take(index), planner, part)
            for name, period in own._first.items():
                status._note(name, period)
        return status

    def blind_spots(self, labelled: bool, status: Status) -> Iterator[str]:
        """What this monitoring cannot see."""
        if not labelled:
            usual = f", as {listed(self.rule.label_columns)}" if self.rule.label_columns else ""
            remedy = (
                f"Add the labels to the log{usual}, or name their column (--label)."
                if self.weighted
                else "Audit some answers to see that."
            )
            yield (
                "Without labels only the shares are watched. They cannot show a change in how "
                f"often the answers are right. {remedy}"
            )
        elif not self.ceilings:
            yield (
                "The rule has no limit on a rate, so the labels ring no alarm. Give limits, such "
                "as --max-error 5%."
            )
        if labelled and not self.weighted and status.pending > status.labelled:
            yield (
                "Most rows have no label. If only some were chosen, give label_weight "
                "(--label-weight)."
            )
        if not self._planned(self.rule):
            yield (
                "The rule was fitted with weights, so its shares need not be those of the rows. "
                "To watch them anyway, give tolerance."
                if self.rule._record.shares
                else "The rule was made by hand, so it has no planned shares to watch."
            )

    def _status(self, counts: Counts, planner: Rule | None, part: float) -> Status:
        used, period = np.unique(counts.period, return_inverse=True)
        counts, size = replace(counts, period=period), len(used)
        limits = [*self._limit_watches(counts, size)]
        rows = added_up(period, counts.rows, size)
        lacking = added_up(period, counts.rows * counts.lacks, size)
        shares = [*share_watches(NO_SCORE, lacking, rows, 0.0, self.tolerance or _POINTS)]
        for action, (share, room) in self._planned(planner).items():
            hits = added_up(period, counts.rows * (counts.wanted == action), size)
            shares += share_watches(self.rule._action_names()[action], hits, rows, share, room)
        risk = (1 - self.confidence) * part
        watches = [(watch, risk / len(kind)) for kind in (limits, shares) for watch in kind]
        return Status(counts, self.periods, used, watches, self.confidence, self.is_timed)

    def _limit_watches(self, counts: Counts, size: int) -> Iterator[Watch]:
        for name, ceiling in self.ceilings.items():
            if name == "ppv" and not self.rule._judging.sides:  # the precision of each class
                for answer, called in enumerate(self.rule._action_names()[:-1]):
                    watch = limit_watch(name, ceiling, counts, size, answer, self.weighted)
                    yield replace(watch, subject=called)
            else:
                side = {"npv": 0, "ppv": 1}.get(name)
                yield limit_watch(name, ceiling, counts, size, side, self.weighted)

    def _planned(self, rule: Rule | None) -> dict[int, tuple[float, float]]:
        """For abstention and the commonest answers, the planned share and how far it may move."""
        if rule is None:
            return {}
        record = rule._record
        if not record.shares or (record.weighted and self.tolerance is None):
            return {}
        commonest = np.argsort(record.shares[:-1], kind="stable")[::-1][:_MOST_ANSWERS]
        occurs = [record.shares[action] > 0 for action in commonest]
        commonest = commonest[rule._judging.worth_showing(occurs)]
        planned = {}
        for action in (*sorted(commonest.tolist()), ABSTAIN):
            share, rows = record.shares[action], max(record.rows, 1)
            taken, others = (np.array([rows * part, rows * part, 1]) for part in (share, 1 - share))
            low, high = rate_interval(taken, others, self.confidence) or (0.0, 1.0)
            room = min(_POINTS, share / 4) if self.tolerance is None else self.tolerance
            planned[action] = share, room + max(share - low, high - share)
        return planned
