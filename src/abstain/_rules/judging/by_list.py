"""How short lists are held against the truth, and priced."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._errors import InputError
from abstain._goals.costs import Costs
from abstain._goals.expression import Linear
from abstain._goals.prices import Prices
from abstain._rows.base import Cases
from abstain._rules.judging.base import Judging
from abstain._rules.kinds.class_gates import in_parts
from abstain._rules.kinds.gate import beyond_one_price, gate_prices
from abstain._rules.saving.certificate import Certificate
from abstain._types import Bools, Ints


def place_of(cases: Cases, truth: Ints) -> Ints:
    """Where each row's true class comes by its score, from 0. An unknown class comes after all."""
    size, start = len(cases.scores), 0
    place = np.empty(len(truth), np.intp)
    for part in in_parts(cases.scores):
        rows = slice(start, start + part.shape[1])
        true = truth[rows]
        own = part[np.where(true < size, true, 0), np.arange(len(true))]
        is_ahead = (part > own) | ((part == own) & (np.arange(size)[:, None] < true))
        place[rows] = np.where((true >= size) | np.isnan(own), size, is_ahead.sum(axis=0))
        start = rows.stop
    return place


@dataclass(frozen=True)
class ByList(Judging):
    """A list is right if it holds the true class.

    An action is a list's length less one. The outcomes have two lines whatever the classes: the
    rows that were not missed, and the rows whose list lacks the true class.

    Attributes:
        longest: How many of the `classes` can be listed.
        extra_cost: The price of each class after the first.
        holds: For some rows and their true classes, whether each row's list holds its class.
        lists: For some rows, rows x the classes that can be listed: whether each is.
    """

    measures = (*Judging.measures, "mean_length")
    shown = ("abstention", "overall_error", "mean_length")
    limits = ("error", "overall_error")
    baseline_names = ("top class alone", "best fixed length")

    longest: int
    extra_cost: float
    holds: Callable[[Cases, Ints], Bools] = field(compare=False)
    lists: Callable[[Cases], Bools] | None = field(compare=False)

    @property
    def wrong(self) -> Bools:
        return np.array([[False], [True]]).repeat(self.longest, axis=1)

    def class_of(self, truth: Ints, actions: Ints, cases: Cases | None = None) -> Ints:
        assert cases is not None
        return np.where(self.holds(cases, truth) | (actions == ABSTAIN), 0, 1)

    def answers(self, cases: Cases) -> Bools | None:
        return None if self.lists is None else self.lists(cases)

    def prices(self, costs: Costs | None) -> Prices:
        refuse_costs_by_class(costs)
        (miss, review), _ = gate_prices(costs).cells
        extras = [Linear(self.extra_cost * more) for more in range(self.longest)]
        return Prices(((*extras, review), (*(extra + miss for extra in extras), review)))

    def spend(self, costs: Costs | None) -> Prices:
        return self.prices(Costs(error=0, abstain=costs.abstain if costs else None))

    def of_constant(self, action: int) -> Judging:
        """For lists of one length, which hold the classes with the highest scores."""
        return replace(
            self, holds=lambda cases, truth: place_of(cases, truth) <= action, lists=None
        )

    @property
    def per_class(self) -> Judging:
        return _ByClass(self.classes, self)

    def worth_showing(self, occurs: Sequence[bool]) -> list[bool]:
        """Most lengths never occur."""
        return list(occurs)

    def worded(self, certificate: Certificate) -> Certificate:
        return certificate._naming(self.classes, of_lists=True)


@dataclass(frozen=True)
class _ByClass(Judging):
    """The outcomes have each class twice: first the rows that were not missed, then the others."""

    lists: Judging

    @property
    def wrong(self) -> Bools:
        return np.repeat([[False], [True]], len(self.classes), axis=0)

    def class_of(self, truth: Ints, actions: Ints, cases: Cases | None = None) -> Ints:
        found: Ints = truth + len(self.classes) * self.lists.class_of(truth, actions, cases)
        return found

    def prices(self, costs: Costs | None) -> Prices:
        return Prices(((Linear(), Linear()),) * (2 * len(self.classes)))


def refuse_costs_by_class(costs: Costs | None) -> None:
    """With a price for each class, the best list would no longer be the likeliest classes."""
    names = beyond_one_price(costs)
    if names:
        raise InputError(
            f"Short lists cannot be priced by {' or '.join(names)}. Give error "
            "(--error-cost), which is the one price of a list that lacks the true class."
        )
