"""CSV, TSV and space-separated text.

DuckDB splits the rows. It reads a plain file where it lies, and any other from a copy in UTF-8
that has only the lines of data, without titles, blank rows, padding or a footer.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import dropwhile, islice

from abstain._errors import InputError, listed, warn
from abstain._io.files import limits
from abstain._io.files.formats.dialect import STATED, find_dialect
from abstain._io.files.formats.header import Headed, usual_width
from abstain._io.files.formats.source import Row, first_rows, read_csv, without_last
from abstain._io.files.formats.text import Text
from abstain._io.files.formats.totals import may_hold_totals, refuse_totals
from abstain._io.files.options import File, option
from abstain._io.files.values.cells import filled, is_number, mark_shown
from abstain._io.files.workspace import Workspace, identifier, literal
from abstain._text import counted

_BATCH_ROWS = 64
_COMMENT = re.compile(r"#( |#|$)")


class Delimited(Headed):
    """Rows of fields. Each must have as many as the header, or as the first rows do."""

    is_text = is_guarded = True

    def __init__(self, file: File, text: Text, workspace: Workspace) -> None:
        super().__init__(file, text.name, workspace)
        self.refuse_options("plain text", "sheet")
        self._text, self.encoding = text, text.guessed
        self._skip = max(0, (file.header or 0) - 1)
        head = first_rows(self._lines())
        if not "".join(head).strip():
            raise InputError(
                f"{self.name} is empty" + (" from that line on." if self._skip else ".")
            )
        self._dialect = find_dialect(head, file.separator)
        self._row_length, self._first_line = sum(map(len, head)) / len(head), head[0]
        self._blank = re.compile(rf'(?:[\s{re.escape(self._dialect.separator)}]|"\s*")*+')
        records = (each for each in self._records() if not self._blank.fullmatch(each[1]))
        rows: list[Row] = first_rows((line, self._dialect.split(row)) for line, row in records)
        limits.check_columns(max((len(cells) for _, cells in rows), default=0), self.name)
        uncommented = [*dropwhile(lambda row: _COMMENT.match(row[1][0]), rows)]
        self.top = rows if file.header else uncommented or rows
        header = self.likely_header()
        if header is None and file.header is None and len(self.top) < len(rows):
            line, names = rows[-len(self.top) - 1]  # numpy's header is a comment
            names = names[1:] if names[0] == "#" and self._dialect.separator == " " else names
            header = (line, names) if len(names) == len(self.top[0][1]) else None
        self.take_header(header)

    def start_under(self, header: Row | None, body: list[Row]) -> None:
        """Line the names up with the rows, which may have row names or a last, empty field."""
        rows = [cells for _, cells in body[: -(self.file.footer or 0) or None] or body]
        width = usual_width(rows)
        names = [*header[1]] if header else [""] * width
        self._start, self._guessed_row_names = body[0][0] if body else 0, False

        def is_empty(at: int) -> bool:
            return not any(filled(row[at : at + 1]) for row in rows)

        while header and len(names) > 1 and not names[-1].strip() and is_empty(len(names) - 1):
            names.pop()
        is_one_short = all(len(row) == len(names) + 1 for row in rows) and not is_empty(len(names))
        if is_one_short and len({row[0] for row in rows}) == len(rows):
            # Between commas, an unquoted extra field is more often half of a decimal.
            is_quoted = next(islice(self._text.lines(), self._start - 1, None)).startswith('"')
            if is_quoted or self._dialect.separator != ",":
                names.insert(0, "")
                self._guessed_row_names = not is_quoted
        spare = range(len(names), width)
        self._ending = self._dialect.separator * len(spare) if all(map(is_empty, spare)) else ""
        self.headings = names
        self.sample = [row[: len(names)] for row in rows if len(row) >= len(names)]

    def twin(self, text: Text) -> Delimited | None:
        """Another file as a source, if it starts with the same header and decimal mark."""
        if self.header_line != 1 or self._start != 2 or self._ending:
            return None
        head, header = text.head(), self._first_line.encode()
        if not head.startswith(header):
            return None
        if self._dialect.separator != ",":
            row = head[len(header) :].splitlines()[:1]
            cells = b"".join(row).decode(errors="replace").split(self._dialect.separator)
            if {*map(mark_shown, cells[:200])} - {None, *self.decimal_marks}:
                return None
        twin = copy(self)
        twin._text, twin.name, twin.encoding = text, text.name, text.guessed
        twin.__dict__.pop("path", None)
        return twin

    def count_rows(self) -> int:
        return max(1, int(self._text.size / self._row_length) - self._start + 1)

    def scan(self, paths: Sequence[str]) -> str:
        quote = literal('"' if self._dialect.quoted else "")
        packed = "gzip" if self.path == self._text.path and self._text.gzipped else "none"
        # DuckDB forgives surplus fields that are null, so no text may count as null.
        options = f"delim = {literal(self._dialect.separator)}, nullstr = '\n', skip = {self._top}"
        options += f", quote = {quote}, escape = {quote}, compression = '{packed}'"
        return read_csv(paths, self.types, options)

    @property
    def _top(self) -> int:
        return 1 if self.header_line else 0

    @cached_property
    def path(self) -> str:
        if self._guessed_row_names:
            warn(
                f"The header of {self.name} is one name short, so the first column is read as row "
                "names, the way R writes them."
            )
        last = self._last_row_if_plain()
        path = self._text.path
        if last is None:
            path = self.workspace.scratch("rows.csv")
            last = self._copy_data(path)
        refuse_totals(self, (0, self._dialect.split(last)), is_last=True)
        return path

    def _copy_data(self, path: str) -> str:
        """Save the rows of data alone, and return the last."""
        data, last = self._data(), ""
        with open(path, "w", encoding="utf-8", newline="") as stream:
            stream.write("names\n" * self._top)
            while batch := [*islice(data, _BATCH_ROWS)]:
                text, last = "\n".join([row or '""' for _, row in batch]), batch[-1][1]
                if may_hold_totals(text):
                    for line, row in (each for each in batch if may_hold_totals(each[1])):
                        refuse_totals(self, (line, self._dialect.split(row)))
                if not self._dialect.is_quoted_plainly(text):
                    text = "\n".join(self._requoted(*each) or '""' for each in batch)
                stream.write(text + "\n")
        return last

    def _last_row_if_plain(self) -> str | None:
        """Plain is UTF-8 with a row on each line. This pass also checks gzip's checksum."""
        dialect, last, ends = self._dialect, "", set[bool]()
        if self._start != self._top + 1 or self._ending or self.file.footer or dialect.padded:
            return None
        if len(self.headings) == 1 or self._text.encoding != "utf-8":
            return None
        empty = rf'[ \t"{re.escape(dialect.separator)}]'
        blank = re.compile(rf"\n{empty}{empty}*+\r?(?:\n|\Z)")
        for chunk in self._text.chunks():
            rows = chunk if ends or not self._top else chunk.partition("\n")[2]
            if blank.search("\n" + rows) or may_hold_totals(rows):
                return None
            if "\x1a" in rows or ("`" in rows and "```" in rows):  # one letter is found faster
                return None
            if not dialect.is_quoted_plainly(chunk):
                return None
            if "\r" in chunk and not chunk.count("\r") == chunk.count("\r\n") == chunk.count("\n"):
                return None
            ends.add("\r" in chunk)
            last = rows.rstrip("\r\n").rpartition("\n")[2] or last
        return last if len(ends) == 1 else None

    def _lines(self) -> Iterator[str]:
        return islice(self._text.lines(), self._skip, None)

    def _records(self) -> Iterator[tuple[int, str]]:
        """Each row's first line and its text, which may span lines."""
        dialect, size, first = self._dialect, 0, 0
        held: list[str] = []
        for number, line in enumerate(self._lines(), self._skip + 1):
            if dialect.separator == " ":
                line = line.replace('\\"', '""')  # R's way of escaping a quote
            if held:
                is_open = '"' not in line or dialect.ends_in_quotes('"' + line)
            else:
                first, size, is_open = number, 0, '"' in line and dialect.ends_in_quotes(line)
            if is_open or held:
                held.append(line)
                size += len(line)
                if size > limits.LINE_LENGTH:
                    raise limits.too_long(self.at(first))
                if is_open:
                    continue
                line, held = "".join(held), []
            row = line.rstrip("\r\n")
            if not row.startswith(("```", "\x1a")) and not (number == 1 and STATED.fullmatch(row)):
                yield first, dialect.unpadded(row) if dialect.padded else row
        if held:
            raise self._open_quote(first)

    def _data(self) -> Iterator[tuple[int, str]]:
        return without_last(self._filled_records(), self.file.footer)

    def _filled_records(self) -> Iterator[tuple[int, str]]:
        """In a single column, an empty line between values is a missing one."""
        blank_rows, after = 0, self._start
        for line, row in self._records() if self._start else ():
            if line < self._start:
                continue
            if len(self.headings) == 1 and row:
                yield from ((gap, "") for gap in range(after, line))
                after = line + row.count("\n") + 1
            elif self._blank.fullmatch(row):
                blank_rows += self._dialect.separator in row
                continue
            yield line, row.removesuffix(self._ending)
        self.blank_rows = blank_rows

    def lines(self) -> Iterator[int]:
        return (line for line, _ in self._data())

    def rows(self) -> Iterator[Row]:
        for line, row in self._data():
            yield line, self._cells(line, row)

    def _cells(self, line: int, row: str) -> list[str]:
        try:
            cells = self._dialect.split(row, strict=True)
        except csv.Error:
            raise self._open_quote(line) from None
        if len(cells) != len(self.headings):
            raise self._ragged(line, cells)
        return cells

    def _requoted(self, line: int, row: str) -> str:
        """A row in a form that DuckDB cannot misread. It would drop a quote that is data."""
        if self._dialect.is_quoted_plainly(row):
            return row
        if "\n" in row:
            self._refuse_swallowed(line, row)
        return self._dialect.separator.join(map(identifier, self._cells(line, row)))

    def _refuse_swallowed(self, line: int, row: str) -> None:
        """Two stray quotes make one valid row of all the rows from one to the other."""
        numeric = [at for first in self.sample[:1] for at, x in enumerate(first) if is_number(x)]
        rows = (each.replace('"', "").split(self._dialect.separator) for each in row.split("\n"))
        if numeric and all(
            len(cells) == len(self.headings) and all(is_number(cells[at]) for at in numeric)
            for cells in rows
        ):
            last = line + row.count("\n")
            raise InputError(
                f"A quote on {self.at(line)} runs on to line {last}, over what look like separate "
                "rows. Remove the stray quotes, or double them inside a quoted field."
            )

    def _open_quote(self, line: int) -> InputError:
        return InputError(
            f"The row on {self.at(line)} has a quote that is not closed at the end of its "
            'field. Inside a quoted field, write a quote twice ("").'
        )

    def _ragged(self, line: int, cells: list[str]) -> InputError:
        mark, count = self._dialect.separator, len(self.headings)
        later = islice((row for each, row in self._data() if each >= line), 21)
        rest = [*map(self._dialect.split, later)]
        advice = f"Keep the {mark!r} of each empty field."
        if len(cells) > count:
            advice = f"Put quotes around any value that contains {mark!r}."
        elif len(rest) <= 20 and not any(len(r) == count and any(map(is_number, r)) for r in rest):
            footer = option("footer", len(rest) + (self.file.footer or 0))
            advice = f"If it is a note at the end, leave it out with {footer}."
        for other in "\t;|,".replace(mark, "") if line == self._start else ():
            if 0 < "".join(self.headings).count(other) == "".join(cells).count(other):
                name = "tab" if other == "\t" else other
                advice += f" If {other!r} is the separator, give {option('separator', name)}."
        expected = f"the header on line {self.header_line}" if self.header_line else "the rest"
        return InputError(
            f"The row on {self.at(line)} has {counted(len(cells), 'field')}, "
            f"against {count:,} in {expected}: {listed(cells, 8)}. {advice}"
        )
