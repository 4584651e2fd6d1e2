"""What a queue of fixed size did with a rule's abstentions: as logged, or replayed."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._errors import warn
from abstain._rows.base import Rows
from abstain._rows.given import OVERFLOW
from abstain._rows.in_memory import MemoryRows
from abstain._rows.labels import find
from abstain._rules.deciding.queue import Queue
from abstain._rules.interface import Policy
from abstain._rules.policy import Marked, Queued
from abstain._rules.rule import Rule


def replayed(rule: Rule, rows: Rows, queue: Queue) -> tuple[Policy, Rows]:
    """What is done with the rows when the rule's abstentions go through the queue."""
    if queue.capacity is None:
        return (Queued(rule) if _overflowed(rule, rows) else rule), rows
    assert isinstance(rows, MemoryRows)
    marks = np.zeros(len(rows))
    marks[queue.overflow(rule, rows.cases, rule._actions(rows.cases))] = 1
    cases = replace(rows.cases, columns={**rows.columns, OVERFLOW: marks})
    return Queued(rule), replace(rows, cases=cases)


def _overflowed(rule: Rule, rows: Rows) -> bool:
    """Whether the rows are marked where this rule's own queue was full."""
    if not isinstance(rows, MemoryRows) or OVERFLOW not in rows.columns:
        return False
    if not Queued(rule)._overflow(rows):
        return False
    if len(rule._members) == 1 and _wrote(rule, rows):
        return True
    warn(
        "The log marks an overflow that this rule does not reproduce, so the rule is judged as if "
        "every abstention had been reviewed. To put it through a queue, give capacity and per "
        "(--capacity, --per)."
    )
    return False


def _wrote(rule: Rule, rows: MemoryRows) -> bool:
    """Whether the rule abstains on the marked rows, and otherwise only on those reviewed."""
    is_marked, abstains = rows.columns[OVERFLOW] > 0, rule._actions(rows.cases) == ABSTAIN
    waited = abstains & ~is_marked
    if (is_marked & ~abstains).any():
        return False
    logged = rows.cases.categories.get("decision")
    if logged is not None:
        answers = [find(value, rule.labels, loosely=True) is not None for value in logged.values]
        return not np.array([*answers, False])[logged.codes[waited]].any()
    if rows.log and rows.log.rest:
        (actions, marks), _ = rows.log.rest.grouped([rule, Marked(rule)])
        if ((actions == ABSTAIN) != (marks != ABSTAIN)).any():
            return False
    return rows.log is None or bool((rows.log.drawn[waited] == 1).all())
