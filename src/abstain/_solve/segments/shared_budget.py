"""A window for each segment, at the least cost under one limit on all their abstentions.

A segment's window (i, j) costs a[i] + b[j] and abstains on W[j] - W[i], so this is a knapsack
whose lists are too long to write down. Put a price on abstention, and let a window's *excess* be
its priced cost less the least in its segment. The least priced costs give a lower bound, and a
choice within `gap` of that bound has only windows whose excess is at most `gap`. Those are few,
and `packing` chooses among them exactly.

The least cost per answered row follows by Dinkelbach's iteration: at a ratio r, it is the same
problem with r as the price of abstaining.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from abstain._solve.families.packing import front, pack
from abstain._solve.tally import TOLERANCE, Cuts, Tally, above, below
from abstain._solve.window.pairs import least_pair
from abstain._solve.window.total_cost import capped, cost_halves, least_total_cost
from abstain._types import Floats, Ints

FIRST_WINDOWS, MOST_WINDOWS, PER_CUT = 100_000, 4_000_000, 2
"""How many windows are looked at in a first attempt and at the most, and more for each cut."""


class Shared(NamedTuple):
    """Each segment's cuts. No others are better by more than `gap`, so 0 means the optimum."""

    cuts: list[Cuts]
    gap: float = 0.0


def least_total(tallies: Sequence[Tally], room: float) -> Shared:
    """The least total cost, abstaining on a weight of at most `room`."""
    return _cheapest(tallies, [tally.costs[2] for tally in tallies], room, exactly=True)


def least_per_answer(
    tallies: Sequence[Tally], room: float, besides: tuple[float, float] = (0.0, 0.0)
) -> Shared:
    """The least cost per answered row. `besides` is the cost and weight of other answers."""

    def totals(cuts: Sequence[Cuts]) -> tuple[float, float]:
        cost, answered = besides
        for tally, (i, j) in zip(tallies, cuts, strict=True):
            cost += float(tally.costs[0, :i].sum() + tally.costs[1, j:].sum())
            answered += float(tally.sums[:2, :i].sum() + tally.sums[:2, j:].sum())
        return (cost / answered if answered else np.inf), answered

    best = found = Shared([least_total_cost(t.costs, t.weight, 0) for t in tallies])
    ratio, whole = totals(best.cuts)
    for exactly in (False, True):  # the bound's own choice gets close at little expense
        while True:
            # Just over the ratio, so that a tie goes to the least abstention.
            reviews = [ratio * (1 + TOLERANCE / 10) * tally.weight for tally in tallies]
            found, before = _cheapest(tallies, reviews, room, exactly), ratio
            new = totals(found.cuts)[0]
            if new <= ratio * (1 + TOLERANCE):
                best, ratio = found, new
            if new >= before * (1 - TOLERANCE):
                break
    return Shared(best.cuts, found.gap and min(found.gap / max(whole - room, 1e-300), ratio))


class _Segment:
    """The cuts that a best window can have, whatever the budget."""

    def __init__(self, costs: Floats, weight: Floats, threshold: int) -> None:
        # A window's outer groups cost more to answer than to abstain on, or it could be narrower.
        is_lower = np.append(costs[0] > costs[2], False)
        is_upper = np.append(False, costs[1] > costs[2])
        is_lower[threshold] = is_upper[threshold] = True
        self.cuts = cuts = (is_lower | is_upper).nonzero()[0]
        self.threshold = int(cuts.searchsorted(threshold))
        a, b = cost_halves(costs)
        self.a = np.where(is_lower, a, np.inf)[cuts]
        self.b = np.where(is_upper, b, np.inf)[cuts]
        self.weight = below(weight)[cuts]

    def priced(self, price: float) -> tuple[Floats, Floats]:
        return self.a - price * self.weight, self.b + price * self.weight

    def best(self, price: float) -> Cuts:
        return least_pair(*self.priced(price))

    def totals(self, i: Ints | int, j: Ints | int) -> Floats:
        """The cost and the abstention of windows."""
        return np.array([self.a[i] + self.b[j], self.weight[j] - self.weight[i]])

    def end_excess(self, price: float) -> tuple[Floats, Floats]:
        """For each cut, the least excess of a window that starts there, and that ends there."""
        a, b = self.priced(price)
        ending = np.minimum.accumulate(a) + b
        return a + np.minimum.accumulate(b[::-1])[::-1] - ending.min(), ending - ending.min()

    def options(self, i: Ints, j: Ints, price: float, gap: float, known: Cuts) -> Ints:
        """2 x options: the front of the windows on these ends within the gap, and two that fit."""
        a, b = self.priced(price)
        sums = np.where(i[:, None] <= j, a[i][:, None] + b[j], np.inf)
        first, second = (sums <= (np.minimum.accumulate(a) + b).min() + gap).nonzero()
        pairs = np.column_stack([(self.threshold,) * 2, known, [i[first], j[second]]])
        return pairs[:, front(*self.totals(*pairs))]


