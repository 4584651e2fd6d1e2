"""The best window for each of many budgets, on one tally.

A window (i, j) costs E = y[i] + y[j] and abstains on A = x[i] + x[j], with an x and a y for each
of its two sides. Let some window within the budget B cost U. One that is as good has E <= U and
A <= B, so that for any slope s >= 0

    (y[i] + s * x[i]) + (y[j] + s * x[j]) <= U + s * B.

If the known window costs r per answered row, out of a total weight T, the right side is
r * T + (s - r) * B for any s >= r. At the slope that the convex frontier has at B, only the cuts
near the least value of each bracket pass. The ordinary solver then chooses among those, so a poor
slope or a poor known window costs time and never changes the result.
"""

from __future__ import annotations

import numpy as np

from abstain._solve.tally import TOLERANCE, Cuts, Tally, below
from abstain._solve.window.per_answer import Answers, least_cost_per_answer
from abstain._solve.window.total_cost import capped, least_total_cost
from abstain._types import Floats, Ints

BLOCKS = 512
"""How many runs of cuts each side is ruled out in, before single cuts are looked at."""

_SLACK = 4 * TOLERANCE  # wider than the solvers' own, so that rounding cannot drop a tie


class Frontier:
    """Minimises the total cost, or with `per_answer`, the cost per answered row."""

    def __init__(self, tally: Tally, per_answer: bool) -> None:
        self.per_answer = per_answer
        self.answers = answers = Answers.of(tally.costs, tally.weight)
        by_cut = answers.cost_below + answers.cost_above
        self.threshold_cost = float(by_cut.min())
        most = self.threshold_cost * (1 + _SLACK)
        self.always = np.append((by_cut <= most).nonzero()[0], [0, len(tally)])
        review = np.zeros(len(tally)) if per_answer else capped(tally.costs[2], most)
        self.reviews = reviews = below(review)

        # The groups at a window's two ends cost more to answer than to abstain on, or a narrower
        # window would be as good. And neither answer alone costs more than the best threshold.
        i = ((tally.costs[0] > review) & (answers.cost_below[:-1] <= most)).nonzero()[0]
        j = ((tally.costs[1] > review) & (answers.cost_above[1:] <= most)).nonzero()[0][::-1] + 1
        self.sides: tuple[_Side, _Side] | None = None
        if len(i) and len(j):
            lower = _Side(i, -answers.weight_below[i], answers.cost_below[i] - reviews[i])
            upper = _Side(j, answers.weight_below[j], answers.cost_above[j] + reviews[j])
            self.sides = lower, upper
            # The convex frontier: at each slope, the window with the least E + s * A.
            self.slopes = np.union1d(np.append(lower.slopes, 0.0), upper.slopes)
            self.corners = lower.corners(self.slopes), upper.corners(self.slopes)
            self.widths = lower.x[self.corners[0]] + upper.x[self.corners[1]]

    def best(self, max_abstention: float) -> Cuts:
        """What the solver finds on the whole tally."""
        cuts = np.sort(np.concatenate([self.always, *self._contenders(max_abstention)]))
        cuts = cuts[np.append(True, cuts[1:] > cuts[:-1])]
        whole = self.answers
        part = Answers(
            whole.cost_below[cuts],
            whole.cost_above[cuts],
            whole.weight_below[cuts],
            whole.weight_above[cuts],
        )
        if self.per_answer and max_abstention:
            i, j = least_cost_per_answer(part, max_abstention)
        else:
            costs = np.diff([part.cost_below, -part.cost_above, self.reviews[cuts]])
            i, j = least_total_cost(costs, np.diff(part.weight_below), max_abstention)
        return int(cuts[i]), int(cuts[j])

    def abstention(self, cuts: Cuts) -> float:
        """The share of the weight in a window."""
        i, j = cuts
        weight = self.answers.weight_below
        return float(weight[j] - weight[i]) / self.answers.total

    def objective(self, cuts: Cuts) -> float:
        """What is minimised, for one window."""
        if self.per_answer:
            return self.answers.ratio(cuts)
        i, j = cuts
        answers = self.answers.cost_below[i] + self.answers.cost_above[j]
        return float(answers + (self.reviews[j] - self.reviews[i]))

    def _contenders(self, max_abstention: float) -> list[Ints]:
        """The cuts of every window that abstains and could win or tie."""
        if self.sides is None or not max_abstention:
            return []
        lower, upper = self.sides
        total = self.answers.total
        budget = max_abstention * total
        slope = float(self.slopes[np.count_nonzero(self.widths[:-1] > budget)])
        cost, width = self._some_windows(lower, upper, budget)
        if self.per_answer:
            answered = total * (1 - _SLACK) - width
            ratios = cost[answered > 0] / answered[answered > 0]
            ratio = float(ratios.min(initial=self.threshold_cost / total))
            slope = max(slope, ratio)
            limit = ratio * total + (slope - ratio) * budget
        else:
            limit = float(cost.min(initial=self.threshold_cost)) + slope * budget
        limit += _SLACK * (limit + slope * total + self.reviews[-1])

        low_floors, high_floors = lower.floors(slope), upper.floors(slope)
        i, low = lower.tilted(slope, (low_floors <= limit - high_floors.min()).nonzero()[0])
        j, high = upper.tilted(slope, (high_floors <= limit - low_floors.min()).nonzero()[0])
        return [
            i[low <= limit - high.min(initial=np.inf)],
            j[high <= limit - low.min(initial=np.inf)],
        ]

    def _some_windows(self, lower: _Side, upper: _Side, budget: float) -> tuple[Floats, Floats]:
        """E and A of the convex frontier's corners, and of some windows that fill the budget."""
        i = np.concatenate(
            [self.corners[0], lower.marks, lower.furthest(budget - upper.x[upper.marks])]
        )
        j = np.concatenate(
            [self.corners[1], upper.furthest(budget - lower.x[lower.marks]), upper.marks]
        )
        width = lower.x[i] + upper.x[j]
        allowed = (width <= budget) & (lower.cuts[i] <= upper.cuts[j])
        return (lower.y[i] + upper.y[j])[allowed], width[allowed]


