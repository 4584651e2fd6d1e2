"""The least cost per answered row within a budget (Pietraszek's bounded abstention).

A window costs at most r per answered row when a[i] + b[j] <= 0, where

    a[i] = (cost of the negative answers) - r * (their weight),    b[j] likewise for positive.

Dinkelbach's iteration minimises a + b, sets r to the winner's ratio and repeats. The ratio falls
strictly and there are finitely many windows, so it ends at the exact optimum.
"""

from __future__ import annotations

from dataclasses import dataclass

from abstain._solve.tally import TOLERANCE, Cuts, above, below
from abstain._solve.window.pairs import earliest, least_pair, narrowest
from abstain._types import Floats


@dataclass(frozen=True)
class Answers:
    """For each cut, the cost and weight of the negative answers below and positive ones above."""

    cost_below: Floats
    cost_above: Floats
    weight_below: Floats
    weight_above: Floats

    @classmethod
    def of(cls, costs: Floats, weight: Floats) -> Answers:
        return cls(below(costs[0]), above(costs[1]), below(weight), above(weight))

    @property
    def total(self) -> float:
        return float(self.weight_below[-1])

    def hopeful(self) -> Answers:
        """For each group, the best that a cut in it could do: all its rows answered, for free."""
        return Answers(
            self.cost_below[:-1], self.cost_above[1:], self.weight_below[1:], self.weight_above[:-1]
        )

    def halves(self, ratio: float) -> tuple[Floats, Floats]:
        """a and b at r = `ratio`."""
        return (
            self.cost_below - ratio * self.weight_below,
            self.cost_above - ratio * self.weight_above,
        )

    def ratio(self, cuts: Cuts) -> float:
        """The cost per answered row of a window; infinite if it answers nothing."""
        i, j = cuts
        answered = float(self.weight_below[i] + self.weight_above[j])
        cost = float(self.cost_below[i] + self.cost_above[j])
        return cost / answered if answered else float("inf")

    def threshold_ratio(self) -> float:
        """The cost per row of the best single threshold."""
        return float((self.cost_below + self.cost_above).min()) / self.total


def least_cost_per_answer(answers: Answers, max_abstention: float) -> Cuts:
    """The best window; among equals the one that abstains least, then the lowest."""
    first = earliest(answers.weight_below, max_abstention * answers.total)
    first[-1] = max(first[-1], 1)  # something must be answered
    threshold = int((answers.cost_below + answers.cost_above).argmin())
    best = threshold, threshold
    ratio = answers.ratio(best)
    while ratio:
        # Just under r, so that a light window that is better outranks a heavy one that ties.
        pair = least_pair(*answers.halves(ratio * (1 - TOLERANCE / 1000)), first)
        if answers.ratio(pair) >= ratio:
            break
        best, ratio = pair, answers.ratio(pair)
    a, b = answers.halves(ratio * (1 + TOLERANCE))
    return narrowest(a, -b, answers.weight_below, first) or best
