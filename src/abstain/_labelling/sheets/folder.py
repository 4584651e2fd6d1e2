"""The folder that holds a plan and its sheets. A sheet is never changed once it is written."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from abstain._errors import InputError, Note, shown
from abstain._labelling.plan_file import load_plan
from abstain._labelling.sheets.keys import Keys
from abstain._labelling.sheets.reading import SUFFIXES, Entry, entries_in
from abstain._labelling.state import State
from abstain._labelling.walk import UNKNOWABLE, UNTOLD

_ROUND = "round-"
_SECONDS_TO_WAIT = 60


class Folder:
    """`plan.json`, which remembers every label that was read, and `round-1.csv` and so on."""

    def __init__(self, path: str) -> None:
        self.path, self.plan = Path(path), Path(path, "plan.json")
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"--folder {path} is a file. Name a folder for the sheets.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Make the folder, and keep other runs out of it until the block ends.

        SQLite's lock works on every system, and ends with its process however that ends.
        """
        import sqlite3

        self.path.mkdir(parents=True, exist_ok=True)
        lock = self.path / ".lock"
        lock.touch()
        with closing(sqlite3.connect(lock, timeout=_SECONDS_TO_WAIT)) as connection:
            try:
                connection.execute("BEGIN EXCLUSIVE")
            except sqlite3.DatabaseError as error:
                raise InputError(
                    f"Cannot lock {lock}: {error}. If another run of abstain label is using the "
                    "folder, run this one again when it has ended."
                ) from None
            yield

    def resumed(self, fresh: State) -> State:
        """The saved plan, if it is the one that was asked for; `fresh` if none is saved."""
        if not self.plan.exists():
            return fresh
        saved = load_plan(self.plan)
        for what, (before, now) in _choices(saved, fresh).items():
            if before != now:
                change = f"was begun with {what} {shown(before)}, and not {shown(now)}"
                raise self._changed(change, saved)
        same_scores = np.array_equal(saved.pool.scores, fresh.pool.scores, equal_nan=True)
        if not same_scores or saved.pool_digest not in (None, fresh.pool_digest):
            raise self._changed(f"was begun with another pool: {_difference(saved, fresh)}", saved)
        return replace(saved, pool_digest=fresh.pool_digest)

    def entries(self, state: State, pool: str, notes: list[Note]) -> list[Entry]:
        """The rows of all the sheets, whatever they are now called."""
        keys, entries = Keys(state), []
        for path in self._files():
            is_round = path.name.startswith(_ROUND)
            if path.suffix.lower() in SUFFIXES and path.resolve() != Path(pool).resolve():
                found = entries_in(path, state, keys)
                if is_round and not found:
                    raise InputError(
                        f"{path} has no row with a key. Restore its first column, or delete the "
                        "sheet to have it written again."
                    )
                entries += found
            elif is_round:
                text = f"{path} is not read. Save it as .csv or .xlsx if it holds labels."
                notes.append(Note("unread_sheet", text))
        return entries

    def next_sheet(self, earliest: int, suffix: str) -> str:
        """A name that no sheet has, in any format."""
        taken = {path.stem.lower() for path in self._files()}
        number = next(n for n in count(earliest) if f"{_ROUND}{n}" not in taken)
        return str(self.path / f"{_ROUND}{number}.{suffix}")

    def _files(self) -> Iterator[Path]:
        """Without the hidden files, and the locks that spreadsheets leave."""
        paths = sorted(self.path.iterdir()) if self.path.exists() else []
        return (path for path in paths if path.is_file() and not path.name.startswith((".", "~$")))

    def _changed(self, change: str, saved: State) -> InputError:
        way = (
            "A certificate holds only if nothing changes between rounds, so go on as you began."
            if saved.used
            else "Go on as you began, or if no row has been labelled, name a new --folder."
        )
        return InputError(f"The plan in {self.path} {change}. {way}")


def with_labels(state: State, entries: Sequence[Entry], correct: bool) -> State:
    """The plan with the sheets' labels. An empty cell or a `?` never undoes a label."""
    labelled: dict[int, Entry] = {}
    for entry in (entry for entry in entries if entry.told >= 0):
        first, before = labelled.setdefault(entry.row, entry), state.classes[entry.row]
        label = shown(state.labels[entry.told])
        if first.told != entry.told:
            raise InputError(
                f"One row has the label {shown(state.labels[first.told])} at {first.place}, and "
                f"{label} at {entry.place}. Make them agree."
            )
        if before == 1 - entry.told and not correct:
            raise InputError(
                f"The label at {entry.place} is {label}, but it was read earlier as "
                f"{shown(state.labels[before])}. If that was a slip, run again with --correct."
            )
    told = {e.row: e.told for e in entries if e.told == UNKNOWABLE and state.classes[e.row] < 0}
    told |= {row: entry.told for row, entry in labelled.items()}
    return state.told(np.array([*told], np.intp), np.array([*told.values()], np.int8))


def waiting(state: State, entries: Sequence[Entry]) -> list[Entry]:
    """The rows that are in a sheet and have no label in any."""
    return [*{e.row: e for e in entries if state.classes[e.row] == UNTOLD}.values()]


def _choices(saved: State, fresh: State) -> dict[str, tuple[Any, Any]]:
    return {
        "the goal": (saved.goal, fresh.goal),
        "--kind": (saved.kind, fresh.kind),
        "--max-labels": (saved.max_labels, fresh.max_labels),
        "--random-state": (saved.pool.seed, fresh.pool.seed),
        "--lower-is-positive": (saved.pool.lower_is_positive, fresh.pool.lower_is_positive),
        "--negative and --positive": (saved.labels, fresh.labels),
    }


def _difference(saved: State, fresh: State) -> str:
    before, now = saved.pool.scores, fresh.pool.scores
    if len(before) != len(now):
        return f"it had {len(before):,} rows, and this has {len(now):,}"
    differs = (before != now) & ~(np.isnan(before) & np.isnan(now))
    if differs.any():
        row = int(differs.argmax())
        return f"the score of row {row + 1:,} was {before[row]}, and is now {now[row]}"
    return "the scores are the same, but other cells differ"
