"""The exact optimum when more rows are undecided than memory may hold.

The undecided bins are cut into blocks. One or two blocks at a time are opened, the ordinary solver
runs, and they are merged back but for a few cuts: the winner's, those of the least a[i] + b[j], and
in each block those of the least a and the least b (every goal has such halves).

Take any window with its cuts in blocks G and H. If all windows between G and H keep the budget,
the least a of G with the least b of H is at least as good, and those cuts were kept; so it cannot
beat the winner, and if all are also narrower than the winner, it cannot tie. If all are wider, it
loses a tie. That leaves the pairs of blocks that lie about one budget apart, or one winner's
width, and those are opened together. So when a whole round leaves the winner as it was, it is the
winner among all cuts, by the same tie rule.

Under several limits (see `window.limited`) no one cut stands for its block. Then two blocks are
opened together whenever their bins' bounds allow a window as good as the winner.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from abstain._goals.limits import Goal, Target, budget_of, seeks_total_cost
from abstain._solve.narrowing.counted import CountedTally, Store
from abstain._solve.narrowing.undecided import undecided
from abstain._solve.tally import TOLERANCE, Cuts, Tally, below
from abstain._solve.window.exact import best_window
from abstain._solve.window.limited import best_within, rivals
from abstain._solve.window.pairs import earliest, least_pair
from abstain._solve.window.per_answer import Answers
from abstain._solve.window.target import Conditions
from abstain._solve.window.total_cost import capped, cost_halves, window_cost
from abstain._types import Bools, Floats

BLOCK = 300_000
"""The most rows in a block."""


def swept(counted: CountedTally, opened: Bools, goal: Goal, store: Store) -> CountedTally:
    """The tally with the winner's cuts added. No opened bin may have more than `BLOCK` rows."""
    if not opened.any():
        return counted
    sweep = _Sweep(counted, opened, goal, store)
    unchanged = 0
    for block in cycle(range(len(sweep.blocks))):
        winner = sweep.winner
        if sweep.live[block]:
            for blocks in [[block, other] for other in sweep.partners(block)] or [[block]]:
                sweep.examine(blocks)
        unchanged = unchanged + 1 if sweep.winner is winner else 0
        if unchanged == len(sweep.blocks):
            break
    return sweep.counted


class _Sweep:
    def __init__(self, counted: CountedTally, opened: Bools, goal: Goal, store: Store) -> None:
        self.counted, self.goal, self.store = counted, goal, store
        runs = list(_blocks(opened, counted.rows))
        self.blocks = counted.spans(runs)
        weight = below(counted.tally.weight)
        self.starts, self.ends = weight[np.array(runs).T]
        self.total = float(weight[-1])
        self.open: dict[int, CountedTally] = {}
        self.live = np.ones(len(runs), dtype=bool)
        self.winner = _standing(counted.tally, best_window(counted.tally, goal))

    def partners(self, block: int) -> list[int]:
        """The later blocks that have to be opened together with this one."""
        if isinstance(self.goal, Target) and self.goal._extras:
            near = self._hopeful_with(block, self.goal)
        else:
            near = self._one_width_from(block)
        return [other for other in (near & self.live).nonzero()[0].tolist() if other > block]

    def _one_width_from(self, block: int) -> Bools:
        near = np.zeros(len(self.blocks), dtype=bool)
        for width in (self.winner[0], budget_of(self.goal) * self.total):
            if 0 < width < self.total:
                slack = 4 * TOLERANCE * width + 1e-12 * self.total
                near |= (self.starts - self.ends[block] <= width + slack) & (
                    self.ends - self.starts[block] >= width - slack
                )
        return near

    def _hopeful_with(self, block: int, target: Target) -> Bools:
        tally, blocks = self.counted.tally, self.blocks.tally
        a, b, caps = rivals(tally, target, tally, best_within(tally, target))
        runs = [self.counted.within(*ends) for ends in zip(blocks.low, blocks.high, strict=True)]
        upper = np.array([b[:, run].min(axis=1) for run in runs])
        hopeful: Bools = (a[:, runs[block]].min(axis=1) + upper <= caps).all(axis=1)
        return hopeful

    def examine(self, blocks: list[int]) -> None:
        """Open these blocks, solve, and keep the cuts that may yet matter."""
        self.open = {block: self.open[block] for block in blocks if block in self.open}
        spans = self.blocks.take(np.array(blocks))
        ranges = list(zip(spans.tally.low, spans.tally.high, strict=True))
        absent = [block for block in blocks if block not in self.open]
        if absent:
            found = self.store.exact(self.blocks.take(np.array(absent)))
            for block, ends in zip(blocks, ranges, strict=True):
                self.open.setdefault(block, found.take(found.within(*ends)))
        fine = self.counted.replaced(
            spans, CountedTally.joined([self.open[block] for block in blocks])
        )
        cuts = best_window(fine.tally, self.goal)
        kept = _worth_keeping(fine.tally, self.goal, cuts, [fine.within(*ends) for ends in ranges])
        new = [cut for cut in kept if 0 < cut < len(fine)]
        old = fine.tally.low.searchsorted(self.counted.tally.low)
        starts = np.union1d(old, new).astype(np.intp)
        grew = len(starts) > len(self.counted)
        self.counted = fine.merged(starts)
        winner = _standing(fine.tally, cuts)
        if grew and winner[1:] != self.winner[1:]:
            self.winner = winner
            tally, spanned = self.counted.tally, self.blocks.tally
            lows = tally.low[undecided(tally, self.goal, at_once=True)]
            self.live = lows.searchsorted(spanned.low) < lows.searchsorted(spanned.high, "right")


