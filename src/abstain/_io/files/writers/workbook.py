"""Excel workbooks, in which text is always stored as text."""

from __future__ import annotations

import math
import os
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import XlsxFileError

from abstain._errors import InputError, shown
from abstain._io.files.cells import Numeral, text_of
from abstain._io.files.writers.extended import Extended

ROWS, COLUMNS, CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's own limits
_INSTEAD = "Write .csv or .parquet instead."
_DATES = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


class _Exact(float):
    """XlsxWriter prints 16 digits, one too few to keep a score on its side of a bound."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self)


def write_workbook(extended: Extended, path: str) -> None:
    """Write one sheet, a row at a time."""
    source = extended.table.source
    names = [*(source.headings if any(source.headings) else source.columns), extended.name]
    if len(names) > COLUMNS:
        raise InputError(f"A sheet holds {COLUMNS:,} columns, not {len(names):,}. {_INSTEAD}")
    folder = extended.table.workspace.scratch("sheet")
    os.mkdir(folder)
    book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
    sheet = book.add_worksheet()
    formats = {kind: book.add_format({"num_format": code}) for kind, code in _DATES.items()}

    def put(row: int, column: int, cell: Any) -> None:
        if isinstance(cell, bool):
            sheet.write_boolean(row, column, cell)
        elif (number := _number(cell)) is not None:
            sheet.write_number(row, column, number)
        elif type(cell) in formats and getattr(cell, "year", 1901) > 1900:
            sheet.write_datetime(row, column, cell, formats[type(cell)])
        elif len(text := text_of(cell)) > CHARACTERS:
            raise InputError(
                f"A cell holds {CHARACTERS:,} characters, but row {row:,} has {len(text):,} in "
                f"column {shown(names[column])}. {_INSTEAD}"
            )
        elif text:
            sheet.write_string(row, column, text.encode(errors="backslashreplace").decode())

    try:
        for column, name in enumerate(names):
            put(0, column, name)
        sheet.freeze_panes(1, 0)
        row = 0
        for columns, chosen in extended.batches(typed=True):
            if row + len(chosen) >= ROWS:
                raise InputError(
                    f"A sheet holds {ROWS - 1:,} rows, and {source.name} has more. {_INSTEAD}"
                )
            for cells in zip(*columns, (extended.values[at] for at in chosen), strict=True):
                row += 1
                for column, cell in enumerate(cells):
                    put(row, column, cell)
        book.close()
    except XlsxFileError as error:
        raise InputError(f"Cannot write the workbook: {error}.") from error
    finally:
        with suppress(AttributeError, OSError):
            sheet.row_data_fh.close()


def _number(cell: Any) -> float | None:
    """The cell as a number, if a sheet can hold it as one without losing digits."""
    if isinstance(cell, int):
        return cell if abs(cell) < 10**15 else None
    if isinstance(cell, Numeral):
        return _Exact(cell) if Decimal(repr(float(cell))) == Decimal(cell) else None
    return _Exact(cell) if isinstance(cell, float) and math.isfinite(cell) else None
