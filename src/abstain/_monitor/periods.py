"""Putting a log's rows into periods, in order."""

from __future__ import annotations

import datetime
import math
import re
from typing import Any, NamedTuple

import numpy as np

from abstain._errors import InputError, shown
from abstain._io.arrays import Place
from abstain._io.columns import Coded
from abstain._solve.tally import run_starts
from abstain._types import Floats, Ints

_FINEST = 2000
"""A period may grow to hold this part of the rows before it, which bounds how many there are."""

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ].*)?")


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
    order = in_order(time, place)
    sizes = np.bincount(time.codes, count, len(order))[order]
    order, sizes = order[sizes > 0], sizes[sizes > 0]
    before = sizes.cumsum() - sizes
    first = run_starts(_edges(int(sizes.sum())).searchsorted(before, side="right"))
    period = np.zeros(len(time.values), np.intp)
    period[order] = np.arange(len(first)).repeat(np.diff(first, append=len(order)))
    last = np.append(first[1:], len(order)) - 1
    ends = [time.values[at] for at in order[last]]
    starts = [time.values[at] for at in order[first]]
    return Periods(period[time.codes], ends, starts)


def _edges(rows: int) -> Ints:
    """Where periods may begin: at every row to start with, and then ever further apart."""
    steps = int(_FINEST * math.log(max(rows / _FINEST, 1))) + 2
    later = (_FINEST * np.exp(np.arange(steps) / _FINEST)).astype(np.intp)
    edges = np.union1d(np.arange(_FINEST), later)
    return edges[edges < rows]


def in_order(time: Coded, place: Place) -> Ints:
    """The indices of the distinct times, earliest first."""
    values = list(time.values)
    texts = [value for value in values if isinstance(value, str)]
    try:
        keys = _keys(texts) if len(texts) == len(values) else values
        if keys is not None:
            return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.intp)
    except (TypeError, ValueError):
        pass
    odd = next((at for at, v in enumerate(values) if _shape(v) != _shape(values[0])), 0)
    raise InputError(
        f"The times cannot be put in order, starting from {shown(values[odd])} at "
        f"{place(int((time.codes == odd).argmax()))}. Give numbers, or dates written like "
        "2026-03-31, all in one form."
    )


def _keys(texts: list[str]) -> list[Any] | None:
    """What to sort texts by, if that is beyond doubt: ISO dates, `day 7`, or `2026/03`."""
    if all(map(_ISO.fullmatch, texts)):
        return [datetime.datetime.fromisoformat(text) for text in texts]
    numbers = [re.findall(r"\d+", text) for text in texts]
    largest_first = all(len(each) == 1 or (each and len(each[0]) == 4) for each in numbers)
    if largest_first and len({*map(_shape, texts)}) == 1:
        return [[*map(int, each)] for each in numbers]
    return texts if len(texts) == 1 else None


def _shape(value: Any) -> Any:
    return re.sub(r"\d+", "0", value) if isinstance(value, str) else type(value)
