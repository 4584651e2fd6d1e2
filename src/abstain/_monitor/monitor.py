"""`monitor`: whether a deployed rule has left its limits or its planned shares."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from abstain._assess.evaluate import checked_rule, given_for, knowing_classes
from abstain._errors import Confirm, InputError, confirmable, shown
from abstain._goals import checks
from abstain._goals.limits import Target
from abstain._guarantee.sequence import flipped
from abstain._io.frames import column_in, opened
from abstain._monitor.account import Account
from abstain._monitor.counts import counts_of
from abstain._monitor.periods import periods_of, refuse_sorted
from abstain._monitor.plan import Plan
from abstain._monitor.replay import replayed
from abstain._monitor.status import Status
from abstain._progress import progress
from abstain._rows.logs import logged_columns
from abstain._rows.opening import open_rows
from abstain._rules.deciding.queue import Queue
from abstain._rules.deciding.reading import unseen_note
from abstain._rules.rule import Rule

_RATES = ("error", "overall_error", "ppv", "npv", "fnr", "fpr")


@progress("Reading the log")
@confirmable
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
    groups: Any = None,
    confidence: float = 0.95,
    pos_label: Any = None,
    row_id: Any = None,
    confirm: Confirm = None,
) -> Status:
    """Read the whole log since a rule went live, and say which alarms have rung and ended.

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
        limits: The limits to watch. By default they are the rule's own limits on rates. If it has
            none, they are the error rates that its fit found, with a margin.
        tolerance: How far each action's share may move from the fit's. By default it is 3 points,
            or a quarter of the planned share if that is less.
        capacity: Replay the rows through a queue of this size, as in `Rule.decide`.
        per: The values, such as days, for each of which the capacity holds.
        by: A category for each row. The limits are then watched in each segment too.
        groups: Each row's document, patient or customer. A limit then concerns each group's own
            rate, averaged over the groups that have one.
        confidence: The level of the alarms.
        pos_label: The positive label, if these rows name their classes unlike the rule.
        row_id: The ids from which a randomized rule drew.
        confirm: The name that a refusal gave, or a list of them, if the input is as you mean it.

    Examples:
        >>> from abstain import Target, Window
        >>> monitor(Window(2, 8), [0] * 100 + [1] * 20, [1] * 120, limits=Target(error=0.05)).alarms
        {'error': 106}
    """
    confidence = checks.level("confidence", confidence)
    tolerance = None if tolerance is None else checks.share("tolerance", tolerance)
    queue = Queue.of(checked_rule(rule).labels, capacity, per)
    with opened(data) as table:
        logged = logged_columns(table, label_weight)
        found_weight = logged.pop("label_weight", None)
        label_weight = found_weight if label_weight is None else label_weight
        weighted = label_weight is not None
        if table is not None:
            time = table.time if time is None else time
            row_id = table.row_id if row_id is None else row_id
        own_labels = [column_in(table, name) for name in rule.label_columns]
        labelled = y_true is not None or (bool(own_labels) and all(own_labels))
        ceilings = _ceilings(rule, limits, labelled)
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
            groups=groups,
        )
        if rule._answers != rule.labels:  # the logged decisions are no labels to compare with
            logged.pop("decision", None)
        if capacity is not None:
            logged.pop("overflow", None)
        if label_weight is None and "overflow" not in logged:
            logged = {}
        categories = dict(given.categories) | logged
        if time is not None:
            categories["time"] = time
        given = replace(
            given, categories=categories, label_weight=label_weight, costs=None, watched=True
        )
        in_place = time is not None and "groups" not in categories and len(rule._members) == 1
        with open_rows(given, queue.in_place_from if in_place else math.inf) as opened_rows:
            rows, found = replayed(rule, opened_rows, queue, "overflow" in logged, weighted)
            assert rows.log is not None
            period, timeline = periods_of(
                rows.cases.categories.get("time"), rows.log.weight, rows.cases.place
            )
    if time is None:
        refuse_sorted(rows, found["decision"])
    if ceilings is None and not rule._record.rates:
        raise InputError(
            "The log has labels, but there is no limit to hold them against: this rule has none, "
            "and does not record the error rates of its fit. Give a limit, such as "
            "limits=Target(error=0.05) (--max-error 5%). A limit of 100% watches the shares alone."
        )
    rule = knowing_classes(rule, rows)
    counts = counts_of(rows, rule._judging, found, period, labelled)
    plan = Plan(rule, ceilings, tolerance, confidence, timeline, weighted)
    are_its_own = "segment" not in categories
    whole, segments = plan.findings(counts, rows.cases.categories.get("by"), are_its_own)
    remarks = [*plan.remarks(labelled, whole, segments)]
    if "by" in rule._reads.categories and are_its_own:
        unseen = sum(own.rows for key, own in segments.items() if not rule._in_segment(key))
        if unseen:
            remarks.append(unseen_note(unseen).text)
    stages, answers = rule._judging.stages(rows, lambda _: found["done"]), rule._action_names()
    if not labelled:
        stages = tuple(stage._replace(fnr=None, fpr=None) for stage in stages)
    return Status(Account(whole, segments, remarks, confidence, stages=stages, answers=answers))


def _ceilings(rule: Rule, limits: Target | None, labelled: bool) -> dict[str, float] | None:
    """The highest rate of bad events that each limit allows; `None` for the fit's own rates."""
    if limits is None:
        own = rule.goal._limits if isinstance(rule.goal, Target) else {}
        stated = {**(rule.certificate.bounds if rule.certificate else {}), **own}
        if own.keys() & set(_RATES):
            stated = own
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
    ceilings = {name: flipped(name, stated[name]) for name in _RATES if name in stated}
    if not labelled:
        return {}
    if ceilings or limits is not None:
        return {name: ceiling for name, ceiling in ceilings.items() if ceiling < 1}
    return None
