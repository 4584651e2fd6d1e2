"""Weka's ARFF, dense and sparse."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from abstain._errors import InputError, shown
from abstain._io.files import limits
from abstain._io.files.formats.source import Row, Source, first_rows, without_last
from abstain._io.files.formats.text import Text
from abstain._io.files.options import File
from abstain._io.files.workspace import Workspace

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,%]*+)\s*+(,|%.*|$)""")
_ENTRY = re.compile(rf"""\s*+(\d{{1,9}})\s++({_QUOTED}|(?!['"])[^,]*+)\s*+(,|$)""")
_SPARSE = re.compile(rf"\{{((?:(?<=\s)(?:{_QUOTED})|[^}}])*+)\}}\s*+(?:%.*)?")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, code)


def _value(token: str) -> str | None:
    token = token.strip()
    if token.startswith(("'", '"')):
        return re.sub(r"\\(u[0-9a-fA-F]{4}|.)", _unescaped, token[1:-1])
    return None if token == "?" else token


def split_values(text: str) -> list[str | None] | None:
    """The values of a dense row, with `None` for `?`; or `None` if a quote is misplaced."""
    values, at = [], 0
    while match := _VALUE.match(text, at):
        values.append(_value(match[1]))
        if match[2] != ",":
            return values
        at = match.end()
    return None


class Arff(Source):
    """Attributes, then rows."""

    is_text = True

    def __init__(self, file: File, text: Text, workspace: Workspace) -> None:
        super().__init__(file, text.name, workspace)
        self.refuse_options("ARFF", "sheet separator header subheader")
        self._text, self.encoding = text, text.guessed
        self.headings = []
        self._zeros: list[str | None] = []  # what a sparse row leaves out
        for line, content in self._lines(0):
            if content.lower().startswith("@data"):
                self._skip = line
                break
            if not content.lower().startswith("@relation"):
                self._declare(line, content)
        else:
            raise InputError(f"{self.name} starts like ARFF but has no @data line.")
        if not self.headings:
            raise InputError(f"{self.name} declares no @attribute.")
        self.sample = [cells for _, cells in first_rows(self.rows())]

    def _lines(self, skip: int) -> Iterator[tuple[int, str]]:
        for line, text in enumerate(islice(self._text.lines(), skip, None), skip + 1):
            content = text.strip()
            if content and not content.startswith("%"):
                yield line, content

    def _declare(self, line: int, content: str) -> None:
        match = _ATTRIBUTE.fullmatch(content)
        if match is None or match[2].lower().startswith("relational"):
            raise InputError(f"Cannot read the attribute on {self.at(line)}: {shown(content)}.")
        self.headings.append(_value(match[1]) or "")
        limits.check_columns(len(self.headings), self.name)
        if match[2].lower().startswith("string"):
            self.text_columns |= {len(self.headings) - 1}
        if match[2].startswith("{"):
            self._zeros.append((split_values(match[2][1:].rpartition("}")[0]) or [None])[0])
        else:
            self._zeros.append(None if match[2].lower().startswith(("string", "date")) else "0")

    def count_rows(self) -> int:
        return self._text.size * len(self.sample) // len(str(self.sample))

    def rows(self) -> Iterator[Row]:
        for line, content in without_last(self._lines(self._skip), self.file.footer):
            cells = self._sparse(content) if content[0] == "{" else split_values(content)
            if cells is None or len(cells) != len(self.headings):
                raise InputError(
                    f"The row on {self.at(line)} does not hold one value for each of the "
                    f"{len(self.headings):,} attributes: {shown(content)}. Check its commas and "
                    "quotes; a weight in braces must become an attribute."
                )
            yield line, cells

    def _sparse(self, content: str) -> list[Any] | None:
        row = _SPARSE.fullmatch(content)
        if row is None:
            return None
        cells, inner, at = list(self._zeros), row[1].strip(), 0
        while at < len(inner):
            match = _ENTRY.match(inner, at)
            if match is None or int(match[1]) >= len(cells):
                return None
            cells[int(match[1])], at = _value(match[2]), match.end()
        return cells
