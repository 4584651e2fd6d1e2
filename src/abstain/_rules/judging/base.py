"""How a rule's actions are held against the truth, and priced."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from abstain._goals.costs import Costs
from abstain._goals.expression import Linear
from abstain._goals.prices import Prices, prices_of
from abstain._rows.base import Cases
from abstain._text import printable
from abstain._types import Bools, Ints


@dataclass(frozen=True)
class Judging:
    """An answer is right if it is the row's class. Other kinds of rule restate what differs.

    Attributes:
        is_staged: Whether the answers are models that are tried in turn.
        is_listing: Whether the answers are short lists, told apart by their length.
        classes: What a row can truly be.
    """

    is_staged: ClassVar[bool] = False
    is_listing: ClassVar[bool] = False

    classes: tuple[Any, ...]

    @property
    def is_binary(self) -> bool:
        """Whether the answers are negative and positive, so that PPV and its kin have a meaning."""
        return len(self.classes) == 2

    @property
    def label_width(self) -> int:
        """How many label columns there are."""
        return 1

    @property
    def wrong(self) -> Bools:
        """Classes x answers: where an answer is an error."""
        return ~np.eye(len(self.classes), dtype=bool)

    def prices(self, costs: Costs | None) -> Prices:
        """Classes x actions: what each outcome costs."""
        return prices_of(costs, self.classes)

    def spend(self, costs: Costs | None) -> Prices:
        """The part of `prices` that is paid for work rather than lost on errors."""
        plain = replace(costs, reviewer_error=0) if costs and costs.reviewer_error else costs
        return Prices(
            tuple((*(Linear() for _ in row[:-1]), row[-1]) for row in self.prices(plain).cells)
        )

    def class_of(self, truth: Ints, actions: Ints, cases: Cases | None = None) -> Ints:
        """Each row's class, for kinds in which that depends on the action or the scores."""
        return truth

    def of_constant(self, action: int) -> Judging:
        """The same for a rule that takes one action, and does no work to choose it."""
        return self

    def class_names(self) -> list[str]:
        """What tables call each class."""
        return [f"truly {printable(str(label))}" for label in self.classes]
