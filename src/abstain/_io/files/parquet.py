"""Parquet: one file, or many as one table."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb

from abstain._errors import InputError, raise_if_interrupted, shown
from abstain._io.engines.duck import step_into
from abstain._io.engines.lazy import Typed
from abstain._io.files import limits, queries
from abstain._io.files.cells import Numeral
from abstain._io.files.footers import Footers
from abstain._io.files.options import File
from abstain._io.files.source import SAMPLE_CHARACTERS, SAMPLE_ROWS, Record, Slot, Source
from abstain._io.files.workspace import Workspace, exact_path, literal
from abstain._io.table import LOOK_AT

_INTEGERS = frozenset(
    sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint")
)
_FLOATS = frozenset({"float", "double"})
_NATIVE = _INTEGERS | _FLOATS | {"boolean", "varchar", "date"}
_PLAIN = _NATIVE | {"decimal", "timestamp", "timestamp with time zone"}
_LONG_CELL = 8192
_PATH = "abstain_file_path"
NESTED = frozenset({"list", "array", "struct", "map"})


class Parquet(Source):
    """Files in the order of their paths. `sql` selects their columns as `f0`, `f1`, ...

    Attributes:
        kinds: DuckDB's name for each column's type.
        partitions: The columns that come from folder names below `root`, such as `year=2024`.
    """

    unit = "row"
    is_parquet = True
    strict_columns = True

    def __init__(
        self, file: File, paths: list[str], name: str, workspace: Workspace, root: str | None
    ) -> None:
        super().__init__(file, name)
        self.paths, self._workspace = paths, workspace
        self.footers = Footers(paths, workspace)
        # Without union_by_name, later files are cast to the first one's types, with rounding.
        # With hive_partitioning, a folder called p=9 above the table would replace column p.
        reader = (
            f"read_parquet([{', '.join(map(exact_path, paths))}], "
            f"union_by_name = {len(paths) > 1}, hive_partitioning = false"
        )
        with self.reading():
            relation = workspace.connection.sql(f"FROM {reader})")
            stored = self.footers.true_names(list(relation.columns), name)
            self._types = list(relation.types)
        folders = [Path(path).absolute().parent for path in paths if root is not None]
        parts = [part for each in folders for part in Path(os.path.relpath(each, root)).parts]
        keys = dict.fromkeys(part.partition("=")[0] for part in parts if "=" in part)
        self.partitions = [key for key in keys if key not in stored]
        self._refuse_half_stored([key for key in keys if key in stored])
        self.headings = stored + self.partitions
        self._types += [workspace.connection.sqltype("VARCHAR")] * len(self.partitions)
        self.kinds = [str(kind.id) for kind in self._types]
        limits.check_columns(len(self.headings), name)
        if self.partitions:
            values = ", ".join(_partition(key, root or "") for key in self.partitions)
            reader = f"(SELECT * EXCLUDE ({_PATH}), {values} FROM {reader}, filename = '{_PATH}')"
        aliases = ", ".join(f"f{index}" for index in range(len(self.headings)))
        self.sql = f"{reader}) AS t({aliases})"

    @property
    def is_plain(self) -> bool:
        """Whether every column holds numbers, text or times, of types that all readers know."""
        return set(self.kinds) <= _PLAIN and "JSON" not in map(str, self._types)

    def _refuse_half_stored(self, keys: Sequence[str]) -> None:
        """A stored column wins over a folder's name, which would leave the other files blank."""
        for key in keys:
            with self.reading():
                schemas = self.footers.schemas
            if not all(any(column.name == key for column in schema) for schema in schemas):
                raise InputError(
                    f"In {self.name}, {shown(key)} is a column of some files and only a folder's "
                    "name for others. Read the two groups separately."
                )

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn DuckDB's complaints about the files into ours."""
        try:
            yield
        except (duckdb.Error, RuntimeError) as error:
            raise_if_interrupted(error)
            raise self.damaged(error) from error

    def damaged(self, error: Exception) -> InputError:
        """The error for a file that DuckDB cannot decode."""
        return InputError(f"Cannot read {self.name} as Parquet: {str(error).splitlines()[0]}")

    @cached_property
    def sample(self) -> list[Sequence[Any]]:  # type: ignore[override]
        rows, start = [], self.characters
        for _, cells in self._fetch(SAMPLE_ROWS):
            rows.append(cells)
            if len(rows) >= LOOK_AT and self.characters - start > SAMPLE_CHARACTERS:
                break
        return rows

    @cached_property
    def long_columns(self) -> list[str]:
        """The columns of text that is so long that Arrow reads it, where that is installed."""
        if find_spec("pyarrow") is None:
            return []
        with self.reading():
            long = self.footers.longer_than(_LONG_CELL)
        if not (names := [name for name in self.headings if name in long]):
            return []
        from abstain._io.files.long_text import text_in_all

        return text_in_all(self.paths, names)

    @cached_property
    def _counts(self) -> list[int]:
        with self.reading():
            return self.footers.row_counts()

    def estimate_rows(self) -> int:
        return sum(self._counts)

    def place(self, line: int) -> str:
        if len(self.paths) > 1:
            for path, count in zip(self.paths, self._counts, strict=True):
                if line <= count:
                    return f"row {line} of {path}"
                line -= count
        return super().place(line)

    def cell_sql(self, index: int) -> str:
        """A column in a type that Python receives without loss."""
        return _lossless(f"f{index}", self.kinds[index])

    def kind_of(self, slot: Slot) -> str | None:
        """DuckDB's name for the type of a column or a part; `None` if SQL cannot reach that."""
        part = self._part(slot)
        return None if part is None else str(part.type.id)

    def sql_of(self, slot: Slot) -> str:
        """`cell_sql`, for a slot that has a `kind_of`."""
        part = self._part(slot)
        assert part is not None
        return _lossless(part.value, part.type.id)

    def is_typed(self, slot: Slot) -> bool:
        """Whether Python gets a slot's values in their own type, and not as text."""
        return self.kind_of(slot) in _NATIVE - {"varchar"}

    def _part(self, slot: Slot) -> Typed | None:
        part: Typed | None = Typed(f"f{slot.at}", self._types[slot.at])
        for step in slot.steps:
            part = part and step_into(part, step)
        return part

    def has_any(self, slot: Slot) -> bool:
        """Whether SQL finds a value for a slot in any row."""
        if self.kind_of(slot) is None:
            return False
        query = f"SELECT 1 FROM {self.sql} WHERE {self.sql_of(slot)} IS NOT NULL LIMIT 1"
        with self.reading():
            return bool(self._workspace.connection.sql(query).fetchall())

    def query(self, numbers: Sequence[Slot], labels: Sequence[Slot]) -> str | None:
        """SQL that reads these columns in place, if every number column has a numeric type."""
        chosen = []
        for slot in numbers:
            kind = self.kind_of(slot)
            if self.missing_in(slot.at) or kind not in {*_FLOATS, *_INTEGERS, "decimal", "boolean"}:
                return None
            # By way of its digits, a decimal becomes the nearest float, as it does in Python.
            number = f"CAST({self.sql_of(slot)} AS DOUBLE)"
            chosen.append(queries.without_nan(number) if kind in _FLOATS else number)
        if not all(map(self.kind_of, labels)):
            return None
        return f"({queries.select(chosen, [*map(self.sql_of, labels)], self.sql)})"

    def records(self) -> Iterator[Record]:
        return self._fetch(None)

    def _fetch(self, most: int | None) -> Iterator[Record]:
        if not self.long_columns:
            yield from self._from_duckdb(most, [])
            return
        from abstain._io.files.long_text import rows

        places = [*map(self.headings.index, self.long_columns)]
        texts = islice(rows(self.paths, self.long_columns, self.name), most)
        for (line, others), long in zip(self._from_duckdb(most, places), texts, strict=True):
            cells = list(others)
            for at, text in zip(places, long, strict=True):
                cells[at] = text
                self.characters += len(text or "")
            yield line, cells

    def _from_duckdb(self, most: int | None, left_out: Sequence[int]) -> Iterator[Record]:
        chosen = ", ".join(
            "NULL" if at in left_out else self.cell_sql(at) for at in range(len(self.kinds))
        )
        decoded = {
            index: _decimal if kind == "decimal" else partial(json.loads, parse_float=Numeral)
            for index, kind in enumerate(self.kinds)
            if kind == "decimal" or kind in NESTED
        }
        line, limit = 1, "" if most is None else f"LIMIT {most}"
        with self.reading():
            cursor = self._workspace.stack.enter_context(self._workspace.connection.cursor())
            cursor.execute(f"SELECT {chosen} FROM {self.sql} {limit}")
            while rows := cursor.fetchmany(2048):
                yield from enumerate(
                    [_decode(row, decoded) for row in rows] if decoded else rows, line
                )
                line += len(rows)


def _lossless(sql: str, kind: str) -> str:
    if kind in _NATIVE:
        return sql
    return f"CAST({f'to_json({sql})' if kind in NESTED else sql} AS VARCHAR)"


def _partition(key: str, root: str) -> str:
    """SQL for the value in a folder's name `key=value`, below `root`."""
    below = f"substr({_PATH}, {len(os.path.abspath(root)) + 1})"
    pattern = literal(rf"[/\\]{re.escape(key)}=([^/\\]*)[/\\]")
    value = f"url_decode(regexp_extract({below}, {pattern}, 1))"
    return f"nullif(nullif({value}, ''), '__HIVE_DEFAULT_PARTITION__')"


def _decimal(digits: str) -> Numeral:
    """DuckDB leaves out the zero in 0.25 if the type has no room for a whole part."""
    return Numeral(re.sub(r"^(-?)\.", r"\g<1>0.", digits))


def _decode(row: Sequence[Any], decoders: dict[int, Any]) -> Sequence[Any]:
    return [
        decoders[index](cell) if index in decoders and cell is not None else cell
        for index, cell in enumerate(row)
    ]
