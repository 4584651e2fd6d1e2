"""Find the header among the first rows of a text file or a sheet.

The header is the first line that holds the columns that the user named. Until some are named, it
is the first of the fullest lines above the numbers. Rows are skipped only above a header.
"""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from copy import copy
from typing import Any

from abstain._errors import InputError, listed
from abstain._io.files.formats.source import NamesHeld, Row, Source
from abstain._io.files.options import option
from abstain._io.files.values.cells import filled, is_number, is_word, text_of


class Headed(Source):
    """A format in which anything may stand above the names. `top` has its first filled rows."""

    top: list[Row]

    @abstractmethod
    def start_under(self, header: Row | None, body: list[Row]) -> None:
        """Set the headings and the sample, given the first rows of data."""

    def take_header(self, header: Row | None) -> None:
        """Read the table as starting under this row, or at once if there is none."""
        self.header_line = header[0] if header else 0
        if header is None and self.file.subheader:
            raise InputError(
                f"No header was found in {self.name}, so it has no subheader. Give the line of the "
                f"column names with {option('header', ...)}."
            )
        for cached in ("sql", "path", "decimal_marks"):
            self.__dict__.pop(cached, None)
        under = [row for row in self.top if row[0] > self.header_line]
        self.start_under(header, under[self.file.subheader or 0 :])

    def holding(self, names_held: NamesHeld) -> Source:
        best, most = self, names_held(self)
        numeric = _numeric_columns(self.top)
        for row in self.top if self.file.header is None else ():
            if not _is_data(row, numeric, self.top[-1]):
                other = copy(self)
                other.take_header(row)
                held = names_held(other)
                if held > most:
                    best, most = other, held
        return best

    def likely_header(self) -> Row | None:
        """The row that the user gave as the header, or else that looks like one."""
        stated = self.file.header
        if not self.top:
            raise InputError(f"{self.name} is empty.")
        if stated is not None:
            header = next((row for row in self.top if stated is True or row[0] == stated), None)
            if stated and header is None:
                raise InputError(f"There are no column names on {self.at(stated)}.")
            return header
        numeric = _numeric_columns(self.top)
        is_data = [_is_data(row, numeric, self.top[-1]) for row in self.top]
        above = self.top[: is_data.index(True)] if True in is_data else self.top
        if not above:
            return self._numbered_header()
        over_numbers = _under(above[0], numeric)
        is_unnamed = len(over_numbers) == len(numeric) and not filled(over_numbers)
        if is_unnamed and any(numeric) and len(above) == 1 and filled(above[0][1][:1]):
            raise self._names_or_data()
        # A title is followed by a gap, and a column of row names has no heading.
        lines = {line for line, _ in self.top}
        wordy = [row for row in above if not any(map(is_number, row[1]))]
        named = [row for row in wordy if 2 * filled(row[1]) > filled(self.top[-1][1])] or above
        return max(named, key=lambda row: (filled(row[1][1:]), row[0] + 1 in lines))

    def _numbered_header(self) -> Row | None:
        """pandas calls unnamed columns 0, 1, ..., which reads as a row of data."""
        texts = [text_of(cell).strip() for cell in self.top[0][1]]
        counting = [*map(str, range(len(texts) + 1))]
        if texts == [*counting[1:-1], "decision"]:
            return self.top[0]  # what `apply` makes of a file without a header
        numbers = [*filter(is_number, texts)]
        first = 1 if len(numbers) > 1 and numbers[0] == "1" else 0
        words = {*filter(is_word, texts)}
        recurs = any(text_of(cell) in words for _, row in self.top[1:] for cell in row)
        if numbers and numbers == counting[first : first + len(numbers)] and not recurs:
            raise self._names_or_data()
        return None

    def _names_or_data(self) -> InputError:
        line, cells = self.top[0]
        return InputError(
            f"The first row, {self.at(line)}, could be column names or data: "
            f"{listed(cells)}. Give {option('header', line)} or {option('header', False)}."
        )


def usual_width(rows: Sequence[Sequence[Any]]) -> int:
    """The commonest number of cells among the rows that hold a number, else among all."""
    widths = Counter(map(len, [row for row in rows if any(map(is_number, row))] or rows))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _numeric_columns(top: Sequence[Row]) -> list[int]:
    width = usual_width([cells for _, cells in top])
    body = [cells[:500] for _, cells in top if len(cells) == width and any(map(is_number, cells))]
    return [
        at
        for at, column in enumerate(zip(*body[-20:], strict=True))
        if sum(map(is_number, column)) >= max(1, sum(map(is_word, column)))
    ]


def _under(row: Row, columns: Sequence[int]) -> list[Any]:
    return [row[1][at] for at in columns if at < len(row[1])]


def _is_data(row: Row, numeric: Sequence[int], last: Row) -> bool:
    cells = _under(row, numeric)
    if not cells or len(cells) < len(numeric) or 2 * filled(row[1]) < filled(last[1]):
        return False
    is_full = filled(row[1]) == len(row[1])
    return not any(map(is_word, cells)) and (is_full or any(map(is_number, cells)))
