"""What a rule of least expected cost needs: q(s) in a few pieces, and the price of a budget.

With q = P(positive | score), an action costs (1 - q) * (its cost on a negative) + q * (its cost
on a positive) in expectation. A row's *gain* is how much less abstaining costs than its better
answer. Within a budget the rows of greatest gain are abstained on, which is the same as adding a
surcharge to every abstention.
"""

from __future__ import annotations

import math

import numpy as np

from abstain._solve.curve.expected_tally import is_table_of_counts
from abstain._solve.sample import Sample
from abstain._solve.tally import TOLERANCE, run_starts
from abstain._types import Floats

MOST_KNOTS = 40
SHARED_BY = 10  # rows
CLOSE = 0.01
"""A line is close enough to the curve when their odds differ by this share."""


def pieces(score: Floats, q: Floats) -> tuple[Floats, Floats]:
    """A few of the points (score, q), between which straight lines stay close to the rest.

    The point that is furthest off in log-odds is added, again and again (Douglas and Peucker).
    """
    room = q * (1 - q) + 1e-5
    half = score / 2  # no difference of two can overflow
    knots, off = {0, len(score) - 1}, np.zeros(len(score))

    def measure(a: int, b: int) -> None:
        along = (half[a:b] - half[a]) / (half[b] - half[a] or 1.0)
        off[a:b] = np.abs(q[a] + along * (q[b] - q[a]) - q[a:b]) / room[a:b]

    measure(0, len(score) - 1)
    while len(knots) < MOST_KNOTS and off.max() > CLOSE:
        worst = int(off.argmax())
        measure(max(k for k in knots if k < worst), worst)
        measure(worst, min(k for k in knots if k > worst))
        knots.add(worst)
    return score[sorted(knots)], q[sorted(knots)]


def beside(score: Floats, sample: Sample) -> Floats:
    """Where a curve through ascending scores may have points that tell no single row's score.

    Those are the scores that many rows share, and the places midway between two scores.
    """
    if len(score) == 1:
        return np.zeros(1)
    at = score.searchsorted(sample.score).clip(max=len(score) - 1)
    count = score[at] == sample.score
    if is_table_of_counts(sample):
        count = count * sample.weight
    is_shared = np.bincount(at, count, len(score)) >= SHARED_BY
    middle = score[:-1] / 2 + score[1:] / 2
    return np.union1d(score[is_shared], middle[~(is_shared[:-1] & is_shared[1:])])


def surcharge(gain: Floats, weight: Floats, budget: float, answering: bool = False) -> float:
    """The price at which the rows whose gain exceeds it fill the budget as far as ties allow.

    It is zero if the budget does not bind, and otherwise midway between two rows' gains. With
    `answering`, some row must be left to answer.
    """
    if not budget:
        return math.inf
    order = np.argsort(-gain[weight > 0])
    gain, weight = gain[weight > 0][order], weight[weight > 0][order]
    starts = run_starts(gain)
    gain, used = gain[starts], np.add.reduceat(weight, starts).cumsum()
    taken = int(used.searchsorted(budget * used[-1] * (1 + TOLERANCE), side="right"))
    if answering:
        taken = min(taken, len(gain) - 1)
    if taken == len(gain) or gain[taken] <= 0:
        return 0.0
    left = float(gain[taken])
    if not taken:
        return left * (1 + TOLERANCE)
    middle = left / 2 + float(gain[taken - 1]) / 2
    return middle if middle < gain[taken - 1] else left
