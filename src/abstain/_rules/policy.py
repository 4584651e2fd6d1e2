"""The three things that it takes to run a rule: what it reads, how it decides, how it is judged."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from abstain._backends.choosing import folded
from abstain._backends.ops import ABSTAIN, ArrayOps, Ops
from abstain._rows.base import Cases
from abstain._rules.judging import Judging
from abstain._rules.reading import Reads
from abstain._text import printable
from abstain._types import Ints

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

    def _actions(self, cases: Cases) -> Ints:
        """`_act` on arrays: each row's index into `labels`, or `ABSTAIN`."""
        wide = [score.astype(np.float64, copy=False) for score in cases.scores]
        with np.errstate(all="ignore"):
            actions: Ints = self._act(ArrayOps(), Cases(wide, cases.columns, cases.categories))
        return actions if actions.ndim else np.full(len(cases), actions)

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

    def _lacks(self, ops: Ops, cases: Cases) -> Any:
        """Whether a row lacks a score that is used."""
        absent = [ops.missing(cases.scores[index]) for index in self._reads.used]
        return folded(operator.or_, absent) if absent else False

    def _missing(self, cases: Cases, actions: Ints) -> int:
        """How many abstentions are on rows that lack a score."""
        abstained = Cases(cases.scores).take((actions == ABSTAIN).nonzero()[0])
        return int(np.count_nonzero(self._lacks(ArrayOps(), abstained)))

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
