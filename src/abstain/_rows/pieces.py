"""What `load_cases` would give for a file, a bounded piece at a time."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from abstain._atomic import in_scratch
from abstain._io.files import FileTable
from abstain._io.files.cells import MISSING, narrow
from abstain._io.files.workspace import exact_path, literal
from abstain._io.table import Coded, spelling
from abstain._rows.base import Cases
from abstain._rows.given import Given
from abstain._rows.inputs import Inputs
from abstain._rows.loading import cases_of, load_cases
from abstain._rows.predicted import predicted_input
from abstain._types import Ints

PIECE = 1 << 18
"""How many numbers are in memory at a time. A label weighs as much as several."""

_IN_A_PIECE, _WHEN_LOADED = 16, 64
_DIGITS = r"(-?[1-9][0-9]*|[0-9]+)(\.0)?"


class Pieces:
    """A small table, which is one piece. `pieces_of` opens any."""

    is_split = False

    def __init__(self, cases: Cases) -> None:
        self._cases = cases

    def __len__(self) -> int:
        """How many rows there are."""
        return len(self._cases)

    def __iter__(self) -> Iterator[Cases]:
        yield self._cases

    def take(self, rows: Ints) -> Cases:
        """A few of the rows, given in order."""
        return replace(self._cases.take(rows), place=lambda at: self._cases.place(int(rows[at])))


def pieces_of(given: Given, table: FileTable, classes: Sequence[Any]) -> Pieces:
    """The rows that `given` names in `table`, for a rule with these classes."""
    labels = {**given.categories, **predicted_input(given, table)}
    if table.count_rows() * (len(given.numbers) + _WHEN_LOADED * len(labels)) <= PIECE:
        return Pieces(load_cases(given, classes))
    return _Stored(given, table, classes, labels)


class _Stored(Pieces):
    """The columns in scratch files, one for each piece."""

    is_split = True

    def __init__(
        self, given: Given, table: FileTable, classes: Sequence[Any], labels: Mapping[str, str]
    ) -> None:
        from abstain._io.files.writers.copying import bound_memory, copy

        self._given, self._table, self._classes, self._labels = given, table, classes, labels
        self._names = {k: table.resolve(name) for k, name in {**given.numbers, **labels}.items()}
        numbers = [self._names[key] for key in given.numbers]
        rows = max(PIECE // (len(numbers) + _IN_A_PIECE * len(labels)), 1)
        bound_memory(table.workspace)
        with self._reading():
            self._folder = table.workspace.scratch("pieces")
            table.view(numbers, [self._names[key] for key in labels]).frame.create_view("chosen")
            self._rows = copy(
                table.workspace,
                "SELECT row_number() OVER () - 1 AS position, * FROM chosen",
                self._folder,
                f"FORMAT parquet, ROW_GROUP_SIZE {rows}, ROW_GROUPS_PER_FILE 1, "
                "COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 1, FILENAME_PATTERN '{i}'",
            )
        files = len(os.listdir(self._folder)) if self._rows else 0
        self._paths = [os.path.join(self._folder, f"{at}.parquet") for at in range(files)]
        self._meanings = [self._meaning(at, key) for at, key in enumerate(labels) if files]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        parquet = self._table.parquet
        with in_scratch(), parquet.reading() if parquet else in_scratch():
            yield

    def __len__(self) -> int:
        return self._rows

    def __iter__(self) -> Iterator[Cases]:
        start = 0
        for path in self._paths:
            positions, cases = self._fetch(_source([path]))
            assert np.array_equal(positions, np.arange(start, start := start + len(cases)))
            yield cases

    def take(self, rows: Ints) -> Cases:
        wanted = ", ".join(map(str, rows.tolist()))
        source = f"{_source(self._paths)} WHERE position IN ({wanted}) ORDER BY position"
        return self._fetch(source)[1]

    def _fetch(self, source: str) -> tuple[Ints, Cases]:
        sql, keys = self._table.workspace.connection.sql, list(self._given.numbers)
        chosen = ", ".join(f"coalesce(n{at}, 'nan'::DOUBLE) AS m{at}" for at in range(len(keys)))
        fetched = sql(f"SELECT position, {chosen} FROM {source}").fetchnumpy()
        positions, *numbers = map(np.asarray, fetched.values())
        labels = {
            key: self._coded(at, key, sql(f"SELECT l{at} FROM {source}").fetchall())
            for at, key in enumerate(self._labels)
        }
        inputs = Inputs(
            dict(zip(keys, numbers, strict=True)),
            labels,
            dict(self._names),
            lambda row: self._table.place(int(positions[row])),
        )
        return positions, cases_of(self._given, inputs, self._classes)

    def _coded(self, index: int, key: str, rows: Sequence[tuple[Any]]) -> Coded:
        meaning = self._meanings[index].get
        labels = [meaning(raw, raw) if raw == raw else None for (raw,) in rows]
        values = tuple(label for label in dict.fromkeys(labels) if label is not None)
        position = {label: at for at, label in enumerate(values)} | {None: -1}
        codes = np.fromiter(map(position.__getitem__, labels), np.int32, len(labels))
        return Coded(codes, values, self._table.labels_from_text(self._names[key]))

    def _meaning(self, index: int, key: str) -> dict[Any, Any]:
        """The label for each raw value of a column, which can depend on all the others.

        Only an id's `spelling` matters, and there may be millions. So plain ids stand for
        themselves, and the others are read beside a few plain ones of each shape.
        """
        sql, source = self._table.workspace.connection.sql, _source(self._paths)
        column = f"(SELECT l{index} AS raw, CAST(l{index} AS VARCHAR) AS text FROM {source})"
        raw = None
        if key == "row_id":
            plain = _plain_sql(self._table.file.missing or ())
            shapes = f"length(text), text[1], regexp_full_match(text, '{_DIGITS}')"
            raw = sql(
                f"SELECT DISTINCT raw FROM {column} WHERE NOT ({plain}) UNION ALL SELECT unnest("
                f"[min(raw), max(raw)]) FROM {column} WHERE {plain} GROUP BY {shapes}"
            ).fetchall()
        # An id in full-width letters may be the twin of any plain one.
        if raw is None or any(isinstance(each, str) and narrow(each) != each for (each,) in raw):
            raw = sql(f"SELECT DISTINCT raw FROM {column}").fetchall()
        values = [*{each: None for (each,) in raw if each is not None and each == each}]
        return dict(zip(values, self._table.label_values(self._names[key], values), strict=True))


def _source(paths: Sequence[str]) -> str:
    return f"read_parquet([{', '.join(map(exact_path, paths))}], hive_partitioning = false)"


def _plain_sql(missing: Sequence[str]) -> str:
    """Whether `text` is simple digits, or ASCII that is no number, and not a missing value."""
    declared = [spelling(each) for text in missing for each in (text, text.partition("=")[2])]
    marks = ", ".join(map(literal, sorted({*MISSING, *declared, *(f"{x}.0" for x in declared)})))
    return (
        f"lower(text) NOT IN ({marks}) AND (regexp_full_match(text, '{_DIGITS}') OR "
        "(regexp_full_match(text, '[!-~]+( [!-~]+)*') "
        "AND regexp_matches(text, '[a-df-zA-DF-Z]|[0-9]-')))"
    )
