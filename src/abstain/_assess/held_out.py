"""Results on held-out rows, kept row by row so that two rules can be compared in pairs.

The rows' influences give the noise in measuring the folds' rules. The rule that is fitted on all
the rows differs from them about as much as they differ from each other, so the variance between
them is added.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce
from operator import add

import numpy as np

from abstain._assess.evaluate import measure
from abstain._assess.figures import AMOUNTS, MEASURES
from abstain._assess.influence import Influences, Part, student
from abstain._assess.intervals import Interval
from abstain._assess.measures import Evaluation
from abstain._assess.outcomes import outcomes_of
from abstain._backends.ops import ABSTAIN
from abstain._goals.costs import Costs
from abstain._rows.base import Rows
from abstain._rows.in_memory import MemoryRows
from abstain._types import Floats, Ints

MOST_COMPARED = 10
"""How many folds' rules are run on all the rows, to see how much they differ."""

OVERLAP = 1.5
"""Raises the variance of a saving, because the rows on which two rules differ also fitted both in
the other folds. In simulation, 95% intervals without it held the truth about 90% of the time."""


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
        self._influences = Influences(rows, parts, costs, groups)
        each = (outcomes_of([rule], rows.take(where), costs)[0] for where, rule in parts)
        grouped = None if groups is None else self._influences
        outcomes = replace(reduce(add, each), grouped=grouped)
        super().__init__(parts[0].rule, outcomes, costs, confidence)

    @cached_property
    def intervals(self) -> dict[str, Interval | None]:
        """An approximate two-sided interval for each measure, by name."""
        return {
            name: self._figures.noisier(self._design_effect(name)).interval(name, self.confidence)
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
        change = self._influences.by_unit(other._influence(measure) - self._influence(measure))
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
        quantile = student(len(change), confidence)
        reach = quantile * math.sqrt(variance)
        saving = theirs - mine
        # Either rule may have escaped an error that is dearer than any that set them apart.
        loss, gain = (
            -math.log((1 - confidence) / 2) * escaped if escaped > 1.5 * seen else 0.0
            for escaped, seen in (
                (self._escaped(other, measure), -change.min()),
                (other._escaped(self, measure), change.max()),
            )
        )
        low, high = saving - math.hypot(reach, loss), saving + math.hypot(reach, gain)
        if self.pending and measure != "mean_length":  # a length needs no label
            arrived, least, most = self._settled_savings(other, measure)
            below, above = (quantile * math.sqrt(each @ each) for each in (least, most))
            low = min(low, arrived + float(least.sum()) - math.hypot(reach, loss, below))
            high = max(high, arrived + float(most.sum()) + math.hypot(reach, gain, above))
        return saving, (low, high)

    def _settled_savings(self, other: HeldOut, measure: str) -> tuple[float, Floats, Floats]:
        """The arrived labels' part of a saving, and the least and most that each unit may add."""
        log = self._rows.log
        assert log is not None
        chosen = replace(self._rows, log=None, weight=log.weight * log.drawn)

        def parts(side: HeldOut, assumed: int | None = None) -> Floats:
            whole = replace(side._influences, rows=chosen, assumed=assumed, is_centred=False)
            return side._figures.influence(measure, whole)

        mine, theirs = (
            np.array([parts(side, k) for k in range(len(side._rule._judging.wrong))])
            for side in (self, other)
        )
        if chosen.truth.ndim == 1 and self._rule._judging.per_class is None:
            saved = theirs - mine
        else:  # one label can be right for one rule and wrong for the other
            saved = np.array([theirs.min(0) - mine.max(0), theirs.max(0) - mine.min(0)])
        least, most = (
            self._influences.by_unit(end(saved, 0) * log.pending) for end in (np.min, np.max)
        )
        return float((parts(other) - parts(self)) @ ~log.pending), least, most

    def _escaped(self, other: HeldOut, measure: str) -> float:
        """What one more dear error would add to a measure, on a row that `other` treats unlike."""
        if measure not in AMOUNTS or measure == "mean_length":
            return 0.0
        done, instead_done = self._influences.by_row, other._influences.by_row
        row, weight, action = done.row, done.weight, done.action
        theirs = np.empty(len(self._rows), np.intp)
        theirs[instead_done.row] = instead_done.action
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
        sampling = self._influences.design_effect(influence, self.confidence)
        alone = float(influence @ influence)
        if not alone:
            return sampling
        return sampling + _variance(self._by_rule(measure)) / alone

    def _by_rule(self, measure: str) -> Floats:
        """The measure of each fold's rule on all the rows, so that only the rule varies."""
        return np.array([getattr(each, measure) for each in self._on_all_rows], dtype=np.float64)

    @cached_property
    def _on_all_rows(self) -> list[Evaluation]:
        return measure([rule for _, rule in self._parts[:MOST_COMPARED]], self._rows, self._costs)

    def _influence(self, measure: str) -> Floats:
        return self._figures.influence(measure, self._influences)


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
    every = np.arange(len(rows))
    first, second = (
        HeldOut(rows, [Part(every, side._rule)], own._costs, own.confidence, rows.groups)
        for side in (own, other)
    )
    saving = first._saving(second, by, own.confidence)
    return saving and saving[1]


def _variance(values: Floats) -> float:
    """The variance of the values that are defined."""
    known = values[~np.isnan(values)]
    return float(known.var(ddof=1)) if len(known) > 1 else 0.0
