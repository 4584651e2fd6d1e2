"""Results on held-out rows, kept row by row so that two rules can be compared in pairs.

Every measure is a ratio R = sum(w*top) / sum(w*bottom). To first order, a row moves it by its
*influence* w*(top - R*bottom) / sum(w*bottom), and the variance of R is the sum of the squared
influences of independent units: rows, or groups of rows.

That is the noise in measuring the folds' rules. The rule that is fitted on all the rows differs
from them about as much as they differ from each other, so the variance between them is added.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import product
from operator import add
from typing import Any, NamedTuple

import numpy as np

from abstain._assess.evaluate import measure
from abstain._assess.figures import AMOUNTS, MEASURES, Figures
from abstain._assess.intervals import Interval
from abstain._assess.measures import Evaluation
from abstain._assess.outcomes import outcomes_of
from abstain._backends.ops import ABSTAIN
from abstain._goals.costs import Costs
from abstain._rows.base import Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rules.interface import Policy
from abstain._types import Floats, Ints, added_up

MOST_COMPARED = 10
"""How many folds' rules are run on all the rows, to see how much they differ."""

OVERLAP = 1.5
"""Raises the variance of a saving, because the rows on which two rules differ also fitted both in
the other folds. In simulation, 95% intervals without it held the truth about 90% of the time."""


class Part(NamedTuple):
    """A fold's rows, and the rule that decides them."""

    where: Ints
    rule: Policy


