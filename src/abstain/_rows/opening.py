"""The one way from what the caller named to rows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from abstain._io.frames import opened
from abstain._io.plan import TooManyLabelsError
from abstain._io.table import QueryTable
from abstain._rows.base import Rows
from abstain._rows.given import Given
from abstain._rows.loading import load_rows


@contextmanager
def open_rows(given: Given, in_place_from: float = 0) -> Iterator[Rows]:
    """The rows, which stay in a lazy frame or a big file if a query can read every column.

    Args:
        in_place_from: The fewest rows that the caller is content not to load.
    """
    with opened(given.data) as table:
        given = replace(given, data=table)
        if table is not None and (given.watched or given.label_weight is not None):
            for name in given.labels.values():  # today's file of a log has no labels yet
                if isinstance(name, str):
                    table.allow_gaps(name)
        if table is not None and isinstance(given.categories.get("by"), str):
            table.read_as_segments(given.categories["by"])
        rows: Rows | None = None
        if isinstance(table, QueryTable) and _stays(table, given, in_place_from):
            from abstain._rows.in_place.rows import EngineRows

            with suppress(TooManyLabelsError):
                rows = EngineRows(given)
        yield load_rows(given) if rows is None else rows


def _stays(table: QueryTable, given: Given, least: float) -> bool:
    if least == math.inf or given.in_memory:
        return False
    if table.predicted or given.predicted or given.needs_each_row:
        return False
    names = [*given.labels.values(), *given.numbers.values()]
    return (
        all(isinstance(name, str) for name in (*names, *given.categories.values()))
        and table.is_worth_querying(names)
        and (not least or table.count_rows() >= least)
    )
