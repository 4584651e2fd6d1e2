"""One option from each of several lists, under one limit: a gate for each class.

This is the multiple-choice knapsack. For a price on the limit, let an option's *excess* be its
value + price * load, less the least such sum in its list. The least sums add up to a lower
bound, and any choice within `gap` of that bound has excesses that add up to at most `gap`. So a
dynamic programme over the lists needs only those partial choices, and of them only the ones that
no other beats on both value and load. It is exact; the gap starts small and grows until it holds
the optimum.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from abstain._errors import InputError
from abstain._solve.linear import Found
from abstain._solve.tally import above
from abstain._types import Floats, Ints

MOST_STATES = 20_000_000
_HALVINGS = 50
_GROWTH = 1.3  # the number of states grows as a high power of the gap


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

    # A list plays no part until the gap reaches the excess of its second option.
    firsts = [int(extra.argmin()) for extra in excess]
    seconds = np.array([np.partition(np.append(extra, np.inf), 1)[1] for extra in excess])
    usual = np.array([loads[at] for (_, loads), at in zip(lists, firsts, strict=True)])
    gap = gap_of(best) / 2**14
    while True:
        free = (seconds <= gap + noise).nonzero()[0].tolist()
        load = float(np.delete(usual, free).sum())
        found = _within([(lists[k], excess[k]) for k in free], load, price, gap + noise)
        if found is not None:
            changed = dict(zip(free, found, strict=True))
            choice = [changed.get(k, at) for k, at in enumerate(firsts)]
            best = choice if gap_of(choice) <= gap_of(best) + noise else best
        if gap_of(best) <= gap + noise:
            return best
        gap = min(_GROWTH * gap, gap_of(best))


def _price(lists: Sequence[Floats]) -> float:
    """About the least price at which each list's own best option keeps to the limit."""
    slopes = np.concatenate([-np.diff(values) / np.diff(loads) for values, loads in lists])
    low, high = float(slopes.min()) / 2, float(slopes.max()) * 2
    settled = 0.0
    for _ in range(_HALVINGS):
        price = math.sqrt(low) * math.sqrt(high)
        best = [(each, int((each[0] + price * each[1]).argmin())) for each in lists]
        if settled + sum(each[1, at] for each, at in best) > 0:
            low, lists = price, [each[:, : at + 1] for each, at in best]
        else:
            high, lists = price, [each[:, at:] for each, at in best]
        settled += sum(each[1, 0] for each in lists if each.shape[1] == 1)
        lists = [each for each in lists if each.shape[1] > 1]
    return high


def _within(
    lists: Sequence[tuple[Floats, Floats]], load: float, price: float, gap: float
) -> list[int] | None:
    """The best choice within `gap` of the bound, from each list's options and their excesses.

    Unused room under the limit counts towards the gap too, at the price.
    """
    nears = [(extra <= gap).nonzero()[0] for _, extra in lists]
    ends = np.array(
        [options[1, near[[0, -1]]] for (options, _), near in zip(lists, nears, strict=True)]
    )
    lightest, heaviest = above(ends.reshape(-1, 2).T)[:, 1:]
    state = np.array([[0.0], [load], [0.0]])  # value, load and excess of each partial choice
    steps = []
    for step, ((options, extra), near) in enumerate(zip(lists, nears, strict=True)):
        near = near[extra[near].argsort()]
        counts = extra[near].searchsorted(gap - state[2], side="right")
        if counts.sum() > MOST_STATES:
            raise InputError(
                "A gate for each class (per_class) cannot be solved exactly for this goal on "
                "these rows: too many choices nearly tie. Use a shared gate, Costs, or ppv."
            )
        before = np.arange(len(counts)).repeat(counts)
        option = near[np.arange(len(before)) - (counts.cumsum() - counts)[before]]
        state = state[:, before] + np.vstack([options[:, option], extra[option]])
        unused = np.maximum(-state[1] - heaviest[step], 0)
        alive = ((state[1] + lightest[step] <= 0) & (state[2] + price * unused <= gap)).nonzero()[0]
        if not len(alive):
            return None
        alive = alive[_front(state[0, alive], state[1, alive])]
        state = state[:, alive]
        steps.append((before[alive], option[alive]))
    if state[1, -1] > 0:
        return None
    last, choice = -1, []
    for before, option in reversed(steps):
        choice.append(int(option[last]))
        last = int(before[last])
    return choice[::-1]
