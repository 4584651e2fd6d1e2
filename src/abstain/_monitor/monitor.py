"""`monitor`: whether a deployed rule has left its limits or its planned shares."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from abstain._assess.evaluate import checked_rule, given_for, knowing_classes
from abstain._assess.intervals import rate_interval
from abstain._backends.ops import ABSTAIN
from abstain._errors import InputError, listed, shown
from abstain._goals import checks
from abstain._goals.limits import Target
from abstain._guarantee.sequence import flipped
from abstain._io.columns import Coded, spelling
from abstain._io.frames import opened
from abstain._io.table import Table
from abstain._monitor.alarms import Watch, limit_watch, share_watches
from abstain._monitor.counts import Counts, counts_of
from abstain._monitor.periods import Periods, periods_of
from abstain._monitor.status import NO_SCORE, Status
from abstain._progress import progress
from abstain._rows.base import Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rows.labels import find
from abstain._rows.opening import open_rows
from abstain._rules.deciding.queue import Queue
from abstain._rules.deciding.reading import unseen_note
from abstain._rules.rule import Rule
from abstain._types import Array, Bools, added_up

_RATES = ("error", "overall_error", "ppv", "npv", "fnr", "fpr")
_POINTS, _MOST_ANSWERS = 0.03, 10


@progress("Reading the log")
def monitor(
    rule: Rule,
    y_true: Any = None,
    y_score: Any = None,
    *,
    data: Any = None,
    label_weight: Any = None,
    time: Any = None,
    limits: Target | None = None,
    tolerance: float | None = None,
    capacity: int | None = None,
    per: Any = None,
    by: Any = None,
    confidence: float = 0.95,
    pos_label: Any = None,
    row_id: Any = None,
) -> Status:
    """Read the whole log since a rule went live, and say whether an alarm has rung.

    It keeps no state, and running it every day adds no risk: the limits together, and the shares
    together, each ever ring falsely with a chance of at most 1 - `confidence`.

    If `data` has the `overflow` and `decision` columns that `Rule.assign` writes, the first says
    which rows were guessed, and the second is checked against the rule.

    Args:
        rule: Any rule.
        y_true: Each row's true label, where it is known. Without labels only the shares are
            watched.
        y_score: Each row's score or scores. Both default to the rule's columns in `data`.
        data: A data frame, a path or a `File`. With `time`, a large log is not loaded.
        label_weight: How many rows each row's label stands for, as `Decisions.label_weight` tells.
        time: Each row's period, such as its day. Without it the rows must be in order.
        limits: The limits to watch. By default they are the rule's own limits on rates.
        tolerance: How far each action's share may move from the fit's. By default it is 3 points,
            or a quarter of the planned share if that is less.
        capacity: Replay the rows through a queue of this size, as in `Rule.decide`.
        per: The values, such as days, for each of which the capacity holds.
        by: A category for each row. The limits are then watched in each segment too.
        confidence: The level of the alarms.
        pos_label: The positive label, if these rows name their classes unlike the rule.
        row_id: The ids from which a randomized rule drew.

    Examples:
        >>> from abstain import Target, Window
        >>> monitor(Window(2, 8), [0] * 100 + [1] * 20, [1] * 120, limits=Target(error=0.05)).alarms
        {'error': 106}
    """
    confidence = checks.level("confidence", confidence)
    tolerance = None if tolerance is None else checks.share("tolerance", tolerance)
    ceilings = _ceilings(checked_rule(rule), limits)
    queue = Queue.of(rule.labels, capacity, per)
    with opened(data) as table:
        labelled = y_true is not None or _has_labels(rule, table)
        given = given_for(
            rule,
            y_true,
            y_score,
            table,
            pos_label,
            None,
            queue,
            labelled,
            other_classes=True,
            per=per,
            row_id=row_id,
            by=by,
        )
        logged = _logged(table, label_weight)
        if rule._answers != rule.labels:  # the logged decisions are no labels to compare with
            logged.pop("decision", None)
        if capacity is not None:
            logged.pop("overflow", None)
        if label_weight is None and "overflow" not in logged:
            logged = {}
        categories = dict(given.categories) | logged | ({} if time is None else {"time": time})
        given = replace(
            given, categories=categories, label_weight=label_weight, costs=None, watched=True
        )
        in_place = time is not None and len(rule._members) == 1
        with open_rows(given, queue.in_place_from if in_place else math.inf) as opened_rows:
            rows, found = _done(
                rule, opened_rows, queue, "overflow" in logged, label_weight is not None
            )
            assert rows.log is not None
            periods = periods_of(
                rows.cases.categories.get("time"), rows.log.weight, rows.cases.place
            )
    rule = knowing_classes(rule, rows)
    counts = counts_of(rows, rule._judging, found, periods.of_row, labelled)
    plan = _Plan(
        rule,
        ceilings if labelled else {},
        tolerance,
        confidence,
        periods,
        label_weight is not None,
        time is not None,
    )
    status = plan.statuses(counts, rows.cases.categories.get("by"), "segment" not in categories)
    status._remarks += plan.blind_spots(labelled, status)
    if "by" in rule._reads.categories and "segment" not in categories:
        unseen = sum(own.rows for key, own in status.by.items() if not rule._in_segment(key))
        status._remarks += [unseen_note(unseen).text] if unseen else []
    return status


@dataclass(frozen=True)
class _Plan:
    """What to watch, and how the risk is shared out."""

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
        for (key, index), part in zip(
            parts.items(), (0.5 / ((a + 1) * (b + 1))).tolist(), strict=True
        ):
            own = status.by[key] = self._status(
                counts.take(index), self.rule._in_segment(key) if are_its_own else None, part
            )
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
                    yield replace(
                        limit_watch(name, ceiling, counts, size, answer, self.weighted),
                        subject=called,
                    )
            else:
                side = {"npv": 0, "ppv": 1}.get(name)
                yield replace(
                    limit_watch(name, ceiling, counts, size, side, self.weighted), subject=None
                )

    def _planned(self, rule: Rule | None) -> dict[int, tuple[float, float]]:
        """For abstention and the commonest answers, the planned share and how far it may move."""
        if (
            rule is None
            or not (record := rule._record).shares
            or (record.weighted and self.tolerance is None)
        ):
            return {}
        commonest = np.argsort(record.shares[:-1], kind="stable")[::-1][:_MOST_ANSWERS]
        occurs = [record.shares[action] > 0 for action in commonest]
        commonest = commonest[rule._judging.worth_showing(occurs)]
        planned = {}
        for action in (*sorted(commonest.tolist()), ABSTAIN):
            share, rows = record.shares[action], max(record.rows, 1)
            sides = (np.array([rows * part, rows * part, 1]) for part in (share, 1 - share))
            low, high = rate_interval(next(sides), next(sides), self.confidence) or (0.0, 1.0)
            room = min(_POINTS, share / 4) if self.tolerance is None else self.tolerance
            planned[action] = share, room + max(share - low, high - share)
        return planned


def _ceilings(rule: Rule, limits: Target | None) -> dict[str, float]:
    """The highest rate of bad events that each limit allows."""
    if limits is None:
        own = rule.goal._limits if isinstance(rule.goal, Target) else {}
        stated = own or (rule.certificate.bounds if rule.certificate else {})
    elif not isinstance(limits, Target):
        raise InputError(
            f"limits must be a Target, such as Target(error=0.05), not {shown(limits)}."
        )
    else:
        stated, known = limits._limits, rule._judging.limits
        for name in stated.keys() - set(known):
            raise InputError(
                f"A limit on {name} cannot be watched for this rule. Limit {' or '.join(known)}."
            )
    return {
        name: ceiling
        for name in _RATES
        if name in stated and (ceiling := flipped(name, stated[name])) < 1
    }


def _logged(table: Table | None, label_weight: Any) -> dict[str, str]:
    """The columns that `assign` wrote. The name of the label weights shows any prefix."""
    name = "decision"
    if isinstance(label_weight, str) and label_weight.endswith("_label_weight"):
        name = label_weight.removesuffix("_label_weight")
    columns = {"overflow": Queue(capacity=0).columns(name)["overflow"], "decision": name}
    return {key: column for key, column in columns.items() if table and column in table.columns}


def _has_labels(rule: Rule, table: Table | None) -> bool:
    try:
        return bool(table and rule.label_columns and [*map(table.resolve, rule.label_columns)])
    except InputError:
        return False


def _done(
    rule: Rule, log: Rows, queue: Queue, has_overflow: bool, weighted: bool
) -> tuple[MemoryRows, dict[str, Array]]:
    """The condensed rows, with what the rule decided and what was `"done"`."""
    if (
        len(rule._members) > 1
        and not weighted
        and isinstance(log, MemoryRows)
        and "row_id" not in log.cases.categories
    ):
        # With every row labelled, any draw of the lots tests the same rates.
        ids = {"row_id": Coded(np.arange(len(log)), tuple(range(len(log))))}
        log = replace(log, cases=replace(log.cases, categories={**log.cases.categories, **ids}))
    rows, found = log.condensed(rule, ["decision", "guess"] if has_overflow else ["decision"])
    assert isinstance(rows, MemoryRows)
    assert rows.log is not None
    categories, done = rows.cases.categories, found["decision"]
    if has_overflow:
        marks = categories["overflow"]
        over = np.array([spelling(value) in ("true", "1") for value in marks.values])[marks.codes]
        _refuse_another_rule(
            rows, over & (done != ABSTAIN), "is marked as overflow, but this rule answers it"
        )
        done = np.where(over, found["guess"], done)
    elif len(late := queue.overflow(rule, rows.cases, done)):
        done = done.copy()
        done[late] = rule._compute(rows.cases.take(late), "guess")
    if (logged := categories.get("decision")) is not None:
        answers = [find(value, rule.labels, loosely=True) for value in logged.values]
        said = np.array([*(ABSTAIN if at is None else at for at in answers), ABSTAIN])[logged.codes]
        if (said != ABSTAIN).any():  # a reviewer may have filled in the abstentions
            _refuse_another_rule(
                rows,
                (done != ABSTAIN) & (said != done),
                "has another decision than this rule gives",
            )
    if weighted:
        unreviewed = (done == ABSTAIN) & (rows.log.drawn != 1)
        _refuse_another_rule(
            rows, unreviewed, "has a label weight other than 1, but this rule abstains on it"
        )
    return rows, found | {"done": done}


def _refuse_another_rule(rows: MemoryRows, faulty: Bools, why: str) -> None:
    if faulty.any():
        raise InputError(
            f"The log seems to have been written by another rule: "
            f"{rows.cases.place(int(faulty.argmax()))} {why}. Monitor each rule on the rows since "
            "it went live. If the queue had a capacity, keep the overflow column, or give the same "
            "capacity and per."
        )
