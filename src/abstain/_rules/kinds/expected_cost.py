"""The action of least expected cost, given a row's score and its own costs.

PostgreSQL fails a query on any overflow or underflow, so every factor is kept between 1e-100 and
1e100 in size, or is zero. Nothing but +, - and * is used, which every engine rounds alike.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, reduce
from itertools import pairwise
from operator import or_
from typing import Any, ClassVar, Self

import numpy as np

from abstain._backends.ops import ABSTAIN, Ops, RowOps
from abstain._backends.pieces import Line, Pieces, from_table, has_tables
from abstain._errors import InputError, shown
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.expression import Linear
from abstain._goals.prices import expressions, prices_of
from abstain._rows.base import Cases
from abstain._rules.deciding.reading import Reads
from abstain._rules.interface import Value
from abstain._rules.kinds.member import HUGE, TINY, LookUp, Member, safe_cost
from abstain._rules.kinds.window import checked_labels
from abstain._rules.rule import Rule
from abstain._rules.saving import fields as json_fields
from abstain._rules.saving.goal_format import goal_to_dict, read_goal
from abstain._text import amount, printable
from abstain._types import Array

LEAST_PROBABILITY = 1e-12
MOST_POINTS = 200
CHUNK = 1 << 14
"""Rows at a time, so that the intermediate arrays stay in the cache."""


@dataclass(frozen=True, repr=False)
class ExpectedCost(Member):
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
        return self._weighed(ops, cases, "decision", self._own_terms)

    def _guess(self, ops: Ops, cases: Cases) -> Any:
        return self._weighed(ops, cases, "guess", self._own_terms)

    def _priority(self, ops: Ops, cases: Cases) -> Any:
        """How much less a review is expected to cost than the better answer."""
        return self._weighed(ops, cases, "priority", self._own_terms)

    def _own_terms(self, ops: Ops, given: Mapping[str, Any]) -> tuple[Any, Any]:
        return self._chance.at(ops, given["score"]), self.surcharge

    def _express_for_segments(
        self, ops: Ops, cases: Cases, value: Value, rules: Sequence[Self], own: LookUp
    ) -> Any:
        if not (has_tables(ops) and ops.compact and all(r.costs == self.costs for r in rules)):
            return super()._express_for_segments(ops, cases, value, rules, own)

        def terms(ops: Any, given: Mapping[str, Any]) -> tuple[Any, Any]:
            place = f"CAST({given['Segment']} AS INT)"
            chance = from_table(ops, [rule._chance for rule in rules], place, given["score"])
            return chance, given["Surcharge"]

        surcharge = own([rule.surcharge for rule in rules])
        more = {"Segment": own(range(len(rules))), "Surcharge": surcharge}
        return self._weighed(ops, cases, value, terms, **more)

    def _weighed(
        self, ops: Ops, cases: Cases, value: Value, terms: Callable[..., Any], **more: Any
    ) -> Any:
        """The `value`, with the score, each column and the chance computed once.

        `terms` gives the chance and the surcharge, from the score and any `more` of the row.
        """
        keys = self._keys

        def with_given(given: Mapping[str, Any]) -> Any:
            chance, surcharge = terms(ops, given)

            def with_chance(used: Mapping[str, Any]) -> Any:
                values = {name: used[key] for name, key in keys.items()}
                unknown = [ops.missing(given["score"])]
                for column in (given[key] for key in keys.values()):
                    unknown += [ops.missing(column), column > HUGE, column < -HUGE]
                unknown += [cost.value(values) < 0.0 for cost in self._varying]

                def excess(action: int, other: int) -> Any:
                    slope, on_negative = self._excesses[action, other]
                    return used["chance"] * slope.value(values) + on_negative.value(values)

                return _chosen(ops, value, reduce(or_, unknown), excess, surcharge)

            safe = {key: safe_cost(ops, given[key]) for key in keys.values()}
            return ops.let("used", {"chance": chance, **safe}, with_chance)

        columns = {key: cases.columns[name] for name, key in keys.items()}
        return ops.let("given", {"score": cases.scores[0], **columns, **more}, with_given)

    def _unpriced(self, cases: Cases) -> int:
        if len(cases) == 1:
            return int(not all(self._usable(_only_row(cases).columns)))
        with np.errstate(all="ignore"):
            usable = self._usable(cases.columns)
        return int(np.count_nonzero(~np.logical_and.reduce(usable))) if usable else 0

    def _usable(self, columns: Mapping[str, Any]) -> list[Any]:
        usable = [cost.value(columns) >= 0 for cost in self._varying]
        return usable + [abs(column) <= HUGE for column in columns.values()]

    def _compute(self, cases: Cases, value: Value) -> Array:
        if len(cases) == 1:
            return np.array([self._express(RowOps(), _only_row(cases), value)])
        return np.concatenate([Rule._compute(self, chunk, value) for chunk in _chunks(cases)])

    @cached_property
    def _chance(self) -> Pieces:
        """The chance of a positive, by score."""
        chances = (q if q >= LEAST_PROBABILITY else 0.0 for q in self.probabilities)
        points = list(zip(self.scores, chances, strict=True))
        lines = [Line(points[0][1])]
        for left, right in pairwise(points):
            # From the end further from zero, a difference is either zero or far from underflow.
            start, height = max(left, right, key=lambda point: abs(point[0]))
            if TINY <= abs(start) <= HUGE and left[1] != right[1]:
                lines.append(Line(height, start, (right[1] - left[1]) / (right[0] - left[0])))
            else:
                lines.append(Line(left[1]))
        return Pieces(self.scores, [*lines, Line(points[-1][1])])

    @cached_property
    def _excesses(self) -> dict[tuple[int, int], tuple[Linear, Linear]]:
        """For two actions: how their difference in cost grows with the chance, and starts at 0."""
        cells, found = prices_of(self.costs, self.labels).cells, {}
        for action, other in ((0, ABSTAIN), (1, ABSTAIN), (0, 1)):
            on_negative, on_positive = (_minus(row[action], row[other]) for row in cells)
            found[action, other] = _minus(on_positive, on_negative), on_negative
        return found

    @cached_property
    def _varying(self) -> tuple[Linear, ...]:
        """The costs that were written as expressions."""
        return tuple(expressions(self.costs).values())

    @cached_property
    def _keys(self) -> dict[str, str]:
        """What SQL calls each cost column: its own name, if that is plain and not taken."""
        plain = re.compile(r"(?!(score|chance)$)[a-z][a-z0-9_]{0,29}")
        return {
            name: name if plain.fullmatch(name) else f"column {at}"
            for at, name in enumerate(self._reads.columns, 1)
        }

    @cached_property
    def _reads(self) -> Reads:
        return Reads(columns=tuple({name: 0 for cost in self._varying for name, _ in cost.terms}))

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

    def _sentence_for_segments(self, owner: Rule, count: int, where: str) -> str:
        sentence = self._with(owner.score_columns)._sentence()
        return f"With a curve for each segment{where}: {sentence[0].lower()}{sentence[1:]}"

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


def _chosen(
    ops: Ops, value: Value, unknown: Any, excess: Callable[[int, int], Any], surcharge: Any
) -> Any:
    """A row's decision, guess or priority.

    `unknown` is whether it lacks a score or a usable cost, and `excess(a, b)` is how much more the
    action a is expected to cost than b.
    """
    if value == "priority":
        negative, positive = excess(0, ABSTAIN), excess(1, ABSTAIN)
        return ops.case([(unknown, math.inf), (negative < positive, negative)], positive)
    branches = [(unknown, ops.answer(ABSTAIN))]
    never_reviews = isinstance(surcharge, float) and surcharge == math.inf
    if value == "decision" and not never_reviews:
        review = (excess(0, ABSTAIN) > surcharge) & (excess(1, ABSTAIN) > surcharge)
        branches.append((review, ops.answer(ABSTAIN)))
    return ops.case([*branches, (excess(0, 1) >= 0.0, ops.answer(1))], ops.answer(0))


def _only_row(cases: Cases) -> Cases:
    """Cases of one row, as Python floats."""
    return Cases([cases.scores[0].item()], {k: v.item() for k, v in cases.columns.items()})


def _minus(a: Linear, b: Linear) -> Linear:
    difference = a + b * -1.0
    return Linear(difference.constant, tuple(term for term in difference.terms if term[1]))


def _chunks(cases: Cases) -> Iterator[Cases]:
    for start in range(0, len(cases) or 1, CHUNK):
        part = cases.take(slice(start, start + CHUNK))
        yield Cases([part.scores[0].astype(np.float64)], part.columns)
