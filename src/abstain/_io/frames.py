"""Whatever was passed as `data=`, as a `Table`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np

from abstain._errors import InputError, shown
from abstain._goals.expression import Field
from abstain._io.arrays import cells_of, field_numbers, labels_of, part_of
from abstain._io.columns import Coded, position
from abstain._io.engines import lazy_table
from abstain._io.files import File, open_table
from abstain._io.files.workspace import Workspace
from abstain._io.log import Log
from abstain._io.table import Table
from abstain._types import Floats

_AT_A_TIME = 64


class FrameTable(Table):
    """A pandas, Polars or Arrow frame, a structured array, or a dict of columns."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        keys: Any
        if isinstance(frame, Mapping):
            keys = list(frame)
        elif type(frame).__module__.startswith("pyarrow"):
            keys = getattr(frame, "column_names", None)
        else:
            names = getattr(getattr(frame, "dtype", None), "names", None)
            keys = getattr(frame, "columns", None) if names is None else names
        if keys is None or not hasattr(frame, "__getitem__"):
            raise InputError(
                f"data must be a path, a data frame or a dict of columns, not {shown(frame)}."
            )
        self._keys = {str(key): key for key in keys}
        self._columns = [str(key) for key in keys]

    @property
    def columns(self) -> list[str]:
        return self._columns

    def read_fields(
        self, numbers: Sequence[Field], labels: Sequence[Field]
    ) -> tuple[list[Floats], list[Coded]]:
        return (
            [field_numbers(self.column(field.column), field) for field in numbers],
            [self._labels(field) for field in labels],
        )

    def _labels(self, field: Field) -> Coded:
        return labels_of(part_of(self.column(field.column), field), f"Column {shown(field.name)}")

    def cells(self, column: str) -> Iterator[Any]:
        values = self.column(column)
        if hasattr(values, "__len__") and not isinstance(values, str | Mapping | Set):
            rows = getattr(values, "iloc", values)
            for start in range(0, len(values), _AT_A_TIME):
                yield from cells_of(rows[start : start + _AT_A_TIME])

    def column(self, column: str) -> Any:
        """A whole column, in the frame's own form."""
        if self.find(column) is None:
            raise self.unknown(column)
        return self.frame[self._keys[column]]


class RecordsTable(FrameTable):
    """A list of dicts, one for each row. A key that a row lacks is a missing value."""

    def __init__(self, records: Sequence[Mapping[Any, Any]]) -> None:
        for row, record in enumerate(records):
            if not isinstance(record, Mapping):
                raise InputError(f"Expected a dict at {position(row)}, not {shown(record)}.")
        super().__init__({key: None for record in records for key in record})
        self._records = records

    def find(self, column: str) -> str | None:
        return super().find(column) if self._records else str(column)

    def column(self, column: str) -> Any:
        cells = np.empty(len(self._records), dtype=object)
        for row, record in enumerate(self._records):
            cells[row] = record.get(self._keys[column])
        return cells


def is_records(data: Any) -> bool:
    """Whether `data` is a list of dicts."""
    return isinstance(data, list | tuple) and bool(data) and isinstance(data[0], Mapping)


def column_in(data: Any, name: str | None) -> str | None:
    """The data's own name for a column that a rule remembers, if the data has it."""
    if data is not None and name is not None:
        with open_data(data) as table, suppress(InputError):
            return table.resolve(name)
    return None


@contextmanager
def open_data(data: Any) -> Iterator[Table]:
    """`opened`, for data that is not `None`."""
    with opened(data) as table:
        assert table is not None
        yield table


@contextmanager
def opened(data: Any, workspace: Workspace | None = None) -> Iterator[Table | None]:
    """`data` as a table. One that is open already is passed through, and left open."""
    if data is None or isinstance(data, Table):
        yield data
    elif isinstance(data, str | os.PathLike | File):
        with open_table(data, workspace) as table:
            yield table
    elif isinstance(data, Log):
        from abstain._io.log.queried import QueryableLog

        with ExitStack() as stack:
            workspace = Workspace(stack)
            rows = stack.enter_context(opened(data.rows, workspace))
            labels = stack.enter_context(opened(data.labels, workspace))
            assert rows is not None
            yield QueryableLog(data, rows, labels, workspace)
    elif is_records(data) or (isinstance(data, list) and not data):
        yield RecordsTable(data)
    else:
        yield lazy_table(data) or FrameTable(data)
