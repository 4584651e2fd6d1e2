"""One option from each of several lists, under one limit: a gate for each class.

This is the multiple-choice knapsack. For a price on the limit, let an option's *excess* be its
value + price * load, less the least such sum in its list. The least sums add up to a lower
bound, and any choice within `gap` of that bound has excesses that add up to at most `gap`. So a
dynamic programme over each half of the lists needs only those partial choices, and of them only
the ones that no other beats on both value and load. It is exact; the gap starts small and grows
until it holds the optimum.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from abstain._errors import InputError
from abstain._solve.families.linear import ABSTAINED, ANSWERED, Found
from abstain._solve.families.listed import Listed
from abstain._solve.tally import TOLERANCE, above
from abstain._types import Bools, Floats, Ints

MOST_STATES = 20_000_000
_HALVINGS = 50
_GROWTH = 1.6  # the number of states grows as a high power of the gap

_Options = tuple[Floats, Floats]
"""The value and load of each of a list's options, by rising load, and its excess."""


class Knapsack:
    """A `Family` under one limit. Each list is totals x options: what each option adds."""

    def __init__(self, lists: Sequence[Floats]) -> None:
        self.lists = lists

    def least(
        self, keys: Sequence[Floats], limits: Sequence[Floats], answering: bool = False
    ) -> Found[list[int]] | None:
        """Ties go to the least load, or to the least abstention if that is the next key."""
        if answering:
            return self._answering(keys, limits)
        if len(limits) > 1:  # only beside a budget of zero, which leaves nothing to share out
            return self._never_abstaining(keys, limits)
        value, limit = keys[0], limits[0] if limits else 0 * keys[0]
        found = self._least(value, limit)
        if found is None or found.gap or len(keys) < 2 or keys[1] is not ABSTAINED:
            return found
        if limit @ ABSTAINED > 0 or not found.totals @ ABSTAINED:
            return found
        # A price on abstention too small to matter otherwise settles the tie.
        steps = np.abs(np.concatenate([np.diff(value @ options) for options in self.lists]))
        size = abs(value @ found.totals) or steps[steps > 0].min(initial=1.0)
        tied = self._least(value + TOLERANCE * size / (found.totals @ ABSTAINED) * ABSTAINED, limit)
        return found if tied is None or tied.gap else tied

    def _least(self, value: Floats, limit: Floats) -> Found[list[int]] | None:
        pairs = [np.array([value, limit]) @ options for options in self.lists]
        lightest = [loads.min() for _, loads in pairs]
        if sum(lightest) > 0:
            return None
        room = 1e-9 * sum(map(abs, lightest)) - sum(lightest)  # generous, against rounding
        fronts = [_fitting_front(pair, room) for pair in pairs]
        kept = [pair.take(front, axis=1) for pair, front in zip(pairs, fronts, strict=True)]
        choice = [int(front[at]) for front, at in zip(fronts, _pack(kept), strict=True)]
        totals = np.sum([part[:, at] for part, at in zip(self.lists, choice, strict=True)], axis=0)
        return Found(choice, totals)

    def _among(
        self, allowed: Sequence[Bools], keys: Sequence[Floats], limits: Sequence[Floats]
    ) -> Found[list[int]] | None:
        """`least` among some of each list's options."""
        if not all(mask.any() for mask in allowed):
            return None
        lists = [options[:, mask] for options, mask in zip(self.lists, allowed, strict=True)]
        if (found := Knapsack(lists).least(keys, limits)) is None:
            return None
        places = zip(allowed, found.choice, strict=True)
        return found._replace(choice=[int(mask.nonzero()[0][at]) for mask, at in places])

    def _answering(
        self, keys: Sequence[Floats], limits: Sequence[Floats]
    ) -> Found[list[int]] | None:
        """Each list in turn is made to answer."""
        free = [np.ones(options.shape[1], dtype=bool) for options in self.lists]
        masks = ([*free[:k], ANSWERED @ o > 0, *free[k + 1 :]] for k, o in enumerate(self.lists))
        every = [found for mask in masks if (found := self._among(mask, keys, limits))]
        if not every or not (best := Listed(np.array([f.totals for f in every]).T).least(keys, [])):
            return None
        bound = min(float(keys[0] @ found.totals) - found.gap for found in every)
        gap = float(keys[0] @ best.totals) - bound if any(found.gap for found in every) else 0.0
        return every[best.choice]._replace(gap=gap)

    def _never_abstaining(
        self, keys: Sequence[Floats], limits: Sequence[Floats]
    ) -> Found[list[int]] | None:
        assert any((limit == ABSTAINED).all() for limit in limits), "one limit can be shared out"
        found = self._among([ABSTAINED @ options == 0 for options in self.lists], keys, limits[:1])
        return found if found and (np.array(limits) @ found.totals <= 0).all() else None


def _fitting_front(options: Floats, room: float) -> Ints:
    """The front, less the options at either end that add over `room` to the least load."""
    fits = options[1] <= options[1].min() + room
    start, stop = int(fits.argmax()), len(fits) - int(fits[::-1].argmax())
    return start + _front(*options[:, start:stop])


