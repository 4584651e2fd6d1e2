"""Policies that are made from a rule, in order to evaluate something beside it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from abstain._backends.ops import ABSTAIN, Ops
from abstain._goals.limits import Goal
from abstain._rows.base import Cases, Rows
from abstain._rows.given import OVERFLOW
from abstain._rows.in_memory import MemoryRows
from abstain._rules.deciding.reading import Reads
from abstain._rules.interface import Policy, Value
from abstain._rules.judging.base import Judging
from abstain._types import Array


class _Derived(Policy):
    """It reads, is judged and names its actions as `rule` does, unless it says otherwise."""

    def __init__(self, rule: Policy) -> None:
        self.rule = rule
        self.labels = rule.labels

    @property
    def _answers(self) -> Sequence[Any]:
        return self.rule._answers

    @property
    def _reads(self) -> Reads:
        return self.rule._reads

    @property
    def _judging(self) -> Judging:
        return self.rule._judging

    def _action_names(self) -> list[str]:
        return self.rule._action_names()


class Constant(_Derived):
    """One of a rule's actions, for every row."""

    def __init__(self, rule: Policy, action: int) -> None:
        super().__init__(rule)
        self.action = action

    @property
    def _reads(self) -> Reads:
        return Reads(self.rule._reads.width, used=())

    @property
    def _judging(self) -> Judging:
        return self.rule._judging.of_constant(self.action)

    @property
    def _cuts(self) -> Sequence[float]:
        return ()

    def _act(self, ops: Ops, cases: Cases) -> Any:
        return ops.answer(self.action)


class Queued(_Derived):
    """What a rule did with a queue of fixed size: it guessed on the rows marked as `OVERFLOW`."""

    @property
    def _goal(self) -> Goal | None:
        return self.rule._goal

    def _act(self, ops: Ops, cases: Cases) -> Any:
        guess = self.rule._express(ops, cases, "guess")
        return ops.case([(cases.columns[OVERFLOW] > 0.0, guess)], self.rule._act(ops, cases))

    def _compute(self, cases: Cases, value: Value) -> Array:
        found = self.rule._compute(cases, value)
        late = (cases.columns[OVERFLOW] > 0).nonzero()[0]
        if value == "decision" and len(late):
            found[late] = self.rule._compute(cases.take(late), "guess")
        return found

    def _unseen(self, cases: Cases) -> int:
        return self.rule._unseen(cases)

    def _overflow(self, rows: Rows) -> int:
        assert isinstance(rows, MemoryRows)
        count = np.count_nonzero(rows.columns[OVERFLOW] > 0)
        if rows.log and rows.log.rest:
            [marks], sizes = rows.log.rest.grouped([Marked(self.rule)])
            count += sizes[marks == 0].sum()
        return int(count)


class Marked(_Derived):
    """Answers on the rows marked as `OVERFLOW`, so that an engine can count them."""

    def _act(self, ops: Ops, cases: Cases) -> Any:
        return ops.case([(cases.columns[OVERFLOW] > 0.0, ops.answer(0))], ops.answer(ABSTAIN))


class AnyAnswer(_Derived):
    """All of a rule's answers as one, so that its errors can be counted by another `judging`.

    Counting lists by class and length at once would take memory in the square of the classes.
    """

    def __init__(self, rule: Policy, judging: Judging) -> None:
        super().__init__(rule)
        self.judging = judging

    @property
    def _answers(self) -> Sequence[Any]:
        return (True,)

    @property
    def _judging(self) -> Judging:
        return self.judging

    def _act(self, ops: Ops, cases: Cases) -> Any:
        return np.minimum(self.rule._actions(cases), 0)
