"""A JSON document that holds tables, such as an evaluation's report or what pandas writes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from abstain._errors import InputError, listed, shown, unknown
from abstain._io.files import limits
from abstain._io.files.formats.json_rows import COMMENT, DECODER, JsonRows, json_values
from abstain._io.files.formats.source import SAMPLE_ROWS, NamesHeld, Row, Source, without_last
from abstain._io.files.formats.text import Text
from abstain._io.files.options import File, option
from abstain._io.files.workspace import Workspace

TOP = "."
"""What the table is called that is the whole document."""

_FEW_KEYS = 20

Found = tuple[str, list[str], Callable[[], Iterable[Sequence[Any]]], int]
"""A table's path, its headings, a function that gives its rows, and how many those are."""


class JsonTable(Source):
    """One of a document's tables. The columns that are asked for settle which is meant.

    Attributes:
        rivals: Every table in the document.
        single: The document as a single row, which it is if no table has those columns.
    """

    unit = "row"
    rivals: Sequence[JsonTable] = ()
    single: Source | None = None

    def __init__(self, file: File, text: Text, workspace: Workspace, found: Found) -> None:
        self.key, self.headings, self._rows, self._count = found
        within = "" if self.key == TOP else f" (table {self.key!r})"
        super().__init__(file, text.name + within, workspace)
        self.refuse_options("JSON", "separator header subheader")
        self._file_name, self.encoding = text.name, text.guessed
        self.sample = [*islice(self._rows(), SAMPLE_ROWS)]

    def rows(self) -> Iterator[Row]:
        return without_last(enumerate(self._rows(), 1), self.file.footer)

    def count_rows(self) -> int:
        return self._count

    def is_whole_file(self) -> bool:
        return False

    def holding(self, names_held: NamesHeld) -> Source:
        held = {table: names_held(table) for table in self.rivals}
        most = max(held.values(), default=0)
        if self.single and names_held(self.single) > most:
            return self.single
        having = [table for table, count in held.items() if count == most > 0]
        keys = [*dict.fromkeys(table.key for table in having)]
        if len(keys) > 1:
            raise InputError(
                f"{self._file_name} has several tables with these columns: {listed(keys)}. "
                f"Choose one, such as {option('sheet', keys[0])}."
            )
        return having[0] if having else self


def is_json(start: str) -> bool:
    """Whether text starts as JSON does. A header such as `[id],[score]` does not."""
    if re.match(r'\{\s*["}]|\[\s*[{\]]', start):
        return True
    if not start.startswith("["):
        return False
    try:
        rest = start[DECODER.raw_decode(start)[1] :].lstrip()
    except (ValueError, RecursionError) as error:  # it may only be cut short
        return len(start) > 10_000 and getattr(error, "pos", len(start)) > len(start) // 2
    return not rest or rest.startswith("[")


def open_json(file: File, text: Text, workspace: Workspace, start: str) -> Source:
    """The reader for text that `is_json`. Rows on lines or in one array are never held whole."""
    is_array = bool(re.match(r"\[\s*[{\]]", start))
    if is_array or (start.startswith("{") and _has_a_row_on_each_line(text)):
        return JsonRows(file, text, workspace, is_array=is_array)
    size = 0
    for chunk in text.chunks(whole_lines=False):
        size += len(chunk)
        if size > limits.DOCUMENT_LENGTH:
            raise limits.long_document(text.name)
    values = [value for _, value in json_values(text, at_once=True)]
    document = values[0] if len(values) == 1 else values
    found = [each for each in _tables(document, TOP) if each[3]]
    single = None
    if file.sheet is not None:
        keys = [*dict.fromkeys(key for key, *_ in found)]
        if str(file.sheet) not in keys:
            raise unknown("table", file.sheet, keys, text.name)
        found = [each for each in found if each[0] == str(file.sheet)]
    elif isinstance(document, dict) and document:
        if not found:
            _refuse_uneven_columns(document, text.name)
            return JsonRows(file, text, workspace, is_array=False)
        single = JsonTable(file, text, workspace, _of_records(TOP, [document]))
    if not found:
        raise InputError(f"{text.name} is empty.")
    found.sort(key=lambda each: (len(each[1]) > limits.COLUMNS, -each[3]))
    limits.check_columns(len(found[0][1]), text.name)
    tables = [JsonTable(file, text, workspace, x) for x in found if len(x[1]) <= limits.COLUMNS]
    for table in tables:
        table.rivals, table.single = tables, single
    return tables[0]


