"""A JSON document that holds tables, such as an evaluation's report or what pandas writes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, islice
from typing import Any

from abstain._errors import InputError, listed, shown, unknown, warn
from abstain._io.files import limits
from abstain._io.files.jsonlines import DECODER, JsonLines, invalid_json, too_deep
from abstain._io.files.options import File, option
from abstain._io.files.source import SAMPLE_ROWS, Record, Source
from abstain._io.files.text import Text

TOP = "."
"""What the table is called that is the whole document."""

_COMMENT = re.compile(r"(?m)^[ \t]*(```|//).*")
_SPACE = re.compile(r"\s*")
_FEW_KEYS = 20

Found = tuple[str, list[str], Callable[[], Iterable[Sequence[Any]]], int]
"""A table's path, its headings, a function that gives its rows, and how many those are."""


class JsonTable(Source):
    """One of a document's tables. The first column that is asked for settles which is meant.

    Attributes:
        rivals: Every table in the document, until that is settled.
        whole: The document as a single row, which it is if no table has that column.
    """

    unit = "row"

    def __init__(self, file: File, text: Text, found: Found) -> None:
        self.path, self.headings, self._rows, self._count = found
        within = "" if self.path == TOP else f" (table {self.path!r})"
        super().__init__(file, text.name + within)
        self._file_name = text.name
        self.sample = [*islice(self._rows(), SAMPLE_ROWS)]
        self.rivals: Sequence[JsonTable] = ()
        self.whole: Source | None = None

    def records(self) -> Iterator[Record]:
        return zip(count(1), self._rows())

    def estimate_rows(self) -> int:
        return self._count

    def is_whole_file(self) -> bool:
        return False

    def settled(self, name: str, has_it: Callable[[Source], bool]) -> Source:
        having = [table for table in self.rivals if has_it(table)]
        if len(paths := [*dict.fromkeys(table.path for table in having)]) > 1:
            raise InputError(
                f"{self._file_name} has several tables with {shown(name)}: {listed(paths)}. "
                f"Choose one, such as {option('sheet', paths[0])}."
            )
        whole = self.whole
        if not having:
            return whole if whole and has_it(whole) else self
        top = dict(zip(whole.headings, whole.sample[0], strict=True)) if whole else {}
        if not isinstance(top.get(name, []), list | dict):
            warn(
                f"{shown(name)} is read from each row of {having[0].name}, and not from the top "
                "of the document."
            )
        having[0].rivals, having[0].whole = (), None
        return having[0]

    @property
    def other_tables(self) -> list[str]:
        return [*dict.fromkeys(table.path for table in self.rivals if table.path != self.path)]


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


def open_json(file: File, text: Text, start: str) -> Source:
    """The reader for text that `is_json`. Rows on lines or in one array are never held whole."""
    is_array = bool(re.match(r"\[\s*[{\]]", start))
    if is_array or (start.startswith("{") and _has_a_row_on_each_line(text)):
        if file.sheet is not None:
            raise InputError(f"The sheet option does not apply to {text.name}, which is one table.")
        return JsonLines(file, text, array=is_array)
    document, is_one_line = _loaded(text)
    found = [each for each in _tables(document, TOP) if each[3]]
    if file.sheet is not None:
        paths = [*dict.fromkeys(path for path, *_ in found)]
        if str(file.sheet) not in paths:
            raise unknown("table", file.sheet, paths, text.name)
        found = [each for each in found if each[0] == str(file.sheet)]
    whole: Source | None = None
    if isinstance(document, dict) and document and file.sheet is None:
        if not found:
            _refuse_uneven_columns(document, text.name)
        if is_one_line and not found:
            return JsonLines(file, text, array=False)
        whole = JsonTable(file, text, _of_records(TOP, [document]))
    found.sort(key=lambda each: -each[3])
    tables = [JsonTable(file, text, each) for each in found if len(each[1]) <= limits.COLUMNS]
    if not tables:
        limits.check_columns(len(found[0][1] if found else document), text.name)
        if whole is None:
            raise InputError(f"{text.name} is empty.")
        return whole
    tables[0].rivals, tables[0].whole = tables, whole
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
            first, _, rest = _COMMENT.sub("", head).lstrip().partition("\n")
            if rest := rest.lstrip():
                return first.rstrip()[-1] not in "[{,:" and rest[0] not in ",:]}"
        if len(head) > limits.LINE_LENGTH:
            break
    return False


def _loaded(text: Text) -> tuple[Any, bool]:
    """The document, or a list of them if one follows another, and whether it is one line."""
    chunks, size = [], 0
    for chunk in text.chunks(whole_lines=False):
        chunks.append(chunk)
        if (size := size + len(chunk)) > limits.DOCUMENT_LENGTH:
            raise limits.long_document(text.name)
    content = _COMMENT.sub("", "".join(chunks))
    chunks.clear()
    values, at = [], 0
    while (at := _SPACE.match(content, at).end()) < len(content):  # type: ignore[union-attr]
        try:
            value, end = DECODER.raw_decode(content, at)
            if isinstance(value, dict | list) and too_deep(value):
                raise RecursionError
        except (ValueError, RecursionError) as error:
            at = getattr(error, "pos", at)
            start = max(content.rfind("\n", 0, at) + 1, at - 40)
            line = content.count("\n", 0, at) + 1
            near = content[start : at + 59].partition("\n")[0]
            raise invalid_json(f"line {line} of {text.name}", near, error) from None
        values.append(value)
        at = end
    is_one_line = not re.search(r"[\r\n]", content.strip())
    return values[0] if len(values) == 1 else values, is_one_line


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
    if split := _split_by_pandas(value, path):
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
