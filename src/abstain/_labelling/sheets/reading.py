"""The labels in a sheet, however it was sorted or saved."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from abstain._errors import InputError, listed, shown
from abstain._io.files import File, open_table
from abstain._io.files.formats.source import Row, Source
from abstain._io.files.values.cells import is_blank, loose, number_in, text_of
from abstain._io.files.values.labels import text_labels
from abstain._labelling.sheets.keys import KEY, LABEL, NO_LABEL, SHAPE, Keys
from abstain._labelling.state import State
from abstain._labelling.walk import UNKNOWABLE, UNTOLD
from abstain._rows.labels import find

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf")
_WORDS = ("no", "yes")


class Entry(NamedTuple):
    """A row of a sheet: its position in the pool, and its class, `UNTOLD` or `UNKNOWABLE`."""

    row: int
    told: int
    place: str


def entries_in(path: Path, state: State, keys: Keys) -> list[Entry]:
    """The rows in every tab of a file. There are none in a file that holds no key."""
    entries: list[Entry] = []
    for file in _tables(path):
        with open_table(file) as table:
            entries += _entries(table.source, state, keys)
    return entries


def _tables(path: Path) -> Iterator[File]:
    """The header is found here and not by the reader, since a sort may have moved it."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
            tabs = [sheet.name for sheet in sheets if sheet.start]
    except CalamineError:
        content = path.read_bytes()
        has_keys = SHAPE.search(content.replace(b"\0", b"").decode("latin-1").lower())
        if has_keys or content.startswith(_ARCHIVES):
            yield File(path, header=False)
    else:
        yield from (File(path, header=False, sheet=tab) for tab in tabs)


def _entries(source: Source, state: State, keys: Keys) -> list[Entry]:
    records = [(line, [*map(text_of, cells)]) for line, cells in source.rows()]
    names = _names(source, records)
    if names is None:
        return []
    entries, scores, score_name = [], [], loose(state.score_column or KEY)
    for line, cells in records:
        key, label, place = cells[names.index(KEY)], cells[names.index(LABEL)], source.at(line)
        if loose(key) == KEY or (is_blank(key) and is_blank(label)):
            continue
        row = keys.row(key)
        if row is None:
            raise InputError(
                f"{shown(key)} at {place} is not a {KEY} of this plan. The key was edited, or the "
                "sheet was written for another pool, goal, --max-labels or --random-state."
            )
        entries.append(Entry(row, _class_of(label, state.labels, place), place))
        scores.append(cells[names.index(score_name)] if score_name in names else "")
    _refuse_torn_rows(entries, scores, state)
    return entries


def _names(source: Source, records: Sequence[Row]) -> list[str] | None:
    """The column names, from whichever row holds them."""
    for _, cells in records:
        names = [*map(loose, cells)]
        if names.count(KEY) == names.count(LABEL) == 1:
            return names
    if any(SHAPE.fullmatch(loose(cell)) for _, cells in records for cell in cells):
        raise InputError(
            f"{source.name} must have one column called {KEY} and one called {LABEL}. Restore "
            "their names."
        )
    return None


def _class_of(text: str, labels: Sequence[Any], place: str) -> int:
    if is_blank(text):
        return UNTOLD
    [label] = text_labels([text], ())
    at = find(label, labels, loosely=True)
    if at is None and tuple(labels) == (0, 1):
        at = find(label, _WORDS, loosely=True)
    if at is None and label != NO_LABEL:
        raise InputError(
            f"Unknown label {shown(text)} at {place}. Write one of {listed(labels)}, or "
            f"{NO_LABEL} for a row that nobody can label."
            + ("" if text.isascii() else " If its letters look wrong, save the sheet as UTF-8.")
        )
    return UNKNOWABLE if at is None else at


def _refuse_torn_rows(entries: Sequence[Entry], scores: Sequence[str], state: State) -> None:
    """Notice a sort of only some columns: the right scores, however rounded, by the wrong keys."""
    written = np.array([number_in(text.replace(",", "."), ".") for text in scores], float)
    true = state.pool.scores[[entry.row for entry in entries]]
    if not len(entries) or not np.isfinite(written).all():
        return
    apart = np.abs(written - true)
    if apart.max() > 10 * np.abs(np.sort(written) - np.sort(true)).max():
        raise InputError(
            f"The {KEY} at {entries[apart.argmax()].place} stands beside another row's score, as "
            "if only some columns had been sorted. Undo that sort, or delete the sheet to have "
            "it written again."
        )
