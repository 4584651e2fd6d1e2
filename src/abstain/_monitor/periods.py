"""Putting a log's rows into periods, in order."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from abstain._io.arrays import Place
from abstain._io.columns import Coded
from abstain._io.dates import times_of
from abstain._solve.tally import run_starts
from abstain._types import Floats, Ints

_FINEST = 2000
"""A period may grow to hold this part of the rows before it, which bounds how many there are."""


class Periods(NamedTuple):
    """Each row's period, and what the user calls the end of each: a time, or a row from 0."""

    of_row: Ints
    ends: list[Any]
    starts: list[Any]


def periods_of(time: Coded | None, count: Floats, place: Place) -> Periods:
    """The periods. Which rows share one depends only on how many rows came before."""
    if time is None:
        edges = _edges(len(count))
        sizes = np.diff(edges, append=len(count))
        return Periods(
            np.arange(len(edges)).repeat(sizes), (edges + sizes - 1).tolist(), edges.tolist()
        )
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
    return Periods(period[times.codes], ends, starts)


def _edges(rows: int) -> Ints:
    """Where periods may begin: at every row to start with, and then ever further apart."""
    steps = int(_FINEST * math.log(max(rows / _FINEST, 1))) + 2
    later = (_FINEST * np.exp(np.arange(steps) / _FINEST)).astype(np.intp)
    edges = np.union1d(np.arange(_FINEST), later)
    return edges[edges < rows]
