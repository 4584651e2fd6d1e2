"""Several text files as one table. Their columns are matched by name."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

from abstain._backends.choosing import folded
from abstain._errors import InputError, listed, shown
from abstain._io.files import limits
from abstain._io.files.cells import loose
from abstain._io.files.options import File, option
from abstain._io.files.source import SAMPLE_ROWS, Batch, Record, Scan, Source
from abstain._io.files.workspace import literal

_LINES = 1 << 40
"""A line is numbered as so many for each file before its own, plus its line there."""


class Part(NamedTuple):
    """A file, and the values that folders such as `day=3` give to all of its rows."""

    source: Source
    constants: Mapping[str, str]


class Folder(Source):
    """The rows of each file in turn. A column that a file lacks is blank there."""

    def __init__(self, file: File, name: str, parts: Sequence[Part]) -> None:
        super().__init__(file, name)
        self._parts = [part for part in parts if part.source.sample] or parts[:1]
        first = self._parts[0].source
        self.typed, self.hand_made, self.unit = first.typed, first.hand_made, first.unit
        self.header_line, self.first_line = first.header_line, first.first_line
        for source, _ in self._parts:
            self._refuse_unlike(first, source)
        self._align()
        self._starts: list[int] = []

    def _refuse_unlike(self, first: Source, other: Source) -> None:
        if other.typed != first.typed:
            raise InputError(
                f"{first.name} and {other.name} are in different formats. Name the files with a "
                "pattern, such as '*.csv'."
            )
        bare = [source for source in (first, other) if not any(source.headings)]
        if len(bare) == 1:
            named = other if bare[0] is first else first
            raise InputError(
                f"{named.name} starts with the names {listed(named.columns, 4)}, but no header "
                f"was found in {bare[0].name}. Give every file one, or name the files with a "
                f"pattern. If they all have one, give {option('header', named.header_line)}."
            )
        if bare and len(first.headings) != len(other.headings):
            raise InputError(
                f"{first.name} and {other.name} have different numbers of columns, and no "
                "header to match them by."
            )

    def _align(self) -> None:
        """Find, for each file, where each of the table's columns is in it."""
        headings: dict[tuple[str, int], str] = {}
        positions = []
        for source, _ in self._parts:
            keys = _keys(source)
            positions.append({key: at for at, key in enumerate(keys)})
            headings = headings | dict(zip(keys, source.headings, strict=True)) | headings
            limits.check_columns(len(headings), self.name)
        for _, constants in self._parts:
            headings = headings | {(loose(name), 0): name for name in constants} | headings
        self.headings = [*headings.values()]
        self._positions = [[own.get(key) for key in headings] for own in positions]
        self.text_columns = frozenset(
            at
            for (source, _), own in zip(self._parts, self._positions, strict=True)
            for at, position in enumerate(own)
            if position in source.text_columns
        )
        self.sample = []
        for number, (source, _) in enumerate(self._parts):
            for row in source.sample[: max(0, SAMPLE_ROWS - len(self.sample))]:
                self.sample.append(self._arranged(number, row, lambda value: value))

    def _arranged(self, number: int, own: Sequence[Any], fill: Callable[[Any], Any]) -> list[Any]:
        """One file's cells or columns in the table's order, and `fill` for those that it lacks."""
        constants, blank = self._parts[number].constants, None if self.typed else ""
        return [
            fill(constants.get(heading) or blank) if at is None else own[at]
            for heading, at in zip(self.headings, self._positions[number], strict=True)
        ]

    def settled(self, name: str, has_it: Callable[[Source], bool]) -> Source:
        parts = [Part(source.settled(name, has_it), known) for source, known in self._parts]
        return self if parts == self._parts else Folder(self.file, self.name, parts)

    def find_all_columns(self) -> None:
        known = dict.fromkeys(self.headings)
        for source, _ in self._parts:
            source.find_all_columns()
        if any(heading not in known for source, _ in self._parts for heading in source.headings):
            self._align()

    def require(self, index: int) -> None:
        heading = self.headings[index]
        for (source, constants), own in zip(self._parts, self._positions, strict=True):
            if own[index] is None and heading not in constants and not self.typed:
                log = " If it is a label that has yet to come, give label_weight (--label-weight)."
                raise InputError(
                    f"{source.name} has no column {shown(self.columns[index])}, as other files of "
                    f"{self.name} have; it has {listed(source.columns)}. Add the column, or leave "
                    "the file out with a pattern such as '2025-*.csv'."
                    + (log if "label_weight" in source.columns else "")
                )

    def estimate_rows(self) -> int:
        return sum(source.estimate_rows() for source, _ in self._parts)

    def is_whole_file(self) -> bool:
        return False

    def place(self, line: int) -> str:
        number, own = divmod(line, _LINES)
        return self._parts[number].source.place(own)

    def line_of(self, row: int) -> int:
        number = bisect_right(self._starts, row) - 1
        return number * _LINES + self._parts[number].source.line_of(row - self._starts[number])

    def records(self) -> Iterator[Record]:
        for batch in self.batches():
            yield from zip(batch.lines, zip(*batch.cells, strict=True), strict=True)

    def batches(self) -> Iterator[Batch]:
        self.blank_rows = 0
        for number, (source, _) in enumerate(self._parts):
            for batch in source.batches():
                lines = [number * _LINES + line for line in batch.lines]
                cells = self._arranged(number, batch.cells, partial(_repeated, len(lines)))
                yield Batch(lines, cells, batch.ends_file)
            self.blank_rows += source.blank_rows

    def scan(self, indexes: Sequence[int]) -> Scan | None:
        queries, counts = [], []
        for (source, constants), own in zip(self._parts, self._positions, strict=True):
            stored = [at for index in indexes if (at := own[index]) is not None]
            given = [constants.get(self.headings[index]) for index in indexes if own[index] is None]
            is_absent = not stored or (self.typed and None in given)
            if is_absent or (scan := source.scan(stored)) is None:
                return None
            columns = (f"c{at}" for at in range(len(stored)))
            texts = (literal(text or "") for text in given)
            chosen = [next(texts if own[index] is None else columns) for index in indexes]
            named = ", ".join(f"{sql} AS c{at}" for at, sql in enumerate(chosen))
            queries.append(f"SELECT {named} FROM ({scan.sql})")
            counts.append(scan.rows)
        self._starts = [*accumulate(counts[:-1], initial=0)]
        return Scan(folded(lambda a, b: f"({a}) UNION ALL ({b})", queries), sum(counts))


def _repeated(count: int, value: Any) -> list[Any]:
    return [value] * count


def _keys(source: Source) -> list[tuple[str, int]]:
    """What makes a column the same in two files: its name, and which it is of that name."""
    seen: dict[str, int] = {}
    keys = []
    for name in source.columns:
        key = name if source.typed else loose(name)
        seen[key] = seen.get(key, -1) + 1
        keys.append((key, seen[key]))
    return keys
