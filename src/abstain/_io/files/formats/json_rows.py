"""JSON lines, and a JSON array of objects."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property, lru_cache
from typing import Any

from abstain._errors import InputError, shown
from abstain._io.files import limits
from abstain._io.files.formats.source import Row, Source, first_rows, without_last
from abstain._io.files.formats.text import Text
from abstain._io.files.options import File
from abstain._io.files.values.cells import Numeral
from abstain._io.files.workspace import Workspace, exact_paths, literal
from abstain._io.printed import unrepeated

COMMENT = re.compile(r"(?m)^[ \t]*(```|//).*")
_BETWEEN = re.compile(r"(?:\s++|(?:```|//).*+)*+")


# Short numbers recur, and an object for each would take 30 times the size of their text.
DECODER = json.JSONDecoder(parse_float=lru_cache(20_000)(Numeral), object_pairs_hook=unrepeated)


class JsonRows(Source):
    """One object for each row. The columns are the keys, in the order in which they first occur.

    DuckDB reads the keys of the first rows in place. It respells numbers such as 1.10, so a copy
    of the rows starts from `whole`, which has every key and keeps every digit.
    """

    def __init__(self, file: File, text: Text, workspace: Workspace, *, is_array: bool) -> None:
        super().__init__(file, text.name, workspace)
        self.refuse_options("one table of JSON", "sheet separator header subheader")
        self._text, self._is_array, self.encoding = text, is_array, text.guessed
        self._first = first_rows(members for _, members in self._objects())
        self._take_keys(iter(self._first))
        is_plain = all(key.isprintable() and key for key in self.headings)
        is_plain &= len({key.lower() for key in self.headings}) == len(self.headings)
        has_comments = COMMENT.search(next(text.chunks(whole_lines=False)))
        is_plain &= text.head().lstrip().startswith((b"{", b"[")) and not has_comments
        is_plain &= file.decimal != "," and "," not in self.decimal_marks
        self._in_place = is_plain and text.encoding == "utf-8" and not (file.footer or text.gzipped)
        self._is_whole = False

    def _take_keys(self, objects: Iterator[dict[str, Any]]) -> None:
        keys: dict[str, Any] = {}
        for members in objects:
            keys.update(members)
            limits.check_columns(len(keys), self.name)
        if not keys:
            raise InputError(f"{self.name} is empty.")
        self.headings = [*keys]
        self.sample = [[*map(members.get, keys)] for members in self._first]

    def whole(self) -> Source:
        if self._is_whole:
            return self
        whole = copy(self)
        whole._is_whole, whole._in_place = True, False
        whole._take_keys(members for _, members in self._objects())
        for cached in ("sql", "path"):
            whole.__dict__.pop(cached, None)
        return whole

    def count_rows(self) -> int:
        return self._text.size * len(self._first) // len(str(self._first)) + 1

    def rows(self) -> Iterator[Row]:
        rows = ((line, [*map(members.get, self.headings)]) for line, members in self._objects())
        return without_last(rows, self.file.footer)

    def _objects(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for line, value in json_values(self._text, in_array=self._is_array):
            if not isinstance(value, dict):
                raise InputError(
                    f"Expected a JSON object on {self.at(line)}, as in the other rows: "
                    f"{shown(value)}."
                )
            yield line, value

    @property
    def types(self) -> list[str]:
        return ["VARCHAR" if self._in_place else "JSON"] * len(self.headings)

    @cached_property
    def path(self) -> str:
        return self._text.path if self._in_place else super().path

    def scan(self, paths: Sequence[str]) -> str:
        if not self._in_place:
            return super().scan(paths)
        columns = ", ".join(f"{literal(key)}: 'VARCHAR'" for key in self.headings)
        names = ", ".join(f"#{at + 1} AS c{at}" for at in range(len(self.headings)))
        return (
            f"(SELECT {names}, file_index FROM read_json({exact_paths(paths)}, records = true, "
            f"columns = {{{columns}}}, format = '{'array' if self._is_array else 'unstructured'}', "
            "auto_detect = false, compression = 'uncompressed', hive_partitioning = false))"
        )


def json_values(
    text: Text, *, in_array: bool = False, at_once: bool = False
) -> Iterator[tuple[int, Any]]:
    """The values that follow one another in a text or in its one array, each with its line."""
    chunks = text.chunks(whole_lines=False)
    held = COMMENT.sub("", "".join(chunks)) if at_once else ""
    at, line, signs = 0, 1, "[" if in_array else ""
    while True:
        start = _BETWEEN.match(held, at).end()  # type: ignore[union-attr]
        if start == len(held):
            more = next(chunks, "")
            if more:
                held, at = held[at:] + more, 0
                continue
            if in_array:
                raise _invalid(text, line, "", "the array is not closed")
            return
        line, at = line + held.count("\n", at, start), start
        if held[at] in signs:
            in_array = held[at] != "]"
            signs, at = "]" if held[at] == "[" else "", at + 1
            continue
        try:
            value, end = DECODER.raw_decode(held, at)
            brackets = held.count("[", at, end) + held.count("{", at, end)
            if brackets > limits.JSON_DEPTH and _is_too_deep(value):
                raise RecursionError
        except RecursionError:
            problem = f"it is nested deeper than the limit of {limits.JSON_DEPTH}"
            raise _invalid(text, line, held[at : at + 99], problem) from None
        except ValueError as error:
            fault, problem = getattr(error, "pos", at), getattr(error, "msg", str(error))
            is_cut = fault > len(held) - 99 or problem.startswith("Unterminated")
            if is_cut and len(held) - at > limits.LINE_LENGTH and not at_once:
                raise limits.too_long(f"line {line} of {text.name}") from None
            more = next(chunks, "") if is_cut else ""
            if more:
                held, at = held[at:] + more, 0
                continue
            near = held[max(held.rfind("\n", 0, fault) + 1, fault - 40) : fault + 59]
            raise _invalid(text, line + held.count("\n", at, fault), near, problem) from None
        yield line, value
        line, at, signs = line + held.count("\n", at, end), end, ",]" if in_array else ""


def _invalid(text: Text, line: int, near: str, problem: str) -> InputError:
    near, problem = near.strip().partition("\n")[0], problem.removesuffix(".")
    return InputError(
        f"Cannot read the JSON on line {line} of {text.name} ({problem}): {shown(near)}."
    )


def _is_too_deep(value: Any) -> bool:
    nested = (dict, list)
    level: list[Any] = [value] if type(value) in nested else []
    for _ in range(limits.JSON_DEPTH):
        inner = (item.values() if type(item) is dict else item for item in level)
        level = [item for items in inner for item in items if type(item) in nested]
    return bool(level)