def _front(values: Floats, loads: Floats) -> Ints:
    """The options that no other beats, by rising load and falling value."""
    if (loads[:-1] > loads[1:]).any():
        order = loads.argsort(kind="stable")
        return order.take(_front(values.take(order), loads.take(order)))
    record = np.minimum.accumulate(values)[:-1]
    better = np.append(True, values[1:] < record - 1e-13 * np.abs(record)).nonzero()[0]
    loads = loads.take(better)
    return better.compress(np.append(loads[:-1] < loads[1:], True))


def _unbeaten(values: Floats, loads: Floats) -> Ints:
    """A few more than the front, in their own order. It spares `_front` a slow, stable sort."""
    order = loads.argsort()
    values = values.take(order)
    record = np.minimum.accumulate(values)
    return np.sort(order.compress(values <= record + 1e-12 * np.abs(record)))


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

    # Options beyond the first gap are never needed. Leaving them out spares every later pass.
    nears = [(extra <= max(gap_of(best), 0) + noise).nonzero()[0] for extra in excess]
    excess = [extra[near] for extra, near in zip(excess, nears, strict=True)]
    firsts = [int(near[extra.argmin()]) for extra, near in zip(excess, nears, strict=True)]
    options = [each[:, near] for each, near in zip(lists, nears, strict=True)]
    # A list plays no part until the gap reaches the excess of its second option.
    seconds = np.array([np.partition(np.append(extra, np.inf), 1)[1] for extra in excess])
    usual = np.array([loads[at] for (_, loads), at in zip(lists, firsts, strict=True)])
    gap = gap_of(best) / 2**14
    while True:
        free = (seconds <= gap + noise).nonzero()[0].tolist()
        load = float(np.delete(usual, free).sum())
        found = _within([(options[k], excess[k]) for k in free], load, price, gap + noise)
        if found is not None:
            changed = {k: int(nears[k][at]) for k, at in zip(free, found, strict=True)}
            choice = [changed.get(k, at) for k, at in enumerate(firsts)]
            best = choice if gap_of(choice) <= gap_of(best) + noise else best
        if gap_of(best) <= gap + noise:
            return best
        gap = gap_of(best) if gap_of(best) < _GROWTH**2 * gap else _GROWTH * gap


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


def _within(lists: Sequence[_Options], load: float, price: float, gap: float) -> list[int] | None:
    """A choice that fits with `load` besides, and the best if any is within `gap` of the bound.

    Each half of the lists is combined on its own, which makes far fewer partial choices. Each of
    the first half's is then paired with the heaviest of the second's that fits.
    """
    nears = [(extra <= gap).nonzero()[0] for _, extra in lists]
    lists = [(each[:, near], extra[near]) for (each, extra), near in zip(lists, nears, strict=True)]
    halves = lists[: len(lists) // 2], lists[len(lists) // 2 :]
    first, second = (_Partial(*order, load, price, gap) for order in (halves, halves[::-1]))
    mates = second.loads.searchsorted(-load - first.loads, side="right") - 1
    if not len(mates := mates[mates >= 0]):  # those that have a mate come first
        return None
    values = first.values[: len(mates)] + second.values[mates]
    best = _front(values, first.loads[: len(mates)] + second.loads[mates])[-1]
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
    ) -> None:
        ends = np.array([options[1, [0, -1]] for options, _ in (*lists, *others)])
        lightest, heaviest = above(ends.reshape(-1, 2).T)[:, 1:] + load
        state = np.zeros((3, 1))  # the value, load and excess of each partial choice
        self.steps: list[tuple[Ints, Ints]] = []
        for step, (options, extra) in enumerate(lists):
            order = extra.argsort()
            counts = extra[order].searchsorted(gap - state[2], side="right")
            if counts.sum() > MOST_STATES:
                raise InputError(
                    "A gate for each class (per_class) cannot be solved exactly for this goal on "
                    "these rows: too many choices nearly tie. Use a shared gate, Costs, or ppv."
                )
            before = np.arange(len(counts)).repeat(counts)
            option = order[np.arange(len(before)) - (counts.cumsum() - counts)[before]]
            state = state.take(before, axis=1) + np.vstack([options, extra]).take(option, axis=1)
            unused = np.maximum(-state[1] - heaviest[step], 0)
            fits = state[1] + lightest[step] <= 0
            alive = (fits & (state[2] + price * unused <= gap)).nonzero()[0]
            if len(alive):
                alive = alive[_unbeaten(*state[:2].take(alive, axis=1))]
                alive = alive[_front(*state[:2].take(alive, axis=1))]
            state = state.take(alive, axis=1)
            self.steps.append((before[alive], option[alive]))
        self.values, self.loads = state[:2]

    def choice(self, at: int) -> list[int]:
        """The option from each list that makes up one of the front."""
        choice = []
        for before, option in reversed(self.steps):
            choice.append(int(option[at]))
            at = before[at]
        return choice[::-1]
