"""Searches over pairs of cuts i <= j for objectives of the form a[i] + b[j].

Each search first ignores i <= j, which needs one running minimum. When costs are the same for
every row a crossed pair never wins, so that is the end of it. Costs by row can make one win,
and then the slower search that enforces the order takes over.
"""

from __future__ import annotations

import numpy as np

from abstain._solve.tally import TOLERANCE, Cuts
from abstain._types import Floats, Ints


def earliest(weight_below: Floats, budget: float) -> Ints:
    """For each cut j, the first cut i that leaves at most `budget` between the two."""
    reach = weight_below - budget * (1 + TOLERANCE)
    return weight_below.searchsorted(reach)


def least_pair(a: Floats, b: Floats, first: Ints | None = None) -> Cuts:
    """A pair with the least a[i] + b[j] among first[j] <= i <= j."""
    if first is None:
        j = int((np.minimum.accumulate(a) + b).argmin())
        return int(a[: j + 1].argmin()), j
    j = int((_suffix_minima(a)[first] + b).argmin())
    i = int(first[j] + a[first[j] :].argmin())
    if i > j:
        j = int((range_minima(a, first, np.arange(len(a))) + b).argmin())
        i = int(first[j] + a[first[j] : j + 1].argmin())
    return i, j


def narrowest(
    a: Floats,
    ceiling: Floats,
    weight_below: Floats,
    first: Ints | None = None,
    tie: tuple[Floats, Floats] | None = None,
    answering: bool = False,
) -> Cuts | None:
    """The pair with a[i] <= ceiling[j] and first[j] <= i <= j that abstains least.

    Ties go to the least tie[0][i] + tie[1][j], then to the smallest i. With `answering`, the
    pair that abstains on everything does not count.
    """
    i: Ints
    j: Ints
    i = j = (a <= ceiling).nonzero()[0]
    if not len(j):
        j = (np.minimum.accumulate(a) <= ceiling).nonzero()[0]
        i = last_at_most(a, j, ceiling[j])
        allowed = i >= (0 if first is None else first[j])
        if answering:
            allowed &= j - i < len(a) - 1
        i, j = i[allowed], j[allowed]
        if not len(j):
            return None
        i, j = _least(weight_below[j] - weight_below[i], i, j)
    if tie is not None:
        i, j = _least(tie[0][i] + tie[1][j], i, j)
    winner = i.argmin()
    return int(i[winner]), int(j[winner])


def last_at_most(a: Floats, last: Ints, ceiling: Floats) -> Ints:
    """For each query, the largest i <= last with a[i] <= ceiling. There must be one."""
    found: Ints = _suffix_minima(a).searchsorted(ceiling, side="right") - 1
    crossed = (found > last).nonzero()[0]
    if len(crossed):
        found[crossed] = _descend(a, last[crossed], ceiling[crossed])
    return found


def range_minima(a: Floats, first: Ints, last: Ints) -> Floats:
    """The minimum of a[first..last] for each query, from two blocks of a power of two."""
    level = np.frexp(last - first + 1)[1] - 1
    minima = np.full(len(first), np.inf)
    for power in range(int(level.max(initial=0)) + 1):
        width = 1 << power
        at = ((level == power) & (last >= first)).nonzero()[0]
        minima[at] = np.minimum(a[first[at]], a[last[at] - width + 1])
        a = np.minimum(a[:-width], a[width:])
    return minima


def _descend(a: Floats, last: Ints, ceiling: Floats) -> Ints:
    """`last_at_most` on a tree of minima: climb left to a block that qualifies, then go down."""
    tree = [a]
    while len(tree[-1]) > 1:
        tree.append(np.minimum.reduceat(tree[-1], np.arange(0, len(tree[-1]), 2)))
    block, height = last + 1, np.full(len(last), -1)
    for level, minima in enumerate(tree):
        climbing = height < 0
        hit = climbing & (block % 2 == 1) & (minima[np.where(climbing, block, 0) - 1] <= ceiling)
        height[hit] = level
        block = np.where(hit, block - 1, np.where(climbing, block // 2, block))
    for level in range(len(tree) - 1, 0, -1):
        at = (height >= level).nonzero()[0]
        right = 2 * block[at] + 1
        block[at] = right - (tree[level - 1][right] > ceiling[at])
    return block


def _suffix_minima(a: Floats) -> Floats:
    return np.minimum.accumulate(a[::-1])[::-1]


def _least(key: Floats, i: Ints, j: Ints) -> tuple[Ints, Ints]:
    best = key <= key.min() * (1 + TOLERANCE)
    return i[best], j[best]
