"""Pairs of cuts under any number of limits of the form a[i] + b[j] <= cap.

A *box* is a block of lower cuts and a block of upper cuts. No pair in it has a sum under the least
a of the one plus the least b of the other, so a box whose bound breaks a limit is dropped whole.
The others are divided, down to single pairs. Near an optimum about K^(2/3) boxes survive.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from abstain._solve.tally import Cuts, below
from abstain._types import Bools, Floats, Ints

_PARTS = 4  # of each block, at the next level down
_TOP = 64  # the most blocks at the highest level
_BATCH = 4096  # boxes that are divided at a time, which bounds the memory


class Boxes(NamedTuple):
    """Blocks `i` and `j` of `size` cuts each, and the bound on each sum (first axis)."""

    size: int
    i: Ints
    j: Ints
    bounds: Floats


class Halves:
    """Some sums a[i] + b[j]. Both arrays are sums x cuts."""

    def __init__(self, a: Floats, b: Floats) -> None:
        self.a, self.b = a, b

    @cached_property
    def levels(self) -> dict[int, tuple[Floats, Floats]]:
        """The least a and b of each block, by the blocks' size."""
        a, b, size = self.a, self.b, 1
        levels = {size: (a, b)}
        while a.shape[1] > _TOP:
            starts, size = np.arange(0, a.shape[1], _PARTS), size * _PARTS
            a, b = (np.minimum.reduceat(half, starts, axis=1) for half in (a, b))
            levels[size] = a, b
        return levels

    def at(self, cuts: Cuts) -> Floats:
        sums: Floats = self.a[:, cuts[0]] + self.b[:, cuts[1]]
        return sums

    def least(self, key: int, caps: Floats, noise: float = 0.0) -> Cuts | None:
        """A pair within the caps whose sum `key` is the least, give or take `noise`."""
        best, caps = None, caps.copy()
        for size, i, j, _ in self._within(caps, lambda boxes: -boxes.bounds[key]):
            sums = self.a[:, i * size] + self.b[:, j * size]  # each box's first pair
            fit = _fits(sums, caps).nonzero()[0]
            if len(fit):
                at = fit[sums[key, fit].argmin()]
                best, value = (int(i[at] * size), int(j[at] * size)), sums[key, at]
                caps[key] = np.nextafter(value - noise - 1e-12 * abs(value), -np.inf)
        return best

    def reaching(self, caps: Floats, asked: Bools) -> Bools:
        """Which of the `asked` cuts are in some pair within the caps."""
        left = asked.copy()

        def still_asked(boxes: Boxes) -> Floats:
            count, blocks = below(left.astype(np.float64)), np.array([boxes.i, boxes.j])
            start, stop = blocks * boxes.size, ((blocks + 1) * boxes.size).clip(max=len(left))
            return np.where((count[stop] > count[start]).any(axis=0), 0.0, np.nan)

        for size, i, j, _ in self._within(caps, still_asked):
            if size == 1:
                left[i] = left[j] = False
        return asked & ~left

    def _within(self, caps: Floats, urgency: Callable[[Boxes], Floats]) -> Iterator[Boxes]:
        """The boxes within the caps, which may fall meanwhile, down to single pairs.

        The most urgent are divided first, and those whose urgency is NaN not at all.
        """
        size = max(self.levels)
        count = self.levels[size][0].shape[1]
        i, j = np.indices((count, count)).reshape(2, -1)
        stack = [(size, i, j)]
        rows, columns = np.indices((_PARTS, _PARTS)).reshape(2, 1, -1)
        while stack:
            size, i, j = stack.pop()
            a, b = self.levels[size]
            exists = np.maximum(i, j) < a.shape[1]
            i, j = i[exists], j[exists]
            bounds = a[:, i] + b[:, j]
            fit = _fits(bounds, caps)
            boxes = Boxes(size, i[fit], j[fit], bounds[:, fit])
            yield boxes
            if size > 1:
                rank = urgency(boxes)
                order = rank.argsort()
                order = order[_fits(boxes.bounds, caps)[order]]
                order = order[~np.isnan(rank[order])]
                for start in range(0, len(order), _BATCH):
                    some = order[start : start + _BATCH, None]
                    i, j = boxes.i[some] * _PARTS + rows, boxes.j[some] * _PARTS + columns
                    stack.append((size // _PARTS, i.ravel(), j.ravel()))


def _fits(sums: Floats, caps: Floats) -> Bools:
    fits: Bools = np.logical_and.reduce(sums <= caps[:, None])
    return fits
