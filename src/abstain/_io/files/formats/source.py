"""What every format provides."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, time, timedelta
from functools import cached_property
from itertools import islice, tee
from typing import Any, TypeVar

from abstain._errors import InputError
from abstain._io.files.limits import LINE_LENGTH
from abstain._io.files.options import File
from abstain._io.files.values.cells import Numeral, json_of, mark_shown, text_of
from abstain._io.files.workspace import Workspace, exact_paths
from abstain._io.files.writers.formulas import unguarded

Row = tuple[int, Sequence[Any]]
"""The line on which a row starts, and its cells."""

NamesHeld = Callable[["Source"], int]
"""Counts how many of the columns that the user named a source has."""

SAMPLE_ROWS, SAMPLE_CHARACTERS = 200, 1_000_000
HALF_PAIR_MARK = r"\u005Cu"
"""DuckDB refuses half of a surrogate pair, so its escape is kept as text, spelt in this way."""

_HALF_PAIR = re.compile("[\ud800-\udfff]")
_TIMES = (date, time, timedelta)
_Item = TypeVar("_Item")


class Source(ABC):
    """A table in some format.

    Attributes:
        headings: The column names as written; blank where a column has none.
        sample: The first rows.
        is_text: Whether the format leaves the types of its cells open.
        is_guarded: Whether `apply` would have put an apostrophe before a formula.
        text_columns: The columns that a text format declares as text.
        header_line: The line of the names, or 0, in a format that leaves that open.
        encoding: The encoding, if it was guessed and is not UTF-8.
        blank_rows: How many rows of empty cells `sql` leaves out.
    """

    headings: list[str]
    sample: list[Sequence[Any]]
    unit = "line"
    is_text = is_guarded = False
    text_columns: frozenset[int] = frozenset()
    header_line: int | None = None
    encoding: str | None = None
    blank_rows = 0

    def __init__(self, file: File, name: str, workspace: Workspace) -> None:
        self.file, self.name, self.workspace = file, name, workspace

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Every row of the table, each with one cell for each heading."""

    @abstractmethod
    def count_rows(self) -> int:
        """About how many rows there are, without reading them."""

    @cached_property
    def sql(self) -> str:
        """What follows FROM to give the rows, with the columns `c0`, `c1`, ..."""
        return self.scan([self.path])

    @cached_property
    def path(self) -> str:
        """The file that `scan` reads. By default, the rows are saved as CSV for it."""
        path, types = self.workspace.scratch("rows.csv"), self.types
        with open(path, "w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
            stream.writelines(",".join(map(_field, row, types)) + "\n" for _, row in self.rows())
        return path

    def scan(self, paths: Sequence[str]) -> str:
        """The call that reads files which are laid out as `path` is."""
        options = "delim = ',', quote = '\"', new_line = '\\n', escape = '\"'"
        return read_csv(paths, self.types, options)

    @property
    def types(self) -> list[str]:
        """DuckDB's type for each column. In JSON, every cell keeps a type of its own."""
        return ["VARCHAR" if self.is_text else "JSON"] * len(self.headings)

    def holding(self, names_held: NamesHeld) -> Source:
        """The reading that has the named columns, where a file could be read in several ways."""
        return self

    def whole(self) -> Source:
        """The table with every column and every digit, where this is a quicker view of it."""
        return self

    def require(self, index: int) -> None:  # noqa: B027
        """Refuse to read a column that only some of the files have."""

    def is_whole_file(self) -> bool:
        """Whether the file holds nothing but the table."""
        return not (self.file.footer or self.file.subheader) and (self.header_line or 0) <= 1

    @property
    def columns(self) -> list[str]:
        """The names that columns are asked for by: one without a heading goes by its number."""
        names = map(unguarded, self.headings) if self.is_guarded else self.headings
        return [name.strip() or str(number) for number, name in enumerate(names, 1)]

    @cached_property
    def decimal_marks(self) -> set[str | None]:
        """The decimal marks that the first rows prove."""
        return {mark_shown(cell) for row in self.sample[:50] for cell in row[:200]} - {None}

    def at(self, line: int) -> str:
        return f"{self.unit} {line} of {self.name}"

    def lines(self) -> Iterator[int]:
        return (line for line, _ in self.rows())

    def places(self) -> Iterator[str]:
        return map(self.at, self.lines())

    def place(self, row: int) -> str:
        """Where a row, counted from 0, is."""
        return next(islice(self.places(), row, None), f"row {row + 1} of {self.name}")

    def refuse_options(self, kind: str, options: str) -> None:
        """Refuse the options that make no sense for this kind of file."""
        for each in options.split():
            if getattr(self.file, each) is not None:
                raise InputError(
                    f"The {each} option does not apply to {self.name}, which is {kind}."
                )


def read_csv(paths: Sequence[str], types: Sequence[str], options: str) -> str:
    """DuckDB's strict reader, with nothing left for it to guess."""
    columns = ", ".join(f"c{at}: '{kind}'" for at, kind in enumerate(types))
    longest = 4 * LINE_LENGTH
    return (
        f"read_csv({exact_paths(paths)}, columns = {{{columns}}}, {options}, header = false, "
        f"auto_detect = false, hive_partitioning = false, max_line_size = {longest}, "
        f"buffer_size = {longest}, allow_quoted_nulls = false)"
    )


def _field(cell: Any, kind: str) -> str:
    if cell is None:
        return ""
    if type(cell) in (int, Numeral):
        return str(cell)
    if kind != "JSON":
        text = text_of(cell)
    elif isinstance(cell, _TIMES):
        text = json_of(cell) + " "  # by which a writer tells it from a text
    elif cell != cell:
        text = "NaN"
    else:
        text = json_of(cell)
        if not text.isascii():
            text = _HALF_PAIR.sub(lambda half: f"{HALF_PAIR_MARK}{ord(half[0]):x}", text)
    return '"' + text.replace('"', '""') + '"'


def without_last(items: Iterable[_Item], count: int | None) -> Iterator[_Item]:
    if not count:
        return iter(items)
    behind, ahead = tee(items)
    return (item for item, _ in zip(behind, islice(ahead, count, None), strict=False))


def first_rows(rows: Iterable[_Item]) -> list[_Item]:
    """Enough rows to see what a table is like."""
    first, size = [], 0
    for row in islice(rows, SAMPLE_ROWS):
        first.append(row)
        size += len(str(row))
        if size > SAMPLE_CHARACTERS and len(first) > 2:
            break
    return first
