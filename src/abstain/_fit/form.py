"""What a segment's rule is, a window or a gate, so that one way of fitting serves both."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from abstain._goals.limits import Budget, Goal
from abstain._goals.prices import Prices
from abstain._rows.base import Rows
from abstain._rules.rule import Rule
from abstain._solve.tally import Cuts, Tally


def are_apart(goal: Goal, method: str) -> bool:
    """Whether segments share neither a curve nor a budget, so that each has a fit of its own."""
    return method == "exact" and not (isinstance(goal, Budget) and goal.max_abstention)


@dataclass(frozen=True)
class Form(ABC):
    """Tallies are in the user's scores, and cuts are a solver's."""

    goal: Goal
    classes: tuple[object, ...]
    lower_is_positive: bool

    @property
    @abstractmethod
    def prices(self) -> Prices:
        """The prices of a window's three actions."""

    @property
    def goals(self) -> list[Goal]:
        """All that a rule asks of its tally."""
        return [self.goal]

    def tally(self, rows: Rows) -> Tally:
        """A tally that gives the exact rule. Rows in place keep it for the next call."""
        return rows.exact_tally(self._pricing, self.goals, self.lower_is_positive)

    def _pricing(self, classes: Sequence[Any]) -> Prices:
        return replace(self, classes=tuple(classes)).prices

    @abstractmethod
    def solve(self, tally: Tally) -> Cuts:
        """The best cuts for the goal on one tally."""

    @abstractmethod
    def rule_at(self, tally: Tally, cuts: Cuts) -> Rule:
        """The rule for some cuts."""

    @abstractmethod
    def abstaining(self, tally: Tally) -> Rule:
        """The rule that answers nothing. A full queue makes it guess as is best on the tally."""

    def rising(self, tally: Tally) -> Tally:
        """The tally as solvers take it."""
        return tally.positive_high(self.lower_is_positive)
