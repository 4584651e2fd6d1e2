"""What `load_cases` would give for a file, a bounded piece at a time."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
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
"""How many numbers are in memory at a time. An id weighs as much as eight."""


class Pieces:
    """The columns that `given` names, for a rule with these classes, in a scratch file a piece."""

    def __init__(self, given: Given, table: FileTable, classes: Sequence[Any]) -> None:
        self._given, self._table, self._classes, self.place = given, table, classes, table.place
        self._sql = table.connection.sql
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
        size = max(PIECE // (len(self._names) + 7 * ("row_id" in labels)), 1)
        bound_memory(table)
        with in_scratch(), table.explained():
            folder = table.workspace.scratch("pieces")
            names = ([self._names[key] for key in keys] for keys in (given.numbers, labels))
            table.view_once(*names).frame.create_view("chosen")
            self.rows = copy(
                table,
                "SELECT row_number() OVER () - 1 AS position, * FROM chosen",
                folder,
                f"FORMAT parquet, ROW_GROUP_SIZE {size}, ROW_GROUPS_PER_FILE 1, "
                "COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 1, FILENAME_PATTERN '{i}'",
            )
        files = len(os.listdir(folder)) if self.rows else 0
        self._paths = [exact_path(os.path.join(folder, f"{at}.parquet")) for at in range(files)]
        self._columns = {key: f"l{at}" for at, key in enumerate(labels) if files}
        self._id_column = self._columns.pop("row_id", None)
        self._respelt = self._respelt_ids(self._id_column) if self._id_column else {}
        self._labels = {key: self._numbered(key, column) for key, column in self._columns.items()}

    def __iter__(self) -> Iterator[Cases]:
        return (self._fetch(_source([path])) for path in self._paths)

    def take(self, rows: Ints) -> Cases:
        """A few of the rows, given in order."""
        wanted = f"SELECT unnest('{rows.tolist()}'::BIGINT[])"
        query = f"FROM {_source(self._paths)} WHERE position IN ({wanted}) ORDER BY position"
        self._sql(f"CREATE OR REPLACE TEMPORARY TABLE taken AS {query}")
        return self._fetch("taken")

    def _fetch(self, source: str) -> Cases:
        keys = self._given.numbers
        chosen = [f"coalesce(n{at}, 'nan'::DOUBLE) AS m{at}" for at in range(len(keys))]
        for column in self._columns.values():
            number = f"enum_code({column}::VARCHAR::texts_{column})::INTEGER"
            chosen.append(f"coalesce({number}, -1) AS number_{column}")
        query = f"SELECT position, {', '.join(chosen)} FROM {source}"
        positions, *arrays = map(np.asarray, self._sql(query).fetchnumpy().values())
        columns = dict(zip(keys, arrays, strict=False))
        labels = {}
        for (key, every), numbers in zip(self._labels.items(), arrays[len(keys) :], strict=True):
            labels[key] = every.take(numbers).compacted()
        if self._id_column:
            labels["row_id"] = self._ids(source)
        if self._by_parts:
            labels["by"] = joined([labels[key] for key in self._by_parts])
        inputs = Inputs(columns, labels, {**self._names}, lambda at: self.place(int(positions[at])))
        return cases_of(self._given, inputs, self._classes)

    def _numbered(self, key: str, column: str) -> Coded:
        """The label for each member of an enumeration of a column's texts, and last for null."""
        self._sql(
            f"CREATE TEMPORARY TABLE cells_{column} AS SELECT min(raw) AS raw, text "
            f"FROM {self._cells(column)} WHERE raw IS NOT NULL GROUP BY text"
        )
        self._sql(f"CREATE TYPE texts_{column} AS ENUM (SELECT text FROM cells_{column})")
        raws = _listed(self._sql(f"SELECT raw FROM cells_{column} ORDER BY text::texts_{column}"))
        meaning, codes = self._meaning(key, raws), []
        found: dict[Any, int] = {}
        for label in map(meaning.get, [*raws, None]):
            codes.append(-1 if label is None else found.setdefault(label, len(found)))
        return self._coded(key, np.array(codes, np.int32), tuple(found))

    def _ids(self, source: str) -> Coded:
        """Each id is taken to be new, since an audit finds repeats by their lots."""
        ids = _listed(self._sql(f"SELECT {self._id_column} AS raw FROM {source}"))
        if self._respelt:
            ids = [*map(self._respelt.get, ids, ids)]
        codes = np.arange(len(ids))
        if None in ids:
            codes[[each is None for each in ids]] = -1
        return self._coded("row_id", codes, tuple(ids))

    def _respelt_ids(self, column: str) -> dict[Any, Any]:
        """The ids that stand for something else than their raw value.

        Only an id's `spelling` matters, and there may be millions. So plain ids stand for
        themselves, and the others are read beside two plain ones of each shape.
        """

        def ends_of(groups: str) -> list[Any]:
            ends = f"unnest([min(raw), max(raw)]) AS raw FROM {self._cells(column)}"
            return _listed(self._sql(f"SELECT {ends} GROUP BY {groups}"))

        raws = ends_of(_shape_sql(self._table.file.missing or ()))
        if any(isinstance(raw, str) and narrow(raw) != raw for raw in raws):
            raws = ends_of("text")  # an id in full-width letters may be the twin of any plain one
        meaning = self._meaning("row_id", raws).items()
        return {raw: each for raw, each in meaning if each is None or str(each) != str(raw)}

    def _meaning(self, key: str, raws: list[Any]) -> dict[Any, Any]:
        """The label for each raw value of a column, which can depend on all the others."""
        raws = [raw for raw in dict.fromkeys(raws) if raw is not None]
        return dict(zip(raws, self._table.label_values(self._names[key], raws), strict=True))

    def _coded(self, key: str, codes: Ints, values: tuple[Any, ...]) -> Coded:
        name = self._names[key]
        return Coded(codes, values, self._table.labels_from_text(name), name=name)

    def _cells(self, column: str) -> str:
        return f"(SELECT {column} AS raw, {column}::VARCHAR AS text FROM {_source(self._paths)})"


def _listed(column: DuckDBPyRelation) -> list[Any]:
    """The values of `raw`, with `None` for NaN. numpy is quickest, but would alter other types."""
    if column.types[0].id in ("varchar", "bigint", "integer"):
        return list(column.fetchnumpy()["raw"].tolist())
    return [raw if raw == raw else None for (raw,) in column.fetchall()]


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
