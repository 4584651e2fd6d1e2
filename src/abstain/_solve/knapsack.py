"""One option from each of several lists, under one limit: a gate for each class.

This is the multiple-choice knapsack. For a price on the limit, let an option's *excess* be its
value + price * load, less the least such sum in its list. The least sums add up to a lower
bound, and any choice within `gap` of that bound has excesses that add up to at most `gap`. So a
dynamic programme over the lists needs only those partial choices, and of them only the ones that
no other beats on both value and load. It is exact; the gap starts small and grows until it holds
the optimum.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from abstain._errors import InputError
from abstain._solve.linear import Found
from abstain._types import Floats, Ints

MOST_STATES = 20_000_000
_HALVINGS = 50


class Knapsack:
    """A `Family`. Each list is 5 x options: the totals that each option adds."""

    def __init__(self, lists: Sequence[Floats]) -> None:
        self.lists = lists

    def least(self, value: Floats, limit: Floats, tie: Floats) -> Found[list[int]] | None:
        """Ties go to the least load, which is the order of `tie` for every goal."""
        pairs = [np.array([value, limit]) @ options for options in self.lists]
        fronts = [_front(*pair) for pair in pairs]
        kept = [pair[:, front] for pair, front in zip(pairs, fronts, strict=True)]
        if sum(loads[0] for _, loads in kept) > 0:
            return None
        choice = [int(front[at]) for front, at in zip(fronts, _pack(kept), strict=True)]
        totals = np.sum([part[:, at] for part, at in zip(self.lists, choice, strict=True)], axis=0)
        return Found(choice, totals)


def _front(values: Floats, loads: Floats) -> Ints:
    """The options that no other beats, by rising load and falling value."""
    order = loads.argsort(kind="stable")
    ordered = values[order]
    record = np.minimum.accumulate(ordered)[:-1]
    order = order[np.append(True, ordered[1:] < record - 1e-13 * np.abs(record))]
    return order[np.append(loads[order[:-1]] < loads[order[1:]], True)]  # type: ignore[no-any-return]


def _pack(lists: Sequence[Floats]) -> list[int]:
    if sum(loads[-1] for _, loads in lists) <= 0:
        return [len(loads) - 1 for _, loads in lists]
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

    gap = gap_of(best) / 256
    while True:
        found = _within(lists, excess, gap + noise)
        if found is not None and gap_of(found) <= gap_of(best) + noise:
            best = found
        if gap_of(best) <= gap + noise:
            return best
        gap = min(2 * gap, gap_of(best))


def _price(lists: Sequence[Floats]) -> float:
    """About the least price at which each list's own best option keeps to the limit."""
    slopes = np.concatenate([-np.diff(values) / np.diff(loads) for values, loads in lists])
    low, high = float(slopes.min()) / 2, float(slopes.max()) * 2
    for _ in range(_HALVINGS):
        price = np.sqrt(low) * np.sqrt(high)
        load = sum(loads[(values + price * loads).argmin()] for values, loads in lists)
        low, high = (price, high) if load > 0 else (low, price)
    return high


def _within(lists: Sequence[Floats], excess: Sequence[Floats], gap: float) -> list[int] | None:
    """The best choice among those whose excesses add up to at most `gap`."""
    state = np.zeros((3, 1))  # value, load and excess of each partial choice
    steps = []
    for options, extra in zip(lists, excess, strict=True):
        near = (extra <= gap).nonzero()[0]
        if state.shape[1] * len(near) > MOST_STATES:
            raise InputError(
                "A gate for each class (per_class) cannot be solved exactly for this goal on "
                "these rows: too many choices nearly tie. Use a shared gate, Costs, or ppv."
            )
        before, at = (state[2, :, None] + extra[near] <= gap).nonzero()
        option = near[at]
        state = state[:, before] + np.vstack([options[:, option], extra[option]])
        front = _front(state[0], state[1])
        state = state[:, front]
        steps.append((before[front], option[front]))
    last = int(np.count_nonzero(state[1] <= 0)) - 1
    if last < 0:
        return None
    choice = []
    for before, option in reversed(steps):
        choice.append(int(option[last]))
        last = int(before[last])
    return choice[::-1]
