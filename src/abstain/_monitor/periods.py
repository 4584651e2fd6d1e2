"""Putting a log's rows into periods, in order."""

from __future__ import annotations

import math

import numpy as np

from abstain._errors import refuse
from abstain._io.arrays import Place
from abstain._io.columns import Coded
from abstain._io.dates import times_of
from abstain._monitor.timeline import Timeline, timeline_of
from abstain._rows.in_memory import MemoryRows
from abstain._rows.logs import are_unlike
from abstain._solve.tally import run_starts
from abstain._types import Floats, Ints

_MANY_SCORES = 100
_FINEST = 2000
"""A period may grow to hold this part of the rows before it, which bounds how many there are."""


def periods_of(time: Coded | None, count: Floats, place: Place) -> tuple[Ints, Timeline]:
    """Each row's period. Which rows share one depends only on how many rows came before."""
    if time is None:
        edges = _edges(len(count))
        sizes = np.diff(edges, append=len(count))
        timeline = timeline_of(edges.tolist(), (edges + sizes - 1).tolist(), None)
        return np.arange(len(edges)).repeat(sizes), timeline
    times = times_of(time, place)
    sizes = np.bincount(times.codes, count, len(times.written))
    order, sizes = sizes.nonzero()[0], sizes[sizes > 0]
    before = sizes.cumsum() - sizes
    first = run_starts(_edges(int(sizes.sum())).searchsorted(before, side="right"))
    period = np.zeros(len(times.written), np.intp)
    period[order] = np.arange(len(first)).repeat(np.diff(first, append=len(order)))
    last = np.append(first[1:], len(order)) - 1
    ends = [times.written[at] for at in order[last]]
    starts = [times.written[at] for at in order[first]]
    moments = [times.moments[at] for at in order[last]]
    return period[times.codes], timeline_of(starts, ends, moments)


def refuse_sorted(rows: MemoryRows, decision: Ints) -> None:
    """Rows without times must be in the order of their coming, which sorted rows are not."""
    assert rows.log is not None
    known = rows.log.labelled_weight > 0
    truth, score = rows.truth[known], rows.scores[0]
    by = None
    if truth.ndim == 1 and len(truth):
        changes = np.count_nonzero(truth[1:] != truth[:-1])
        # A rule that starts to be always wrong gives such labels too, but keeps its answers.
        if 0 < changes < np.count_nonzero(np.bincount(truth)):
            by = (
                "label"
                if are_unlike(decision[known].astype(np.float64), truth == truth[0])
                else None
            )
    is_monotone = (score[1:] >= score[:-1]).all() or (score[1:] <= score[:-1]).all()
    if is_monotone and len(run_starts(score)) >= _MANY_SCORES:
        by = "score"
    if by:
        refuse(
            "sorted",
            f"The rows are sorted by their {by}, so their order is not that in which they were "
            "decided, and an alarm would mean nothing. Give their times as time (--time). "
            "To judge rows that have no order, use evaluate.",
        )


def _edges(rows: int) -> Ints:
    """Where periods may begin: at every row to start with, and then ever further apart."""
    steps = int(_FINEST * math.log(max(rows / _FINEST, 1))) + 2
    later = (_FINEST * np.exp(np.arange(steps) / _FINEST)).astype(np.intp)
    edges = np.union1d(np.arange(_FINEST), later)
    return edges[edges < rows]
