"""One option from each of several lists, with the least value and a load of at most zero.

This is the multiple-choice knapsack. For a price on the load, let an option's *excess* be its
value + price * load, less the least such sum in its list. The least sums add up to a lower
bound, and any choice within `gap` of that bound has excesses that add up to at most `gap`. So a
dynamic programme over each half of the lists needs only those partial choices, and of them only
the ones that no other beats on both value and load. It is exact; the gap starts small and grows
until it holds the optimum.

Where too many choices nearly tie, the programme runs out of its allowance. It is then repeated on
an even spread of the partial choices. The last gap that was searched in full still holds no
choice, which proves how far from the optimum the result can be.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from abstain._solve.tally import TOLERANCE, above
from abstain._types import Floats, Ints

MOST_AT_ONCE = 2_000_000
"""Partial choices in one step of the programme. They take about 120 bytes each."""

MOST_IN_ALL, MOST_PER_OPTION = 5_000_000, 200
"""Partial choices in all the steps: so many, and more for each option. They bound the time."""

MOST_KEPT = 10_000_000
"""Partial choices that each half remembers, in 8 bytes each."""

_HALVINGS = 50
_GROWTH = 1.6  # the number of states grows as a high power of the gap

_Options = tuple[Floats, Floats]
"""The value and load of each of a list's options, by rising load, and its excess."""


class _TooManyError(Exception):
    """The programme has used up its allowance."""


@dataclass
class _Effort:
    """How many more partial choices may be made, or else how many to keep at each step."""

    left: float
    width: int | None = None


def front(values: Floats, loads: Floats) -> Ints:
    """The options that no other beats, by rising load and falling value."""
    if (loads[:-1] > loads[1:]).any():
        order = loads.argsort(kind="stable")
        return order.take(front(values.take(order), loads.take(order)))
    record = np.minimum.accumulate(values)[:-1]
    better = np.append(True, values[1:] < record - 1e-13 * np.abs(record)).nonzero()[0]
    loads = loads.take(better)
    return better.compress(np.append(loads[:-1] < loads[1:], True))


def _unbeaten(values: Floats, loads: Floats) -> Ints:
    """A few more than the front, in their own order. It spares `front` a slow, stable sort."""
    order = loads.argsort()
    values = values.take(order)
    record = np.minimum.accumulate(values)
    return np.sort(order.compress(values <= record + 1e-12 * np.abs(record)))


