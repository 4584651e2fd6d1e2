"""Running a rule again on its log, which must show what that rule would have done."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._errors import InputError
from abstain._io.columns import Coded, spelling
from abstain._rows.base import Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rows.labels import find
from abstain._rules.deciding.queue import Queue
from abstain._rules.rule import Rule
from abstain._types import Array, Bools


def replayed(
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
    else:
        late = queue.overflow(rule, rows.cases, done)
        if len(late):
            done = done.copy()
            done[late] = rule._compute(rows.cases.take(late), "guess")
    logged = categories.get("decision")
    if logged is not None:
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
            "it went live (--since). If the queue had a capacity, keep the overflow column, or "
            "give the same capacity and per."
        )
