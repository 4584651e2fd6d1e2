"""Excel workbooks."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from abstain._errors import InputError, listed, unknown
from abstain._sources.files import limits
from abstain._sources.files.cells import is_blank, is_number, text_of
from abstain._sources.files.layout import filled, find_header
from abstain._sources.files.options import File, option
from abstain._sources.files.source import SAMPLE_ROWS, Record, Source

_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]+)(\d{1,12})["'][^<>]*(?<!/)>""")


class Workbook(Source):
    """One sheet. Where several hold tables, the user must choose."""

    unit = "row"
    hand_made = True

    def __init__(self, file: File, path: str, name: str) -> None:
        super().__init__(file, name)
        try:
            _check_size(path, name)
            with open(path, "rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
                self._sheet = self._choose(book)
                if len(book.sheet_names) > 1:
                    self.name = f"{name} (sheet {self._sheet.name!r})"
        except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"{name} is a damaged or protected workbook: {error}.") from error
        first = list(islice(_rows(self._sheet), (file.header or 0) + SAMPLE_ROWS))
        header = find_header(first, self)
        self.header_line = header[0] if header else 0
        used = set(range(len(first[0][1])))
        for line, cells in _rows(self._sheet):
            if line >= self.header_line:
                used -= {index for index in used if not is_blank(cells[index])}
            if not used:
                break
        self._kept = [index for index in range(len(first[0][1])) if index not in used]
        self.headings = [text_of(header[1][index]) if header else "" for index in self._kept]
        body = list(islice(self.records(), SAMPLE_ROWS))
        self.first_line = body[0][0] if body else 0
        self.sample = [cells for _, cells in body]

    def _choose(self, book: CalamineWorkbook) -> CalamineSheet:
        names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        wanted = self.file.sheet
        if wanted is not None:
            folded = {name.strip().casefold(): name for name in names}
            if isinstance(wanted, str) and wanted.strip().casefold() in folded:
                return book.get_sheet_by_name(folded[wanted.strip().casefold()])
            if str(wanted) in (str(number) for number in range(1, len(names) + 1)):
                return book.get_sheet_by_name(names[int(wanted) - 1])
            raise unknown("sheet", wanted, names, self.name)
        if len(names) == 1:
            return book.get_sheet_by_name(names[0])
        counts = {name: _most_numbers(book.get_sheet_by_name(name)) for name in names}
        tables = [name for name in names if counts[name] > 0]
        tables = tables or [name for name in names if counts[name] == 0]
        if not tables:
            raise InputError(f"{self.name} is empty.")
        if len(tables) > 1:
            raise InputError(
                f"{self.name} has several sheets with data: {listed(tables)}. "
                f"Choose one, such as {option('sheet', tables[0])}."
            )
        return book.get_sheet_by_name(tables[0])

    def estimate_rows(self) -> int:
        return max(0, self._sheet.total_height + 1 - (self.header_line or 0))

    def records(self) -> Iterator[Record]:
        self.blank_rows = 0
        for line, cells in _rows(self._sheet):
            if line > (self.header_line or 0):
                if filled(cells) or len(self._kept) == 1:
                    yield line, [cells[index] for index in self._kept]
                else:
                    self.blank_rows += 1


def _rows(sheet: CalamineSheet) -> Iterator[Record]:
    """Rows under the numbers that Excel shows. A sheet stores 7 as 7.0."""
    if sheet.start is None:
        return
    for line, cells in enumerate(sheet.iter_rows(), 1):
        yield line, [_plain(cell) for cell in cells]


def _plain(cell: Any) -> Any:
    if type(cell) is float and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell


def _most_numbers(sheet: CalamineSheet) -> int:
    """How many numbers the fullest column starts with, or -1 for an empty sheet."""
    rows: list[Sequence[Any]] = [
        cells for _, cells in islice((row for row in _rows(sheet) if filled(row[1])), 50)
    ]
    return max((sum(map(is_number, column)) for column in zip(*rows, strict=True)), default=-1)


def _check_size(path: str, name: str) -> None:
    """Refuse a workbook that would not fit in memory, where a sheet is a full rectangle."""
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                f"{name} is a zip archive but not an .xlsx workbook. Unpack it, or save it as "
                ".xlsx or CSV."
            )
        size = sum(member.file_size for member in archive.infolist())
        if size > limits.WORKBOOK_BYTES:
            raise InputError(
                f"{name} unpacks to {size:,} bytes; the limit for a workbook is "
                f"{limits.WORKBOOK_BYTES:,}. Save the sheet as CSV, which has no such limit."
            )
        for member in archive.infolist():
            rows, columns, tail = 0, 0, b""
            with archive.open(member) as stream:  # reading to the end proves the stated size
                while block := stream.read(1 << 20):
                    if found := _CELL.findall(tail + block):
                        letters, numbers = zip(*found, strict=True)
                        rows = max(rows, *map(int, set(numbers)))
                        columns = max(columns, *map(_column_number, set(letters)))
                    tail = block[-200:]
            if rows * columns > limits.WORKBOOK_CELLS:
                raise InputError(
                    f"A sheet of {name} spans {rows:,} rows and {columns:,} columns; the limit is "
                    f"{limits.WORKBOOK_CELLS:,} cells. Clear any stray cells, or save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1][:8]))
