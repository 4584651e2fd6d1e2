"""What a segment's rule is, a window or a gate, so that one way of fitting serves both."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

from abstain._goals.limits import Goal
from abstain._goals.prices import Prices
from abstain._rules.rule import Rule
from abstain._solve.tally import Cuts, Tally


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
