"""Excel workbooks of one sheet of values, in which text is always stored as text.

The XML is written here because XlsxWriter, row by row, changes text such as `_x0041_x0042_` and
rounds a number to 16 digits, one too few to keep a score on its side of a bound.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from abstain._atomic import in_scratch
from abstain._errors import InputError, shown
from abstain._io.files.cells import Numeral, text_of
from abstain._io.files.writers.extended import Extended

ROWS, COLUMNS, CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's own limits
_INSTEAD = "Write .csv or .parquet instead."
_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_STYLES = {kind: at for at, kind in enumerate(_FORMATS, 1)}
_EPOCH = datetime(1899, 12, 30)
# _x000D_ stands for a character, so an underscore that could start such a code needs its own.
_SPECIAL = re.compile(r"[&<>\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}

_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_LINK = f"{_SCHEMAS}/officeDocument/2006/relationships"
_LINKS = f'Relationships xmlns="{_SCHEMAS}/package/2006/relationships"'
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_SHEET = "xl/worksheets/sheet1.xml"
_PLAIN = 'fontId="0" fillId="0" borderId="0"'
_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    '<Default Extension="rels" '
    'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Default Extension="xml" ContentType="application/xml"/>'
    f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>'
    f'<Override PartName="/xl/styles.xml" ContentType="{_TYPE}.styles+xml"/>'
    f'<Override PartName="/{_SHEET}" ContentType="{_TYPE}.worksheet+xml"/></Types>',
    "_rels/.rels": f'<{_LINKS}><Relationship Id="rId1" Type="{_LINK}/officeDocument" '
    'Target="xl/workbook.xml"/></Relationships>',
    "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_LINK}"><bookViews><workbookView/></bookViews>'
    '<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>',
    "xl/_rels/workbook.xml.rels": f"<{_LINKS}>"
    f'<Relationship Id="rId1" Type="{_LINK}/worksheet" Target="worksheets/sheet1.xml"/>'
    f'<Relationship Id="rId2" Type="{_LINK}/styles" Target="styles.xml"/></Relationships>',
    "xl/styles.xml": f'<styleSheet {_MAIN}><numFmts count="{len(_FORMATS)}">'
    + "".join(
        f'<numFmt numFmtId="{163 + _STYLES[kind]}" formatCode="{code}"/>'
        for kind, code in _FORMATS.items()
    )
    + '</numFmts><fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
    f'<cellStyleXfs count="1"><xf numFmtId="0" {_PLAIN}/></cellStyleXfs>'
    f'<cellXfs count="{1 + len(_FORMATS)}"><xf numFmtId="0" {_PLAIN} xfId="0"/>'
    + "".join(
        f'<xf numFmtId="{163 + at}" {_PLAIN} xfId="0" applyNumberFormat="1"/>'
        for at in _STYLES.values()
    )
    + '</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/>'
    "</cellStyles></styleSheet>",
}


def check_size(name: str, rows: int, columns: int) -> None:
    """Refuse a table that no sheet holds."""
    if columns > COLUMNS:
        raise InputError(f"A sheet holds {COLUMNS:,} columns, not {columns:,}. {_INSTEAD}")
    if rows >= ROWS:
        raise InputError(f"A sheet holds {ROWS - 1:,} rows, and {name} has {rows:,}. {_INSTEAD}")


def write_workbook(extended: Extended, path: str) -> None:
    """Write one sheet, a row at a time."""
    check_size(extended.table.name, len(extended), len(extended.names))
    # A member of known size needs the Zip64 form only if it is huge. Some programs cannot read it.
    sheet = extended.table.workspace.scratch("sheet.xml")
    with in_scratch(), open(sheet, "w", encoding="utf-8", newline="") as stream:
        stream.writelines(_sheet(extended))
    with open(path, "wb") as file, ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for member, content in _PARTS.items():
            archive.writestr(member, _XML + content)
        archive.write(sheet, _SHEET)


def _sheet(extended: Extended) -> Iterator[str]:
    names = extended.names
    letters = [*map(_letters, range(len(names)))]
    yield (
        f'{_XML}<worksheet {_MAIN}><dimension ref="A1:{letters[-1]}{len(extended) + 1}"/>'
        '<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" '
        'activePane="bottomLeft" state="frozen"/></sheetView></sheetViews><sheetData>'
    )
    batches = (zip(*columns, strict=True) for columns in extended.batches(typed=True))
    rows: Iterator[Sequence[Any]] = chain([names], chain.from_iterable(batches))
    for row, cells in enumerate(rows):
        written = (
            f'<c r="{letter}{row + 1}"{content}</c>'
            for letter, name, cell in zip(letters, names, cells, strict=True)
            if (content := _value(cell) or _text(text_of(cell), row, name))
        )
        yield f'<row r="{row + 1}">{"".join(written)}</row>'
    yield "</sheetData></worksheet>"


def _letters(column: int) -> str:
    """The name of a column, counted from 0.

    >>> [*map(_letters, (0, 25, 26, 701, 702, 16_383))]
    ['A', 'Z', 'AA', 'ZZ', 'AAA', 'XFD']
    """
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def _value(cell: Any) -> str | None:
    """The end of a cell's tag and its content, if a sheet can hold it as more than text."""
    if isinstance(cell, bool):
        return f' t="b"><v>{cell:d}</v>'
    if (number := _number(cell)) is not None:
        return f"><v>{number!r}</v>"
    if (days := _days(cell)) is not None:
        return f' s="{_STYLES[type(cell)]}"><v>{days!r}</v>'
    return None


def _number(cell: Any) -> float | None:
    """The cell as a number, if a sheet can hold it as one without losing digits."""
    if isinstance(cell, int):
        return cell if abs(cell) < 10**15 else None
    if isinstance(cell, Numeral):
        with suppress(ArithmeticError):
            return float(cell) if Decimal(repr(float(cell))) == Decimal(cell) else None
    return cell if isinstance(cell, float) and math.isfinite(cell) else None


def _days(cell: Any) -> float | None:
    """A time as a sheet counts it. Spreadsheets disagree about dates in 1900 and before."""
    if isinstance(cell, time):
        cell = datetime.combine(_EPOCH, cell) - _EPOCH
    elif isinstance(cell, date) and cell.year > 1900:
        cell = (cell if isinstance(cell, datetime) else datetime.combine(cell, time())) - _EPOCH
    return cell / timedelta(days=1) if isinstance(cell, timedelta) else None


def _text(text: str, row: int, column: str) -> str | None:
    if not text.isascii():
        text = text.encode(errors="backslashreplace").decode()
    if 2 * len(text) > CHARACTERS and (size := len(text.encode("utf-16-le")) // 2) > CHARACTERS:
        counting = " Excel counts an emoji as two." if size > len(text) else ""
        raise InputError(
            f"A cell holds {CHARACTERS:,} characters, but row {row:,} has {size:,} in column "
            f"{shown(column)}.{counting} {_INSTEAD}"
        )
    text = _SPECIAL.sub(lambda found: _ENTITIES.get(found[0], f"_x{ord(found[0]):04X}_"), text)
    return f' t="inlineStr"><is><t xml:space="preserve">{text}</t></is>' if text else None
