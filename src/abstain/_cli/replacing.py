"""Whether `apply` may replace a table: only its own earlier output, with nothing added since."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from zipfile import is_zipfile

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._cli.outputs import has_content, would_lose
from abstain._errors import InputError, listed, shown
from abstain._goals.expression import Exact
from abstain._io.columns import Coded
from abstain._io.files import File, open_table
from abstain._io.files.paths.overlap import is_same_file
from abstain._io.files.table import FileTable
from abstain._io.files.values.cells import is_blank, loose
from abstain._io.files.writers.workbook import is_as_written
from abstain._rules.rule import Rule
from abstain._types import Ints

_ADDED = ("priority", "overflow", "label_weight")
_MOST_TYPED_INTO = 200_000  # rows


def refuse_replacing(output: str, rows: FileTable, rule: Rule, name: str, actions: Ints) -> None:
    """Refuse an output that holds what the new one will not.

    Args:
        rows: The table that is to be written, without its new columns.
        name: The new column of decisions, which are the `actions`.
    """
    if not has_content(output) or is_same_file(output, rows.file.path):
        return
    why: str | None = "is not a table that apply wrote"
    # How the old file is read concerns nobody, and one that cannot be read is not ours.
    with warnings.catch_warnings(action="ignore"), suppress(InputError):  # noqa: SIM117
        with open_table(File(output)) as old:
            queued = [c for c in old.columns if any(old.find(f"{c}_{each}") for each in _ADDED)]
            decision = old.find(name) or old.find("decision") or next(iter(queued), None)
            if decision is not None:
                why = next(_additions(old, rows, rule, decision, actions), None)
    if why:
        raise would_lose(output, why)


def _additions(
    old: FileTable, rows: FileTable, rule: Rule, decision: str, actions: Ints
) -> Iterator[str]:
    """What somebody has added to an earlier output."""
    if is_zipfile(old.file.path) and not old.parquet_paths:
        if not is_as_written(old.file.path):
            yield "has been saved by another program"
    elif not old.source.is_whole_file():
        yield "holds more than its table, such as a title"
    ours = [decision, *_ADDED, *(f"{decision}_{each}" for each in _ADDED)]
    kept = {loose(column) for column in (*ours, *rows.columns)}
    others = [column for column in old.columns if loose(column) not in kept]
    if others:
        yield f"has columns that the new output will not ({listed(others)})"
    for column in _open_to_filling(rows, rule.label_columns):
        if old.find(column) and _filled(old, column) > _filled(rows, column):
            yield f"has cells filled in under {shown(column)} that the new output will not"
    if _are_reviews_typed_in(old, rule, decision, actions):
        yield f"has answers typed in under {shown(decision)}"


def _open_to_filling(rows: FileTable, labels: Sequence[str]) -> list[str]:
    """The labels, and the columns that are blank in the first rows."""
    sample = rows.source.sample
    return [
        column
        for at, column in enumerate(rows.columns)
        if column in labels or all(is_blank(row[at]) for row in sample)
    ]


def _filled(table: FileTable, column: str) -> float:
    """The share of the rows that have a value in a column."""
    codes = _read(table, column).codes
    return float(np.count_nonzero(codes >= 0)) / max(len(codes), 1)


def _are_reviews_typed_in(old: FileTable, rule: Rule, decision: str, actions: Ints) -> bool:
    """Whether these rows' abstentions have answers that no thresholds on the score would give."""
    waiting = actions == ABSTAIN
    is_one_score = rule._cuts is not None and len(rule.score_columns) == 1
    if not is_one_score or len(actions) > _MOST_TYPED_INTO:
        return False
    written = _read(old, decision).codes
    if len(written) != len(actions):
        return False
    if len({*zip(written[~waiting], actions[~waiting], strict=True)}) > len(rule.labels):
        return False  # another rule's decisions, or other rows
    if old.find("overflow"):
        overflow = _read(old, "overflow")
        waiting &= ~np.array([*overflow.values, False], bool)[overflow.codes]
    [score] = old.read(rule.score_columns, []).numbers.values()
    in_order = written[waiting][score[waiting].argsort()][: np.isfinite(score[waiting]).sum()]
    return bool(np.count_nonzero(np.diff(in_order)) > 2)


def _read(table: FileTable, column: str) -> Coded:
    name = Exact(table.find(column) or column)
    table.allow_gaps(name)
    return table.read([], [name]).labels[name]