def _cheapest(
    tallies: Sequence[Tally], reviews: Sequence[Floats], room: float, exactly: bool
) -> Shared:
    by_cut = [below(tally.costs[0]) + above(tally.costs[1]) for tally in tallies]
    known, thresholds = sum(c.min() for c in by_cut), [int(c.argmin()) for c in by_cut]
    if not known or room <= 0:
        return Shared([(cut, cut) for cut in thresholds])
    segments = [
        _Segment(capped(np.vstack([tally.costs[:2], review]), known), tally.weight, cut)
        for tally, review, cut in zip(tallies, reviews, thresholds, strict=True)
    ]
    price, bound, best = _bound(segments, room)
    gap = 0.0
    if exactly:
        best, gap = _closed(segments, room, price, bound, best, 1e-11 * (known + price * room))
    pairs = zip(segments, best, strict=True)
    return Shared([(int(own.cuts[i]), int(own.cuts[j])) for own, (i, j) in pairs], gap)


def _totals(segments: Sequence[_Segment], choice: Sequence[Cuts]) -> Floats:
    pairs = zip(segments, choice, strict=True)
    return np.sum([segment.totals(*cuts) for segment, cuts in pairs], axis=0)  # type: ignore[no-any-return]


def _bound(segments: Sequence[_Segment], room: float) -> tuple[float, float, list[Cuts]]:
    """The price that gives the highest lower bound, that bound, and a choice that fits.

    The next price is the one at which the last choice that fits and the last that does not tie.
    """
    fitting = [(segment.threshold, segment.threshold) for segment in segments]
    price, light, heavy = 0.0, _totals(segments, fitting), None
    while True:
        choice = [segment.best(price) for segment in segments]
        cost, load = found = _totals(segments, choice)
        is_new = cost + price * load < (light[0] + price * light[1]) * (1 - 1e-12)
        if not is_new or (heavy is None and load <= room):
            return price, cost + price * (load - room), choice if load <= room else fitting
        if load <= room:
            light, fitting = found, choice
        else:
            heavy = found
        assert heavy is not None
        before, price = price, max((light[0] - heavy[0]) / (heavy[1] - light[1]), 0.0)
        if price == before:  # rounding
            return price, cost + price * (load - room), fitting


def _closed(
    segments: Sequence[_Segment],
    room: float,
    price: float,
    bound: float,
    best: list[Cuts],
    noise: float,
) -> tuple[list[Cuts], float]:
    """The best choice, from one that fits, and the most by which it could be bettered."""
    excess = [segment.end_excess(price) for segment in segments]
    cuts, floor = sum(len(segment.cuts) for segment in segments), bound
    for most in (FIRST_WINDOWS + PER_CUT * cuts, MOST_WINDOWS + PER_CUT * cuts):
        gap = max(float(_totals(segments, best)[0]) - bound, 0.0)
        while True:
            ends = [[(side <= gap + noise).nonzero()[0] for side in each] for each in excess]
            count = sum(len(i) * len(j) for i, j in ends)
            if count <= most or gap < noise:
                break
            gap /= 2
        step = int(np.ceil((count / most) ** 0.5))  # over 1 only if that many tie exactly
        options = [
            segment.options(i[::step], j[::step], price, gap + noise, own)
            for segment, (i, j), own in zip(segments, ends, best, strict=True)
        ]
        lists = [segment.totals(*own) for segment, own in zip(segments, options, strict=True)]
        places, unproven = pack([*lists, np.array([[0.0], [-room]])])
        best = [(own[0, at], own[1, at]) for own, at in zip(options, places, strict=False)]
        cost = float(_totals(segments, best)[0])
        floor = max(floor, min(cost - unproven, bound + gap) if step == 1 else bound)
        if cost - floor <= 2 * noise:
            return best, 0.0
        if unproven:  # a longer list would fare no better
            break
    return best, cost - floor
