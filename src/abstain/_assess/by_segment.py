"""Results for each segment, as a table with the worst first."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, Protocol

from abstain._assess.figures import MEASURES, show, span
from abstain._assess.intervals import Interval
from abstain._goals.limits import FLOORS
from abstain._text import counted, percent, printable

_MOST_LISTED = 25


class Result(Protocol):
    """What is needed of a segment's evaluation."""

    rows: int
    abstention: float

    @property
    def intervals(self) -> dict[str, Interval | None]: ...


def segment_name(key: Any) -> str:
    return "(no value)" if key is None else printable(str(key))


def worst_first(results: Mapping[Any, Result], measure: str) -> list[Any]:
    """The segments in order of a measure. Those that cannot tell it come last."""

    def badness(key: Any) -> float:
        value = getattr(results[key], measure)
        if value is None:
            return -math.inf
        return float(-value if measure in FLOORS else value)

    return sorted(results, key=badness, reverse=True)


def segment_table(
    results: Mapping[Any, Result], measure: str, confidence: float
) -> list[list[str]]:
    """A line for each segment, or for the worst of many."""
    order = worst_first(results, measure)
    rows = [["segment", "rows", "abstention", MEASURES[measure], f"{percent(confidence)} interval"]]
    for key in order[:_MOST_LISTED]:
        own = results[key]
        value = show(measure, getattr(own, measure))
        ends = span(measure, own.intervals[measure])
        rows.append([segment_name(key), f"{own.rows:,}", percent(own.abstention), value, ends])
    more = order[_MOST_LISTED:]
    if more:
        count = sum(results[key].rows for key in more)
        rows.append([f"{len(more):,} better ones", f"{count:,}", "", "", ""])
    return rows


def worst_segment(results: Mapping[Any, Result], measure: str) -> str:
    """A sentence that points out the worst segment."""
    key = worst_first(results, measure)[0]
    own = results[key]
    return (
        f"The worst segment by {MEASURES[measure]} is {segment_name(key)}, with "
        f"{show(measure, getattr(own, measure))} on {counted(own.rows, 'row')}. A small segment "
        "can come last by chance, so read its interval."
    )
