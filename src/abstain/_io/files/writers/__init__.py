"""Write a table out again with one more column, in the format that the output's name asks for."""

from __future__ import annotations

import gzip
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from abstain._atomic import replacing
from abstain._errors import InputError, shown
from abstain._io.files.names import loose
from abstain._io.files.overlap import is_same_file, refuse_joining
from abstain._io.files.table import FileTable
from abstain._io.files.writers.extended import Extended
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


def check(table: FileTable, name: str, path: str | None) -> None:
    """Refuse a new column or an output that would cost the user something they have."""
    table.source.find_all_columns()
    if not name.strip():
        raise InputError("The new column needs a name.")
    for column in table.columns:
        if loose(column) == loose(name):
            raise InputError(
                f"{table.name} already has a column {shown(column)}. Give the new one another "
                "name with --name."
            )
    if path is None:
        return
    refuse_joining(path, table.file.path)
    if is_same_file(path, table.file.path) and not table.source.is_whole_file():
        raise InputError(
            f"Writing over {path} would lose what it holds besides the table, such as titles, "
            "other sheets or formulas. Choose another -o."
        )


def write(extended: Extended, path: str | None, *, raw: bool) -> int:
    """Write whole or not at all. Returns how many cells were neutralised."""
    kind = format_of(path)
    if extended.table.parquet and kind != "parquet":
        from abstain._io.files.writers.losses import warn_of_losses

        warn_of_losses(extended.table.parquet, by_arrow=False)
    if path is not None and kind in ("parquet", "xlsx"):
        with replacing(path) as scratch:
            if kind == "parquet":
                from abstain._io.files.writers.parquet import write_parquet

                write_parquet(extended, scratch)
            else:
                from abstain._io.files.writers.workbook import write_workbook

                write_workbook(extended, scratch)
        return 0
    with _text_stream(path) as stream:
        if kind == "jsonl":
            write_jsonl(extended, stream)
            return 0
        return write_csv(extended, stream, "\t" if kind == "tsv" else ",", raw=raw)


@contextmanager
def _text_stream(path: str | None) -> Iterator[TextIO]:
    """UTF-8 whatever the locale. Half a surrogate pair, which JSON allows, keeps its escape."""
    if path is None:
        sys.stdout.flush()
        stream = io.TextIOWrapper(sys.stdout.buffer, "utf-8", "backslashreplace", newline="")
        try:
            yield stream
        finally:
            stream.detach()
        return
    with replacing(path) as scratch, open(scratch, "wb") as file:
        packed = path.lower().endswith(".gz")
        binary = gzip.GzipFile("", "wb", 6, file, mtime=0) if packed else file
        with io.TextIOWrapper(binary, "utf-8", "backslashreplace", newline="") as stream:
            yield stream
