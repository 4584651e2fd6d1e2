"""Workbooks: .xlsx, .xls and .ods."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from abstain._errors import InputError, listed, unknown, warn
from abstain._io.files.cells import is_blank, is_number, text_of
from abstain._io.files.layout import filled, find_header, refuse_subheader
from abstain._io.files.options import File, option
from abstain._io.files.sheet_size import check_size
from abstain._io.files.sheet_xml import shown_texts, without_false_dates
from abstain._io.files.source import SAMPLE_ROWS, Record, Source

_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    ExpatError,
    EOFError,
    RuntimeError,
)


class Workbook(Source):
    """One sheet. Where several hold tables, the user must choose."""

    unit = "row"
    hand_made = True

    def __init__(self, file: File, path: str, name: str, form: str) -> None:
        super().__init__(file, name)
        try:
            with (
                nullcontext() if form == "xls" else zipfile.ZipFile(path) as archive,
                open(path, "rb") as stream,
            ):
                check_size(path, archive, name)
                xlsx = archive if form == "xlsx" else None
                mended = without_false_dates(xlsx) if xlsx else None
                with CalamineWorkbook.from_filelike(mended or stream) as book:
                    self._sheet = self._choose(book)
                    if len(book.sheet_names) > 1:
                        self.name = f"{name} (sheet {self._sheet.name!r})"
                self._texts, uncomputed = (
                    shown_texts(xlsx, self._sheet.name) if xlsx else ({}, False)
                )
        except _DAMAGE as error:
            raise InputError(f"{name} is a damaged or protected workbook: {error}.") from error
        if uncomputed:
            warn(
                f"{self.name} has formulas that were never calculated, which read as blank. "
                "Open the workbook in a spreadsheet, recalculate it and save it."
            )
        first = list(islice(self._rows(), (file.header or 0) + SAMPLE_ROWS))
        header = find_header(first, self)
        self.header_line = self._above = header[0] if header else 0
        if header is None:
            refuse_subheader(self)
        under = [line for line, cells in first if line > self._above and filled(cells)]
        self._above = max([self._above, *under[: file.subheader or 0]])
        used = set(range(len(first[0][1])))
        for line, cells in self._rows():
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
            if wanted in names:
                return _load(book, str(wanted))
            folded = {name.strip().casefold(): name for name in names}
            if isinstance(wanted, str) and wanted.strip().casefold() in folded:
                return _load(book, folded[wanted.strip().casefold()])
            if str(wanted) in (str(number) for number in range(1, len(names) + 1)):
                return _load(book, names[int(wanted) - 1])
            raise unknown("sheet", wanted, names, self.name)
        hidden = {s.name for s in book.sheets_metadata if s.visible != SheetVisibleEnum.Visible}
        names = [name for name in names if name not in hidden]
        if len(names) == 1:
            return _load(book, names[0])
        counts = {name: _most_numbers(_load(book, name)) for name in names}
        tables = [name for name in names if counts[name] > 0]
        tables = tables or [name for name in names if counts[name] == 0]
        if not tables:
            raise InputError(f"{self.name} is empty.")
        if len(tables) > 1:
            raise InputError(
                f"{self.name} has several sheets with data: {listed(tables)}. "
                f"Choose one, such as {option('sheet', tables[0])}."
            )
        return _load(book, tables[0])

    def _rows(self) -> Iterator[Record]:
        left = self._sheet.start[1] if self._sheet.start else 0
        for line, cells in _rows(self._sheet):
            if texts := self._texts.get(line):
                cells = [texts.get(at, cell) for at, cell in enumerate(cells, left)]
            yield line, cells

    def is_whole_file(self) -> bool:
        return False

    def estimate_rows(self) -> int:
        return max(0, self._sheet.total_height + 1 - self._above)

    def records(self) -> Iterator[Record]:
        self.blank_rows = 0
        for line, cells in self._rows():
            if line > self._above:
                if filled(cells) or len(self._kept) == 1:
                    yield line, [cells[index] for index in self._kept]
                else:
                    self.blank_rows += 1


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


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
