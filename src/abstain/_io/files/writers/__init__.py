"""Write a table out again with more columns, in the format that the output's name asks for.

DuckDB's `COPY` writes every row. `kinds` gives the columns their types, `cells` spells them as
text or JSON, and `copying` runs the query.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from abstain._atomic import replacing
from abstain._errors import InputError, shown
from abstain._io.files.paths.overlap import is_same_file, refuse_joining
from abstain._io.files.values.cells import loose

if TYPE_CHECKING:
    from abstain._io.files.table import FileTable
    from abstain._io.files.writers.copying import Extended

_FORMATS = {"": "csv", ".csv": "csv", ".txt": "csv", ".tsv": "tsv", ".xlsx": "xlsx"}
_FORMATS |= {".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet", ".pq": "parquet"}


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
    """Refuse new columns or an output that would cost the user something."""
    if not names[0].strip():
        raise InputError("The new column needs a name.")
    taken = {*map(loose, names)}
    for column in table.columns:
        if loose(column) in taken:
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
    if format_of(path) == "xlsx" and table.parquet_paths:  # only Parquet states its length
        from abstain._io.files.writers.workbook import check_size

        check_size(table.name, table.count_rows(), len(table.columns) + len(names))


def write(
    extended: Extended, path: str | None, *, raw: bool, has_changed: Callable[[], bool]
) -> int:
    """Write whole or not at all. Returns how many cells were neutralised.

    Args:
        has_changed: Whether the input has changed since the new columns were computed.
    """
    from abstain._io.files.writers import parquet, text, workbook

    kind, neutralised = format_of(path), 0
    is_packed = (path or "").lower().endswith(".gz")
    with nullcontext() if path is None else replacing(path) as scratch, extended.table.explained():
        if kind != "parquet":
            parquet.refuse_losses(extended.table, by_arrow=False)
        if scratch and kind == "parquet":
            parquet.write_parquet(extended, scratch)
        elif scratch and kind == "xlsx":
            workbook.write_workbook(extended, scratch)
        elif kind == "jsonl":
            text.write_jsonl(extended, scratch, is_packed=is_packed)
        else:
            separator = "\t" if kind == "tsv" else ","
            neutralised = text.write_csv(extended, scratch, separator, is_packed=is_packed, raw=raw)
        if has_changed():
            raise extended.changed()
    return neutralised
