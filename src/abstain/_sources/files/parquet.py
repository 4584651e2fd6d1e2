"""Parquet: one file, or many as one table."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import duckdb

from abstain._errors import InputError
from abstain._sources.files import limits
from abstain._sources.files.cells import Numeral
from abstain._sources.files.options import File
from abstain._sources.files.source import SAMPLE_ROWS, Record, Source
from abstain._sources.files.workspace import Workspace, exact_path

INTEGERS = frozenset(
    sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint")
)
FLOATS = frozenset({"float", "double"})
_NATIVE = INTEGERS | FLOATS | {"boolean", "varchar", "date"}
_NESTED = frozenset({"list", "array", "struct", "map"})


class Parquet(Source):
    """Files in the order of their paths. `sql` selects their columns as `f0`, `f1`, ...

    Attributes:
        kinds: DuckDB's name for each column's type.
        partitions: The columns that come from folder names such as `year=2024`, as text.
    """

    unit = "row"

    def __init__(
        self, file: File, paths: list[str], name: str, workspace: Workspace, partitions: set[str]
    ) -> None:
        super().__init__(file, name)
        self._paths, self._workspace, self.partitions = paths, workspace, partitions
        # Without union_by_name, later files are cast to the first one's types, with rounding.
        self._reader = (
            f"read_parquet([{', '.join(map(exact_path, paths))}], "
            f"union_by_name = {len(paths) > 1}, hive_partitioning = {bool(partitions)}"
            f"{', hive_types_autocast = false' if partitions else ''})"
        )
        with self.reading():
            relation = workspace.connection.sql(f"FROM {self._reader}")
            self.headings = list(relation.columns)
            self.kinds = [str(kind.id) for kind in relation.types]
        limits.check_columns(len(self.headings), name)
        aliases = ", ".join(f"f{index}" for index in range(len(self.headings)))
        self.sql = f"{self._reader} AS t({aliases})"

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn DuckDB's complaints about the files into ours."""
        try:
            yield
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except duckdb.Error as error:
            raise self.damaged(error) from error

    def damaged(self, error: Exception) -> InputError:
        """The error for a file that DuckDB cannot decode."""
        return InputError(f"Cannot read {self.name} as Parquet: {str(error).splitlines()[0]}")

    @cached_property
    def sample(self) -> list[Sequence[Any]]:  # type: ignore[override]
        return [cells for _, cells in self._fetch(f"LIMIT {SAMPLE_ROWS}")]

    @cached_property
    def _counts(self) -> list[int]:
        paths = ", ".join(map(exact_path, self._paths))
        with self.reading():
            query = f"SELECT file_name, num_rows FROM parquet_file_metadata([{paths}])"
            counts = dict(self._workspace.connection.sql(query).fetchall())
        return [counts.get(os.path.abspath(path), 0) for path in self._paths]

    def estimate_rows(self) -> int:
        return sum(self._counts)

    def place(self, line: int) -> str:
        if len(self._paths) > 1:
            for path, count in zip(self._paths, self._counts, strict=True):
                if line <= count:
                    return f"row {line} of {path}"
                line -= count
        return super().place(line)

    def cell_sql(self, index: int) -> str:
        """A column in a type that Python receives without loss."""
        kind = self.kinds[index]
        if kind in _NATIVE:
            return f"f{index}"
        return f"CAST({f'to_json(f{index})' if kind in _NESTED else f'f{index}'} AS VARCHAR)"

    def records(self) -> Iterator[Record]:
        return self._fetch("")

    def _fetch(self, limit: str) -> Iterator[Record]:
        chosen = ", ".join(map(self.cell_sql, range(len(self.kinds))))
        decoded = {
            index: Numeral if kind == "decimal" else json.loads
            for index, kind in enumerate(self.kinds)
            if kind == "decimal" or kind in _NESTED
        }
        line = 1
        with self.reading():
            cursor = self._workspace.stack.enter_context(self._workspace.connection.cursor())
            cursor.execute(f"SELECT {chosen} FROM {self.sql} {limit}")
            while rows := cursor.fetchmany(2048):
                yield from enumerate(
                    [_decode(row, decoded) for row in rows] if decoded else rows, line
                )
                line += len(rows)


def _decode(row: Sequence[Any], decoders: dict[int, Any]) -> Sequence[Any]:
    return [
        decoders[index](cell) if index in decoders and cell is not None else cell
        for index, cell in enumerate(row)
    ]
