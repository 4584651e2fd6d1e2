"""What one rule saves over another on the same rows, of which only some may have a label.

Before its label is known, a row's saving lies between a least and a most, which are equal where
the rules agree. Those need no label, so they are summed over all rows. The labels only say how far
between the two the truth lies. That share is estimated for each way of disagreeing, with a beta
interval that allows for one more row at either end, and is Clopper and Pearson's on plain rows. The
intervals are joined by adding their squared half-widths (Zou and Donner's MOVER).
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from abstain._assess.influence import Influences, Part
from abstain._assess.intervals import Interval
from abstain._goals.costs import Costs
from abstain._rows.in_memory import MemoryRows
from abstain._rules.interface import Policy
from abstain._types import Bools, Floats, added_up

_MOST_UNSEEN = 0.1
"""The part of the stakes that may lack any label, before the saving counts as unknown."""


class Saving(NamedTuple):
    """The saving for each row, how many rows the rules differ on, and how many have a label."""

    value: float | None
    interval: Interval
    disagreements: int
    labelled: int


class Side(NamedTuple):
    """A rule, and the rows as it reads them."""

    rule: Policy
    rows: MemoryRows

    def costs_by_class(self, costs: Costs | None) -> Iterator[Floats]:
        """What each row would cost if it were of each class in turn."""
        judging, cases = self.rule._judging, self.rows.cases
        prices, columns = judging.prices(costs), judging.columns(cases)
        draws = [(chance, member._actions(cases)) for chance, member in self.rule._members]
        for index, by_action in enumerate(prices.matrix):
            total = np.zeros(len(cases))
            for chance, actions in draws:
                if prices.columns:
                    total += chance * prices.of_actions(
                        np.full(len(cases), index), actions, columns
                    )
                else:
                    total += chance * by_action[actions]
            yield total

    def influences(self, costs: Costs | None) -> Influences:
        whole = Part(np.arange(len(self.rows)), self.rule)
        return Influences(self.rows, [whole], costs, self.rows.groups)

    def weighted_costs(self, costs: Costs | None) -> Floats:
        """Each row's cost times the weight of its label."""
        done = self.influences(costs).by_row
        return added_up(done.row, done.weight * done.cost, len(self.rows))

    @property
    def kinds(self) -> Floats:
        """For each row, 0 for an abstention, 1 for the first answer and 2 for any other."""
        return np.minimum(self.rule._members[0][1]._actions(self.rows.cases), 1) + 1.0


def saving_of(new: Side, old: Side, costs: Costs | None, confidence: float) -> Saving:
    """The mean cost of `old`, less that of `new`."""
    from scipy.special import ndtri

    rows, tail = new.rows, (1 - confidence) / 2
    own, weight = rows.own_weight(), rows.full_weight() * (old.rows.full_weight() > 0)
    drawn = rows.log.drawn if rows.log else np.ones(len(rows))
    is_labelled = weight > 0
    least, most = _range(new, old, costs)
    span = most - least
    saved = old.weighted_costs(costs) - new.weighted_costs(costs)
    saved = np.divide(saved, weight, out=np.zeros(len(rows)), where=is_labelled)
    position = np.divide(saved - least, span, out=np.zeros(len(rows)), where=span > 0).clip(0, 1)

    expected, squares, unseen = least.copy(), np.zeros(2), 0.0
    kinds = 3 * new.kinds + old.kinds
    for kind in np.unique(kinds[span * own > 0]):
        cell = (kinds == kind) & (span * own > 0)
        stakes, known = (span * own)[cell], is_labelled[cell]
        if known.any():
            share = float(np.average(position[cell], weights=(span * weight)[cell]))
        else:
            share, unseen = 0.5, unseen + stakes.sum()
        usual = drawn[cell].max() if drawn[cell].all() else max(drawn.max(), 1.0)
        one_more = usual * float(stakes @ stakes) / stakes.sum()
        chosen = stakes * drawn[cell]
        high = _highest(position[cell], known, chosen, one_more, tail)
        low = 1 - _highest(1 - position[cell], known, chosen, one_more, tail)
        squares += (stakes.sum() * np.array([share - low, high - share])) ** 2
        expected[cell] += share * span[cell]

    total = own.sum()
    mean = float(own @ expected / total)
    variance = np.sum((own * (expected - mean)) ** 2)
    if new.rule != old.rule:
        variance += _one_more_dear_row(new, costs) ** 2
    squares += ndtri(tail) ** 2 * variance
    if rows.groups is not None:
        squares *= new.influences(costs).design_effect(weight * (saved - mean), confidence)
    below, above = (np.sqrt(squares) / total).tolist()
    differs = ((span > 0) | (least != 0)) & (own > 0)
    value = mean if unseen <= _MOST_UNSEEN * float(span @ own) else None
    counts = int(differs.sum()), int((differs & is_labelled).sum())
    return Saving(value, (mean - below, mean + above), *counts)


def _one_more_dear_row(side: Side, costs: Costs | None) -> float:
    """What an error would cost on a row drawn in proportion to that cost.

    Where errors are rare, the rows may hold none of the dear disagreements that decide a saving.
    """
    stakes = _extremes(side.costs_by_class(costs))[1] * side.rows.own_weight()
    return float(stakes @ stakes / stakes.sum()) if stakes.any() else 0.0


def _range(new: Side, old: Side, costs: Costs | None) -> tuple[Floats, Floats]:
    """The least and the most that each row can save."""
    judging = new.rule._judging
    share_a_class = (
        judging == old.rule._judging
        and judging.per_class is None
        and new.rows.truth.ndim == 1
        and new.rows.label_columns == old.rows.label_columns
    )
    ours, theirs = new.costs_by_class(costs), old.costs_by_class(costs)
    if share_a_class:
        return _extremes(before - after for before, after in zip(theirs, ours, strict=True))
    our_least, our_most = _extremes(ours)
    their_least, their_most = _extremes(theirs)
    alike = _are_alike(new, old)
    return np.where(alike, 0, their_least - our_most), np.where(alike, 0, their_most - our_least)


def _are_alike(new: Side, old: Side) -> Bools:
    """The rows on which two rules are known to give one list, or both to abstain."""
    ours, theirs = (side.rule._judging.answers(side.rows.cases) for side in (new, old))
    is_one_task = new.rule.labels == old.rule.labels
    is_one_task &= new.rows.label_columns == old.rows.label_columns
    if ours is None or theirs is None or not is_one_task:
        return np.zeros(len(new.rows), dtype=bool)
    both_abstain = (new.kinds == 0) & (old.kinds == 0)
    both_answer = (new.kinds > 0) & (old.kinds > 0)
    alike: Bools = both_abstain | (both_answer & (ours == theirs).all(axis=1))
    return alike


def _extremes(values: Iterator[Floats]) -> tuple[Floats, Floats]:
    least = most = next(values)
    for each in values:
        least, most = np.minimum(least, each), np.maximum(most, each)
    return least, most


def _highest(position: Floats, known: Bools, weight: Floats, one_more: float, tail: float) -> float:
    """An upper limit on a weighted mean within [0, 1]. A label that has not come counts as 1."""
    from scipy.special import betaincinv

    position = np.append(np.where(known, position, 1.0), 1.0)
    weight = np.append(weight, one_more)
    mean = float(np.average(position, weights=weight))
    variance = float(np.sum((weight * (position - mean)) ** 2)) / weight.sum() ** 2
    if mean > 1 - 1e-9:
        return 1.0
    rows = mean * (1 - mean) / variance
    return float(betaincinv(mean * rows, (1 - mean) * rows, 1 - tail))
