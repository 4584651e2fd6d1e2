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
        given = _with_logged(replace(given, data=table))
        if table is not None and (given.is_log or table.joins_labels):
            for name in given.labels.values():  # today's file of a log has no labels yet
                if isinstance(name, str):
                    table.allow_gaps(name)
        if given.prevalence is None and given.label_weight is None and not given.graded:
            given = replace(given, prevalence=given.usual_prevalence)
        if table is not None and isinstance(given.categories.get("by"), str):
            table.read_as_segments(given.categories["by"])
        rows: Rows | None = None
        queried = None if table is None else table.queried()
        with suppress(TooManyLabelsError):
            if queried and _stays(queried, given, in_place_from):
                rows = _in_place(replace(given, data=queried))
        yield load_rows(given) if rows is None else rows


def _in_place(given: Given) -> Rows:
    from abstain._rows.in_place.chosen import load_chosen
    from abstain._rows.in_place.rows import EngineRows
    from abstain._rows.in_place.segments import SegmentedRows

    if given.needs_each_row:
        return load_chosen(given)
    return SegmentedRows(given) if given.apart else EngineRows(given)


def _with_logged(given: Given) -> Given:
    """The rows of an open table, with any columns that `assign` wrote there."""
    if not given.labels or given.watched:
        return given
    logged = logged_columns(given.data, given.label_weight)
    found = logged.get("label_weight")
    is_taken = isinstance(given.sample_weight, str) and given.sample_weight == found
    if given.label_weight is None and found and not is_taken:
        given = replace(given, label_weight=Exact(found))
    categories = dict(given.categories)
    if given.reads_queue and "overflow" in logged:
        given = replace(given, overflow=Exact(logged["overflow"]))
        given.data.read_as_marks(given.overflow)
        if given.label_weight is None and "decision" in logged:  # it tells who wrote the log
            categories["decision"] = Exact(logged["decision"])
    given = replace(given, categories=categories)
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
    if table.predicted or given.predicted:
        return False
    if given.needs_each_row and not _has_a_rest(given):
        return False
    names = [*given.labels.values(), *given.numbers.values()]
    return (
        all(isinstance(name, str) for name in (*names, *given.categories.values()))
        and not any(table.meaning(name).joined for name in given.categories.values())
        and table.is_worth_querying(names)
        and (not least or table.count_rows() >= least)
    )


def _has_a_rest(given: Given) -> bool:
    """Whether the rows of a log that were not chosen need only be counted by action."""
    if not given.chosen_only or given.label_weight is None or given.sample_weight is not None:
        return False
    is_one_score = len(given.scores) == len(given.labels) == 1 and not given.graded
    return is_one_score and given.categories.keys() <= {"time"}
