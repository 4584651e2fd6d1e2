"""Find the header among the first rows of a text file or a sheet.

A wrong choice here must be loud. Rows are skipped only above a header, and a header proves
itself when the user's column names are found in it. Every row below it is read as data.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from abstain._errors import InputError, listed
from abstain._io.files.cells import is_blank, is_number, is_word, text_of
from abstain._io.files.options import option
from abstain._io.files.source import Record, Source

_METADATA_ROWS = 30


def filled(cells: Sequence[Any]) -> int:
    """How many cells show something."""
    return sum(not is_blank(cell) for cell in cells)


def usual_width(rows: Sequence[Sequence[Any]]) -> int:
    """The commonest number of cells among the rows that hold a number, else among all."""
    widths = Counter(len(row) for row in [row for row in rows if any(map(is_number, row))] or rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_header(records: Sequence[Record], source: Source) -> Record | None:
    """The record that names the columns, or `None` if the data starts at once."""
    rows = [record for record in records if filled(record[1])]
    wanted, source.top_rows = source.file.header, rows[:_METADATA_ROWS]
    if not rows:
        raise InputError(f"{source.name} is empty.")
    if wanted is True:
        return rows[0]
    if wanted is not None:
        header = next((record for record in rows if record[0] == wanted), None)
        if wanted and header is None:
            raise InputError(f"There are no column names on {source.place(wanted)}.")
        return header

    numeric = _numeric_columns([cells for _, cells in rows])
    if not numeric:
        return _fullest(rows, set())
    is_data = [_is_data(cells, numeric, rows[-1][1]) for _, cells in rows]
    start = is_data.index(True) if True in is_data else len(rows)
    # "Rows: 600" above a gap is about the table, though it has the shape of data.
    for at in range(start + 1, min(_METADATA_ROWS, len(rows) - 1)):
        line, cells = rows[at]
        if (
            line > rows[at - 1][0] + 1
            and filled(cells) >= filled(rows[at + 1][1]) - 1
            and not any(map(is_number, cells))
            and all(at_column < len(cells) and is_word(cells[at_column]) for at_column in numeric)
            and sum(is_data[at:]) > sum(is_data[:at])
            and not any(set(_key(cells)) & set(_key(above)) for _, above in rows[:at])
        ):
            return rows[at]
    if start == 0:
        *numbered, last = map(text_of, rows[0][1])
        if last == "decision" and numbered == [str(at + 1) for at in range(len(numbered))]:
            return rows[0]  # what `apply` makes of a file without a header
        _refuse_numbered_header(rows, source)
        return None
    return _fullest(rows[:start], {key for _, cells in rows[start:] for key in _key(cells)})


def refuse_subheader(source: Source) -> None:
    """For a source without a header, under which no rows can be left out."""
    if source.file.subheader:
        raise InputError(
            f"No header was found in {source.name}, so it has no subheader. Give the line of the "
            f"column names with {option('header', ...)}."
        )


def _key(cells: Sequence[Any]) -> list[str]:
    return [text_of(cell).strip().casefold() for cell in cells if not is_blank(cell)]


def _numeric_columns(rows: Sequence[Sequence[Any]]) -> list[int]:
    width = usual_width(rows)
    body = [row for row in rows if len(row) == width and any(map(is_number, row))][-40:]
    return [
        index
        for index, column in enumerate(zip(*body, strict=True))
        if sum(map(is_number, column)) >= max(1, sum(map(is_word, column)))
    ]


def _is_data(cells: Sequence[Any], numeric: Sequence[int], last: Sequence[Any]) -> bool:
    if len(cells) <= numeric[-1] or 2 * filled(cells) < filled(last):
        return False
    numbers = [cells[index] for index in numeric]
    return not any(map(is_word, numbers)) and (
        any(map(is_number, numbers)) or filled(cells) == len(cells)
    )


def _fullest(rows: Sequence[Record], values: set[str]) -> Record:
    """The first of the rows that name the most columns, unless a gap sets it apart as a title."""

    def named(cells: Sequence[Any]) -> int:
        return filled(cells[1:])

    wordy = [record for record in rows if not any(map(is_number, record[1]))]
    # Dirty data is not a better header than the words above it.
    if wordy and 2 * max(filled(cells) for _, cells in wordy) > max(filled(c) for _, c in rows):
        rows = wordy
    most = max(named(cells) for _, cells in rows)
    best, *later = [record for record in rows if named(record[1]) == most]
    lines = {line for line, _ in rows}
    for record in later:
        if record[0] - 1 not in lines and not set(_key(record[1])) & {*values, *_key(best[1])}:
            best = record
    return best


def _refuse_numbered_header(rows: Sequence[Record], source: Source) -> None:
    """pandas calls unnamed columns 0, 1, ..., which reads as a row of data."""
    line, cells = rows[0]
    numbers = [text_of(cell).strip() for cell in cells if is_number(cell)]
    recurs = any(
        is_word(cell) and any(index < len(row) and row[index] == cell for _, row in rows[1:])
        for index, cell in enumerate(cells)
    )
    first = 1 if len(numbers) > 1 and numbers[0] == "1" else 0
    if numbers and numbers == [str(first + at) for at in range(len(numbers))] and not recurs:
        raise InputError(
            f"The first row, {source.place(line)}, could be column names or data: "
            f"{listed(cells)}. Give {option('header', line)} or {option('header', False)}."
        )
