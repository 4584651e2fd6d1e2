"""The best pair of gates in a row, by branch and bound on a grid.

Under cuts (i, j) a row takes outcome 0 if its first rank is at least i, outcome 1 if not and its
second rank is at least j, and otherwise outcome 2. Histograms of the outcomes over a grid of cuts
give the exact sums at its corners. Inside a cell, a row that could go either way does no better
than the best of its possible outcomes, which bounds the cell. The search moves on to the box
around the cells that could still win, where most rows have one outcome, until a box is small enough
for a grid of all its cuts.

A cut is never tried if the cut below it is as good on every count, as when it only hands on
answers that are right.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from abstain._solve.families.linear import ANSWERED
from abstain._solve.tally import Cuts, above, below
from abstain._types import Bools, Floats, Ints, added_up

EVERY_PAIR_UP_TO = 40_000
"""The pairs of cuts that are quicker to sum than to bound."""

GRID = 96


@dataclass
class Incumbent:
    """What a pair of cuts has to beat. The first quantities are keys, and the rest at most 0.

    Attributes:
        keys: Those of the best rule so far, in the order in which they count.
        noise: How far apart two values of each key may be and still be equal, beyond rounding.
    """

    keys: Floats
    noise: Floats

    @staticmethod
    def before_any(keys: Floats, weight: float) -> Incumbent:
        """What every rule beats, given the keys over `linear`'s totals and the rows' weight."""
        # A key that subtracts may come to nothing, and then has the rounding of its parts.
        noise = 1e-12 * weight * np.maximum(-keys @ ANSWERED, 0)
        return Incumbent(np.full(len(keys), np.inf), noise)

    def span(self, key: int) -> tuple[float, float]:
        """The values that equal a key."""
        value = float(self.keys[key])
        noise = self.noise[key] + 1e-11 * abs(value) if value < np.inf else 0.0
        return value - noise, value + noise

    def lowered(self, keys: Floats) -> bool:
        """Whether these keys beat the incumbent. If so, they become it."""
        for key, value in enumerate(keys):
            low, high = self.span(key)
            if value < low:
                self.keys = keys.copy()
            if not low <= value <= high:
                return bool(value < low)
        return False


@dataclass(frozen=True)
class Mixed:
    """Outcomes that are worked out for one quantity at a time, which spares the memory of them all.

    Attributes:
        mix: Quantities x 3 x amounts.
        amounts: Amounts x rows.
    """

    mix: Floats
    amounts: Floats

    def __len__(self) -> int:
        return len(self.mix)

    def __getitem__(self, quantity: int) -> Floats:
        outcomes: Floats = self.mix[quantity] @ self.amounts
        return outcomes


def better_cuts(
    first: Ints, second: Ints, outcomes: Floats | Mixed, incumbent: Incumbent
) -> Cuts | None:
    """The best cuts, if they beat the incumbent, which then becomes theirs. Of equals, the lowest.

    Args:
        first: Each row's rank under the first gate, from 0.
        second: Likewise under the second.
        outcomes: Quantities x 3 x rows.
    """
    cuts = tuple(np.arange(ranks.max() + 2, dtype=ranks.dtype) for ranks in (first, second))
    fixed = np.zeros(len(outcomes))
    search = _Search(incumbent, len(fixed))
    search.visit(_Box((cuts[0], cuts[1]), (first + 1, second + 1), outcomes, fixed))
    return search.best


@dataclass(frozen=True)
class _Box:
    """Some cuts of each gate, and the rows whose outcome depends on the choice among them.

    Attributes:
        places: For each gate and row, how many of the cuts keep the row.
        fixed: The sums over the other rows.
    """

    cuts: tuple[Ints, Ints]
    places: tuple[Ints, Ints]
    outcomes: Floats | Mixed
    fixed: Floats

    def within(self, lower: slice, upper: slice) -> _Box:
        cuts = self.cuts[0][lower], self.cuts[1][upper]
        first, second = self.places
        kept, deferred = first >= lower.stop, first <= lower.start
        fates = kept, deferred & (second >= upper.stop), deferred & (second <= upper.start)
        rows = np.flatnonzero(~(fates[0] | fates[1] | fates[2]))
        first, second = (
            place.take(rows).clip(span.start, span.stop) - span.start
            for place, span in zip(self.places, (lower, upper), strict=True)
        )
        fixed, outcomes = self.fixed.copy(), np.empty((len(self.fixed), 3, len(rows)))
        for quantity in range(len(fixed)):
            each = self.outcomes[quantity]
            fixed[quantity] += sum(map(np.dot, each, fates))
            outcomes[quantity] = each.take(rows, axis=1)
        return _Box(cuts, (first, second), outcomes, fixed)

    def thinned(self) -> _Box:
        """Without the cuts that only hand on rows which lose by it."""
        gains = np.zeros((2, len(self.places[0])), dtype=bool)
        for quantity in range(len(self.fixed)):
            own, next_, neither = self.outcomes[quantity]
            gains[0] |= (next_ < own) | (neither < own)
            gains[1] |= neither < next_
        cuts, places = [], []
        for some, place, gain in zip(self.cuts, self.places, gains, strict=True):
            needed = np.zeros(len(some) + 1, dtype=bool)
            needed[0] = needed[place.compress(gain)] = True
            kept = needed[:-1].nonzero()[0]
            cuts.append(some[kept])
            places.append(_places_among(kept, len(some)).take(place))
        return _Box((cuts[0], cuts[1]), (places[0], places[1]), self.outcomes, self.fixed)


class _Grid:
    """A box's sums at some of its cuts, the `edges`, and its bounds between them."""

    def __init__(self, box: _Box, edges: tuple[Ints, Ints] | None) -> None:
        self.box, (self.row, column) = box, box.places
        self.cuts = box.cuts
        if edges is not None:
            self.cuts = box.cuts[0][edges[0]], box.cuts[1][edges[1]]
            self.row = _places_among(edges[0], len(box.cuts[0])).take(self.row)
            column = _places_among(edges[1], len(box.cuts[1])).take(column)
        self.shape = len(self.cuts[0]) + 1, len(self.cuts[1]) + 1
        self.cell = self.row.astype(np.intp) * self.shape[1] + column
        self.known: dict[int, tuple[Floats, Floats, Floats]] = {}

    def corners(self, quantity: int) -> Floats:
        kept, answered, left = self.parts(quantity)
        sums: Floats = (answered[:-1, 1:-1] + left[:-1, 1:-1]).cumsum(axis=0) + kept[1:-1, None]
        return sums

    def bounds(self, quantity: int) -> Floats:
        """For each cell, the least that any pair of cuts in it or on its edges could sum to."""
        kept, answered, left = self.parts(quantity)
        own, next_, neither = self.box.outcomes[quantity]
        later = np.minimum(next_, neither)
        deferred = answered[:, 2:-1] + left[:, 1:-2] + self._histogram(later)[:, 1:-1]
        either = [self._histogram(np.minimum(own, other)) for other in (next_, neither, later)]
        undecided = above(either[0])[:, 2:-1] + below(either[1])[:, 1:-2] + either[2][:, 1:-1]
        sums: Floats = deferred[:-2].cumsum(axis=0) + undecided[1:-1] + kept[2:-1, None]
        return sums

    def parts(self, quantity: int) -> tuple[Floats, Floats, Floats]:
        """Outcome 0 summed from each band up, and in each band 1 from each column up and 2 down."""
        if quantity not in self.known:
            own, next_, neither = self.box.outcomes[quantity]
            kept = above(added_up(self.row, own, self.shape[0])) + self.box.fixed[quantity]
            sums = above(self._histogram(next_)), below(self._histogram(neither))
            self.known[quantity] = kept, *sums
        return self.known[quantity]

    def _histogram(self, values: Floats) -> Floats:
        cells = np.bincount(self.cell, values, self.shape[0] * self.shape[1])
        return cells.astype(np.float64, copy=False).reshape(self.shape)


