"""Whatever was passed as `data=`, as a `Table`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from abstain._errors import InputError, shown
from abstain._io.arrays import as_labels, as_numbers
from abstain._io.engines import lazy_table
from abstain._io.files import File, open_table
from abstain._io.table import Columns, Table


class FrameTable(Table):
    """A pandas, Polars or Arrow frame, a structured array, or a dict of columns."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        keys: Any
        if isinstance(frame, Mapping):
            keys = list(frame)
        else:
            names = getattr(getattr(frame, "dtype", None), "names", None)
            keys = getattr(frame, "column_names", None) if _is_arrow(frame) else names
            keys = getattr(frame, "columns", None) if keys is None else keys
        if keys is None or not hasattr(frame, "__getitem__"):
            raise InputError(
                f"data must be a path, a data frame or a dict of columns, not {shown(frame)}."
            )
        self._keys = {str(key): key for key in keys}
        self.columns = [str(key) for key in keys]

    def read(self, numbers: Sequence[str], labels: Sequence[str] = ()) -> Columns:
        return Columns(
            {c: as_numbers(self.column(c), f"Column {shown(c)}") for c in numbers},
            {c: as_labels(self.column(c), f"Column {shown(c)}") for c in labels},
        )

    def column(self, column: str) -> Any:
        return self.frame[self._keys[self.resolve(column)]]


@contextmanager
def opened(data: Any) -> Iterator[Table | None]:
    """`data` as a table. One that is open already is passed through, and left open."""
    if data is None or isinstance(data, Table):
        yield data
    elif isinstance(data, str | os.PathLike | File):
        with open_table(data) as table:
            yield table
    else:
        yield lazy_table(data) or FrameTable(data)


def _is_arrow(frame: Any) -> bool:
    return type(frame).__module__.startswith("pyarrow")
