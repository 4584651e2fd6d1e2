"""Narrowing (see `undecided`) in bounded memory, for rows that stay in a `Store`.

Undecided bins are split for as long as that closes most of them. Where it does not, the objective
is flat, and `sweep` examines them a block at a time.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from abstain._goals.limits import Budget, Goal, Target
from abstain._solve.narrowing import sweep
from abstain._solve.narrowing.counted import CountedTally, Store
from abstain._solve.narrowing.undecided import covering, to_open, undecided
from abstain._solve.window.limited import best_within, unbudgeted
from abstain._types import Bools, Floats

EXACT_UP_TO = 50_000
"""Undecided rows that are few enough to enter the tally one by one."""

MOST_SPANS = 4
MOST_STALLS = 2


def narrowed_in_store(
    counted: CountedTally, goals: Sequence[Goal], store: Store, lower_is_positive: bool = False
) -> CountedTally:
    """A counted tally on which each of the goals has the same best window as after a full sort."""
    before, stalls = np.inf, 0
    while True:
        opened = to_open(counted.tally, goals, lower_is_positive)
        if not opened.any():
            return counted
        spans = counted.spans(covering(opened, counted.rows, MOST_SPANS))
        rows = float(spans.rows.sum())
        if rows <= EXACT_UP_TO:
            counted = counted.replaced(spans, store.exact(spans))
            continue
        if rows > 0.75 * before:
            stalls += 1
        if stalls >= MOST_STALLS:
            if lower_is_positive:
                return _swept(counted.mirrored(), goals, _Mirror(store)).mirrored()
            return _swept(counted, goals, store)
        counted, before = counted.replaced(spans, store.split(spans)), rows


def split_largest(counted: CountedTally, marked: Bools, size: Floats, store: Store) -> CountedTally:
    """Split the few largest of the marked bins."""
    at = marked.nonzero()[0]
    spans = counted.take(np.sort(at[np.argsort(-size[at])[: 2 * MOST_SPANS]]))
    return counted.replaced(spans, store.split(spans))


def _swept(counted: CountedTally, goals: Sequence[Goal], store: Store) -> CountedTally:
    for goal in dict.fromkeys(_stages(goals)):
        counted = _swept_for(counted, goal, store)
        if isinstance(goal, Target):
            looser = unbudgeted(goal)  # the error tells the abstention that the limits take
            if looser and best_within(counted.tally, goal) is None:
                counted = _swept_for(counted, looser, store)
    return counted


def _swept_for(counted: CountedTally, goal: Goal, store: Store) -> CountedTally:
    while True:
        opened = undecided(counted.tally, goal, at_once=True)
        too_large = opened & (counted.rows > sweep.BLOCK)
        if not too_large.any():
            return sweep.swept(counted, opened, goal, store)
        counted = split_largest(counted, too_large, counted.rows, store)


def _stages(goals: Sequence[Goal]) -> Iterator[Goal]:
    for goal in goals:
        if isinstance(goal, Target) and goal.improvement is not None:
            yield Budget(0, costs=goal.costs)
        yield goal


class _Mirror:
    """A store of the negated scores."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def split(self, spans: CountedTally) -> CountedTally:
        return self.store.split(spans.mirrored()).mirrored()

    def exact(self, spans: CountedTally) -> CountedTally:
        return self.store.exact(spans.mirrored()).mirrored()
