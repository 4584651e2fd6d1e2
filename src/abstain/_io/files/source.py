"""What every file format provides, and what they share: batches, footers and totals rows."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

from abstain._errors import InputError, shown
from abstain._goals.expression import Field, Step
from abstain._io.files.cells import is_blank, loose, mark_shown
from abstain._io.files.options import File, option
from abstain._io.nested import NoSuchPartError, dig, no_such_part

Record: TypeAlias = tuple[int, Sequence[Any]]
"""The line on which a row starts, and its cells."""

SAMPLE_ROWS = 200
SAMPLE_CHARACTERS = 1_000_000
_BATCH_CELLS = 20_000
_BATCH_CHARACTERS = 4_000_000
_COMMA_LIST = re.compile(r"(?=.*\d,\d)[^.]*")
_TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt(ergebnis)?"
    r"|mean|average|итого|合计|合計)( \(.*\))?:?"
)


class Slot(NamedTuple):
    """A `Field` by its column's position."""

    at: int
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Batch:
    """Some consecutive rows, column by column, and whether they are the last of a file."""

    lines: Sequence[int]
    cells: Sequence[Sequence[Any]]
    ends_file: bool = False


@dataclass(frozen=True)
class Scan:
    """A DuckDB query that yields text columns `c0`, `c1`, ..., and how many rows it must yield."""

    sql: str
    rows: int


