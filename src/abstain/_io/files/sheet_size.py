"""Refusing a workbook that would not fit in memory, where a sheet is a full rectangle."""

from __future__ import annotations

import os
from xml.parsers import expat
from zipfile import ZipFile

from abstain._errors import InputError
from abstain._io.files import limits
from abstain._io.files.sheet_xml import span_of


def check_size(path: str, archive: ZipFile | None, name: str) -> None:
    """Check before calamine loads anything. An .xls is no archive, and has at most 2^24 cells."""
    size = sum(each.file_size for each in archive.infolist()) if archive else os.path.getsize(path)
    if size > limits.WORKBOOK_BYTES:
        raise InputError(
            f"{name} unpacks to {size:,} bytes; the limit for a workbook is "
            f"{limits.WORKBOOK_BYTES:,}. Save the sheet as CSV, which has no such limit."
        )
    for member in archive.namelist() if archive else ():
        assert archive is not None
        _check_span(*span_of(archive, member), name)
        if member == "content.xml":
            parser, sheets = expat.ParserCreate(namespace_separator=" "), _OpenDocument(name)
            parser.StartElementHandler, parser.CharacterDataHandler = sheets.start, sheets.text
            with archive.open(member) as stream:
                parser.ParseFile(stream)


def _check_span(rows: int, columns: int, name: str) -> None:
    if rows * columns > limits.WORKBOOK_CELLS:
        raise InputError(
            f"A sheet of {name} spans {rows:,} rows and {columns:,} columns; the limit is "
            f"{limits.WORKBOOK_CELLS:,} cells. Clear any stray cells, or save it as CSV."
        )


class _OpenDocument:
    """Adds up an .ods, in which one element may stand for many rows, cells or spaces.

    All of its sheets are loaded together, so they count together.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.row = self.column = self.rows = self.columns = self.earlier_rows = 0
        self.height = self.width = 1
        self.characters, self.has_value = 0, False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(" ")[2]
        own = {key.rpartition(" ")[2]: value for key, value in attributes.items()}
        if tag == "table":
            self.row, self.earlier_rows = 0, self.rows
        elif tag == "table-row":
            self.height = _count(own.get("number-rows-repeated"))
            self.row, self.column, self.has_value = self.row + self.height, 0, False
        elif tag in ("table-cell", "covered-table-cell"):
            self.width = _count(own.get("number-columns-repeated"))
            self.column += self.width
            self.has_value = bool(own.keys() & {"value-type", "value", "formula"})
            if self.has_value:
                self.rows, self.columns = (
                    self.earlier_rows + self.row,
                    max(self.columns, self.column),
                )
                _check_span(self.rows, self.columns, self.name)
                self.text(own.get("string-value", "") + own.get("formula", ""))
        elif tag == "s":
            self._add(_count(own.get("c")))

    def text(self, text: str) -> None:
        self._add(len(text))

    def _add(self, characters: int) -> None:
        if self.has_value:
            self.characters += characters * self.height * self.width
        if self.characters > limits.WORKBOOK_BYTES:
            raise InputError(
                f"{self.name} holds more text than the limit for a workbook, "
                f"{limits.WORKBOOK_BYTES:,} bytes. Save the sheet as CSV."
            )


def _count(text: str | None) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 99 else 1
