"""A sheet: some rows of the pool, each between its key and an empty cell for its label."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from abstain._errors import InputError, shown
from abstain._io.files import writers
from abstain._io.files.cells import loose
from abstain._io.files.source import Record, Source
from abstain._io.files.table import FileTable
from abstain._io.files.writers.extended import Added, Extended
from abstain._labelling.sheets.keys import KEY, LABEL, Keys
from abstain._types import Ints


def refuse_own_columns(pool: FileTable) -> None:
    """Refuse a pool whose columns could be taken for those that a sheet adds."""
    for column in pool.columns:
        if loose(column) in (KEY, LABEL):
            raise InputError(
                f"{pool.name} has a column {shown(column)}, which each sheet needs for itself. "
                "Give the unlabelled pool and not a sheet, or rename the column."
            )


def write_sheet(
    path: str, pool: FileTable, rows: Ints, keys: Keys, has_changed: Callable[[], bool]
) -> None:
    """Write the rows in the pool's order. Text that a spreadsheet would run stays text."""
    chosen = FileTable(_Chosen(pool.source, rows, keys), pool.workspace)
    label = Added(LABEL, np.zeros(len(rows), np.int8), [None])
    writers.write(Extended(chosen, [label]), path, raw=False, has_changed=has_changed)


class _Chosen(Source):
    """Some rows of a source, held in memory, with their keys as a first column."""

    def __init__(self, source: Source, rows: Ints, keys: Keys) -> None:
        super().__init__(replace(source.file, footer=0), "the sheet")
        self.headings, self.typed = [KEY, *source.columns], source.typed
        self.text_columns = frozenset(at + 1 for at in source.text_columns)
        self.sample = [[keys.of(row), *cells] for row, cells in _picked(source, np.sort(rows))]

    def records(self) -> Iterator[Record]:
        return enumerate(self.sample, 2)

    def estimate_rows(self) -> int:
        return len(self.sample)


def _picked(source: Source, rows: Ints) -> Iterator[tuple[int, Sequence[Any]]]:
    start = 0
    for batch in source.batches():
        end = start + len(batch.lines)
        for row in rows[(start <= rows) & (rows < end)].tolist():
            yield row, [column[row - start] for column in batch.cells]
        start = end