def pack(lists: Sequence[Floats]) -> tuple[list[int], float]:
    """An option from each `front`, and the most by which their value could exceed the least.

    Each list is 2 x options, the values and the loads. The lightest options must fit.
    """
    if sum(loads[-1] for _, loads in lists) <= 0:
        return [len(loads) - 1 for _, loads in lists], 0.0
    price = _price(lists)
    priced = [values + price * loads for values, loads in lists]
    bound = sum(sums.min() for sums in priced)
    noise = 1e-12 * sum(
        abs(values[at]) + price * abs(loads[at])
        for (values, loads), at in zip(lists, map(np.argmin, priced), strict=True)
    )
    excess = [sums - sums.min() for sums in priced]
    best = [int(sums.argmin()) for sums in priced]
    if sum(loads[at] for (_, loads), at in zip(lists, best, strict=True)) > 0:
        best = [0] * len(lists)  # rounding; the lightest options always fit

    def gap_of(choice: list[int]) -> float:
        return float(sum(values[at] for (values, _), at in zip(lists, choice, strict=True)) - bound)

    # Options beyond the first gap are never needed. Leaving them out spares every later pass.
    first_gap = max(gap_of(best), 0) + noise
    nears = [(extra <= first_gap).nonzero()[0] for extra in excess]
    excess = [extra[near] for extra, near in zip(excess, nears, strict=True)]
    firsts = [int(near[extra.argmin()]) for extra, near in zip(excess, nears, strict=True)]
    options = [each[:, near] for each, near in zip(lists, nears, strict=True)]
    # A list plays no part until the gap reaches the excess of its second option.
    seconds = np.array([np.partition(np.append(extra, np.inf), 1)[1] for extra in excess])
    usual = np.array([loads[at] for (_, loads), at in zip(lists, firsts, strict=True)])

    def improved(gap: float, effort: _Effort) -> list[int]:
        free = (seconds <= gap + noise).nonzero()[0].tolist()
        load = float(np.delete(usual, free).sum())
        found = _within([(options[k], excess[k]) for k in free], load, price, gap + noise, effort)
        if found is None:
            return best
        changed = {k: int(nears[k][at]) for k, at in zip(free, found, strict=True)}
        choice = [changed.get(k, at) for k, at in enumerate(firsts)]
        return choice if gap_of(choice) <= gap_of(best) + noise else best

    allowance = MOST_IN_ALL + MOST_PER_OPTION * sum(each.shape[1] for each in lists)
    proven, gap, effort = 0.0, gap_of(best) / 2**14, _Effort(allowance)
    with suppress(_TooManyError):
        while True:
            best = improved(gap, effort)
            if gap_of(best) <= gap + noise:
                return best, 0.0
            proven = gap
            gap = gap_of(best) if gap_of(best) < _GROWTH**2 * gap else _GROWTH * gap
    for _ in range(2):  # the first pass narrows the second
        gap = gap_of(best)
        sizes = [int((extra <= gap + noise).sum()) for extra in excess]
        steps = sum(size for size in sizes if size > 1) or 1
        width = min(min(allowance / 4, MOST_KEPT) // steps, MOST_AT_ONCE // max(sizes))
        best = improved(gap, _Effort(math.inf, max(int(width), 1)))
    unproven = gap_of(best) - proven
    return best, unproven if unproven > noise * TOLERANCE / 1e-12 else 0.0


def _price(lists: Sequence[Floats]) -> float:
    """About the least price at which each list's own best option keeps to the limit."""
    slopes = np.concatenate([-np.diff(values) / np.diff(loads) for values, loads in lists])
    low, high = float(slopes.min()) / 2, float(slopes.max()) * 2
    fixed_load = 0.0
    for _ in range(_HALVINGS):
        price = math.sqrt(low) * math.sqrt(high)
        best = [(each, int((each[0] + price * each[1]).argmin())) for each in lists]
        if fixed_load + sum(each[1, at] for each, at in best) > 0:
            low, lists = price, [each[:, : at + 1] for each, at in best]
        else:
            high, lists = price, [each[:, at:] for each, at in best]
        fixed_load += sum(each[1, 0] for each in lists if each.shape[1] == 1)
        lists = [each for each in lists if each.shape[1] > 1]
    return high


def _within(
    lists: Sequence[_Options], load: float, price: float, gap: float, effort: _Effort
) -> list[int] | None:
    """A choice that fits with `load` besides, and the best if any is within `gap` of the bound.

    Each half of the lists is combined on its own, which makes far fewer partial choices. Each of
    the first half's is then paired with the heaviest of the second's that fits.
    """
    nears = [(extra <= gap).nonzero()[0] for _, extra in lists]
    lists = [(each[:, near], extra[near]) for (each, extra), near in zip(lists, nears, strict=True)]
    halves = lists[: len(lists) // 2], lists[len(lists) // 2 :]
    first, second = (_Partial(*order, load, price, gap, effort) for order in (halves, halves[::-1]))
    mates = second.loads.searchsorted(-load - first.loads, side="right") - 1
    mates = mates[mates >= 0]
    if not len(mates):  # those that have a mate come first
        return None
    values = first.values[: len(mates)] + second.values[mates]
    best = front(values, first.loads[: len(mates)] + second.loads[mates])[-1]
    choice = first.choice(best) + second.choice(mates[best])
    return [int(near[at]) for near, at in zip(nears, choice, strict=True)]


class _Partial:
    """The front of the choices from `lists` that `others` might complete within the gap.

    Unused room under the limit counts towards the gap too, at the price.
    """

    def __init__(
        self,
        lists: Sequence[_Options],
        others: Sequence[_Options],
        load: float,
        price: float,
        gap: float,
        effort: _Effort,
    ) -> None:
        ends = np.array([options[1, [0, -1]] for options, _ in (*lists, *others)])
        lightest, heaviest = above(ends.reshape(-1, 2).T)[:, 1:] + load
        state = np.zeros((3, 1))  # the value, load and excess of each partial choice
        self.steps: list[tuple[Ints, Ints]] = []
        kept = 0
        for step, (options, extra) in enumerate(lists):
            order = extra.argsort()
            counts = extra[order].searchsorted(gap - state[2], side="right")
            count = counts.sum()
            effort.left -= count
            if not effort.width and (count > MOST_AT_ONCE or kept > MOST_KEPT or effort.left < 0):
                raise _TooManyError
            before = np.arange(len(counts)).repeat(counts)
            option = order[np.arange(len(before)) - (counts.cumsum() - counts)[before]]
            state = state.take(before, axis=1) + np.vstack([options, extra]).take(option, axis=1)
            unused = np.maximum(-state[1] - heaviest[step], 0)
            fits = state[1] + lightest[step] <= 0
            alive = (fits & (state[2] + price * unused <= gap)).nonzero()[0]
            if len(alive):
                alive = alive[_unbeaten(*state[:2].take(alive, axis=1))]
                alive = alive[front(*state[:2].take(alive, axis=1))]
            if effort.width and len(alive) > effort.width:
                alive = alive[_spread(state[2, alive], effort.width)]
            state, kept = state.take(alive, axis=1), kept + len(alive)
            self.steps.append((before[alive].astype(np.int32), option[alive].astype(np.int32)))
        self.values, self.loads = state[:2]

    def choice(self, at: int) -> list[int]:
        """The option from each list that makes up one of the front."""
        choice = []
        for before, option in reversed(self.steps):
            choice.append(int(option[at]))
            at = before[at]
        return choice[::-1]


def _spread(excess: Floats, count: int) -> Ints:
    """From each of at most `count` runs of equal length, the place with the least excess."""
    length = -(-len(excess) // count)
    runs = np.pad(excess, (0, -len(excess) % length), constant_values=np.inf).reshape(-1, length)
    places: Ints = runs.argmin(axis=1) + length * np.arange(len(runs))
    return places
