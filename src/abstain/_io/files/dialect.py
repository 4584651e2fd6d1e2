"""Work out how a text file separates and quotes its fields, from its first lines."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from abstain._io.files import limits
from abstain._io.files.amounts import amount_in
from abstain._io.files.cells import is_number
from abstain._io.files.layout import usual_width
from abstain._io.files.text import split_lines

if TYPE_CHECKING:
    from _csv import Reader

_CANDIDATES = "\t;|, "  # in a tie the first wins: text and decimals hold commas and spaces
_STATED = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_QUOTED = re.compile(r'(?<![^\t;|, \r\n])"((?:[^"]++|"")*+)"(?![^\t;|, \r\n])')
_LIST = re.compile(
    r"(?<![\w.])[\w.]++\([-\d\[][^()\t;|\r\n]*+\)|\[(?:[-+.,e\d ]|\[[-+.,e\d ]*+\])*+\]"
)
_DECIMAL_COMMA = re.compile(r"\s*([-+]?\d+(,\d+)?([eE][-+]?\d+)? ?%?|NA)?\s*")


@dataclass(frozen=True)
class Dialect:
    """How to split lines. `padded` says that spaces after a separator are not data."""

    separator: str
    quoted: bool = True
    padded: bool = False

    def reader(self, lines: Iterable[str], *, strict: bool = True) -> Reader:
        """Split `lines` into rows."""
        if csv.field_size_limit() < limits.LINE_LENGTH:
            csv.field_size_limit(limits.LINE_LENGTH)
        return csv.reader(
            _trimmed(lines) if self.separator == " " else lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.padded or self.separator == " ",
            strict=strict,
        )


def _trimmed(lines: Iterable[str]) -> Iterator[str]:
    """Drop the spaces that end a line outside quotes, and undo R's way of escaping a quote."""
    inside = False
    for line in lines:
        line = line.replace('\\"', '""')
        inside ^= line.count('"') % 2 == 1
        yield line if inside else line.rstrip() + "\n"


def stated_separator(line: str) -> str | None:
    """The separator that Excel's `sep=;` line gives."""
    match = _STATED.fullmatch(line)
    return match[1] if match else None


def find_dialect(lines: Sequence[str], separator: str | None) -> Dialect:
    """The dialect under which the most rows have one width and hold a number."""
    separator = separator or stated_separator(lines[0])
    if separator is None:
        bare = list(split_lines(_LIST.sub("0", _QUOTED.sub(_masked, "".join(lines)))))
        fits = {mark: _fit(bare, mark) for mark in _CANDIDATES}
        separator = max(fits, key=fits.__getitem__)
        if _is_one_column(bare, fits[separator][0]):
            return Dialect("\t" if not any("\t" in line for line in bare) else ",")
    dialect = Dialect(separator)
    if separator == "\t" and not _parses(lines, dialect):
        return replace(dialect, quoted=False)  # many programs never quote between tabs
    rows = [row for row in dialect.reader(lines, strict=False) if len(row) > 1]
    spaced = sum(all(cell.startswith(" ") for cell in row[1:]) for row in rows)
    return replace(dialect, padded=2 * spaced > len(rows))


def _masked(field: re.Match[str]) -> str:
    """A quoted field without the marks in it, which say nothing of the separator."""
    return '"0"' if is_number(field[1]) else '"text"'


def _fit(lines: Sequence[str], separator: str) -> tuple[int, int]:
    """How many rows of the usual width hold a number, and how many there are."""
    if not any(separator in line for line in lines):
        return 0, 0
    dialect = Dialect(separator, padded=True)
    if separator == "\t" and not _parses(lines, dialect):
        dialect = replace(dialect, quoted=False)
    try:
        rows = [row for row in dialect.reader(lines, strict=False) if row]
    except csv.Error:
        return 0, 0
    width = usual_width(rows)
    even = [row for row in rows if len(row) == width]
    if width < 2 or (separator == " " and any(row[0].endswith((",", ";", "|")) for row in even)):
        return 0, 0
    numeric = sum(any(map(_is_amount, row)) for row in even)
    if separator == " " and any("\t" in line for line in lines):
        return numeric // 2, 0
    # A row that is ragged under this separator is an error to report, not a reason to pick spaces.
    if separator != " ":
        numeric = sum(len(row) > 1 and any(map(_is_amount, row)) for row in rows)
    return numeric, len(even)


def _is_amount(cell: str) -> bool:
    return is_number(cell) or amount_in(cell) is not None


def _is_one_column(lines: Sequence[str], split_rows: int) -> bool:
    """Whether the lines are bare numbers. Under one name, `0,5` is a number and not two."""
    lines = [line.strip() for line in lines if line.strip()]
    if not any(mark in lines[0] for mark in ",;\t|") and len(lines) > 1:
        named = not is_number(lines[0])
        if named and all(_DECIMAL_COMMA.fullmatch(line) for line in lines[1:]):
            return True
    alone = sum(is_number(line.strip('"')) and not set(line) & set(", ") for line in lines)
    return alone > split_rows or not any(mark in line for line in lines for mark in _CANDIDATES)


def _parses(lines: Sequence[str], dialect: Dialect) -> bool:
    try:
        for _ in dialect.reader(lines):
            pass
    except csv.Error as error:
        return "end of data" in str(error)  # the sample may stop inside a field
    return True
