"""The one way from what the caller named to rows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from abstain._errors import InputError
from abstain._goals.expression import Exact
from abstain._io.frames import opened
from abstain._io.plan import TooManyLabelsError
from abstain._io.table import QueryTable
from abstain._rows.base import Rows
from abstain._rows.given import Given
from abstain._rows.loading import load_rows
from abstain._rows.logs import logged_columns


@contextmanager
def open_rows(given: Given, in_place_from: float = 0) -> Iterator[Rows]:
    """The rows, which stay in a lazy frame or a big file if a query can read every column.

    Args:
        in_place_from: The fewest rows that the caller is content not to load.
    """
    with opened(given.data) as table:
        given = with_label_weight(replace(given, data=table))
        if table is not None and (given.is_log or table.joins_labels):
            for name in given.labels.values():  # today's file of a log has no labels yet
                if isinstance(name, str):
                    table.allow_gaps(name)
        if given.prevalence is None and given.label_weight is None and not given.graded:
            given = replace(given, prevalence=given.usual_prevalence)
        if table is not None and isinstance(given.categories.get("by"), str):
            table.read_as_segments(given.categories["by"])
        rows: Rows | None = None
        queried = table and table.queried()
        if queried and _stays(queried, given, in_place_from):
            from abstain._rows.in_place.rows import EngineRows

            with suppress(TooManyLabelsError):
                rows = EngineRows(replace(given, data=queried))
        yield load_rows(given) if rows is None else rows


def with_label_weight(given: Given) -> Given:
    """The rows of an open table, as a log if it has the label weights that `assign` wrote."""
    if given.label_weight is None and given.labels:
        found = logged_columns(given.data).get("label_weight")
        is_taken = isinstance(given.sample_weight, str) and given.sample_weight == found
        if found and not is_taken:
            given = replace(given, label_weight=Exact(found))
    if given.label_weight is not None and given.drops_unlabelled:
        raise InputError(
            "These rows are a log, and dropping those without a label would leave mostly the "
            "reviewed ones. Leave out drop_unlabelled (--drop-unlabelled): the label weights make "
            "up for them."
        )
    return given


def _stays(table: QueryTable, given: Given, least: float) -> bool:
    if least == math.inf or given.in_memory:
        return False
    if table.predicted or given.predicted or given.needs_each_row:
        return False
    names = [*given.labels.values(), *given.numbers.values()]
    return (
        all(isinstance(name, str) for name in (*names, *given.categories.values()))
        and not any(table.meaning(name).joined for name in given.categories.values())
        and table.is_worth_querying(names)
        and (not least or table.count_rows() >= least)
    )
