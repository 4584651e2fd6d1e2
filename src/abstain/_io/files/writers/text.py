"""CSV and JSON lines."""

from __future__ import annotations

import gzip
import io
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from typing import Any

from abstain._atomic import in_scratch
from abstain._errors import InputError, shown
from abstain._io.files.values.cells import text_of
from abstain._io.files.workspace import literal
from abstain._io.files.writers.cells import (
    NUMERALS,
    Column,
    as_json,
    as_text,
    columns_of,
    new_column,
    new_json_columns,
)
from abstain._io.files.writers.copying import Counter, Extended, slabs
from abstain._io.files.writers.formulas import guarded, guarded_sql
from abstain._io.files.writers.kinds import typed_columns
from abstain._io.files.writers.parquet import source_of
from abstain._text import csv_line

_LINES = "FORMAT csv, COMPRESSION none, HEADER false"
_UNQUOTED = f"{_LINES}, QUOTE '', ESCAPE ''"


def write_csv(
    extended: Extended, path: str | None, separator: str, *, is_packed: bool, raw: bool
) -> int:
    """Write each value's text. Returns how many cells got a leading apostrophe."""
    table, counter = extended.table, Counter(extended.table)

    def field(column: Column, *, is_guarded: bool = False) -> str:
        text = as_text(column)
        if column.kind in NUMERALS or column.kind == "timestamp":
            return text
        if raw:
            return f"nullif({text}, '')"  # DuckDB would put quotes around an empty one
        return guarded_sql(text, counter.step, is_guarded=is_guarded)

    old = [field(column, is_guarded=table.source.is_guarded) for column in columns_of(table)]
    added = [new_column(extended, each, text_of, "varchar") for each in extended.added]
    fields = extended.in_order(old, [*map(field, added)])
    names = extended.names()
    headings = names if raw else [*map(guarded, names)]
    header = csv_line(headings, separator) + "\n"
    neutralised = sum(a != b for a, b in zip(names, headings, strict=True))
    _refuse_unwritable(extended)

    def own_records() -> Iterator[str]:
        nonlocal neutralised
        for _, row in table.source.rows():
            texts = [*map(text_of, row)]
            cells = [text if raw or text.startswith("'") else guarded(text) for text in texts]
            neutralised += sum(a != b for a, b in zip(texts, cells, strict=True))
            yield csv_line(cells, separator)

    how, parts = f"{_LINES}, DELIMITER {literal(separator)}", slabs(fields)
    if path and _is_direct(path, parts, is_packed) and extended.rows and not table.source.encoding:
        how += f", PREFIX {literal(header)}, SUFFIX '\n'"
        extended.copy(source_of(table), fields, path, how, 1)
    else:
        if len(parts) > 1 and table.source.is_guarded and not extended.added[0].is_first:
            # DuckDB would read a very wide CSV file once for each slab, and take minutes.
            [new] = _stored(extended, [fields[len(old) :]], how)
            records = [own_records(), _records(new)]
        else:
            records = [*map(_records, _stored(extended, parts, how))]
        lines = (separator.join(row) + "\n" for row in zip(*records, strict=True))
        _send(chain([header], lines), path, is_packed, table.source.encoding or "utf-8")
    return counter.value + neutralised


def write_jsonl(extended: Extended, path: str | None, *, is_packed: bool) -> None:
    """Write an object for each row."""
    columns = extended.in_order(json_columns(extended), new_json_columns(extended))
    keys = [json.dumps(name, ensure_ascii=False) + ":" for name in extended.names(str)]
    parts = json_parts(keys, [*map(as_json, columns)], "{}")
    if path and _is_direct(path, parts, is_packed):
        extended.copy(source_of(extended.table), parts[0], path, _UNQUOTED, 1)
    else:
        _send(json_lines(extended, parts), path, is_packed, "utf-8")


def json_columns(extended: Extended) -> list[Column]:
    """The table's columns, for a format in which each cell has a type of its own."""
    if not extended.table.source.is_text:
        return columns_of(extended.table)
    columns = typed_columns(extended)
    for at, (sql, kind) in enumerate(columns):
        if kind != "varchar" and at not in extended.numbers:  # its text prints the number already
            columns[at] = Column(sql, "strict json")
    return columns


def json_parts(keys: Sequence[str], cells: Sequence[str], brackets: str) -> list[Sequence[str]]:
    """For each slab of columns, the one expression that gives its part of a line."""
    starts = [brackets[0], *[","] * (len(cells) - 1)]
    items = [
        f"{literal(start + key)}, coalesce({cell}, 'null')"
        for start, key, cell in zip(starts, keys, cells, strict=True)
    ]
    items[-1] += f", '{brackets[1]}'"
    return [[f"concat({', '.join(slab)})"] for slab in slabs(items)]


def json_lines(extended: Extended, parts: Sequence[Sequence[str]]) -> Iterator[str]:
    """The lines that `json_parts` make."""
    files = [_lines(path) for path in _stored(extended, parts, _UNQUOTED)]
    return ("".join(line[:-1] for line in row) + "\n" for row in zip(*files, strict=True))


def _refuse_unwritable(extended: Extended) -> None:
    """A guessed encoding is kept, so that a wrong guess changes no cell. The new text must fit."""
    encoding = extended.table.source.encoding
    for added in extended.added if encoding else ():
        for text in map(text_of, [added.name, *(added.values or ())]):
            try:
                text.encode(str(encoding))
            except UnicodeEncodeError:
                raise InputError(
                    f"{extended.table.name} seems to be in {encoding}, which cannot hold "
                    f"{shown(text)}. State its encoding with --encoding, and the output is UTF-8."
                ) from None


def _is_direct(path: str, parts: Sequence[Any], is_packed: bool) -> bool:
    """Whether DuckDB can write the output itself, with no scratch file in between."""
    return len(parts) == 1 and not is_packed and os.path.isfile(path)


def _stored(extended: Extended, parts: Sequence[Sequence[str]], how: str) -> list[str]:
    """A scratch file for each slab of columns."""
    with in_scratch():
        paths = [extended.table.workspace.scratch("rows") for _ in parts]
        for columns, path in zip(parts, paths, strict=True):
            extended.copy(source_of(extended.table), columns, path, how, 1 / len(parts))
    return paths


def _lines(path: str) -> Iterator[str]:
    with open(path, encoding="utf-8", newline="\n") as file:
        yield from file


def _records(path: str) -> Iterator[str]:
    """The rows of CSV, without their line ends. A line end between quotes is part of a cell."""
    lines, quotes = [], 0
    for line in _lines(path):
        lines.append(line)
        quotes += line.count('"')
        if quotes % 2 == 0:
            yield "".join(lines)[:-1]
            lines.clear()


def _send(lines: Iterable[str], path: str | None, is_packed: bool, encoding: str) -> None:
    sys.stdout.flush()
    with ExitStack() as stack:
        binary: Any = sys.stdout.buffer if path is None else stack.enter_context(open(path, "wb"))
        if is_packed:
            binary = stack.enter_context(gzip.GzipFile("", "wb", 6, binary, mtime=0))
        stream = io.TextIOWrapper(binary, encoding, newline="")
        stack.callback(stream.detach)  # which flushes it, and leaves standard output open
        stream.writelines(lines)
