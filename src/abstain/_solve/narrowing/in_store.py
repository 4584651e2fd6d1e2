"""Narrowing (see `narrow`) in bounded memory, for rows that stay in a `Store`.

Undecided bins are split for as long as that closes most of them. Where it does not, the objective
is flat, and `sweep` examines them a block at a time.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from abstain._goals.limits import Budget, Goal, Target
from abstain._solve.narrowing import sweep
from abstain._solve.narrowing.counted import Ledger, Store
from abstain._solve.narrowing.undecided import covering, to_open, undecided
from abstain._types import Bools, Floats

EXACT_UP_TO = 50_000
"""Undecided rows that are few enough to enter the tally one by one."""

MOST_SPANS = 4
MOST_STALLS = 2


def settled(
    ledger: Ledger, goals: Sequence[Goal], store: Store, lower_is_positive: bool = False
) -> Ledger:
    """A ledger on which each of the goals has the same best window as after a full sort."""
    before, stalls = np.inf, 0
    while (opened := to_open(ledger.tally, goals, lower_is_positive)).any():
        spans = ledger.spans(covering(opened, ledger.rows, MOST_SPANS))
        rows = float(spans.rows.sum())
        if rows <= EXACT_UP_TO:
            ledger = ledger.replaced(spans, store.exact(spans))
            continue
        stalls += rows > 0.75 * before
        if stalls >= MOST_STALLS:
            if lower_is_positive:
                return _swept(ledger.mirrored(), goals, _Mirror(store)).mirrored()
            return _swept(ledger, goals, store)
        ledger, before = ledger.replaced(spans, store.split(spans)), rows
    return ledger


def split_largest(ledger: Ledger, marked: Bools, size: Floats, store: Store) -> Ledger:
    """Split the few largest of the marked bins."""
    at = marked.nonzero()[0]
    spans = ledger.take(np.sort(at[np.argsort(-size[at])[: 2 * MOST_SPANS]]))
    return ledger.replaced(spans, store.split(spans))


def _swept(ledger: Ledger, goals: Sequence[Goal], store: Store) -> Ledger:
    for goal in dict.fromkeys(_stages(goals)):
        while True:
            opened = undecided(ledger.tally, goal, at_once=True)
            if not (too_large := opened & (ledger.rows > sweep.BLOCK)).any():
                break
            ledger = split_largest(ledger, too_large, ledger.rows, store)
        ledger = sweep.swept(ledger, opened, goal, store)
    return ledger


def _stages(goals: Sequence[Goal]) -> Iterator[Goal]:
    for goal in goals:
        if isinstance(goal, Target) and goal.improvement is not None:
            yield Budget(0, costs=goal.costs)
        yield goal


class _Mirror:
    """A store of the negated scores."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def split(self, spans: Ledger) -> Ledger:
        return self.store.split(spans.mirrored()).mirrored()

    def exact(self, spans: Ledger) -> Ledger:
        return self.store.exact(spans.mirrored()).mirrored()
