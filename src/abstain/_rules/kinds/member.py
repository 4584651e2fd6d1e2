"""What a kind supplies so that each segment can have a rule of that kind."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from abstain._backends.ops import ABSTAIN, Ops, RowOps
from abstain._backends.sql import SqlOps
from abstain._rows.base import Cases
from abstain._rules.interface import Value
from abstain._rules.rule import Rule
from abstain._text import counted
from abstain._types import LARGEST

TINY, HUGE = 1e-100, 1e100
"""No engine overflows or underflows on a product of a few factors of a size between these."""

LookUp = Callable[[Sequence[Any]], Any]
"""Given a value for each segment's rule, an expression for the value of each row's own."""


class Member(Rule, ABC):
    """The default rule of `Segments` speaks for all of them, which are of its kind."""

    @abstractmethod
    def _sentence_for_segments(self, owner: Rule, count: int, where: str) -> str:
        """The owner's sentence. `where` names its column of categories."""

    def _segment_bounds(self) -> dict[str, float]:
        """The numbers that the owner's table gives for this segment."""
        return {}

    def _express_for_segments(
        self, ops: Ops, cases: Cases, value: Value, rules: Sequence[Self], own: LookUp
    ) -> Any:
        """`_express` for each row by its own among the `rules`."""
        outcomes = [rule._express(ops, cases, value) for rule in rules]
        if isinstance(ops, SqlOps):
            return own(outcomes)
        place = own(range(len(outcomes)))
        branches = [(place == at, outcome) for at, outcome in enumerate(outcomes[:-1])]
        return ops.case(branches, outcomes[-1])


class Bounded(Member, ABC):
    """It compares one score with a few bounds, which an engine looks up in one step."""

    @abstractmethod
    def _bounds_for(self, value: Value) -> tuple[float, ...]:
        """The bounds of its decision, or of its guess."""

    @abstractmethod
    def _branches(self, ops: Ops, score: Any, bounds: Sequence[Any]) -> list[tuple[Any, Any]]:
        """When it gives each answer, for a finite score and an expression for each bound."""

    @abstractmethod
    def _pattern(self, score: str) -> str:
        """The same in words, with the names of its `_thresholds` in place of their values."""

    def _on_record(self, record: Mapping[Any, Any], score: float) -> int | None:
        return int(self._act(RowOps(), Cases((score,))))

    def _sentence_for_segments(self, owner: Rule, count: int, where: str) -> str:
        segments = counted(count, "segment")
        answers = self._pattern(owner._score_name())
        return f"With the bounds below for {segments}{where}, {answers}, and otherwise abstain."

    def _segment_bounds(self) -> dict[str, float]:
        return self._thresholds

    def _express_for_segments(
        self, ops: Ops, cases: Cases, value: Value, rules: Sequence[Self], own: LookUp
    ) -> Any:
        if value == "priority":
            return super()._express_for_segments(ops, cases, value, rules, own)
        by_rule = [rule._bounds_for(value) for rule in rules]
        bounds = [own(column) for column in zip(*by_rule, strict=True)]
        score = cases.scores[0]
        finite = ops.case([(score > LARGEST, LARGEST), (score < -LARGEST, -LARGEST)], score)
        return ops.case(self._branches(ops, finite, bounds), ops.answer(ABSTAIN))


def safe_cost(ops: Ops, x: Any) -> Any:
    """A cost column, with zero for a value that arithmetic is not safe on."""
    return ops.case([((x >= TINY) & (x <= HUGE) | (x <= -TINY) & (x >= -HUGE), x)], 0.0)
