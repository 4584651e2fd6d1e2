"""Sums over rows, by class and action, from which every measure of a rule follows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from abstain._goals.prices import Prices
from abstain._rows.loaded import Rows
from abstain._rules.rule import Rule
from abstain._types import Floats, Ints

CHUNK = 1 << 16


@dataclass(frozen=True)
class Outcomes:
    """`sums` is 5 x classes x actions. With w a row's weight and c its cost, the five are the
    sums of w, w^2, w*c, w^2*c and w^2*c^2. They add up over parts of the rows.

    Attributes:
        rows: How many rows there were.
        missing: How many of the abstentions were for want of a score.
        weighted: Whether weights or a prevalence were used.
        expected: Whether these are a randomized rule's expected values.
        weight_unit: What a weight of 1 stands for.
    """

    sums: Floats
    rows: int
    missing: int = 0
    weighted: bool = False
    expected: bool = False
    weight_unit: float = 1.0

    def __add__(self, other: Outcomes) -> Outcomes:
        return Outcomes(
            self.sums + other.sums,
            self.rows + other.rows,
            self.missing + other.missing,
            self.weighted or other.weighted,
            self.expected or other.expected,
            self.weight_unit,
        )


def outcomes_of(rule: Rule, rows: Rows, prices: Prices, always: int | None = None) -> Outcomes:
    """What the rule does on the rows, or what it would if it `always` took one action."""
    sums = np.zeros((5, *prices.matrix.shape))
    members = rule._members if always is None else [(1.0, rule)]
    prices = prices if always is None else rule._constant_prices(prices)
    missing = 0.0
    full_weight = rows.full_weight() if rows.weighted else None
    for start in range(0, len(rows), CHUNK):
        part = slice(start, start + CHUNK)
        scores = [score[part] for score in rows.scores]
        columns = {name: column[part] for name, column in rows.columns.items()}
        weight = None if full_weight is None else full_weight[part]
        for chance, member in members:
            if always is None:
                actions = member._actions(scores, columns)
                missing += chance * member._missing(scores, actions)
            else:
                actions = np.full(len(scores[0]), always, np.int32)
            truth = rule._class_of(rows.truth[part], actions)
            cost = None
            if prices.columns:
                cost = prices.by_row(truth, columns)[actions, np.arange(len(actions))]
            sums += chance * _sums(truth, actions, weight, cost, prices.matrix)
    expected = len(members) > 1
    return Outcomes(sums, len(rows), round(missing), rows.weighted, expected, rows.weight_unit)


def with_constant_costs(weight: Floats, squares: Floats, matrix: Floats) -> Floats:
    """The five sums from the first two, when a cost depends on the class and action alone."""
    return np.array([weight, squares, weight * matrix, squares * matrix, squares * matrix**2])


def _sums(
    truth: Ints, actions: Ints, weight: Floats | None, cost: Floats | None, matrix: Floats
) -> Floats:
    width = matrix.shape[1]
    # Counting from ABSTAIN = -1 puts it first in each class; the roll moves it to the end.
    is_small = weight is None and cost is None and matrix.size <= 8
    kind: Any = np.int8 if is_small else np.intp
    cell = truth.astype(kind) * width + actions.astype(kind) + 1

    def total(values: Floats | None) -> Floats:
        cells: Any
        if is_small:  # a few comparisons of bytes are quicker than a histogram
            cells = [np.count_nonzero(cell == index) for index in range(matrix.size)]
        else:
            cells = np.bincount(cell, values, matrix.size)
        return np.roll(np.array(cells, np.float64).reshape(matrix.shape), -1, axis=1)

    first = total(weight)
    second = first if weight is None else total(weight**2)
    if cost is None:
        return with_constant_costs(first, second, matrix)
    by = 1.0 if weight is None else weight
    return np.array([first, second, total(by * cost), total(by**2 * cost), total((by * cost) ** 2)])
