"""What Parquet files say of themselves, where DuckDB's view of the table hides it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from abstain._errors import InputError, listed
from abstain._io.files.workspace import Workspace, exact_path


class Stored(NamedTuple):
    """A top-level column of one file: its physical types, and the most digits of its decimals."""

    name: str
    physical: frozenset[str | None]
    digits: int


class Footers:
    """The schemas and the metadata of some files, read when first needed."""

    def __init__(self, paths: Sequence[str], workspace: Workspace) -> None:
        self._paths, self._workspace = paths, workspace

    def _select(self, columns: str, function: str, rest: str = "") -> list[Any]:
        paths = ", ".join(map(exact_path, self._paths))
        return self._workspace.connection.sql(
            f"SELECT {columns} FROM {function}([{paths}]) {rest}"
        ).fetchall()

    def row_counts(self) -> list[int]:
        """How many rows each file has."""
        counts = dict(self._select("file_name, num_rows", "parquet_file_metadata"))
        return [counts.get(os.path.abspath(path), 0) for path in self._paths]

    def longer_than(self, size: int) -> set[str]:
        """The columns whose cells take more bytes than that, on average, in some row group."""
        mean = "max(total_uncompressed_size / greatest(row_group_num_rows, 1))"
        sizes = self._select(f"path_in_schema, {mean}", "parquet_metadata", "GROUP BY ALL")
        return {name for name, each in sizes if each > size}

    @cached_property
    def schemas(self) -> list[list[Stored]]:
        """Each file's columns."""
        files: dict[str, list[Any]] = {}
        columns = "file_name, name, type, precision, num_children"
        for path, *node in self._select(columns, "parquet_schema"):
            files.setdefault(path, []).append(node)
        return [list(_top_level(nodes[1:])) for nodes in files.values()]

    @cached_property
    def _metadata(self) -> list[tuple[bytes, bytes]]:
        return self._select("DISTINCT key, value", "parquet_kv_metadata")

    @property
    def by_arrow(self) -> bool:
        """Whether Arrow wrote them, as it does for pandas and Polars, with types of its own."""
        return any(key == b"ARROW:schema" for key, _ in self._metadata)

    @property
    def by_pandas(self) -> bool:
        """Whether pandas wrote them, which holds integers as floats once one is missing."""
        return any(key == b"pandas" for key, _ in self._metadata)

    @cached_property
    def physical(self) -> dict[str, set[str | None]]:
        """The physical types that each column has in any of the files."""
        types: dict[str, set[str | None]] = {}
        for schema in self.schemas:
            for column in schema:
                types.setdefault(column.name, set()).update(column.physical)
        return types

    def pandas(self, part: str) -> list[dict[str, Any]]:
        """The entries that pandas left under `columns` or `index_columns`."""
        entries: list[Any] = []
        for key, value in self._metadata:
            with suppress(ValueError, TypeError, KeyError):
                entries += json.loads(value)[part] if key == b"pandas" else []
        return [entry for entry in entries if isinstance(entry, dict)]

    def true_names(self, names: list[str], table: str) -> list[str]:
        """DuckDB's names for the columns, with `P` restored where it wrote `P_1` beside a `p`."""
        folded = {name.lower() for name in names}
        if not any(
            (m := re.fullmatch(r"(.*)_\d+", name, re.S)) and m[1] in folded for name in folded
        ):
            return names
        files = [[column.name for column in schema] for schema in self.schemas]
        for own in files:
            if len({name.lower() for name in own}) == len(own):
                continue
            if any(other != own for other in files):
                raise InputError(
                    f"The files of {table} differ in their columns, and one has names that differ "
                    f"only in letter case: {listed(own)}. Rename those."
                )
            return own
        return names


def _top_level(nodes: Sequence[Sequence[Any]]) -> Iterator[Stored]:
    """The columns of a schema whose tree is listed depth first."""
    at = 0
    while at < len(nodes):
        start, pending = at, 1
        while pending:
            pending += (nodes[at][3] or 0) - 1
            at += 1
        names, physical, digits, _ = zip(*nodes[start:at], strict=True)
        yield Stored(names[0], frozenset(physical), max(each or 0 for each in digits))
