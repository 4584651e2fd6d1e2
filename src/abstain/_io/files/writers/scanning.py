"""Whether DuckDB may copy a text file: only if it would find the cells that Python does."""

from __future__ import annotations

import codecs
from typing import IO

import numpy as np

from abstain._io.files.delimited import Delimited
from abstain._io.files.writers.extended import Extended


def text_scan(extended: Extended) -> str | None:
    """SQL for a source of all the cells as text, `c0, c1, ...`, if there is one.

    The caller must still check that it gives as many rows as were decided.
    """
    source = extended.table.source
    if not isinstance(source, Delimited) or source.blank_rows:
        return None
    scan = source.scan(range(len(source.headings)))
    if scan is None:
        return None
    with source._text.binary() as stream:
        if source._dialect.quoted and not _quotes_whole_fields(stream, source._dialect.separator):
            return None
    return f"({scan.sql})"


def present(cell: str, sql: str) -> str:
    """An expression of a scan's cell. A null cell, as past the last row, stops the query."""
    return f"CASE WHEN {cell} IS NULL THEN error('a cell is absent') ELSE {sql} END"


def _quotes_whole_fields(stream: IO[bytes], separator: str) -> bool:
    """Whether quotes open only at a field's start, and close only at its end.

    DuckDB drops a space that stands outside them, and Python does not.
    """
    borders = np.zeros(256, dtype=bool)
    borders[[*f'"\r\n{separator}'.encode()]] = True
    held, count = b"\n" + stream.read(3).removeprefix(codecs.BOM_UTF8), 0
    while True:
        block = stream.read(1 << 20)
        text = np.frombuffer(held + (block or b"\n"), np.uint8)
        quotes = (text[1:-1] == ord('"')).nonzero()[0] + 1
        opening, closing = quotes[count % 2 :: 2], quotes[1 - count % 2 :: 2]
        if not (borders[text[opening - 1]].all() and borders[text[closing + 1]].all()):
            return False
        held, count = text[-2:].tobytes(), count + len(quotes)
        if not block:
            return count % 2 == 0