class Source(ABC):
    """A table in some format.

    Attributes:
        headings: The column names as written; blank where a column has none.
        sample: The first rows.
        typed: Whether the format tells numbers from text.
        strict_columns: Whether all the cells of a column have one type.
        text_columns: In a format that is not `typed`, the columns that are declared as text.
        hand_made: Whether people edit this format, and so may have added totals.
        header_line: Where the names were found, in a format that leaves that open.
        top_rows: In such a format, the rows among which they were looked for.
        characters: How much text the current pass has read.
        blank_rows: How many rows of empty cells the current pass has skipped.
    """

    headings: list[str]
    sample: list[Sequence[Any]]
    unit = "line"
    is_parquet = False
    typed = True
    strict_columns = False
    text_columns: frozenset[int] = frozenset()
    hand_made = False
    header_line: int | None = None
    top_rows: Sequence[Record] = ()
    first_line = 0
    characters = 0
    blank_rows = 0

    def __init__(self, file: File, name: str) -> None:
        self.file, self.name = file, name

    @abstractmethod
    def records(self) -> Iterator[Record]:
        """Every row from the start, each with one cell for each heading."""

    @abstractmethod
    def estimate_rows(self) -> int:
        """About how many rows there are, without reading them."""

    def scan(self, indexes: Sequence[int]) -> Scan | None:
        """A faster way to read these columns, where there is one and it is worth taking."""
        return None

    def find_all_columns(self) -> None:  # noqa: B027
        """Extend `headings` with those that only later rows have."""

    def settled(self, name: str, has_it: Callable[[Source], bool]) -> Source:
        """The table that is meant by asking for `name`, where a file could be read as several."""
        return self

    @property
    def other_tables(self) -> list[str]:
        """What else `sheet` could choose, until that is `settled`."""
        return []

    def require(self, index: int) -> None:  # noqa: B027
        """Refuse to read a column that only some of the files have."""

    def line_of(self, row: int) -> int:
        """The line of a row, counted from 0, of a `scan` that gave the rows that it should."""
        return (self.first_line or 1) + row

    def is_whole_file(self) -> bool:
        """Whether the file holds nothing but the table."""
        return not (self.file.footer or self.file.subheader) and (self.header_line or 0) <= 1

    @property
    def columns(self) -> list[str]:
        """The names that columns are asked for by: one without a heading goes by its number."""
        return [text.strip() or str(number) for number, text in enumerate(self.headings, 1)]

    @cached_property
    def decimal_marks(self) -> set[str | None]:
        """The decimal marks that the first rows prove."""
        return {mark_shown(cell) for row in self.sample[:50] for cell in row[:200]} - {None}

    @property
    def decimal_mark(self) -> str | None:
        """The decimal mark of the first rows, if they prove one and only one."""
        return next(iter(self.decimal_marks)) if len(self.decimal_marks) == 1 else None

    def place(self, line: int) -> str:
        """A line, for a message."""
        return f"{self.unit} {line} of {self.name}"

    def missing_in(self, index: int) -> tuple[str, ...] | None:
        """The texts that the user declared missing in a column; `None` if none are for it."""
        if not self.file.missing:
            return None if self.file.missing is None else ()
        names, texts = [*map(loose, self.columns)], []
        for text in self.file.missing:
            column, _, rest = text.partition("=")
            if not rest or loose(column) not in names:
                texts.append(text)
            elif loose(column) == names[index]:
                texts.append(rest)
        return tuple(texts) or None

    def field(self, slot: Slot) -> Field:
        """A slot by its name."""
        return Field(self.columns[slot.at], slot.steps)

    def part(self, slot: Slot, batch: Batch) -> Sequence[Any]:
        """The cells of a batch in a column, or a part of each."""
        if not slot.steps:
            return batch.cells[slot.at]
        declared = {text.strip().lower() for text in self.missing_in(slot.at) or ()}
        commas = (self.file.decimal or self.decimal_mark) == ","
        parts: list[Any] = []
        for cell, line in zip(batch.cells[slot.at], batch.lines, strict=True):
            if commas and isinstance(cell, str) and _COMMA_LIST.fullmatch(cell):
                raise InputError(
                    f"{shown(cell)} in column {shown(self.columns[slot.at])}, {self.place(line)}, "
                    "could hold decimal commas, as the rest of the file does, or whole numbers. "
                    "Write the numbers in a list with decimal points."
                )
            try:
                parts.append(dig(cell, slot.steps))
            except NoSuchPartError:
                if str(cell).strip().lower() not in declared:
                    raise no_such_part(self.field(slot), cell, self.place(line)) from None
                parts.append(None)
        return parts

    def sampled(self, slot: Slot) -> list[Any]:
        """The first cells of a column, or a part of each, which is `None` if it has none."""
        parts = []
        for row in self.sample:
            try:
                parts.append(dig(row[slot.at], slot.steps))
            except NoSuchPartError:
                parts.append(None)
        return parts

    def batches(self) -> Iterator[Batch]:
        """The rows without the footer, a bounded amount at a time."""
        records = self.records()
        if self.file.footer:
            records = _all_but(records, self.file.footer)
        most, step = _BATCH_CELLS // len(self.headings), max(1, min(64, 9999 // len(self.headings)))
        ahead = list(islice(records, 1))
        while ahead:
            rows, start = ahead, self.characters
            while (ahead := list(islice(records, step))) and (
                len(rows) < most and self.characters - start < _BATCH_CHARACTERS
            ):
                rows += ahead
            if not ahead:
                self._refuse_totals(rows)
            lines, cells = zip(*rows, strict=True)
            yield Batch(lines, list(zip(*cells, strict=True)), ends_file=not ahead)

    def _refuse_totals(self, rows: Sequence[Record]) -> None:
        """Look at the last row, and above it for as long as the rows are mere notes."""
        for count, (line, cells) in enumerate(rows[:-10:-1], 1):
            if evidence := self.totals_word(cells):
                raise self.totals_error(line, evidence, count)
            if sum(not is_blank(cell) for cell in cells) > 1:
                return

    def totals_word(self, last: Sequence[Any]) -> str | None:
        """What marks the last row as a row of totals, if anything does."""
        if not self.hand_made or self.file.footer is not None:
            return None
        for index, cell in enumerate(last):
            if isinstance(cell, str) and _TOTAL.fullmatch(cell.strip().casefold()):
                above = [row[index] for row in self.sample if list(row) != list(last)]
                leading = all(map(is_blank, last[:index]))
                if cell not in above and (leading or "total" in cell.casefold()):
                    return f"it has {shown(cell)} in column {shown(self.columns[index])}"
        return None

    def totals_error(self, line: int, evidence: str, rows: int = 1) -> InputError:
        """The error for a last row that sums up the others."""
        return InputError(
            f"At {self.place(line)} there seems to be a row of totals: {evidence}. "
            f"Leave it out with {option('footer', rows)}, or keep it with --footer 0."
        )


def _all_but(records: Iterator[Record], last: int) -> Iterator[Record]:
    held = deque(islice(records, last))
    for record in records:
        held.append(record)
        yield held.popleft()
