"""The best pair of gates in a row, by branch and bound.

Under cuts (i, j) a row takes outcome 0 if its first rank is at least i, outcome 1 if not and its
second rank is at least j, and otherwise outcome 2. For a range of i, rows ranked outside it are
settled, and each row inside can do no better than the better of its two possible outcomes. That
bounds every j at once. Ranges are halved, most hopeful first, and keep only the j that could
still win, so real scores take about n log n steps instead of n^2.
"""

from __future__ import annotations

import heapq
from itertools import count

import numpy as np

from abstain._solve.tally import Cuts, above, below
from abstain._types import Floats, Ints

_NOISE = 1e-12


def least_cuts(
    first: Ints | None, second: Ints, outcomes: Floats, caps: Floats, known: float = np.inf
) -> Cuts | None:
    """The cuts with the least sum of quantity 0, if it is under `known`, within the caps.

    Args:
        first: Each row's rank under the first gate, from 0; `None` if no row takes outcome 0.
        second: Likewise under the second.
        outcomes: 3 x quantities x rows.
        caps: The most that each quantity after the first may sum to.
    """
    low, high = (1, 1) if first is None else (0, int(first.max()) + 1)
    first = np.zeros_like(second) if first is None else first
    order = first.argsort()
    starts = first[order].searchsorted(np.arange(high + 1))
    second, outcomes = second[order], outcomes[..., order]
    hopeful = np.minimum(outcomes[1:], outcomes[0])

    def kept(i: int, j: int) -> Floats:
        return outcomes[0, :, starts[i] : starts[j]].sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def passed(i: int, j: int, cuts: Ints, values: Floats = outcomes[1:]) -> Floats:
        """For each second cut, the sums over the rows ranked from i to j, if they all pass."""
        rows = slice(starts[i], starts[j])
        place = cuts.searchsorted(second[rows], side="right")
        sums = np.array(
            [[np.bincount(place, q, len(cuts) + 1) for q in v] for v in values[..., rows]]
        )
        return above(sums[0])[:, 1:-1] + below(sums[1])[:, 1:-1]

    def scored(sums: Floats) -> Floats:
        return np.where((sums[1:] <= caps[:, None]).all(axis=0), sums[0], np.inf)

    best = None
    queue: list[tuple[float, int, int, int, Ints, Floats]] = []
    serial = count()

    def bar() -> float:
        return known - _NOISE * abs(known) if known < np.inf else known

    def consider(low: int, high: int, cuts: Ints, settled: Floats) -> None:
        nonlocal best, known
        values = scored(settled + kept(low, high))
        if values[at := values.argmin()] < bar():
            best, known = (low, int(cuts[at])), float(values[at])
        if low < high:
            bounds = scored(settled + passed(low, high, cuts, hopeful))
            if (alive := bounds < bar()).any():
                entry = (
                    float(bounds.min()),
                    -next(serial),
                    low,
                    high,
                    cuts[alive],
                    settled[:, alive],
                )
                heapq.heappush(queue, entry)

    cuts: Ints = np.arange(int(second.max()) + 2)
    consider(low, high, cuts, passed(0, low, cuts))
    while queue and queue[0][0] < bar():
        *_, low, high, cuts, settled = heapq.heappop(queue)
        middle = (low + high) // 2
        consider(middle + 1, high, cuts, settled + passed(low, middle + 1, cuts))
        consider(low, middle, cuts, settled + kept(middle, high))
    return best
