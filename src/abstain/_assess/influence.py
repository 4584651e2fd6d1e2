"""How much each row moves a measure, from which its variance follows when rows come in groups.

Every measure is a ratio R = sum(w*top) / sum(w*bottom). To first order, a row moves it by its
*influence* w*(top - R*bottom) / sum(w*bottom), and the variance of R is the sum of the squared
influences of independent units: rows, or groups of rows.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._goals.costs import Costs
from abstain._rows.in_memory import MemoryRows
from abstain._rules.interface import Policy
from abstain._types import Array, Bools, Floats, Ints, added_up


class Part(NamedTuple):
    """Some of the rows, such as a fold's, and the rule that decides them."""

    where: Ints
    rule: Policy


class ByRow(NamedTuple):
    """What was done with each row, once for each member of a randomized rule.

    In a log, `weight` is that of the row's label, and `own_weight` that of the row.
    """

    row: Ints
    weight: Floats
    own_weight: Floats
    truth: Ints
    action: Ints
    cost: Floats
    spend: Floats


@dataclass(frozen=True)
class Influences:
    """The rows behind some outcomes. `groups` numbers the independent units, unless rows are.

    With a class that is `assumed`, every row is judged to be of it. Unless `is_centred`, an
    influence is the row's whole part of the measure.
    """

    rows: MemoryRows
    parts: Sequence[Part]
    costs: Costs | None
    groups: Ints | None
    assumed: int | None = None
    is_centred: bool = True

    @property
    def units(self) -> int:
        """How many independent units there are."""
        return len(self.rows) if self.groups is None else int(self.groups.max()) + 1

    def on_amount(self, name: str) -> Floats:
        """Each row's influence on a mean cost, spend or length."""
        done = self.by_row
        answered = done.action != ABSTAIN
        if name == "mean_length":
            return self._on_ratio(done.action + 1, answered, done.own_weight)
        bottom = answered | (name != "cost_per_answer")
        amount = done.spend if name == "spend" else done.cost
        return self._on_ratio(amount * bottom, bottom, done.weight)

    def on_rate(self, cells: tuple[Bools, Bools], name: str = "") -> Floats:
        """Each row's influence on the share that the first cells have of both."""
        done = self.by_row
        hits, others = (side[done.truth, done.action] for side in cells)
        weight = done.own_weight if name == "abstention" else done.weight
        return self._on_ratio(hits, hits | others, weight)

    def by_unit(self, influence: Floats) -> Floats:
        """The influence of each independent unit."""
        if self.groups is None:
            return influence
        return added_up(self.groups, influence)

    def design_effect(self, influence: Floats, confidence: float) -> float:
        """How many times a measure's variance exceeds what it would be on independent rows."""
        units = self.by_unit(influence)
        if len(units) < 2:
            return len(influence)
        alone = float(influence @ influence)
        if not alone:  # rows that all agree show no spread, so a group is as good as one row
            return len(influence) / len(units)
        few = student(len(units), confidence) / student(len(influence), confidence)
        return max(float(units @ units) * few**2 / alone, 1.0)

    @cached_property
    def by_row(self) -> ByRow:
        entries = []
        for where, rule in self.parts:
            rows, judging = self.rows.take(where), rule._judging
            prices = judging.prices(self.costs), judging.spend(self.costs)
            for (chance, member), (classes, share) in product(rule._members, rows.pieces()):
                actions = member._actions(rows.cases)
                truth = judging.class_of(classes, actions, rows.cases).astype(np.intp)
                part = chance if share is None else chance * share
                weights = rows.full_weight() * part, rows.own_weight() * part
                columns = judging.columns(rows.cases, classes)
                if self.assumed is not None:
                    truth, columns = np.full_like(truth, self.assumed), judging.columns(rows.cases)
                amounts = (each.of_actions(truth, actions, columns) for each in prices)
                entries.append((where, *weights, truth, actions, *amounts))
        return ByRow._make(np.concatenate(column) for column in zip(*entries, strict=True))

    def _on_ratio(self, top: Array, bottom: Bools, weight: Floats) -> Floats:
        total = float(weight @ bottom) or 1.0
        ratio = float(weight @ top) / total if self.is_centred else 0.0
        excess = top - ratio * bottom
        excess[np.abs(excess) <= 1e-12 * abs(ratio)] = 0  # rounding is no spread
        return added_up(self.by_row.row, weight * excess / total, len(self.rows))


def student(units: int, confidence: float) -> float:
    """Student's two-sided quantile, with the correction for a mean taken from the same units."""
    from scipy.special import stdtrit

    return float(stdtrit(units - 1, (1 + confidence) / 2)) * math.sqrt(units / (units - 1))
