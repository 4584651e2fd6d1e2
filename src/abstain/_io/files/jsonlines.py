"""JSON lines, and a JSON array of objects."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from abstain._errors import InputError, shown
from abstain._io.files import limits
from abstain._io.files.cells import Numeral
from abstain._io.files.options import File
from abstain._io.files.source import SAMPLE_CHARACTERS, SAMPLE_ROWS, Record, Scan, Source
from abstain._io.files.text import Text
from abstain._io.files.workspace import exact_path, literal

_SPACE = re.compile(r"\s*")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {shown(key)} appears twice")
            seen.add(key)
    return members


DECODER = json.JSONDecoder(parse_float=Numeral, object_pairs_hook=_unique)


class JsonLines(Source):
    """One object for each row. The columns are the keys, in the order in which they first occur."""

    def __init__(self, file: File, text: Text, *, array: bool) -> None:
        super().__init__(file, text.name)
        self._text, self._array = text, array
        first: list[dict[str, Any]] = []
        self._complete = False
        for _, members in self._objects():
            first.append(members)
            if len(first) >= SAMPLE_ROWS or self.characters > SAMPLE_CHARACTERS:
                break
        else:
            self._complete = True
        self._row_length = self.characters / max(1, len(first))
        self.headings = list({key: None for members in first for key in members})
        limits.check_columns(len(self.headings), self.name)
        if not self.headings:
            raise InputError(f"{self.name} is empty.")
        self.sample = [list(map(members.get, self.headings)) for members in first]

    def find_all_columns(self) -> None:
        if self._complete:
            return
        keys = dict.fromkeys(self.headings)
        for _, members in self._objects():
            keys.update(members)
            limits.check_columns(len(keys), self.name)
        added = [None] * (len(keys) - len(self.headings))
        self.headings, self._complete = list(keys), True
        self.sample = [[*row, *added] for row in self.sample]

    def estimate_rows(self) -> int:
        return max(len(self.sample), int(self._text.size / self._row_length))

    def records(self) -> Iterator[Record]:
        for line, members in self._objects():
            yield line, list(map(members.get, self.headings))

    def _objects(self) -> Iterator[tuple[int, dict[str, Any]]]:
        self.characters = 0
        for line, text, value in self._items() if self._array else self._lines():
            self.characters += len(text)
            if not isinstance(value, dict):
                raise self._no_object(line, text)
            if text.count("[") + text.count("{") > limits.JSON_DEPTH and too_deep(value):
                raise self._invalid(line, text, RecursionError())
            yield line, value

    def _lines(self) -> Iterator[tuple[int, str, Any]]:
        for line, text in enumerate(self._text.lines(), 1):
            if (bare := text.strip()) and not bare.startswith(("```", "//")):
                try:
                    yield line, text, DECODER.decode(bare)
                except (ValueError, RecursionError) as error:
                    raise self._invalid(line, text, error) from None

    def _items(self) -> Iterator[tuple[int, str, Any]]:
        """The items of an array, without holding all of it."""
        chunks = self._text.chunks(whole_lines=False)
        text, at, line, expected = "", 0, 1, "["
        while True:
            start = _SPACE.match(text, at).end()  # type: ignore[union-attr]
            line, at = line + text.count("\n", at, start), start
            if at == len(text):
                text, at = next(chunks, ""), 0
                if text:
                    continue
                if expected:
                    raise self._invalid(line, "", ValueError("the array is not closed"))
                return
            if text[at] not in expected:
                if "{" in expected and text[at] not in ",]":
                    raise self._no_object(line, text[at : at + 99])
                problem = f"expected {' or '.join(expected) or 'nothing more'}"
                raise self._invalid(line, text[at:], ValueError(problem))
            if text[at] != "{":
                expected, at = {"[": "{]", ",": "{", "]": ""}[text[at]], at + 1
                continue
            try:
                value, end = DECODER.raw_decode(text, at)
            except (ValueError, RecursionError) as error:
                if len(text) - at > limits.LINE_LENGTH:
                    if getattr(error, "pos", 0) < len(text) - 99 and "Unterm" not in str(error):
                        raise self._invalid(line, text[at:], error) from None
                    raise limits.too_long(self.place(line)) from None
                if not (more := next(chunks, "")):
                    raise self._invalid(line, text[at:], error) from None
                text, at = text[at:] + more, 0
                continue
            yield line, text[at:end], value
            line, at, expected = line + text.count("\n", at, end), end, ",]"

    def _no_object(self, line: int, text: str) -> InputError:
        return InputError(
            f"Expected a JSON object on {self.place(line)}, as in the other rows: {shown(text)}."
        )

    def _invalid(self, line: int, text: str, error: Exception) -> InputError:
        return invalid_json(self.place(line), text, error)

    def scan(self, indexes: Sequence[int]) -> Scan | None:
        keys = [self.headings[index] for index in indexes]
        plain = all(key.isprintable() and key for key in keys)
        if self._array or self.file.footer or not plain or self.file.decimal == ",":
            return None
        if self.decimal_mark == "," or (survey := self._text.survey()) is None:
            return None
        unique = list(dict.fromkeys(keys))
        types = ", ".join(f"{literal(key)}: 'VARCHAR'" for key in unique)
        names = ", ".join(f"f{at}" for at in range(len(unique)))
        chosen = ", ".join(f"f{unique.index(key)} AS c{at}" for at, key in enumerate(keys))
        return Scan(
            f"SELECT {chosen} FROM read_json({exact_path(self._text.path)}, auto_detect = false, "
            f"format = 'newline_delimited', records = true, columns = {{{types}}}, "
            f"compression = '{'gzip' if self._text.gzipped else 'uncompressed'}', "
            f"hive_partitioning = false) AS t({names})",
            rows=survey[0],
        )


def invalid_json(place: str, text: str, error: Exception) -> InputError:
    """The error for JSON that cannot be decoded."""
    problem = getattr(error, "msg", str(error))
    if isinstance(error, RecursionError):
        problem = f"it is nested deeper than the limit of {limits.JSON_DEPTH}"
    return InputError(f"Cannot read the JSON on {place} ({problem}): {shown(text.strip()[:99])}.")


def too_deep(value: Any) -> bool:
    """Whether a list or an object nests beyond the limit."""
    level = [value]
    for _ in range(limits.JSON_DEPTH):
        inner = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for items in inner for item in items if isinstance(item, dict | list)]
    return bool(level)