def _blocks(opened: Bools, rows: Floats) -> Iterator[tuple[int, int]]:
    """Runs of groups that cover the opened ones, with at most `BLOCK` rows in each."""
    at, before = opened.nonzero()[0], below(rows)
    after, done = before[at + 1], 0
    while done < len(at):
        stop = int(after.searchsorted(before[at[done]] + BLOCK, side="right"))
        yield int(at[done]), int(at[stop - 1]) + 1
        done = stop


def _standing(tally: Tally, cuts: Cuts | None) -> tuple[float, ...]:
    """A window's width and its thresholds, which do not depend on how the rows are grouped."""
    if cuts is None:
        return (np.inf,)
    return float(tally.weight[slice(*cuts)].sum()), *map(tally.threshold, cuts)


def _worth_keeping(
    tally: Tally, goal: Goal, cuts: Cuts | None, blocks: list[slice]
) -> Iterator[int]:
    for cut in cuts or ():
        yield from (cut - 1, cut, cut + 1)  # the notes on a rule look at the scores beside it
    weight = below(tally.weight)
    first = earliest(weight, budget_of(goal) * weight[-1]) if budget_of(goal) < 1 else None
    for a, b in _halves(tally, goal, cuts):
        yield from least_pair(a, b, first)
        for block in blocks:
            inside = slice(block.start, block.stop + 1)
            yield block.stop - int(a[inside][::-1].argmin())
            yield block.start + int(b[inside].argmin())
    if cuts is None and isinstance(goal, Target):  # the error tells the best that can be had
        conditions = Conditions(tally, goal)
        yield from (int(conditions.shortfalls(name).argmin()) for name in goal._limits)


def _halves(tally: Tally, goal: Goal, cuts: Cuts | None) -> list[tuple[Floats, Floats]]:
    """The a and b whose sum says whether a window is as good as `cuts`, or better."""
    if isinstance(goal, Target):
        return [] if goal._extras else [Conditions(tally, goal).halves()]
    assert cuts is not None
    if seeks_total_cost(goal):
        return [cost_halves(capped(tally.costs, window_cost(tally.costs, cuts)))]
    answers = Answers.of(tally.costs, tally.weight)
    ratio = answers.ratio(cuts)
    return [answers.halves(ratio * by) for by in (1 + TOLERANCE, 1 - TOLERANCE / 1000)]
