"""Parquet, as one file or many; and Feather, which pyarrow copies to Parquet."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from importlib.util import find_spec
from itertools import chain
from typing import Any

import duckdb

from abstain._errors import InputError, listed, raise_if_interrupted, shown
from abstain._io.files import limits
from abstain._io.files.formats.source import SAMPLE_ROWS, Row, Source
from abstain._io.files.options import File
from abstain._io.files.workspace import Workspace, by_file, exact_paths, text_sql

ARROW = (b"ARROW1", b"\xff\xff\xff\xff")
"""How Feather and Arrow's stream format start."""


def is_parquet(path: str) -> bool:
    with open(path, "rb") as stream:
        head = stream.read(5)
    return head[:4] == b"PAR1" and not (head[4:].isalnum() or head[4:] in b",;\t ")


class Parquet(Source):
    """Files in order, each with the values that folders such as `year=2024` give to its rows.

    Attributes:
        kinds: Each column's type in DuckDB.
        stored_columns: How many of the columns are the files' own.
    """

    unit = "row"

    def __init__(
        self,
        file: File,
        name: str,
        workspace: Workspace,
        files: Mapping[str, Mapping[str, str | None]],
    ) -> None:
        super().__init__(file, name, workspace)
        self.refuse_options("columnar", "sheet separator encoding header subheader footer")
        self.paths = [*files]
        # Without union_by_name, later files are cast to the first one's types, with rounding.
        # With hive_partitioning, a folder called p=9 above the table would replace column p.
        options = f"union_by_name = {len(files) > 1}, hive_partitioning = false"
        scan = f"read_parquet({exact_paths(files)}, {options})"
        described = self._run(f"FROM {scan} LIMIT 0").description
        stored = self._true_names([column[0] for column in described])
        keys = dict.fromkeys(chain.from_iterable(files.values()))
        for key in keys.keys() & stored:
            if not all(key in names for names in self._names_by_file):
                raise InputError(
                    f"In {name}, {shown(key)} is a column of some files and only a folder's name "
                    "for others. Read the two groups separately."
                )
        added = [key for key in keys if key not in stored]
        self.headings, self.stored_columns = stored + added, len(stored)
        limits.check_columns(len(self.headings), name)
        self.kinds = [column[1] for column in described]
        self.kinds += [workspace.connection.sqltype("VARCHAR")] * len(added)
        self.sql = f"{scan} AS own({', '.join(f'c{at}' for at in range(len(stored)))})"
        if added:
            values = (by_file(folders.get(key) for folders in files.values()) for key in added)
            chosen = (f"{value} AS c{at}" for at, value in enumerate(values, len(stored)))
            self.sql = f"(SELECT *, {', '.join(chosen)} FROM {self.sql})"

    def _run(self, query: str) -> duckdb.DuckDBPyConnection:
        try:
            return self.workspace.connection.execute(query)
        except duckdb.Error as error:
            raise_if_interrupted(error)
            raise self.damaged(error) from error

    def _metadata(self, columns: str, function: str) -> list[Any]:
        return self._run(f"SELECT {columns} FROM {function}({exact_paths(self.paths)})").fetchall()

    def damaged(self, error: Exception) -> InputError:
        return InputError(f"Cannot read {self.name} as Parquet: {str(error).splitlines()[0]}")

    @cached_property
    def _names_by_file(self) -> list[list[str]]:
        """The top-level names in each schema, whose tree is listed depth first."""
        files: dict[str, list[str]] = {}
        nested = 0
        for path, name, children in self._metadata(
            "file_name, name, num_children", "parquet_schema"
        ):
            if path not in files:
                files[path] = []
                continue
            if not nested:
                files[path].append(name)
            nested = max(nested - 1, 0) + (children or 0)
        return [*files.values()]

    def _true_names(self, names: list[str]) -> list[str]:
        """DuckDB's names for the columns, with `P` restored where it wrote `P_1` beside a `p`."""
        lower = {name.lower() for name in names}
        if not any(
            re.search(r"_\d+$", name) and name.rpartition("_")[0] in lower for name in lower
        ):
            return names
        for own in self._names_by_file:
            if len({name.lower() for name in own}) < len(own):
                if any(other != own for other in self._names_by_file):
                    raise InputError(
                        f"The files of {self.name} differ in their columns, and one has names that "
                        f"differ only in letter case: {listed(own)}. Rename those."
                    )
                return own
        return names

    @cached_property
    def by_pandas(self) -> bool:
        """Whether pandas wrote them, which holds integers as floats once one is missing."""
        return (b"pandas",) in self._metadata("key", "parquet_kv_metadata")

    @cached_property
    def types(self) -> list[str]:
        return [*map(str, self.kinds)]

    @cached_property
    def sample(self) -> list[Sequence[Any]]:  # type: ignore[override]
        texts = (text_sql(f"c{at}", kind, is_parquet=True) for at, kind in enumerate(self.types))
        return [
            *self._run(f"SELECT {', '.join(texts)} FROM {self.sql} LIMIT {SAMPLE_ROWS}").fetchall()
        ]

    def rows(self) -> Iterator[Row]:
        """Only the first: `place` needs no walk through Parquet."""
        return enumerate(self.sample, 1)

    @cached_property
    def _counts(self) -> dict[str, int]:
        return dict(self._metadata("file_name, num_rows", "parquet_file_metadata"))

    def count_rows(self) -> int:
        return sum(self._counts.values())

    def place(self, row: int) -> str:
        for path in self.paths if len(self.paths) > 1 else ():
            count = self._counts.get(os.path.abspath(path), 0)
            if row < count:
                return f"row {row + 1} of {path}"
            row -= count
        return self.at(row + 1)


def copied_from_arrow(path: str, name: str, workspace: Workspace) -> str:
    """Copy the rows to a scratch file of Parquet, one of the file's own batches at a time."""
    if find_spec("pyarrow") is None:
        raise InputError(
            f"{name} is an Arrow or Feather file, which takes pyarrow to read. Run: pip install "
            "pyarrow, or save it as Parquet."
        )
    import pyarrow.ipc
    import pyarrow.parquet

    target = workspace.scratch("copy.parquet")
    try:
        with pyarrow.memory_map(path) as source:
            if source.read_at(len(ARROW[0]), 0) == ARROW[0]:
                reader = pyarrow.ipc.open_file(source)
                batches = map(reader.get_batch, range(reader.num_record_batches))
            else:
                source.seek(0)
                reader = batches = pyarrow.ipc.open_stream(source)
            limits.check_columns(len(reader.schema), name)
            with pyarrow.parquet.ParquetWriter(target, reader.schema) as writer:
                for batch in batches:
                    batch.validate(full=True)
                    writer.write_batch(batch)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {name} as Arrow: {str(error).splitlines()[0]}") from error
    return target