class HeldOut(Evaluation):
    """The pooled evaluation of each fold's rule on the rows that it was not fitted on."""

    def __init__(
        self,
        rows: MemoryRows,
        parts: Sequence[Part],
        costs: Costs | None,
        confidence: float,
        groups: Ints | None,
    ) -> None:
        self._rows, self._parts, self._groups = rows, parts, groups
        outcomes = (outcomes_of([rule], rows.take(where), costs)[0] for where, rule in parts)
        super().__init__(parts[0].rule, reduce(add, outcomes), costs, confidence)

    @cached_property
    def intervals(self) -> dict[str, Interval | None]:
        """An approximate two-sided interval for each measure, by name."""
        labelled, judging = self._figures.labelled, self._figures.judging
        return {
            name: Figures(
                labelled.noisier(self._design_effect(name)), judging, self._costs
            ).interval(name, self.confidence)
            for name in MEASURES
        }

    def _split_by_segment(self) -> None:
        """Fill `by`, if the rows have segments."""
        by = self._rows.cases.categories.get("by")
        if by is None:
            return
        fold = np.empty(len(self._rows), np.intp)
        for index, (where, rule) in enumerate(self._parts):
            fold[where] = index
            self.unseen += rule._unseen(self._rows.cases.take(where))
        for key, index in by.groups():
            parts = [
                Part((fold[index] == at).nonzero()[0], self._parts[at].rule)
                for at in np.unique(fold[index])
            ]
            groups = self._groups
            if groups is not None:
                groups = np.unique(groups[index], return_inverse=True)[1]
            self.by[key] = HeldOut(
                self._rows.take(index), parts, self._costs, self.confidence, groups
            )

    @property
    def _is_exact(self) -> bool:
        return False

    def _footnotes(self) -> list[str]:
        return [
            "These are held-out rows of several rules, so the intervals are approximate.",
            *self._cautions(),
        ]

    def _saving(
        self, other: HeldOut, measure: str, confidence: float
    ) -> tuple[float, Interval] | None:
        """How much lower a measure is here than under other rules on the same rows."""
        mine, theirs = getattr(self, measure), getattr(other, measure)
        if mine is None or theirs is None:
            return None
        change = self._by_unit(other._influence(measure) - self._influence(measure))
        if len(change) < 2:
            return None
        # A saving rests on a few dear rows, so allow for one more of the size that dominates.
        unit = float(np.abs(change).max()) or 1.0
        squares = (change / unit) ** 2
        variance = (
            OVERLAP * unit**2 * (squares.sum() + (squares @ squares) / (squares.sum() or 1.0))
        )
        if len(self._parts) > 1:  # one rule has no spread, so spare the passes over all rows
            variance += _variance(other._by_rule(measure) - self._by_rule(measure))
        reach = _quantile(len(change), confidence) * math.sqrt(variance)
        saving = theirs - mine
        # Either rule may have escaped an error that is dearer than any that set them apart.
        loss, gain = (
            -math.log((1 - confidence) / 2) * escaped if escaped > 1.5 * seen else 0.0
            for escaped, seen in (
                (self._escaped(other, measure), -change.min()),
                (other._escaped(self, measure), change.max()),
            )
        )
        return saving, (saving - math.hypot(reach, loss), saving + math.hypot(reach, gain))

    def _escaped(self, other: HeldOut, measure: str) -> float:
        """What one more dear error would add to a measure, on a row that `other` treats unlike."""
        if measure not in AMOUNTS or measure == "mean_length":
            return 0.0
        row, weight, _, action, *_ = self._by_row
        theirs = np.empty(len(self._rows), np.intp)
        theirs[other._by_row[0]] = other._by_row[3]
        differs = (action != theirs[row]) & (action != ABSTAIN)
        row, action, judging = row[differs], action[differs], self._rule._judging
        truth = judging.wrong.argmax(axis=0)[action]  # a class for which the answer is an error
        columns = judging.columns(self._rows.cases.take(row))
        prices = judging.prices(self._costs)
        mine, instead = (prices.of_actions(truth, each, columns) for each in (action, theirs[row]))
        dearest = self._outcomes.costs.likely_dearest[truth, action]
        # Only a rule that reads the costs keeps the dear rows out of those on which the two differ.
        is_aware = any(part.rule._reads.columns for side in (self, other) for part in side._parts)
        is_same_error = judging.wrong[truth, theirs[row]] & (theirs[row] != ABSTAIN)
        excess = np.where(is_aware | is_same_error, np.minimum(mine, dearest), dearest) - instead
        worst = (excess * self._outcomes.unseen_weight[truth, action]).max(initial=0)
        return float(worst / weight.sum())

    def _design_effect(self, measure: str) -> float:
        """How many times a measure's variance exceeds that of one rule on independent rows."""
        if getattr(self, measure) is None:
            return 1.0
        influence = self._influence(measure)
        units = self._by_unit(influence)
        if len(units) < 2:
            return len(influence)
        few = _quantile(len(units), self.confidence) / _quantile(len(influence), self.confidence)
        alone = float(influence @ influence)
        if alone <= (1e-12 * getattr(self, measure)) ** 2:
            # Rows that all agree show no spread, so assume that a group is as good as one row.
            return len(influence) / len(units)
        sampling = max(float(units @ units) * few**2 / alone, 1.0)
        return sampling + _variance(self._by_rule(measure)) / alone

    def _by_rule(self, measure: str) -> Floats:
        """The measure of each fold's rule on all the rows, so that only the rule varies."""
        return np.array([getattr(each, measure) for each in self._on_all_rows], dtype=np.float64)

    @cached_property
    def _on_all_rows(self) -> list[Evaluation]:
        return measure([rule for _, rule in self._parts[:MOST_COMPARED]], self._rows, self._costs)

    def _by_unit(self, influence: Floats) -> Floats:
        if self._groups is None:
            return influence
        return added_up(self._groups, influence)

    def _influence(self, measure: str) -> Floats:
        row, weight, truth, action, cost, spend = self._by_row
        if measure == "mean_length":
            top, bottom = action + 1, action >= 0
        elif measure in AMOUNTS:
            bottom = (action >= 0) | (measure != "cost_per_answer")
            top = (spend if measure == "spend" else cost) * bottom
        else:
            hits, others = self._figures.cells[measure]
            top, bottom = hits[truth, action], (hits | others)[truth, action]
        moves = weight * (top - getattr(self, measure) * bottom) / (weight @ bottom or 1.0)
        return added_up(row, moves, len(self._rows))

    @cached_property
    def _by_row(self) -> list[Any]:
        """Row, weight, class, action, cost and spend, once for each member of a randomized rule."""
        entries = []
        for where, rule in self._parts:
            rows, judging = self._rows.take(where), rule._judging
            prices = judging.prices(self._costs), judging.spend(self._costs)
            for (chance, member), (classes, share) in product(rule._members, rows.pieces()):
                actions = member._actions(rows.cases)
                truth = judging.class_of(classes, actions, rows.cases).astype(np.intp)
                weight = rows.full_weight() * (chance if share is None else chance * share)
                columns = judging.columns(rows.cases)
                amounts = (each.of_actions(truth, actions, columns) for each in prices)
                entries.append((where, weight, truth, actions, *amounts))
        return [np.concatenate(column) for column in zip(*entries, strict=True)]


def saving_between(
    own: Evaluation, other: Evaluation, by: str, rows: Rows | None
) -> Interval | None:
    """An interval for how much lower a measure is under one fixed rule than under another.

    It comes from the differences row by row, or without rows in memory from the measures' own ends.
    """
    if not isinstance(rows, MemoryRows):
        mine, theirs = own.intervals[by], other.intervals[by]
        return mine and theirs and (theirs[0] - mine[1], theirs[1] - mine[0])
    if len(rows) < 2:
        return None
    first, second = (
        HeldOut(rows, [Part(np.arange(len(rows)), side._rule)], own._costs, own.confidence, None)
        for side in (own, other)
    )
    saving = first._saving(second, by, own.confidence)
    return saving and saving[1]


def _variance(values: Floats) -> float:
    """The variance of the values that are defined."""
    known = values[~np.isnan(values)]
    return float(known.var(ddof=1)) if len(known) > 1 else 0.0


def _quantile(units: int, confidence: float) -> float:
    """Student's two-sided quantile, with the correction for a mean taken from the same units."""
    from scipy.special import stdtrit

    return float(stdtrit(units - 1, (1 + confidence) / 2)) * math.sqrt(units / (units - 1))
