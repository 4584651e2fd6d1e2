"""Sums over rows, by class and action, from which every measure of a rule follows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from abstain._goals.costs import Costs
from abstain._rows.base import Rows
from abstain._rules.policy import Policy
from abstain._types import Floats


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


def outcomes_of(rules: Sequence[Policy], rows: Rows, costs: Costs | None) -> list[Outcomes]:
    """What each of the rules does on the rows, in one pass over them."""
    judgings = [rule._judging for rule in rules]
    prices = [judging.prices(costs) for judging in judgings]
    members = [(at, *member) for at, rule in enumerate(rules) for member in rule._members]
    sums, missing = [np.zeros((5, *each.matrix.shape)) for each in prices], np.zeros(len(rules))
    for part in rows.decided([member for _, _, member in members], prices):
        for (at, chance, _), actions, lacking in zip(
            members, part.actions, part.missing, strict=True
        ):
            truth = judgings[at].class_of(part.truth, actions)
            sums[at] += chance * part.sums(truth, actions, prices[at])
            missing[at] += chance * lacking
    return [
        Outcomes(
            own, len(rows), round(lacking), rows.weighted, len(rule._members) > 1, rows.weight_unit
        )
        for rule, own, lacking in zip(rules, sums, missing.tolist(), strict=True)
    ]