class _Side:
    """The cuts that one end of a window can have, from the outermost inwards, so that x falls."""

    def __init__(self, cuts: Ints, x: Floats, y: Floats) -> None:
        self.cuts, self.x, self.y = cuts, x, y
        self._rising = -x
        self._step = len(cuts) // BLOCKS + 1
        self.marks = np.arange(0, len(cuts), self._step)
        self._least_x = np.minimum.reduceat(x, self.marks)
        self._least_y = np.minimum.reduceat(y, self.marks)
        self._hull, self._slopes = _lower_hull(self._rising, y, self.marks)
        self.slopes = self._slopes[(self._slopes > 0) & (self._slopes < np.inf)]

    def corners(self, slopes: Floats) -> Ints:
        """For each slope s, the innermost mark with the least y + s * x."""
        return self._hull[self._slopes.searchsorted(slopes, side="right")]

    def furthest(self, most: Floats) -> Ints:
        """For each limit, the outermost cut whose x is within it, or else the innermost."""
        return np.minimum(self._rising.searchsorted(-most), len(self.cuts) - 1)

    def floors(self, slope: float) -> Floats:
        """For each block, a value that y + slope * x does not fall below."""
        return self._least_y + slope * self._least_x

    def tilted(self, slope: float, blocks: Ints) -> tuple[Ints, Floats]:
        """The cuts from the first of these blocks to the last, and their y + slope * x."""
        run = slice(0)
        if len(blocks):
            run = slice(blocks[0] * self._step, (blocks[-1] + 1) * self._step)
        return self.cuts[run], self.y[run] + slope * self.x[run]


def _lower_hull(x: Floats, y: Floats, points: Ints) -> tuple[Ints, Floats]:
    """The vertices among a few points whose x rises, and the slopes between them."""
    points = points[np.append(True, np.diff(x[points]) > 0)]
    while True:
        with np.errstate(over="ignore"):
            slopes = np.diff(y[points]) / np.diff(x[points])
        dents = (slopes[1:] <= slopes[:-1]).nonzero()[0]
        if not len(dents):
            return points, slopes
        points = np.delete(points, dents + 1)
