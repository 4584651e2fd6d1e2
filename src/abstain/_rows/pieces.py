"""What `load_cases` would give for a file, a bounded piece at a time."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from itertools import count, repeat
from typing import Any

import numpy as np
from duckdb import DuckDBPyRelation

from abstain._atomic import in_scratch
from abstain._io.columns import Coded, spelling
from abstain._io.files.table import FileTable
from abstain._io.files.values.cells import MISSING, narrow
from abstain._io.files.workspace import exact_path, literal
from abstain._io.files.writers.copying import bound_memory, copy
from abstain._io.joined import joined
from abstain._rows.base import Cases
from abstain._rows.given import Given
from abstain._rows.inputs import Inputs
from abstain._rows.loading import cases_of
from abstain._rows.predicted import predicted_input
from abstain._types import Ints

PIECE = 1 << 18
"""How many numbers are in memory at a time. A label weighs as much as eight."""


class Pieces:
    """The columns that `given` names, for a rule with these classes, in a scratch file a piece."""

    def __init__(self, given: Given, table: FileTable, classes: Sequence[Any]) -> None:
        self._given, self._table, self._classes, self.place = given, table, classes, table.place
        labels = {**given.categories, **predicted_input(given, table)}
        self._names = {key: table.resolve(name, True) for key, name in given.numbers.items()}
        self._names |= {key: table.resolve(name) for key, name in labels.items()}
        if "by" in labels:
            table.read_as_segments(self._names["by"])
        self._by_parts = []
        for field in table.meaning(self._names["by"]).joined if "by" in labels else ():
            self._by_parts.append(f"by {field.name}")
            labels[f"by {field.name}"] = self._names[f"by {field.name}"] = field.name
            labels.pop("by", None)
        size = max(PIECE // (len(given.numbers) + 8 * len(labels)), 1)
        bound_memory(table)
        with in_scratch(), table.explained():
            folder = table.workspace.scratch("pieces")
            names = ([self._names[key] for key in keys] for keys in (given.numbers, labels))
            table.view(*names).frame.create_view("chosen")
            self.rows = copy(
                table,
                "SELECT row_number() OVER () - 1 AS position, * FROM chosen",
                folder,
                f"FORMAT parquet, ROW_GROUP_SIZE {size}, ROW_GROUPS_PER_FILE 1, "
                "COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 1, FILENAME_PATTERN '{i}'",
            )
        files = len(os.listdir(folder)) if self.rows else 0
        self._paths = [exact_path(os.path.join(folder, f"{at}.parquet")) for at in range(files)]
        self._meanings = {
            key: self._meaning(f"l{at}", key) for at, key in enumerate(labels) if files
        }

    def __iter__(self) -> Iterator[Cases]:
        return (self._fetch(_source([path])) for path in self._paths)

    def take(self, rows: Ints) -> Cases:
        """A few of the rows, given in order."""
        wanted = f"SELECT unnest('{rows.tolist()}'::BIGINT[])"
        query = f"FROM {_source(self._paths)} WHERE position IN ({wanted}) ORDER BY position"
        self._table.connection.sql(f"CREATE OR REPLACE TEMPORARY TABLE taken AS {query}")
        return self._fetch("taken")

    def _fetch(self, source: str) -> Cases:
        sql, keys = self._table.connection.sql, self._given.numbers
        chosen = ", ".join(f"coalesce(n{at}, 'nan'::DOUBLE) AS m{at}" for at in range(len(keys)))
        fetched = sql(f"SELECT position, {chosen} FROM {source}").fetchnumpy()
        positions, *numbers = map(np.asarray, fetched.values())
        labels = {}
        for at, (key, meaning) in enumerate(self._meanings.items()):
            raws = _listed(sql(f"SELECT l{at} AS raw FROM {source}"))
            meant = list(map(meaning.get, raws, raws))
            values = tuple(x for x in dict.fromkeys(meant) if x is not None and x == x)
            code_of = dict(zip(values, count()))
            codes = np.fromiter(map(code_of.get, meant, repeat(-1)), np.int32, len(meant))
            name = self._names[key]
            labels[key] = Coded(codes, values, self._table.labels_from_text(name), name=name)
        if self._by_parts:
            labels["by"] = joined([labels[key] for key in self._by_parts])
        columns = dict(zip(keys, numbers, strict=True))
        inputs = Inputs(columns, labels, {**self._names}, lambda at: self.place(int(positions[at])))
        return cases_of(self._given, inputs, self._classes)

    def _meaning(self, column: str, key: str) -> dict[Any, Any]:
        """The label for each raw value of a column, which can depend on all the others.

        Only an id's `spelling` matters, and there may be millions. So plain ids stand for
        themselves, and the others are read beside two plain ones of each shape.
        """
        cells = f"(SELECT {column} AS raw, {column}::VARCHAR AS text FROM {_source(self._paths)})"

        def ends_of(groups: str) -> list[Any]:
            query = f"SELECT min(raw), max(raw) FROM {cells} GROUP BY {groups}"
            found = {raw for pair in self._table.connection.sql(query).fetchall() for raw in pair}
            return [raw for raw in found if raw is not None and raw == raw]

        is_id = key == "row_id"
        raws = ends_of(_shape_sql(self._table.file.missing or ()) if is_id else "raw")
        if is_id and any(isinstance(raw, str) and narrow(raw) != raw for raw in raws):
            raws = ends_of("raw")  # an id in full-width letters may be the twin of any plain one
        return dict(zip(raws, self._table.label_values(self._names[key], raws), strict=True))


def _listed(column: DuckDBPyRelation) -> list[Any]:
    """The values of `raw`. Text comes quickest through numpy, which would alter other types."""
    if column.types[0].id == "varchar":
        return list(column.fetchnumpy()["raw"].tolist())
    return [raw for (raw,) in column.fetchall()]


def _source(paths: Sequence[str]) -> str:
    return f"read_parquet([{', '.join(paths)}], hive_partitioning = false)"


def _shape_sql(missing: Sequence[str]) -> str:
    """SQL that is equal for plain ids of one shape: simple digits, or ASCII that is no number."""
    declared = [spelling(each) for text in missing for each in (text, text.partition("=")[2])]
    marks = ", ".join(map(literal, sorted({*MISSING, *declared, *(f"{x}.0" for x in declared)})))
    return (
        f"CASE WHEN lower(text) IN ({marks}) THEN '=' || text "
        r"WHEN regexp_full_match(text, '(-?[1-9]\d*|\d+)(\.0)?') THEN text[1] || strlen(text) "
        "WHEN regexp_full_match(text, '[!-&(-~][!-~]*( [!-~]+)*') "
        r"AND regexp_matches(text, '[a-df-zA-DF-Z]|\d-') THEN 'w' || text[1] || strlen(text) "
        "ELSE '=' || text END"
    )
