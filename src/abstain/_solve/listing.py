"""The highest threshold at which short lists miss few enough true classes.

A row's *exit* is the highest threshold at which its list still holds its true class. With the m-th
smallest of n exits as the threshold, a new row is missed if its own exit is smaller still. That has
a chance of at most m / (n + 1), since every rank among the n + 1 rows is as likely as any other.
"""

from __future__ import annotations

import math

import numpy as np

from abstain._types import Floats, Ints


def exits_of(scores: Floats, truth: Ints) -> Floats:
    """From scores as classes x rows. The top class never leaves, and an unknown one is never in."""
    known = truth < len(scores)
    own = scores[np.where(known, truth, 0), np.arange(len(truth))]
    return np.where(known, np.where(scores.argmax(axis=0) == truth, np.inf, own), -np.inf)


def on_average(exits: Floats, weight: Floats, limit: float) -> float:
    """The highest exit at which the missed rows, and one new row, are within the limit.

    The new row has the weight of a row drawn by weight. Without such an exit it is -inf.
    """
    if not len(exits):
        return -math.inf
    order, weight = exits.argsort(), weight / weight.max()
    new = weight @ weight / weight.sum()
    allowed = limit * (weight.sum() + new) * (1 + 1e-12) - new
    if allowed < 0:
        return -math.inf
    return missing_at_most(exits, int(weight[order].cumsum().searchsorted(allowed, "right")))


def missing_at_most(exits: Floats, misses: int) -> float:
    """The highest threshold that misses no more than so many of these rows."""
    if misses < 0 or misses >= len(exits):
        return math.copysign(math.inf, misses)
    return float(np.partition(exits, misses)[misses])
