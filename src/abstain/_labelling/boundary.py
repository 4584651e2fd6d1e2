"""A test that may stop at any row: how many errors pass after so many rows."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from abstain._types import Ints


@lru_cache(maxsize=16)
def most_errors(rate: float, risk: float, horizon: int) -> Ints:
    """The most errors with which 1, 2, ..., `horizon` rows pass; -1 where even none would fail.

    If rows err at `rate` or more, the chance of having passed by row n is at most
    risk * (n / horizon)^2. `waiting[k]` is the chance of k errors and no pass yet, at `rate`.
    After each row, its lowest entries are moved into the risk that is spent, while they fit.
    More errors than `rate * horizon` never pass, so they need no entry.
    """
    waiting, most = np.zeros(math.ceil(rate * horizon)), np.empty(horizon, np.intp)
    waiting[0], spent, lowest = 1.0, 0.0, 0
    for n in range(1, horizon + 1):
        live = waiting[lowest : n + 1]
        live[1:] = live[1:] * (1 - rate) + live[:-1] * rate
        live[:1] *= 1 - rate
        while lowest < min(n, len(waiting)):
            if spent + waiting[lowest] > risk * (n / horizon) ** 2:
                break
            spent, lowest = spent + waiting[lowest], lowest + 1
        most[n - 1] = lowest - 1
    most.flags.writeable = False
    return most


def rows_to_pass(most: Ints, errors: int) -> int:
    """The fewest rows that pass with so many errors, or the horizon if none do."""
    return min(int(most.searchsorted(errors)) + 1, len(most))
