"""Excel workbooks of one sheet of values, in which text is always stored as text.

The XML is written here because XlsxWriter, row by row, changes text such as `_x0041_x0042_` and
rounds a number to 16 digits, one too few to keep a score on its side of a bound.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import chain, islice
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from abstain._atomic import in_scratch
from abstain._errors import InputError, shown
from abstain._io.files.writers.cells import NESTED, Column, as_json, as_text, new_json_columns
from abstain._io.files.writers.copying import Extended
from abstain._io.files.writers.text import json_columns, json_lines, json_parts

ROWS, COLUMNS, CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's own limits
_INSTEAD = "Write .csv or .parquet instead."
_FORMATS = {
    "date": "yyyy-mm-dd",
    "timestamp": "yyyy-mm-dd hh:mm:ss",
    "time": "hh:mm:ss",
    "interval": "[h]:mm:ss",
}
_STYLES = {kind: at for at, kind in enumerate(_FORMATS, 1)}
_EPOCH = datetime(1899, 12, 30)
_SPAN = re.compile(r"(?:(-?\d+) days?,? ?)?(?:(-?)(\d+):(\d\d):(\d\d(?:\.\d+)?))?")
_NARROWEST, _WIDEST, _MEASURED_ROWS = 9, 50, 100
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


class _Digits(str):
    """A number, as its file wrote it."""


def is_as_written(path: str | os.PathLike[str]) -> bool:
    """Whether a workbook has only the parts that are written here. A spreadsheet adds its own."""
    with ZipFile(path) as book:
        return set(book.namelist()) <= {*_PARTS, _SHEET}


def check_size(name: str, rows: int, columns: int) -> None:
    """Refuse a table that no sheet holds."""
    if columns > COLUMNS:
        raise InputError(f"A sheet holds {COLUMNS:,} columns, not {columns:,}. {_INSTEAD}")
    if rows >= ROWS:
        raise InputError(f"A sheet holds {ROWS - 1:,} rows, and {name} has {rows:,}. {_INSTEAD}")


def write_workbook(extended: Extended, path: str) -> None:
    """Write one sheet, a row at a time."""
    names = extended.names()
    check_size(extended.table.name, extended.rows, len(names))
    columns = extended.in_order(json_columns(extended), new_json_columns(extended))
    lines = json_lines(extended, json_parts([""] * len(names), [*map(_flat, columns)], "[]"))
    rows = map(json.JSONDecoder(parse_int=_Digits, parse_float=_Digits).decode, lines)
    # A member of known size needs the Zip64 form only if it is huge. Some programs cannot read it.
    sheet = extended.table.workspace.scratch("sheet.xml")
    with in_scratch(), open(sheet, "w", encoding="utf-8", newline="") as stream:
        stream.writelines(_sheet(names, [column.kind for column in columns], rows, extended.rows))
    with open(path, "wb") as file, ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for member, content in _PARTS.items():
            archive.writestr(member, _XML + content)
        archive.write(sheet, _SHEET)


def _flat(column: Column) -> str:
    """A cell as JSON, in which a list, a record and NaN are text, and a time is in brackets."""
    sql, kind = column
    cell, text = as_json(column), as_json(Column(as_text(column), "varchar"))
    if kind == "json":  # in a workbook's column of mixed types, a space follows each time
        return (
            f"CASE WHEN left({sql}, 1) IN ('[', '{{') THEN {text} "
            f"WHEN ends_with({sql}, '\" ') THEN '[' || {text} || ']' ELSE {cell} END"
        )
    if kind in _FORMATS:
        return f"'[' || {text} || ']'"
    if kind in ("float", "double"):
        return f"coalesce({cell}, {text})"
    return text if kind in NESTED else cell


def _sheet(
    names: Sequence[str], kinds: Sequence[str], rows: Iterator[Sequence[Any]], size: int
) -> Iterator[str]:
    letters = [*map(_letters, range(len(names)))]
    first = [names, *islice(rows, _MEASURED_ROWS)]
    yield (
        f'{_XML}<worksheet {_MAIN}><dimension ref="A1:{letters[-1]}{size + 1}"/>'
        '<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" '
        'activePane="bottomLeft" state="frozen"/></sheetView></sheetViews><cols>'
    )
    for at, (kind, *cells) in enumerate(zip(kinds, *first, strict=True), 1):
        longest = max(len(_shown(cell)) for cell in [_FORMATS.get(kind, ""), *cells])
        width = min(max(longest + 2, _NARROWEST), _WIDEST)
        yield f'<col min="{at}" max="{at}" width="{width}" customWidth="1"/>'
    yield "</cols><sheetData>"
    for row, values in enumerate(chain(first, rows)):
        yield f'<row r="{row + 1}">'
        for letter, name, kind, cell in zip(letters, names, kinds, values, strict=True):
            if cell is not None and cell != "":
                content = _value(cell, kind) or _text(_shown(cell), row, name)
                yield f'<c r="{letter}{row + 1}"{content}</c>'
        yield "</row>"
    yield "</sheetData></worksheet>"


def _letters(column: int) -> str:
    """The name of a column, counted from 0.

    >>> [*map(_letters, (0, 25, 26, 701, 702, 16_383))]
    ['A', 'Z', 'AA', 'ZZ', 'AAA', 'XFD']
    """
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def _value(cell: Any, kind: str) -> str | None:
    """The end of a cell's tag and its content, if a sheet can hold it as more than text."""
    if isinstance(cell, bool):
        return f' t="b"><v>{cell:d}</v>'
    with suppress(ArithmeticError, ValueError):
        if isinstance(cell, _Digits) and _is_a_float(cell):
            return f"><v>{cell}</v>"
        if isinstance(cell, list):
            return _time(cell[0], kind)
    return None


def _shown(cell: Any) -> str:
    return str(cell[0] if isinstance(cell, list) else cell)


def _is_a_float(digits: str) -> bool:
    """Whether a sheet can hold a number without losing digits."""
    whole = digits.removeprefix("-")
    return (
        len(whole) <= 15 if whole.isdecimal() else Decimal(repr(float(digits))) == Decimal(digits)
    )


def _time(text: str, kind: str) -> str | None:
    """`_value` for a time. Sheets keep milliseconds, and disagree about dates up to 1900."""
    found = _SPAN.fullmatch(text)
    if found:
        days, sign, hours, minutes, seconds = found.groups("0")
        clock = timedelta(hours=int(hours), minutes=int(minutes), seconds=float(seconds))
        span = timedelta(int(days)) + (-clock if sign == "-" else clock)
        style = "interval" if span.days or kind == "interval" else "time"
    else:
        span = datetime.fromisoformat(text) - _EPOCH
        style = "timestamp" if ":" in text else "date"
        if (_EPOCH + span).year <= 1900:
            return None
    if span.microseconds % 1000:
        return None
    return f' s="{_STYLES[style]}"><v>{span / timedelta(days=1)!r}</v>'


def _text(text: str, row: int, column: str) -> str:
    size = len(text)
    if 2 * size > CHARACTERS:  # only then can characters that count twice matter
        size = len(text.encode("utf-16-le")) // 2
    if size > CHARACTERS:
        counting = " Excel counts an emoji as two." if size > len(text) else ""
        raise InputError(
            f"A cell holds {CHARACTERS:,} characters, but row {row:,} has {size:,} in column "
            f"{shown(column)}.{counting} {_INSTEAD}"
        )
    text = _SPECIAL.sub(lambda found: _ENTITIES.get(found[0], f"_x{ord(found[0]):04X}_"), text)
    return f' t="inlineStr"><is><t xml:space="preserve">{text}</t></is>'
