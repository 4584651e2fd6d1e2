"""Costs laid out as a table for given classes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from abstain._errors import InputError, listed
from abstain._goals.costs import Cost, Costs, given
from abstain._goals.expression import Linear
from abstain._goals.limits import Budget, Goal, Target, costs_of, ignores_costs, seeks_total_cost
from abstain._goals.parsing import parse
from abstain._types import Floats, Ints

UNIT_COSTS = Costs(error=1)

OUT_OF_REACH = Linear(1e200)
"""The price of an action that a rule does not have. It is beyond the largest cost times the largest
ratio of weights, yet finite, so that a weight of zero still cancels it."""


@dataclass(frozen=True)
class Prices:
    """`cells[c][a]` is the cost of action a on a row of class c. The last action abstains.

    With two classes, 0 is negative and 1 is positive. Abstention that has no price costs 0.
    """

    cells: tuple[tuple[Linear, ...], ...]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns that the costs read; none if they are the same for every row."""
        return tuple({c: 0 for row in self.cells for cell in row for c, _ in cell.terms})

    @cached_property
    def matrix(self) -> Floats:
        """The constant part of each cell, which is all of it when there are no `columns`."""
        return np.array([[cell.constant for cell in row] for row in self.cells])

    def by_row(self, truth: Ints, columns: Mapping[str, Floats]) -> Floats:
        """The cost of each action (first axis) on each row, given the rows' classes."""
        costs: Floats = self.matrix.T.take(truth, axis=1)
        for index, row in enumerate(self.cells):
            for action, cell in enumerate(row):
                if cell.terms:
                    np.copyto(costs[action], cell.value(columns), where=truth == index)
        return costs

    def of_actions(self, truth: Ints, actions: Ints, columns: Mapping[str, Floats]) -> Floats:
        """What each row's own action costs."""
        return self.by_row(truth, columns)[actions, np.arange(len(actions))]

    def with_negative(self, price: Linear) -> Prices:
        """A gate's table of (keep, abstain) as a window's, whose negative answer has this price."""
        return Prices(tuple((price, *row) for row in self.cells))

    def of_answers(
        self, truth: Ints, answers: Ints, columns: Mapping[str, Floats]
    ) -> tuple[Prices, dict[str, Floats]]:
        """The table of a gate on these answers, and the columns that it reads.

        Only abstaining may vary by row here. What an answer costs depends on both classes, which
        a gate does not see, so it becomes a column too.
        """
        abstaining = Prices(tuple(row[-1:] for row in self.cells)).by_row(truth, columns)[0]
        by_row = {"keep": self.matrix[truth, answers], "abstain": abstaining}
        cells = tuple(Linear(0, ((name, 1),)) for name in by_row)
        return Prices((cells, cells)), by_row


def prices_of(costs: Costs | None, classes: Sequence[Any]) -> Prices:
    """The table for these classes. Without costs, every wrong answer costs 1."""
    return _table(costs or UNIT_COSTS, tuple(classes))


def prices_for(goal: Goal, classes: Sequence[Any]) -> Prices:
    """The table that a solver works with to meet `goal`."""
    if ignores_costs(goal):
        return prices_of(None, classes)
    prices = prices_of(costs_of(goal), classes)
    per_answer = goal._limits_cost if isinstance(goal, Target) else not seeks_total_cost(goal)
    if per_answer and any(row[c] for c, row in enumerate(prices.cells)):
        raise InputError(
            "A goal on the cost per answered row cannot price correct answers. Leave out "
            "true_positive and true_negative, or price abstention to minimise the total cost."
        )
    return prices


def single_goal(goal: Goal) -> Budget:
    """The goal of the best single threshold, on the table that `prices_for` gives `goal`."""
    return Budget(0, costs=None if ignores_costs(goal) else costs_of(goal))


def cost_columns(costs: Costs | None) -> tuple[str, ...]:
    """The columns that `costs` reads, whatever the classes."""
    if costs is None:
        return ()
    # An `abstain` that both classes override is in no cell, but is checked like the others.
    written = (name for name, _ in as_linear(costs.abstain).terms)
    return tuple(dict.fromkeys([*prices_of(costs, costs._classes or (0, 1)).columns, *written]))


def expressions(costs: Costs | None) -> dict[str, Linear]:
    """The costs that vary by row, by the text that the user wrote."""
    if costs is None:
        return {}
    cells = (cell for row in costs._matrix for cell in row)
    written = [*given(costs).values(), *cells]
    return {text: as_linear(text) for text in written if isinstance(text, str)}


@lru_cache(maxsize=64)
def _table(costs: Costs, classes: tuple[Any, ...]) -> Prices:
    if costs._matrix:
        if set(classes) != set(costs._classes):
            raise InputError(
                f"The cost matrix is for the classes {listed(costs._classes)}, but the labels "
                f"are {listed(classes)}."
            )
        order = [costs._classes.index(label) for label in classes]
        rows = [[as_linear(costs._matrix[r][c]) for c in (*order, -1)] for r in order]
        return Prices(tuple(map(tuple, rows)))

    size = len(classes)
    if size == 2:
        wrong = [as_linear(c, costs.error) for c in (costs.false_positive, costs.false_negative)]
        right = [as_linear(costs.true_negative), as_linear(costs.true_positive)]
        by_class = (costs.abstain_on_negative, costs.abstain_on_positive)
        review = [as_linear(c, costs.abstain) for c in by_class]
    else:
        binary = set(given(costs)) - {"error", "abstain", "reviewer_error"}
        if binary:
            raise InputError(
                f"{' and '.join(sorted(binary))} can only price two classes, and there are {size}. "
                "Use error and abstain, or Costs.from_matrix."
            )
        wrong, right, review = ([as_linear(c)] * size for c in (costs.error, 0, costs.abstain))
    return Prices(
        tuple(
            (
                *[wrong[c]] * c,
                right[c],
                *[wrong[c]] * (size - c - 1),
                review[c] + wrong[c] * costs.reviewer_error,
            )
            for c in range(size)
        )
    )


def as_linear(cost: Cost | None, otherwise: Cost | None = None) -> Linear:
    """A cost, or if it is absent another, or else 0."""
    cost = otherwise if cost is None else cost
    return parse("a cost", cost) if isinstance(cost, str) else Linear(float(cost or 0))