class _Search:
    def __init__(self, incumbent: Incumbent, quantities: int) -> None:
        self.incumbent, self.quantities = incumbent, quantities
        self.best: Cuts | None = None

    def visit(self, box: _Box) -> None:
        box = box.thinned()
        sizes = len(box.cuts[0]), len(box.cuts[1])
        if sizes[0] * sizes[1] <= EVERY_PAIR_UP_TO:
            self._offer(_Grid(box, None))
            return
        lower, upper = (np.linspace(0, n - 1, max(min(n, GRID + 1), 2)).astype(int) for n in sizes)
        grid = _Grid(box, (lower, upper))
        self._offer(grid)
        bounds = cache(grid.bounds)
        parts = [np.s_[:, :]]
        while parts:
            part = parts.pop()
            alive = np.zeros((len(lower) - 1, len(upper) - 1), dtype=bool)
            alive[part] = self._could_win(bounds, grid.cuts[0][:-1], grid.cuts[1][:-1])[part]
            if not alive.any():
                continue
            (a, b), (c, d) = (np.flatnonzero(alive.any(axis=axis))[[0, -1]] for axis in (1, 0))
            spans = slice(lower[a], lower[b + 1] + 1), slice(upper[c], upper[d + 1] + 1)
            if 2 * (b + 1 - a) * (d + 1 - c) <= alive.size:
                self.visit(box.within(*spans))
            elif lower[b + 1] - lower[a] > upper[d + 1] - upper[c]:
                parts += [np.s_[(a + b + 1) // 2 : b + 1, :], np.s_[a : (a + b + 1) // 2, :]]
            else:
                parts += [np.s_[:, (c + d + 1) // 2 : d + 1], np.s_[:, c : (c + d + 1) // 2]]

    def _could_win(self, sums: Callable[[int], Floats], lower: Ints, upper: Ints) -> Bools:
        """Where the sums keep the limits and beat the incumbent, or tie with it at lower cuts."""
        keys = len(self.incumbent.keys)
        tied = sums(0) <= self.incumbent.span(0)[1]
        for limit in range(keys, self.quantities):
            if tied.any():
                tied &= sums(limit) <= 0
        wins = np.zeros_like(tied)
        for key in range(keys):
            if tied.any():
                low, high = self.incumbent.span(key)
                wins |= tied & (sums(key) < low)
                tied &= ~wins & (sums(key) <= high)
        if self.best is not None:
            i, j = self.best
            wins |= tied & ((lower[:, None] < i) | ((lower[:, None] == i) & (upper < j)))
        return wins

    def _offer(self, grid: _Grid) -> None:
        """Take the best corner, if it wins."""
        corners = cache(grid.corners)
        left = self._could_win(corners, *grid.cuts).ravel().nonzero()[0]
        if not len(left):
            return
        for key in range(len(self.incumbent.keys)):
            values = corners(key).ravel()[left]
            self.incumbent.keys[key] = values.min()
            left = left[values <= self.incumbent.span(key)[1]]
        row, column = divmod(int(left[0]), len(grid.cuts[1]))
        self.best = int(grid.cuts[0][row]), int(grid.cuts[1][column])


def _places_among(chosen: Ints, size: int) -> Ints:
    """For each place among `size` cuts, the place among the `chosen` ones."""
    ends = np.concatenate([[-1], chosen, [size]])
    return np.arange(len(chosen) + 1, dtype=np.int32).repeat(ends[1:] - ends[:-1])
