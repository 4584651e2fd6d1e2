"""Matching ids in DuckDB, with the spelling that an audit draws its lots from."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from abstain._backends.texts import one_spelling
from abstain._errors import refuse, shown, warn
from abstain._io.columns import spelling
from abstain._io.files.table import FileTable
from abstain._io.files.workspace import Workspace
from abstain._io.table import Table
from abstain._text import counted
from abstain._types import Ints

PLAIN = "[A-Za-z0-9_-]*"
"""An id whose spelling is its lower case."""

_AT_A_TIME = 8_000_000
"""How many ids are held at once in the search for a repeated one."""


class Ids:
    """The ids of a log's rows, and of its labels if those are a table of their own.

    Each is a query with the columns `place` and `key`. The labelled ids are also numbered from 0,
    in the table `labelled`, whose columns are `key` and `number`.
    """

    def __init__(self, rows: Table, labels: Table | None, name: str, workspace: Workspace) -> None:
        self._workspace, self._connection = workspace, workspace.connection
        self._rows, self._labels, self._name = rows, labels, name
        self._is_checked = False
        self._prefix = f"ids{id(self)}"
        self.labelled = f"{self._prefix}_labelled"
        is_file = isinstance(rows, FileTable)
        self._type = str(self._connection.sql(self._of_rows).types[0]) if is_file else "VARCHAR"
        if labels is not None:
            self._of_labels = self._column(labels, "labels")
            self._connection.execute(
                f"CREATE TEMP TABLE {self.labelled} AS SELECT key, row_number() OVER () - 1 AS "
                f"number FROM (SELECT DISTINCT key FROM {self._label_keys} WHERE key IS NOT NULL)"
            )

    def key(self, column: str) -> str:
        """SQL for the key of an id of the rows. Integers are compared as they are."""
        return column if _is_integer(self._type) else self._spelt(column)

    @cached_property
    def has_repeats(self) -> bool:
        """Whether two ids have one hash. Sorting those is quicker than grouping the ids."""
        keys = f"(SELECT {self.key('l0')} AS key FROM ({self._of_rows}))"
        rises = "key > lag(key) OVER ()" if _is_integer(self._type) else "false"
        rows, risen = self._one(
            f"SELECT count(*), count_if(up) FROM (SELECT {rises} AS up FROM {keys})"
        )
        if risen == rows - 1:
            return False
        parts = rows // _AT_A_TIME + 1
        query = f"SELECT hash(key) AS h FROM {keys} WHERE key IS NOT NULL AND h % {parts} ="
        for part in range(parts):
            hashes = self._connection.execute(f"{query} {part}").fetchnumpy()["h"]
            hashes.sort()
            if (hashes[1:] == hashes[:-1]).any():
                return True
        return False

    def firsts(self) -> Ints:
        """For each row, the first row that has its id."""
        first = "if(key IS NULL, place, min(place) OVER (PARTITION BY key))"
        return self._by_place(f"SELECT place, {first} FROM {self._row_keys}")

    @cached_property
    def row_numbers(self) -> Ints:
        """For each row, the number of its id among the labelled ones, or -1."""
        self.check_matches()
        return self._numbers(self._row_keys)

    @cached_property
    def label_numbers(self) -> Ints:
        """The same for each row of the labels."""
        return self._numbers(self._label_keys)

    @cached_property
    def count(self) -> int:
        """How many different ids the labels have."""
        return int(self._one(f"SELECT count(*) FROM {self.labelled}")[0])

    @cached_property
    def are_plain(self) -> bool:
        """Whether any engine can spell the labelled ids."""
        return not self._one(
            f"SELECT bool_or(NOT regexp_full_match(key, '{PLAIN}')) FROM {self.labelled}"
        )[0]

    @cached_property
    def _of_rows(self) -> str:
        return self._column(self._rows, "rows")

    @property
    def _row_keys(self) -> str:
        return _keyed(self._of_rows, self.key("l0"))

    @property
    def _label_keys(self) -> str:
        key = self._spelt("l0")
        if _is_integer(self._type) and _is_integer(self._connection.sql(self._of_labels).types[0]):
            key = f"TRY_CAST(l0 AS {self._type})"
        elif _is_integer(self._type):  # a cast alone would round 1.5, and take 007 for 7
            is_whole = f"regexp_full_match({key}, '0|-?[1-9]\\d*')"
            key = f"if({is_whole}, TRY_CAST({key} AS {self._type}), NULL)"
        return _keyed(self._of_labels, key)

    def _column(self, table: Table, role: str) -> str:
        """A query for a table's ids, in order, as the column `l0`."""
        name, view = table.resolve(self._name), f"{self._prefix}_{role}"
        if isinstance(table, FileTable) and table.workspace is self._workspace:
            table.view([], [name]).frame.create_view(view)
            return f"FROM {view}"
        ids = table.read([], [name]).labels[name]
        texts = np.array([*map(str, ids.values), ""], dtype=object)
        self._connection.register(view, {"id": texts[ids.codes]})
        return f"SELECT CAST(id AS VARCHAR) AS l0 FROM {view}"

    def _spelt(self, column: str) -> str:
        """SQL for `spelling`, which Python is asked for only where an id is not plain."""
        text = f"CAST({column} AS VARCHAR)"
        return (
            f"nullif(CASE WHEN regexp_full_match({text}, '{PLAIN}') THEN lower({text}) "
            f"WHEN regexp_full_match({text}, '-?\\d+[.]0') THEN {text}[:-3] "
            f"WHEN {text} IS NOT NULL THEN {self._spelling}({text}) END, '')"
        )

    @cached_property
    def _spelling(self) -> str:
        return self._workspace.function(_spelt_id, "VARCHAR")

    def check_matches(self, numbers: Ints | None = None) -> None:
        """Tell once of labels that match no row. An engine may give the `numbers` that do."""
        labels = self._labels
        if labels is None or self._is_checked:
            return
        self._is_checked = True
        if numbers is None:
            keys = f"SELECT {self.key('l0')} AS key FROM ({self._of_rows})"
            matched = f"SELECT DISTINCT key FROM ({keys}) JOIN {self.labelled} USING (key)"
        else:
            self._connection.register(f"{self._prefix}_matched", {"number": numbers})
            matched = f"SELECT key FROM {self.labelled} JOIN {self._prefix}_matched USING (number)"
        lost, first, example = self._one(
            f"SELECT count(*), min(place), arg_min(l0, place) FROM {self._label_keys} "
            f"ANTI JOIN ({matched}) USING (key)"
        )
        if not lost:
            return
        total = self._one(f"SELECT count(*) FROM ({self._of_labels})")[0]
        text = (
            f"No row of the log has the id of {lost:,} of the {counted(total, 'label')}. The "
            f"first is {shown(example or '')} at {labels.place(first)}."
        )
        if 2 * lost > total:
            refuse(
                "unmatched_labels",
                f"{text} Check that {shown(self._name)} holds the same ids in both. To read a part "
                "of a log, give all of it, with since (--since) or until (--until).",
            )
        warn(text)

    def _numbers(self, keys: str) -> Ints:
        joined = f"{keys} LEFT JOIN {self.labelled} USING (key)"
        return self._by_place(f"SELECT place, coalesce(number, -1) FROM {joined}")

    def _by_place(self, query: str) -> Ints:
        places, values = self._connection.execute(query).fetchnumpy().values()
        ordered = np.empty(len(places), np.intp)
        ordered[places] = values
        return ordered

    def _one(self, query: str) -> Any:
        return self._connection.execute(query).fetchall()[0]


def _is_integer(kind: object) -> bool:
    return str(kind).endswith(("INT", "INTEGER"))


def _spelt_id(text: str) -> str:
    return spelling(one_spelling(text))


def _keyed(ids: str, key: str) -> str:
    return f"(SELECT row_number() OVER () - 1 AS place, l0, {key} AS key FROM ({ids}))"
