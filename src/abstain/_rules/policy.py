"""The three things that it takes to run a rule: what it reads, how it decides, how it is judged."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from abstain._backends.choosing import folded
from abstain._backends.ops import ABSTAIN, ArrayOps, Ops
from abstain._goals.limits import Goal
from abstain._rows.base import Cases, Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rules.deciding.reading import Reads
from abstain._rules.judging.base import Judging
from abstain._text import printable
from abstain._types import Array, Ints

Value = Literal["decision", "guess", "priority"]
"""What a rule can say of a row."""

OVERFLOW = "\0overflow"
"""The key, among the columns of `Cases`, of the marks that `Queued` reads. No column has it."""

_ONE_SCORE = Reads()


class Policy(ABC):
    """Anything that gives each row one of its `labels`, or abstains, and so can be evaluated."""

    labels: tuple[Any, ...]

    @property
    def _reads(self) -> Reads:
        return _ONE_SCORE

    @property
    def _judging(self) -> Judging:
        return Judging(self.labels)

    @abstractmethod
    def _act(self, ops: Ops, cases: Cases) -> Any:
        """The decision, as `ops.answer` values chosen by `ops.case`. Every back end runs this."""

    def _guess(self, ops: Ops, cases: Cases) -> Any:
        """The decision if nobody could review. It abstains only without a usable score."""
        raise NotImplementedError

    def _priority(self, ops: Ops, cases: Cases) -> Any:
        """Larger where a review is worth more, and infinite where there is no guess."""
        raise NotImplementedError

    def _express(self, ops: Ops, cases: Cases, value: Value) -> Any:
        return {"decision": self._act, "guess": self._guess, "priority": self._priority}[value](
            ops, cases
        )

    def _compute(self, cases: Cases, value: Value) -> Array:
        """A value for each row of arrays. A kind restates this only to be quicker."""
        wide = [score.astype(np.float64, copy=False) for score in cases.scores]
        with np.errstate(all="ignore"):
            found = self._express(ArrayOps(), Cases(wide, cases.columns, cases.categories), value)
        return found if np.ndim(found) else np.full(len(cases), found)

    def _actions(self, cases: Cases) -> Ints:
        """Each row's index into `labels`, or `ABSTAIN`."""
        return self._compute(cases, "decision")

    @property
    def _members(self) -> Sequence[tuple[float, Policy]]:
        """The policies that this one chooses among at random, each with its probability."""
        return [(1.0, self)]

    @property
    def _cuts(self) -> Sequence[float] | None:
        """The only scores at which the action changes, if it depends on one score alone."""
        return None

    @property
    def _thresholds(self) -> dict[str, float]:
        """The numbers that were fitted, by name, to show how much they move between fits."""
        return {}

    @property
    def _goal(self) -> Goal | None:
        return None

    def _lacks(self, ops: Ops, cases: Cases) -> Any:
        """Whether a row lacks a score that is used."""
        absent = [ops.missing(cases.scores[index]) for index in self._reads.used]
        return folded(operator.or_, absent) if absent else False

    def _missing(self, cases: Cases, actions: Ints) -> int:
        """How many abstentions are on rows that lack a score."""
        abstained = Cases(cases.scores).take((actions == ABSTAIN).nonzero()[0])
        return int(np.count_nonzero(self._lacks(ArrayOps(), abstained)))

    def _unseen(self, cases: Cases) -> int:
        """How many rows are of a segment that has no rule of its own."""
        return 0

    def _overflow(self, rows: Rows) -> int:
        """How many rows get a guess because the queue was full."""
        return 0

    def _action_names(self) -> list[str]:
        """What tables call each action."""
        return [*(f"answer {printable(str(label))}" for label in self.labels), "abstain"]


class Constant(Policy):
    """One of another policy's actions, for every row."""

    def __init__(self, like: Policy, action: int) -> None:
        self.like, self.action, self.labels = like, action, like.labels

    @property
    def _reads(self) -> Reads:
        return Reads(self.like._reads.width, used=())

    @property
    def _judging(self) -> Judging:
        return self.like._judging.of_constant(self.action)

    @property
    def _cuts(self) -> Sequence[float]:
        return ()

    def _act(self, ops: Ops, cases: Cases) -> Any:
        return ops.answer(self.action)

    def _action_names(self) -> list[str]:
        return self.like._action_names()


class Queued(Policy):
    """What a rule did with a queue of fixed size: it guessed on the rows marked as `OVERFLOW`."""

    def __init__(self, rule: Policy) -> None:
        self.rule, self.labels = rule, rule.labels

    @property
    def _reads(self) -> Reads:
        return self.rule._reads

    @property
    def _judging(self) -> Judging:
        return self.rule._judging

    @property
    def _goal(self) -> Goal | None:
        return self.rule._goal

    def _act(self, ops: Ops, cases: Cases) -> Any:
        guessed = cases.columns[OVERFLOW] > 0.0, self.rule._guess(ops, cases)
        return ops.case([guessed], self.rule._act(ops, cases))

    def _compute(self, cases: Cases, value: Value) -> Array:
        found = self.rule._compute(cases, value)
        if value == "decision" and len(over := cases.columns[OVERFLOW].nonzero()[0]):
            found[over] = self.rule._compute(cases.take(over), "guess")
        return found

    def _unseen(self, cases: Cases) -> int:
        return self.rule._unseen(cases)

    def _overflow(self, rows: Rows) -> int:
        assert isinstance(rows, MemoryRows)
        return int(np.count_nonzero(rows.columns[OVERFLOW]))

    def _action_names(self) -> list[str]:
        return self.rule._action_names()
