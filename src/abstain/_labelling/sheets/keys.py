"""What ties a sheet to its plan: a digest of the pool, and a key for each row."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable
from typing import Any

from abstain._io.engines.duck import NUMBERS
from abstain._io.files.table import FileTable
from abstain._io.files.values.cells import Numeral, text_of
from abstain._io.files.workspace import text_sql
from abstain._labelling.state import State

KEY, LABEL, NO_LABEL = "row_key", "your_label", "?"
"""The two columns that a sheet adds, and what marks a row that nobody can label."""

SHAPE = re.compile(r"r([1-9][0-9]{0,11})-[a-z]{5}")
_LETTERS = "bcdfghjkmnpqrstv"
_DECODER = json.JSONDecoder(parse_float=Numeral)


class Keys:
    """Keys such as `r17-kdbqm`: a row's number from 1, and letters that only this plan gives it.

    No spreadsheet takes one for a number or a date, and one that was mistyped, filled down or
    copied from another plan is noticed.
    """

    def __init__(self, state: State) -> None:
        pool, goal = state.pool, state.goal
        chosen = [state.kind, state.max_labels, pool.seed, pool.lower_is_positive, goal.confidence]
        text = json.dumps([state.pool_digest, *chosen, sorted(goal._limits.items())])
        self._plan = hashlib.sha256(text.encode() + pool.scores.astype("<f8").tobytes()).digest()
        self.rows = len(pool)

    def of(self, row: int) -> str:
        """The key of a position in the pool."""
        check = hashlib.sha256(self._plan + str(row).encode()).digest()[:5]
        return f"r{row + 1}-" + "".join(_LETTERS[byte % len(_LETTERS)] for byte in check)

    def row(self, key: str) -> int | None:
        """The position that a key stands for, if it is a key of this plan."""
        key = key.strip().lower()
        found = SHAPE.fullmatch(key)
        if not found:
            return None
        row = int(found[1]) - 1
        return row if row < self.rows and key == self.of(row) else None


def digest_of(table: FileTable) -> str:
    """A hash of every cell. Rows of equal score could change places without the scores showing.

    Saved plans hold this hash, so the way in which each type of cell is spelt must never change.
    """
    digest, is_parquet = hashlib.sha256(), bool(table.parquet_paths)
    with table.explained():
        kinds = table.types
        readers = [_reader(f"c{at}", kind, is_parquet) for at, kind in enumerate(kinds)]
        chosen = ", ".join(sql for sql, _ in readers)
        result = table.connection.execute(f"SELECT {chosen} FROM {table.sql}")
        while rows := result.fetchmany(2048):
            for row in rows:
                pairs = zip(row, readers, strict=True)
                texts = ("" if cell is None else text_of(read(cell)) for cell, (_, read) in pairs)
                digest.update(("\x1f".join(texts) + "\x1e").encode(errors="backslashreplace"))
    return digest.hexdigest()


def _reader(column: str, kind: Any, is_parquet: bool) -> tuple[str, Callable[[Any], Any]]:
    """SQL that fetches a column without loss, and what makes a cell of each value."""
    text, decoded = text_sql(column, str(kind), is_parquet=is_parquet), _DECODER.decode
    if str(kind) == "JSON" and not is_parquet:
        return column, decoded
    if kind.id in ("list", "array", "struct", "map"):
        return text, decoded
    if kind.id == "decimal":  # DuckDB leaves out the zero in 0.25 if the type has no room for it
        return text, lambda digits: re.sub(r"^(-?)\.", r"\g<1>0.", digits)
    is_native = kind.id in NUMBERS | {"boolean", "date"}
    is_time = kind.id == "time" and not is_parquet
    return column if is_native or is_time else text, text_of
