"""Workbooks: .xlsx, .xls and .ods, which calamine reads."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from datetime import date, datetime, time
from functools import cached_property
from itertools import islice
from typing import Any
from xml.etree.ElementTree import ParseError

import python_calamine as calamine

from abstain._errors import InputError, listed, unknown
from abstain._io.files.formats.header import Headed
from abstain._io.files.formats.sheet_xml import Marks, check_size, marks_of, without_huge_dates
from abstain._io.files.formats.source import SAMPLE_ROWS, Row, without_last
from abstain._io.files.formats.totals import may_hold_totals, refuse_totals
from abstain._io.files.options import File, option
from abstain._io.files.values.cells import filled, is_blank, is_number, text_of
from abstain._io.files.workspace import Workspace

_DAMAGE = (zipfile.BadZipFile, zlib.error, ParseError, EOFError, RuntimeError, KeyError)
_TIMES = {
    frozenset({date}): "DATE",
    frozenset({datetime}): "TIMESTAMP",
    frozenset({date, datetime}): "TIMESTAMP",
    frozenset({time}): "TIME",
}


class Workbook(Headed):
    """One sheet. Where several hold tables, the user must choose."""

    unit = "row"

    def __init__(self, file: File, name: str, workspace: Workspace, path: str, form: str) -> None:
        super().__init__(file, name, workspace)
        self.refuse_options("a workbook", "separator encoding")
        try:
            with nullcontext() if form == "xls" else zipfile.ZipFile(path) as archive:
                if archive:
                    check_size(archive, name)
                mended = without_huge_dates(archive) if archive else None
                with mended or open(path, "rb") as stream, calamine.load_workbook(stream) as book:
                    self._rows, self._marks, sheet = self._choose(book, archive)
                    self.name += f" (sheet {sheet!r})" if len(book.sheet_names) > 1 else ""
        except (calamine.CalamineError, OverflowError, *_DAMAGE) as error:
            raise InputError(f"{name} is a damaged or protected workbook: {error}.") from error
        rows = (row for row in self._rows if filled(row[1]))
        self.top = [*islice(rows, (file.header or 0) + SAMPLE_ROWS)]
        self.take_header(self.likely_header())

    def _choose(
        self, book: calamine.CalamineWorkbook, archive: zipfile.ZipFile | None
    ) -> tuple[list[Row], Marks, str]:
        sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        names = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
        if self.file.sheet is not None:
            names = [self._named([s.name for s in sheets])]
        loaded, numbers = {}, {}
        for name in names:
            marks = marks_of(archive, name, self.name) if archive else Marks()
            rows = [*_shown(book.get_sheet_by_name(name, load_merged_cells=False), marks)]
            first = [*islice((cells for _, cells in rows if filled(cells)), 50)]
            if first:
                loaded[name] = rows, marks, name
                numbers[name] = any(is_number(cell) for cells in first for cell in cells)
        tables = [name for name in loaded if numbers[name]] or [*loaded]
        if not tables:
            raise InputError(f"{self.name} is empty.")
        if len(tables) > 1:
            raise InputError(
                f"{self.name} has several sheets with data: {listed(tables)}. "
                f"Choose one, such as {option('sheet', tables[0])}."
            )
        return loaded[tables[0]]

    def _named(self, names: list[str]) -> str:
        wanted = str(self.file.sheet)
        known = {str(number): name for number, name in enumerate(names, 1)}
        if isinstance(self.file.sheet, str):
            known |= {name.strip().casefold(): name for name in names} | {n: n for n in names}
        found = known.get(wanted) or known.get(wanted.strip().casefold())
        if found is None:
            raise unknown("sheet", self.file.sheet, names, self.name)
        return found

    def start_under(self, header: Row | None, body: list[Row]) -> None:
        self._start = body[0][0] if body else len(self._rows) + 1
        table = self._rows[max(0, (self.header_line or 0) - 1) :]
        width = len(self.top[0][1])
        self._kept = [at for at in range(width) if any(not is_blank(row[at]) for _, row in table)]
        self.headings = [text_of(header[1][at]) if header else "" for at in self._kept]
        self.sample = [cells for _, cells in islice(self.rows(), SAMPLE_ROWS)]
        self.__dict__.pop("types", None)

    def is_whole_file(self) -> bool:
        return False

    def count_rows(self) -> int:
        return len(self._rows) - self._start + 1

    def rows(self) -> Iterator[Row]:
        body = islice(self._rows, self._start - 1, None)
        kept = ((line, [cells[at] for at in self._kept]) for line, cells in body)
        rows = (row for row in kept if len(self._kept) == 1 or filled(row[1]))
        return without_last(rows, self.file.footer)

    @cached_property
    def types(self) -> list[str]:
        columns = zip([None] * len(self._kept), *(cells for _, cells in self.rows()), strict=True)
        found = (frozenset(map(type, column)) - {type(None)} for column in columns)
        return [_TIMES.get(kinds, "JSON") for kinds in found]

    @cached_property
    def path(self) -> str:
        rows = [*self.rows()]
        end = rows[-1][0] if rows and self.file.footer else float("inf")
        for line, address in self._marks.uncalculated.items():
            if self._start <= line <= end:
                raise InputError(
                    f"The formula in cell {address}, {self.at(line)}, was never calculated. Open "
                    "the workbook in a spreadsheet, recalculate it and save it."
                )
        for row in rows:
            if row is rows[-1] or may_hold_totals(str(row[1])):
                refuse_totals(self, row, is_last=row is rows[-1])
        self.blank_rows = self.count_rows() - len(rows) - (self.file.footer or 0)
        return super().path


def _shown(sheet: calamine.CalamineSheet, marks: Marks) -> Iterator[Row]:
    """Rows under the numbers that Excel shows, with each cell as it shows."""
    if sheet.start is None:
        return
    rows: Iterator[Any] = sheet.iter_rows(preserve_errors=True)
    for line, cells in enumerate(rows, 1):
        placed = enumerate(cells, sheet.start[1])
        yield line, [_cell(cell, (line, column), marks) for column, cell in placed]


def _cell(cell: Any, place: tuple[int, int], marks: Marks) -> Any:
    if isinstance(cell, calamine.CellError):
        return cell.value
    if isinstance(cell, date | time):
        cell = marks.negative.get(place, cell)
    if type(cell) is float and cell.is_integer() and abs(cell) < 2**53:
        cell = int(cell)  # a sheet stores 7 as 7.0
    return None if cell == "" else marks.padded.get(place, cell)