def _refuse_uneven_columns(document: dict[str, Any], name: str) -> None:
    """An object of nothing but lists was meant as columns, and not as one row."""
    if len(document) > 1 and all(isinstance(each, list) and each for each in document.values()):
        lengths = (f"{shown(key)} has {len(each):,}" for key, each in islice(document.items(), 8))
        raise InputError(
            f"The columns of {name} differ in length: {', '.join(lengths)}. Give each a value "
            "for every row, with null where it is missing. If the object is one row, put it in "
            "a list."
        )


def _has_a_row_on_each_line(text: Text) -> bool:
    head = ""
    for chunk in text.chunks(whole_lines=False):
        head += chunk.replace("\r", "\n")
        if "\n" in head:
            first, _, rest = COMMENT.sub("", head).lstrip().partition("\n")
            rest = rest.lstrip()
            if rest:
                return first.rstrip()[-1] not in "[{,:" and rest[0] not in ",:]}"
        if len(head) > limits.LINE_LENGTH:
            break
    return False


def _tables(value: Any, path: str) -> Iterator[Found]:
    """Everything in a value that has the shape of a table."""
    if isinstance(value, list):
        if _all(value, dict):
            yield _of_records(path, value)
        elif _all(value, list) and len({*map(len, value)}) == 1:
            yield path, [""] * len(value[0]), lambda: value, len(value) if value[0] else 0
        elif path == TOP or any(isinstance(item, dict) for item in value):
            yield path, [""], lambda: zip(value), len(value)
        return
    if not isinstance(value, dict) or not value:
        return
    split = _split_by_pandas(value, path)
    if split:
        yield split
        return
    if value.keys() == {"schema", "data"} and _all(value["data"], dict):
        yield _of_records(path, value["data"])
        return
    yield from _of_columns(value, path)
    inner = [*value.values()]
    if _all(inner, dict):
        if any(not isinstance(cell, dict | list) for each in inner for cell in each.values()):
            yield from _keyed_twice(value, path)
        if len(inner) > _FEW_KEYS:  # these are rows, and what is in them is theirs
            return
    for key, each in value.items():
        yield from _tables(each, key if path == TOP else f"{path}.{key}")


def _all(values: Any, kind: type) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, kind) for v in values)


def _of_records(path: str, records: Sequence[dict[str, Any]]) -> Found:
    keys = [*{key: None for record in records for key in record}]
    rows = len(records) if keys else 0
    return path, keys, lambda: ([*map(record.get, keys)] for record in records), rows


def _split_by_pandas(value: dict[str, Any], path: str) -> Found | None:
    names, data = value.get("columns"), value.get("data")
    if not (isinstance(names, list) and isinstance(data, list) and _all(data, list)):
        return None
    if {*map(len, data)} != {len(names)}:
        return None
    headings, index = [*map(str, names)], value.get("index")
    if not isinstance(index, list) or len(index) != len(data):
        return path, headings, lambda: data, len(data)
    return (
        path,
        [_unused("index", headings), *headings],
        lambda: ([key, *row] for key, row in zip(index, data, strict=True)),
        len(data),
    )


def _of_columns(value: dict[str, Any], path: str) -> Iterator[Found]:
    """Lists of one length. One that is alone in its length, such as the classes, is no column."""
    by_length: dict[int, dict[str, list[Any]]] = {}
    for key, each in value.items():
        if isinstance(each, list):
            by_length.setdefault(len(each), {})[key] = each
    for length, columns in by_length.items():
        is_a_cell = len(columns) == 1 < len(value)
        if not is_a_cell and not all(_all(column, dict) for column in columns.values()):
            yield path, [*columns], lambda c=columns: zip(*c.values(), strict=True), length  # type: ignore[misc]


def _keyed_twice(value: dict[str, dict[str, Any]], path: str) -> Iterator[Found]:
    """Rows keyed by id, or columns keyed by name as pandas has them. Numbers are ids."""
    outer, inner = [*value], [*{key: None for each in value.values() for key in each}]
    outer_counts, inner_counts = (all(map(str.isdecimal, keys)) for keys in (outer, inner))
    if inner_counts or not outer_counts:
        yield (
            path,
            [_unused("index", outer), *outer],
            lambda: ([key, *(column.get(key) for column in value.values())] for key in inner),
            len(inner),
        )
    if outer_counts or not inner_counts:
        yield (
            path,
            [_unused("id", inner), *inner],
            lambda: ([key, *map(row.get, inner)] for key, row in value.items()),
            len(outer),
        )


def _unused(name: str, names: Sequence[str]) -> str:
    while name in names:
        name = f"_{name}"
    return name
