"""What ties a sheet to its plan: a digest of the pool, and a key for each row."""

from __future__ import annotations

import hashlib
import json
import re

from abstain._io.files.cells import text_of
from abstain._io.files.table import FileTable
from abstain._labelling.state import State

KEY, LABEL, NO_LABEL = "row_key", "your_label", "?"
"""The two columns that a sheet adds, and what marks a row that nobody can label."""

SHAPE = re.compile(r"r([1-9][0-9]{0,11})-[a-z]{5}")
_LETTERS = "bcdfghjkmnpqrstv"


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
        found = SHAPE.fullmatch(key := key.strip().lower())
        row = int(found[1]) - 1 if found else self.rows
        return row if row < self.rows and key == self.of(row) else None


def digest_of(table: FileTable) -> str:
    """A hash of every cell. Rows of equal score could change places without the scores showing."""
    table.source.find_all_columns()
    digest = hashlib.sha256()
    for batch in table.source.batches():
        rows = zip(*(map(text_of, column) for column in batch.cells), strict=True)
        text = "".join("\x1f".join(row) + "\x1e" for row in rows)
        digest.update(text.encode(errors="backslashreplace"))
    return digest.hexdigest()
