"""A rule that hands each row to one of several other rules."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

from abstain._backends.ops import Ops
from abstain._rows.base import Cases
from abstain._rules.interface import Value
from abstain._rules.rule import Rule


class Composite(Rule, ABC):
    """The choice of a row's rule is the same for its decision, its guess and its priority."""

    @abstractmethod
    def _express(self, ops: Ops, cases: Cases, value: Value) -> Any:
        """The value that each row's own rule gives it."""

    def _act(self, ops: Ops, cases: Cases) -> Any:
        return self._express(ops, cases, "decision")

    def _guess(self, ops: Ops, cases: Cases) -> Any:
        return self._express(ops, cases, "guess")

    def _priority(self, ops: Ops, cases: Cases) -> Any:
        return self._express(ops, cases, "priority")
