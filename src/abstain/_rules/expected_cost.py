"""The action of least expected cost, given a row's score and its own costs.

PostgreSQL fails a query on any overflow or underflow, so every factor is kept between 1e-100 and
1e100 in size, or is zero. Nothing but +, - and * is used, which every engine rounds alike.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, reduce
from itertools import pairwise
from operator import or_
from typing import Any, ClassVar, Self

import numpy as np

from abstain._backends.ops import ABSTAIN, Ops
from abstain._errors import InputError, Note, shown
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.expression import Linear
from abstain._goals.prices import expressions, prices_of
from abstain._rows.base import Cases
from abstain._rules import fields as json_fields
from abstain._rules.goal_format import goal_to_dict, read_goal
from abstain._rules.policy import Value
from abstain._rules.queue import unpriced_note
from abstain._rules.reading import Reads
from abstain._rules.rule import Rule
from abstain._rules.window import checked_labels
from abstain._text import amount, printable
from abstain._types import Array, Ints

TINY, HUGE = 1e-100, 1e100
LEAST_PROBABILITY = 1e-12
MOST_POINTS = 200
CHUNK = 1 << 14


@dataclass(frozen=True, repr=False)
class ExpectedCost(Rule):
    """Takes whichever action costs least in expectation, at each row's own costs.

    It abstains only where that is strictly cheapest, and answers positive when the two answers
    tie. It also abstains on a row whose score is missing, or on which a cost is missing, negative
    or infinite.

    Args:
        scores: Ascending scores.
        probabilities: The chance of a positive at each. It is linear between them, and level
            beyond them.
        costs: The prices, which may read columns.
        surcharge: Added to the price of abstaining, to keep within a budget.
        labels: The negative and the positive label.

    Examples:
        >>> costs = Costs(false_negative="amount", false_positive=10, abstain=2)
        >>> rule = ExpectedCost([0, 1], [0, 1], costs)
        >>> rule.decide("p", data={"p": [0.1, 0.1, 0.9], "amount": [5, 5000, 5000]}).to_list()
        [0, None, 1]
    """

    _kind: ClassVar[str] = "expected_cost"
    scores: Sequence[float]
    probabilities: Sequence[float]
    costs: Costs
    _: KW_ONLY
    surcharge: float = 0.0
    labels: tuple[Any, ...] = (0, 1)

    def __post_init__(self) -> None:
        self.__dict__.update(
            scores=tuple(checks.number("scores", s) for s in self.scores),
            probabilities=tuple(checks.share("probabilities", q) for q in self.probabilities),
            surcharge=checks.number("surcharge", self.surcharge),
            labels=checked_labels(self.labels, 2),
        )
        if not 0 < len(self.scores) == len(self.probabilities) <= MOST_POINTS:
            raise InputError(
                f"scores and probabilities need the same length, from 1 to {MOST_POINTS}, not "
                f"{len(self.scores):,} and {len(self.probabilities):,}."
            )
        if not all(a < b for a, b in pairwise((-math.inf, *self.scores, math.inf))):
            raise InputError(f"scores must be finite and ascending: {shown(self.scores)}.")
        if self.surcharge < 0:
            raise InputError(f"surcharge is {self.surcharge:g}, but cannot be negative.")
        if not isinstance(self.costs, Costs):
            raise InputError(f"costs must be a Costs, not {shown(self.costs)}.")
        cells = prices_of(self.costs, self.labels).cells
        for cost in (*cells[0], *cells[1], *expressions(self.costs).values()):
            for number in (cost.constant, *dict(cost.terms).values()):
                if number and not TINY <= abs(number) <= HUGE:
                    raise InputError(
                        f"An expected-cost rule needs the numbers in its costs to be 0 or from "
                        f"1e-100 to 1e100 in size, not {number:g}. Use other units."
                    )

    def _act(self, ops: Ops, cases: Cases) -> Any:
        return self._cheapest(ops, cases, self.surcharge)

    def _guess(self, ops: Ops, cases: Cases) -> Any:
        return self._cheapest(ops, cases, math.inf)

    def _priority(self, ops: Ops, cases: Cases) -> Any:
        """How much less a review is expected to cost than the better answer."""
        q, values = self._probability(ops, cases.scores[0]), self._values(ops, cases.columns)
        negative, positive = (self._excess(a, ABSTAIN, q, values) for a in (0, 1))
        unknown = self._unknown(ops, cases, values)
        return ops.case([(unknown, math.inf), (negative < positive, negative)], positive)

    def _cheapest(self, ops: Ops, cases: Cases, surcharge: float) -> Any:
        q, values = self._probability(ops, cases.scores[0]), self._values(ops, cases.columns)
        review = False
        if surcharge < math.inf:
            negative, positive = (self._excess(a, ABSTAIN, q, values) for a in (0, 1))
            review = (negative > surcharge) & (positive > surcharge)
        return ops.case(
            [
                (self._unknown(ops, cases, values), ops.answer(ABSTAIN)),
                (review, ops.answer(ABSTAIN)),
                (self._excess(0, 1, q, values) >= 0.0, ops.answer(1)),
            ],
            ops.answer(0),
        )

    def _unknown(self, ops: Ops, cases: Cases, values: Mapping[str, Any]) -> Any:
        """Whether a row lacks a score or a usable cost."""
        unknown = [ops.missing(cases.scores[0])]
        for column in (cases.columns[name] for name in self._reads.columns):
            unknown += [ops.missing(column), column > HUGE, column < -HUGE]
        unknown += [cost.value(values) < 0.0 for cost in expressions(self.costs).values()]
        return reduce(or_, unknown)

    def _unpriced(self, cases: Cases) -> int:
        columns = cases.columns
        with np.errstate(all="ignore"):
            usable = [cost.value(columns) >= 0 for cost in expressions(self.costs).values()]
            usable += [np.abs(column) <= HUGE for column in columns.values()]
        return int(np.count_nonzero(~np.logical_and.reduce(usable))) if usable else 0

    def _doubts(self, cases: Cases, actions: Ints) -> Iterator[Note]:
        yield from super()._doubts(cases, actions)
        if rows := self._unpriced(cases):
            yield unpriced_note(rows)

    def _compute(self, cases: Cases, value: Value) -> Array:
        # Every piece is computed for every row, so take few rows at a time.
        return np.concatenate([Rule._compute(self, chunk, value) for chunk in _chunks(cases)])

    def _probability(self, ops: Ops, score: Any) -> Any:
        chances = (q if q >= LEAST_PROBABILITY else 0.0 for q in self.probabilities)
        points = list(zip(self.scores, chances, strict=True))
        branches = [(score < points[0][0], points[0][1])]
        for left, right in pairwise(points):
            # From the end further from zero, a difference is either zero or far from underflow.
            start, height = max(left, right, key=lambda point: abs(point[0]))
            value = left[1]
            if TINY <= abs(start) <= HUGE and left[1] != right[1]:
                value = (score - start) * ((right[1] - left[1]) / (right[0] - left[0])) + height
            branches.append((score < right[0], value))
        return ops.case(branches, points[-1][1])

    def _values(self, ops: Ops, columns: Mapping[str, Any]) -> dict[str, Any]:
        """The cost columns, with zero for a value that arithmetic is not safe on."""
        return {
            name: ops.case([((x >= TINY) & (x <= HUGE) | (x <= -TINY) & (x >= -HUGE), x)], 0.0)
            for name in self._reads.columns
            for x in [columns[name]]
        }

    def _excess(self, action: int, other: int, q: Any, values: Mapping[str, Any]) -> Any:
        """How much more one action is expected to cost than another."""
        cells = prices_of(self.costs, self.labels).cells
        on_negative, on_positive = (_minus(row[action], row[other]) for row in cells)
        return q * _minus(on_positive, on_negative).value(values) + on_negative.value(values)

    @cached_property
    def _reads(self) -> Reads:
        written = expressions(self.costs).values()
        return Reads(columns=tuple({name: 0 for cost in written for name, _ in cost.terms}))

    @property
    def _thresholds(self) -> dict[str, float]:
        return {} if isinstance(self.goal, Costs) else {"surcharge": self.surcharge}

    def _sentence(self) -> str:
        negative, positive = map(shown, self.labels)
        options = f"Answer {negative}, answer {positive} or abstain"
        if self.surcharge == math.inf:
            options = f"Answer {negative} or {positive}"
        extra = f", with {amount(self.surcharge)} added to the cost of abstaining"
        return (
            f"{options}, whichever is expected to cost least given "
            f"{' and '.join([self._score_name(), *map(printable, self._reads.columns)])}"
            f"{extra if 0 < self.surcharge < math.inf else ''}."
        )

    def _to_fields(self) -> dict[str, Any]:
        return {
            "scores": list(self.scores),
            "probabilities": list(self.probabilities),
            "costs": goal_to_dict(self.costs),
            "surcharge": json_fields.bound_to_json(self.surcharge),
        }

    @classmethod
    def _from_fields(cls, fields: json_fields.Fields, labels: tuple[Any, ...]) -> Self:
        costs: Any = fields.take("costs", read_goal)  # the constructor checks its kind
        return cls(
            fields.take("scores", json_fields.each(checks.number)),
            fields.take("probabilities", json_fields.each(checks.share)),
            costs,
            surcharge=fields.take("surcharge", json_fields.bound),
            labels=labels,
        )

    def __repr__(self) -> str:
        return (
            f"<ExpectedCost of {len(self.scores)} points, {self.costs!r}, "
            f"surcharge={self.surcharge!r}, labels={self.labels!r}>"
        )


def _minus(a: Linear, b: Linear) -> Linear:
    difference = a + b * -1.0
    return Linear(difference.constant, tuple(term for term in difference.terms if term[1]))


def _chunks(cases: Cases) -> Iterator[Cases]:
    for start in range(0, len(cases) or 1, CHUNK):
        part = cases.take(slice(start, start + CHUNK))
        yield Cases([part.scores[0].astype(np.float64)], part.columns)
