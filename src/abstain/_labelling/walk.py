"""The walk along the candidates, each of which is labelled until it passes its test.

A candidate's *stream* is the tested rows that it answers, in one shuffled order that all candidates
share, so the next candidate reuses most of the labels. A false rule is returned only if the first
false candidate passed. That one was fixed beforehand and its stream is independent trials, so this
has chance at most the risk.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from abstain._labelling.boundary import most_errors
from abstain._labelling.candidates import Candidates
from abstain._labelling.limits import Limit
from abstain._labelling.pool import Bounds, Pool
from abstain._types import Bools, Ints

UNTOLD, UNKNOWABLE = -1, -2
"""In place of a row's class: it has no label yet, or nobody could give it one."""

_NO_ANSWER = Bounds(-np.inf, np.inf)


class Progress(NamedTuple):
    """The candidates that have passed, and the rows of the pool to label next, in order."""

    certified: Sequence[Bounds]
    wanted: list[int]


class Stream(NamedTuple):
    """A candidate's trials in order: which still need a label, and which are known to be wrong."""

    rows: Ints
    untold: Bools
    wrong: Bools


class Walk:
    """The test of one limit."""

    def __init__(self, pool: Pool, limit: Limit, candidates: Candidates) -> None:
        self.limit, self.candidates = limit, candidates
        self._most = most_errors(limit.ceiling, limit.risk, candidates.horizon)
        # The first candidate answers the fewest rows, so no stream reaches further than its own.
        trials = candidates.bounds[0].answers(pool.rising[pool.tested]) | limit.counts_every_row
        self._rows = pool.tested[: trials.cumsum().searchsorted(candidates.horizon) + 1]
        self._score = pool.rising[self._rows]

    def progress(self, classes: Ints, spare: int, count: int) -> Progress:
        """Walk as far as the labels allow, and then on as if every other row were right.

        Args:
            classes: For each row of the pool 0 or 1, or `UNTOLD` or `UNKNOWABLE`.
            spare: How many more labels may be bought.
            count: How many rows to look ahead for.
        """
        told = classes[self._rows]
        ahead: dict[int, None] = {}  # a set that keeps its order
        certified = 0
        for bounds in self.candidates.bounds:
            needed = self._needed(bounds, told)
            if needed is None:
                break
            further = ahead | dict.fromkeys(needed.tolist())
            if len(further) > spare:
                break
            ahead = further
            if not ahead:
                certified += 1
            elif len(ahead) >= count:
                break
        return Progress(self.candidates.bounds[:certified], list(ahead)[:count])

    def first_stream(self, classes: Ints) -> Stream:
        """What the labels show of the safest candidate."""
        return self._stream(self.candidates.bounds[0], classes[self._rows])

    def _stream(self, bounds: Bounds, told: Ints) -> Stream:
        answered = bounds.answers(self._score)
        at = (answered | self.limit.counts_every_row).nonzero()[0][: len(self._most)]
        untold = answered[at] & (told[at] == UNTOLD)
        wrong = answered[at] & ~untold & (told[at] != (self._score[at] >= bounds.upper))
        return Stream(self._rows[at], untold, wrong)

    def _needed(self, bounds: Bounds, told: Ints) -> Ints | None:
        """The unlabelled rows with which a candidate passes if they are right; `None` if none."""
        rows, untold, wrong = self._stream(bounds, told)
        passes = wrong.cumsum() <= self._most[: len(rows)]
        if not passes.any():
            return None
        end = int(passes.argmax()) + 1
        needed: Ints = rows[:end][untold[:end]]
        return needed


def wanted(walks: Sequence[Walk], classes: Ints, spare: int, count: int) -> Ints:
    """Up to `count` rows to label next. Several walks take turns."""
    turns = zip_longest(*(walk.progress(classes, spare, count).wanted for walk in walks))
    rows = dict.fromkeys(row for turn in turns for row in turn if row is not None)
    return np.array(list(rows)[: min(count, spare)], np.intp)


def widest(walks: Sequence[Walk], classes: Ints, pool: Pool) -> Bounds | None:
    """The certified rule that answers most. With two limits, each bound has its own walk."""
    certified = {walk.limit.name: walk.progress(classes, 0, 1).certified for walk in walks}
    if not any(certified.values()):
        return None
    if len(walks) == 1:
        return certified[walks[0].limit.name][-1]
    lowers = [bounds.lower for bounds in (_NO_ANSWER, *certified["npv"])]
    uppers = [bounds.upper for bounds in (_NO_ANSWER, *certified["ppv"])]
    # Of the lower bounds that leave room for the same upper one, the last answers most.
    pairs = {min(upper for upper in uppers if upper >= lower): lower for lower in lowers}
    return max((Bounds(lower, upper) for upper, lower in pairs.items()), key=pool.coverage)
