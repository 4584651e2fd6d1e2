"""What calamine does not tell of a workbook: its size before loading, and how some cells show."""

from __future__ import annotations

import io
import posixpath
import re
from dataclasses import dataclass, field
from functools import cache
from xml.etree import ElementTree
from zipfile import ZipFile

from abstain._errors import InputError
from abstain._io.files import limits

_CELL = re.compile(
    rb"""<(?:\w++:)?c(?=[^<>]*?\sr=["']([A-Z]{1,8})(\d{1,12}))"""
    rb"""(?=[^<>]*?\ss=["'](\d++)|)(?=[^<>]*?\st=["'](\w++)|)[^<>]*+(?<!/)>\s*+"""
    rb"(<(?:\w++:)?f\b[^<>]*+>(?:[^<]*+</(?:\w++:)?f>)?)?\s*+(?:<(?:\w++:)?v>([^<]*+))?"
)
_OPEN_DOCUMENT = re.compile(
    rb"<\w++:(table(?:-row)?|(?:covered-)?table-cell|s|p)(?![\w-])([^<>]*+)>([^<]*+)"
)
_STYLE_OF_HUGE = re.compile(
    rb' s="\d+"(?=[^<>]*+>(?:<f[^<]*+</f>)?<v>-?(?:\d{9}|[\d.]+[eE]\+?0*(?:9|[1-9]\d)))'
)
_REPEATS = re.compile(rb"""(?:repeated|:c)=["'](\d{1,90})""")


@dataclass
class Marks:
    """Cells of an .xlsx sheet that calamine would change, by row and by column from 0.

    Attributes:
        padded: The text of a number such as 7 in the format `000`.
        negative: Numbers below zero, which a date's format would turn into midnight.
        uncalculated: For each row, the address of a formula that has no saved value.
    """

    padded: dict[tuple[int, int], str] = field(default_factory=dict)
    negative: dict[tuple[int, int], float] = field(default_factory=dict)
    uncalculated: dict[int, str] = field(default_factory=dict)


def marks_of(archive: ZipFile, sheet: str, name: str) -> Marks:
    """Look through a sheet before it is loaded, and refuse one that spans too many cells."""
    marks, widths = Marks(), _padded_styles(archive)
    zeros, calculated, rows, columns = [], set(), 0, 0
    for cell in _CELL.finditer(_xml_of(archive, sheet)):
        letters, digits, style, kind, formula, value = cell.groups(b"")
        row, column = int(digits), _column_of(letters)
        rows, columns = max(rows, row), max(columns, column + 1)
        if formula and not value and kind != b"str":
            marks.uncalculated[row] = (letters + digits).decode()
        elif formula and value == b"0":
            zeros.append((row, letters))
        elif formula and not value.startswith(b"#"):
            calculated.add(letters)
        if style and kind in (b"", b"n"):
            if style in widths and value.lstrip(b"-").isdigit():
                text = value.zfill(widths[style] + value.startswith(b"-"))
                if text != value:
                    marks.padded[row, column] = text.decode()
            elif re.fullmatch(rb"-\d+(\.\d+)?([eE][-+]?\d+)?", value):
                marks.negative[row, column] = float(value)
    _check_span(rows, columns, name)
    # A program that cannot calculate, such as XlsxWriter, stores 0 and asks for a calculation.
    settings = _elements(archive, "xl/workbook.xml", "{*}calcPr")
    if any(each.get("fullCalcOnLoad") in ("1", "true") for each in settings):
        marks.uncalculated |= {r: f"{c.decode()}{r}" for r, c in zeros if c not in calculated}
    return marks


def without_huge_dates(archive: ZipFile) -> io.BytesIO | None:
    """A copy in which huge numbers, if any, have no format. calamine fails on 2e9 days."""
    if not any(_STYLE_OF_HUGE.search(archive.read(member)) for member in archive.namelist()):
        return None
    copy = io.BytesIO()
    with ZipFile(copy, "w") as target:
        for member in archive.namelist():
            target.writestr(member, _STYLE_OF_HUGE.sub(b"", archive.read(member)))
    copy.seek(0)
    return copy


def check_size(archive: ZipFile, name: str) -> None:
    """Refuse an archive that would not fit in memory. In .ods, one element may stand for many."""
    size = sum(each.file_size for each in archive.infolist())
    if size > limits.WORKBOOK_BYTES:
        raise InputError(
            f"{name} unpacks to {size:,} bytes; the limit for a workbook is "
            f"{limits.WORKBOOK_BYTES:,}. Save the sheet as CSV, which has no such limit."
        )
    if archive.testzip():  # which proves the stated sizes
        raise InputError(f"{name} is a damaged workbook.")
    content = archive.read("content.xml") if "content.xml" in archive.namelist() else b""
    rows = filled_rows = column = columns = characters = height = copies = 0
    for element in _OPEN_DOCUMENT.finditer(content):
        tag, attributes, text = element.groups()
        repeats = _REPEATS.search(attributes)
        count = int(repeats[1]) if repeats else 1
        if tag == b"table":
            rows = filled_rows
        elif tag == b"table-row":
            rows, column, height = rows + count, 0, count
        elif tag.endswith(b"cell"):
            column += count
            copies = count * height if b"value" in attributes else 0
            if copies:
                filled_rows, columns = rows, max(columns, column)
                _check_span(rows, columns, name)
        stated = len(attributes) if b"string-value" in attributes else 0
        characters += copies * (count if tag == b"s" else stated + len(text))
    if characters > limits.WORKBOOK_BYTES:
        raise InputError(
            f"{name} holds more text than the limit for a workbook, {limits.WORKBOOK_BYTES:,} "
            "bytes. Save the sheet as CSV."
        )


def _check_span(rows: int, columns: int, name: str) -> None:
    if rows * columns > limits.WORKBOOK_CELLS:
        raise InputError(
            f"A sheet of {name} spans {rows:,} rows and {columns:,} columns; the limit is "
            f"{limits.WORKBOOK_CELLS:,} cells. Clear any stray cells, or save it as CSV."
        )


def _elements(archive: ZipFile, member: str, path: str) -> list[ElementTree.Element]:
    if member not in archive.namelist() or archive.getinfo(member).file_size > 20_000_000:
        return []
    return ElementTree.fromstring(archive.read(member)).findall(path)


def _xml_of(archive: ZipFile, sheet: str) -> bytes:
    links = _elements(archive, "xl/_rels/workbook.xml.rels", "{*}Relationship")
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for entry in _elements(archive, "xl/workbook.xml", "{*}sheets/{*}sheet"):
        for key, value in entry.items():
            if entry.get("name") == sheet and key.endswith("}id"):
                return archive.read(posixpath.normpath(posixpath.join("/xl", targets[value]))[1:])
    return b""


def _padded_styles(archive: ZipFile) -> dict[bytes, int]:
    """The styles whose number format is all zeros, with how many."""
    formats = _elements(archive, "xl/styles.xml", "{*}numFmts/{*}numFmt")
    codes = {each.get("numFmtId"): each.get("formatCode", "") for each in formats}
    styles = _elements(archive, "xl/styles.xml", "{*}cellXfs/{*}xf")
    used = (codes.get(style.get("numFmtId"), "") for style in styles)
    return {b"%d" % at: len(code) for at, code in enumerate(used) if re.fullmatch("0{2,30}", code)}


@cache
def _column_of(letters: bytes) -> int:
    return sum((letter - 64) * int(26**power) for power, letter in enumerate(letters[::-1])) - 1
