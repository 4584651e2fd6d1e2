"""Write a table out again with more columns, in the format that the output's name asks for.

Python can write any source, batch by batch, and what it writes is the definition. DuckDB copies
Parquet and large, regular text by itself, and on any surprise Python starts again.
"""

from __future__ import annotations

import codecs
import gzip
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import BinaryIO, cast

from abstain._atomic import replacing
from abstain._errors import InputError, shown
from abstain._io.files.cells import loose
from abstain._io.files.overlap import is_same_file, refuse_joining
from abstain._io.files.table import FileTable
from abstain._io.files.writers.extended import Extended, changed
from abstain._io.files.writers.scanning import text_scan
from abstain._io.files.writers.text import write_csv, write_jsonl

_FORMATS = {
    "": "csv",
    ".csv": "csv",
    ".txt": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".xlsx": "xlsx",
}


def format_of(path: str | None) -> str:
    """The format that a name asks for. Standard output, given as `None`, is CSV."""
    name = os.path.basename(path or "").lower()
    kind = _FORMATS.get(os.path.splitext(name.removesuffix(".gz"))[1])
    if kind is None or (name.endswith(".gz") and kind in ("parquet", "xlsx")):
        raise InputError(
            f"Cannot tell which format to write {path} in. End its name with .csv, .tsv or .jsonl "
            "(each also with .gz), .parquet or .xlsx."
        )
    return kind


def check(table: FileTable, names: Sequence[str], path: str | None) -> None:
    """Refuse new columns or an output that would cost the user something, or that cannot fit."""
    table.source.find_all_columns()
    if not names[0].strip():
        raise InputError("The new column needs a name.")
    for column in table.columns:
        if loose(column) in map(loose, names):
            raise InputError(
                f"{table.name} already has a column {shown(column)}. Give the new "
                f"{'one another name' if len(names) == 1 else 'ones other names'} with --name."
            )
    if path is None:
        return
    refuse_joining(path, table.file.path)
    if is_same_file(path, table.file.path) and not table.source.is_whole_file():
        raise InputError(
            f"Writing over {path} would lose what it holds besides the table, such as titles, "
            "other sheets or formulas. Choose another -o."
        )
    if format_of(path) == "xlsx":
        from abstain._io.files.writers.workbook import check_size

        known = table.count_rows() if table.parquet else 0  # for the others it is an estimate
        check_size(table.name, known, len(table.columns) + len(names))


def write(
    extended: Extended, path: str | None, *, raw: bool, has_changed: Callable[[], bool]
) -> int:
    """Write whole or not at all. Returns how many cells were neutralised.

    Args:
        has_changed: Whether the input has changed since the new columns were computed.
    """
    kind, table = format_of(path), extended.table
    if table.parquet and kind != "parquet":
        from abstain._io.files.writers.losses import warn_of_losses

        warn_of_losses(table.parquet, by_arrow=False)
    with nullcontext() if path is None else replacing(path) as scratch:
        neutralised = 0
        if scratch and kind == "parquet":
            from abstain._io.files.writers.parquet import write_parquet

            write_parquet(extended, scratch)
        elif scratch and kind == "xlsx":
            from abstain._io.files.writers.workbook import write_workbook

            write_workbook(extended, scratch)
        else:
            packed = path is not None and path.lower().endswith(".gz")
            neutralised = _write_text(extended, scratch, kind, packed=packed, raw=raw)
        if has_changed():
            raise changed(table)
    return neutralised


def _write_text(extended: Extended, path: str | None, kind: str, *, packed: bool, raw: bool) -> int:
    separator, table = "\t" if kind == "tsv" else ",", extended.table
    if kind != "jsonl" and (scan := _scan(extended)):
        from abstain._io.files.writers.engine_csv import copy_csv

        copied = partial(copy_csv, extended, scan, separator=separator, raw=raw)
        if path is not None and os.path.isfile(path) and not packed:
            if (neutralised := copied(path)) is not None:
                return neutralised
        else:  # what has been printed cannot be taken back, should DuckDB give up
            neutralised, spare = None, table.workspace.scratch("rows.csv")
            with suppress(OSError):  # Python needs no room in the temporary folder
                neutralised = copied(spare)
            if neutralised is not None:
                with open(spare, "rb") as rows, _binary(path, packed) as binary:
                    shutil.copyfileobj(rows, binary)
                return neutralised
            with suppress(OSError):
                os.unlink(spare)
    with _binary(path, packed) as binary:
        # UTF-8 whatever the locale. Half a surrogate pair, which JSON allows, keeps its escape.
        stream = codecs.getwriter("utf-8")(binary, "backslashreplace")
        if kind == "jsonl":
            write_jsonl(extended, stream.write)
            return 0
        return write_csv(extended, stream.write, separator, raw=raw)


def _scan(extended: Extended) -> str | None:
    parquet = extended.table.parquet
    if parquet is None:
        return text_scan(extended)
    return None if parquet.long_columns else parquet.sql


@contextmanager
def _binary(path: str | None, packed: bool) -> Iterator[BinaryIO]:
    if path is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with (
        open(path, "wb") as file,
        gzip.GzipFile("", "wb", 6, file, mtime=0) if packed else file as binary,
    ):
        yield cast("BinaryIO", binary)
