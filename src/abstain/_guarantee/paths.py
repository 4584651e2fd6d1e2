"""The windows that are tested for a certificate, and their order, from the learning rows alone.

Nothing here affects validity, only how much is certified. Tallies have high scores
positive. They are smoothed, since expected errors place a window better than counted ones.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from abstain._goals.limits import Budget, seeks_total_cost
from abstain._guarantee.sequence import Ceilings, Counts, Rate, frontier
from abstain._solve.tally import Tally, above, below
from abstain._solve.window.exact import solve
from abstain._types import Floats, Ints

Windows = tuple[Ints, Ints]
"""The lower and the upper cut of each candidate."""

Safety = Callable[[Counts, Ceilings], Floats]
"""Ranks candidates by how safely they meet some limits."""

PAIRED_CUTS = 160
SINGLE_CUTS = 1000


@dataclass(frozen=True)
class CutCounts:
    """How many negatives and positives lie below each of some cuts, from no row to every row."""

    below: Floats

    @classmethod
    def of(cls, tally: Tally, cuts: Ints) -> CutCounts:
        return cls(below(tally.sums[:2])[:, cuts])

    @property
    def top(self) -> int:
        """The cut above every score."""
        return int(self.below.shape[1]) - 1

    def counts(self, windows: Windows, names: Iterable[str]) -> Counts:
        i, j = windows
        negatives, positives = self.below
        weight = (negatives + positives).round()
        missed, alarms = positives[i], (negatives[-1] - negatives)[j]
        low, high = weight[i], (weight[-1] - weight)[j]
        answered, errors = low + high, missed + alarms
        every = np.full(len(i), weight[-1])
        never = np.zeros(len(i), dtype=bool)
        rates = {
            "abstention": Rate(every - answered, every, i == j),
            "error": Rate(errors, answered, never),
            "overall_error": Rate(errors, every, never),
            "npv": Rate(missed, low, i == 0),
            "ppv": Rate(alarms, high, j == self.top),
            "fnr": Rate(missed, np.full(len(i), positives[-1]), i == 0),
            "fpr": Rate(alarms, np.full(len(i), negatives[-1]), j == self.top),
        }
        return Counts(float(weight[-1]), answered, {name: rates[name] for name in names})


def spread_cuts(tally: Tally, count: int) -> Ints:
    """About `count` cuts, at quantiles of each class that crowd towards its ends."""
    if len(tally) <= count:
        return np.arange(len(tally) + 1)
    levels = (1 - np.cos(np.linspace(0, np.pi, count // 2))) / 2
    cuts = [side.searchsorted(levels * side[-1]) for side in below(tally.sums[:2])]
    gap = _gap(tally)
    near = [] if gap is None else [gap - 1, gap, gap + 1]
    return np.unique(np.concatenate([[0, len(tally), *near], *cuts]))


def with_pseudocounts(tally: Tally) -> Tally:
    """If the classes separate, expect a few errors beside the gap: new rows will fall into it."""
    gap = _gap(tally)
    if gap is None:
        return tally
    sums = tally.sums.copy()
    sums[:2, gap - 1 : gap + 1] += [[-0.25, 0.25], [0.25, -0.25]]
    return replace(tally, sums=sums)


def _gap(tally: Tally) -> int | None:
    """The cut with all the negatives below it and all the positives above, if there is one."""
    gap = int((tally.positive > 0).argmax())
    return gap if gap and not tally.negative[gap:].any() else None


def every_window(top: int, negative: bool = True, positive: bool = True) -> Windows:
    """All windows on the cuts 0 to `top` that give only the answers allowed."""
    if negative and positive:
        i, j = np.triu_indices(top + 1)
        return i, j
    cuts = np.arange(top + 1)
    return (cuts, np.full(top + 1, top)) if negative else (np.zeros(top + 1, dtype=int), cuts)


def target_path(
    expected: CutCounts, windows: Windows, ceilings: Ceilings, safety: Safety, cost: Floats | None
) -> Windows:
    """From the window likeliest to pass, the safest one at each greater coverage, or lower cost."""
    counts = expected.counts(windows, ceilings)
    safe = safety(counts, ceilings)
    if set(ceilings) == {"overall_error"}:  # answering less is safer, whatever is expected
        safe -= 1e-6 * counts.answered / counts.rows
    order = frontier(safe, counts.answered if cost is None else -cost)
    return windows[0][order], windows[1][order]


def total_costs(tally: Tally, cuts: Ints, windows: Windows) -> Floats:
    i, j = cuts[windows[0]], cuts[windows[1]]
    review = below(tally.costs[2])
    return below(tally.costs[0])[i] + review[j] - review[i] + above(tally.costs[1])[j]


def side_paths(
    expected: CutCounts, lower: Ceilings, upper: Ceilings, safety: Safety
) -> tuple[Windows, Windows]:
    """A path for each side on its own. They start uncrossed, so that the two can be paired."""
    outs = every_window(expected.top, positive=False)
    ins = every_window(expected.top, negative=False)
    low, high = expected.counts(outs, lower), expected.counts(ins, upper)
    safe_low, safe_high = safety(low, lower), safety(high, upper)
    i, j = int(safe_low.argmax()), int(safe_high.argmax())
    if i > j and min(safe_low[i], safe_high[j]) > 0:
        meeting = j + int(np.minimum(safe_low, safe_high)[j : i + 1].argmax())
        safe_low[meeting] = safe_high[meeting] = np.inf
    first, second = frontier(safe_low, low.answered), frontier(safe_high, high.answered)
    return (outs[0][first], outs[1][first]), (ins[0][second], ins[1][second])


def budget_path(tally: Tally, goal: Budget, negative: bool = True) -> tuple[Ints, Windows]:
    """Some cuts, and on them the cheapest window at each greater abstention, starting from none.

    The path runs past the budget, since the learning rows may overstate a window's share.
    """
    weight = below(tally.weight)
    share, rows = goal.max_abstention, float(weight[-1])
    reach = min(share + 3 * math.sqrt(share * (1 - share) / rows), 1.0)
    if negative:
        ends = [*solve(tally, replace(goal, max_abstention=reach))]
        ends += [*solve(tally, goal), *solve(tally, replace(goal, max_abstention=0))]
    else:
        ends = [0, min(int(weight.searchsorted(reach * rows)), len(tally))]
    levels = np.linspace(weight[min(ends)], weight[max(ends)], PAIRED_CUTS)
    cuts = np.unique(np.concatenate([[0, len(tally)], ends, weight.searchsorted(levels)]))
    i, j = every_window(len(cuts) - 1, negative)
    weight = weight[cuts].round()
    abstained = weight[j] - weight[i]
    allowed = abstained <= math.ceil(reach * rows)
    i, j, abstained = i[allowed], j[allowed], abstained[allowed]
    cost = above(tally.costs[1])[cuts][j]
    if negative:
        cost += below(tally.costs[0])[cuts][i]
    if seeks_total_cost(goal):
        review = below(tally.costs[2])[cuts]
        cost += review[j] - review[i]
    else:
        answered = weight[-1] - abstained
        cost = np.divide(cost, answered, out=np.full(len(cost), np.inf), where=answered > 0)
    # Rounding in the sums must not make abstention look worth having.
    order = frontier(-abstained, -cost * (1 + 1e-9 * abstained / rows))
    return cuts, (i[order], j[order])
