"""The exact optimum without putting every row in order.

Solve on a tally of bins: cuts at their edges give an objective that can be achieved. A cut inside
a bin can do no better than if all the bin's rows were answered, and answered for free. Only bins
whose bound reaches the achieved objective, ties included, are *undecided*; they are split and
the question is asked again. At the end the solver sees every cut that could win or tie, with
the true scores on both sides, so it returns what it would after a full sort.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from abstain._goals.limits import Budget, Goal, Target, budget_of, seeks_total_cost
from abstain._solve.tally import TOLERANCE, Tally, above, below
from abstain._solve.window.boxes import Halves
from abstain._solve.window.exact import solve
from abstain._solve.window.limited import best_within, rivals, unbudgeted
from abstain._solve.window.pairs import range_minima
from abstain._solve.window.per_answer import Answers
from abstain._solve.window.target import Conditions, meeting
from abstain._solve.window.total_cost import capped, window_cost
from abstain._types import Bools, Floats

_SLACK = 1 + 4 * TOLERANCE  # wider than the solvers' own, so that rounding cannot close a tie


def to_open(tally: Tally, goals: Sequence[Goal], lower_is_positive: bool = False) -> Bools:
    """The bins that are undecided for any of the goals."""
    rising = tally.positive_high(lower_is_positive)
    opened: Bools = np.logical_or.reduce([undecided(rising, goal) for goal in goals])
    return opened[::-1] if lower_is_positive else opened


def covering(opened: Bools, size: Floats, most: int) -> list[tuple[int, int]]:
    """At most so many runs of groups that cover the opened ones, leaving out the largest gaps."""
    edges = np.diff(opened, prepend=False, append=False).nonzero()[0]
    starts, stops = edges[::2], edges[1::2]
    before = below(size)
    gaps = before[starts[1:]] - before[stops[:-1]]
    kept = np.sort(np.argsort(-gaps)[: most - 1])
    kept = kept[gaps[kept] > size[opened].sum() / 4]
    return list(zip([starts[0], *starts[kept + 1]], [*stops[kept], stops[-1]], strict=True))


def undecided(tally: Tally, goal: Goal, at_once: bool = False) -> Bools:
    """The bins that could hold or border a cut of the best window.

    Some targets are decided in stages. `at_once` is for a tally that has the best threshold
    among its cuts, and gives the bins of all the stages after that.
    """
    is_bin = tally.low < tally.high
    if not is_bin.any():
        return is_bin
    if isinstance(goal, Budget) and not goal.max_abstention:
        return is_bin & _for_one_threshold(tally)
    places = _Places(tally, is_bin)
    if isinstance(goal, Target):
        return _for_target(tally, goal, places, at_once)

    cuts = solve(tally, goal)
    costs, weight = places.tally.costs, places.tally.weight
    if seeks_total_cost(goal):
        known = window_cost(tally.costs, cuts)
        costs = capped(costs, known)
        negative, positive, abstained = below(costs[0]), above(costs[1]), below(costs[2])
        limit = known * _SLACK + 1e-13 * abstained[-1]
        a, b = negative[:-1] - abstained[1:], abstained[:-1] + positive[1:] - limit
        alone = negative[:-1] + positive[1:] - limit
    else:
        ratio = Answers.of(tally.costs, tally.weight).ratio(cuts) * _SLACK
        a, b = Answers.of(costs, weight).hopeful().halves(ratio)
        alone = a + b + ratio * weight
    return places.reaching(a, b, alone, budget_of(goal) * float(weight.sum()))


def _for_one_threshold(tally: Tally) -> Bools:
    """Every fit also needs the best single threshold, which takes no search over pairs."""
    negative, positive = below(tally.costs[0]), above(tally.costs[1])
    hopeful: Bools = negative[:-1] + positive[1:] <= (negative + positive).min() * _SLACK
    return hopeful


def _for_target(tally: Tally, target: Target, places: _Places, at_once: bool) -> Bools:
    if target.improvement is not None and not at_once:  # the limit rests on the best threshold
        baseline = undecided(tally, Budget(0))
        if baseline.any():
            return baseline
    exact, hopeful = Conditions(tally, target), Conditions(places.tally, target, hopeful=True)
    if target._extras:
        cuts = best_within(tally, target)
        a, b, caps = rivals(places.tally, target, tally, cuts)
        halves = Halves(*(np.where(places.possible, half, np.inf) for half in (a, b)))
        opened = places.bins(halves.reaching(caps, places.possible & places.real))
    else:
        cuts = meeting(exact)
        a, b = hopeful.halves(_SLACK)
        alone = a + b + (exact.ratio() or 0.0) * places.tally.weight
        i, j = cuts or (0, len(tally))
        opened = places.reaching(a, b, alone, float(tally.weight[i:j].sum()))
    if cuts is None and (at_once or not opened.any()):  # the error tells the best to be had
        looser = unbudgeted(target)
        if looser:
            return opened | _for_target(tally, looser, places, at_once)
        for name in target._limits:
            opened |= places.bins(hopeful.shortfalls(name) < exact.shortfalls(name).min())
    return opened


class _Places:
    """Where a cut can be: in a bin, or in an empty group that marks a cut beside no bin."""

    def __init__(self, tally: Tally, is_bin: Bools) -> None:
        bare = (~np.append(is_bin, False) & ~np.append(False, is_bin)).nonzero()[0]
        self.is_bin = is_bin
        self.real = np.insert(np.ones(len(tally), dtype=bool), bare, False)
        self.possible = np.insert(is_bin, bare, True)
        unused = np.zeros(len(self.real))
        self.tally = Tally(unused, unused, np.insert(tally.sums, bare, 0.0, axis=1))

    def bins(self, marked: Bools) -> Bools:
        """The bins among the marked places, as a mask of the original groups."""
        bins: Bools = marked[self.real] & self.is_bin
        return bins

    def reaching(self, a: Floats, b: Floats, alone: Floats, budget: float) -> Bools:
        """The bins g with alone[g] <= 0, or in a pair g < h with a[g] + b[h] <= 0.

        `alone` is the bound when both cuts lie in one place. At most `budget` may lie strictly
        between the two places of a pair.
        """
        a, b = np.where(self.possible, a, np.inf), np.where(self.possible, b, np.inf)
        edges = below(self.tally.weight)
        if budget * _SLACK >= edges[-1]:
            best_before = np.append(np.inf, np.minimum.accumulate(a)[:-1])
            best_after = np.append(np.minimum.accumulate(b[::-1])[::-1][1:], np.inf)
        else:
            reach = budget * _SLACK + 1e-13 * edges[-1]
            place = np.arange(len(a))
            first = edges[1:].searchsorted(edges[:-1] - reach)
            last = edges[:-1].searchsorted(edges[1:] + reach, side="right") - 1
            best_before = range_minima(a, first, place - 1)
            best_after = range_minima(b, place + 1, last)
        return self.bins((alone <= 0) | (best_before + b <= 0) | (a + best_after <= 0))
