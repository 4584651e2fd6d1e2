"""CSV, TSV and space-separated text."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, takewhile

from abstain._errors import InputError, listed, warn
from abstain._io.files import limits
from abstain._io.files.cells import is_number
from abstain._io.files.dialect import find_dialect, stated_separator
from abstain._io.files.layout import filled, find_header, refuse_subheader, usual_width
from abstain._io.files.options import File, option
from abstain._io.files.source import SAMPLE_CHARACTERS, SAMPLE_ROWS, Record, Scan, Source
from abstain._io.files.text import Text, split_lines
from abstain._io.files.workspace import exact_path, literal
from abstain._text import counted

_COMMENT = re.compile(r"#( |#|$)")


class Delimited(Source):
    """Rows of fields. Each must have as many as the header, or as the first rows do."""

    typed = False
    hand_made = True

    def __init__(self, file: File, text: Text) -> None:
        super().__init__(file, text.name)
        self._text = text
        self._skip = max(0, (file.header or 0) - 1)
        head = self._head()
        if not "".join(head).strip():
            where = f" from line {file.header} on" if self._skip else ""
            raise InputError(f"{self.name} is empty{where}.")
        self._dialect = find_dialect(head, file.separator)
        self._line_length = sum(map(len, head)) / len(head)
        records = self._first_records(head)
        limits.check_columns(max((len(cells) for _, cells in records), default=0), self.name)
        header, records = self._find_header(records)
        self.header_line = header[0] if header else 0
        body = [record for record in records if record[0] > self.header_line and filled(record[1])]
        under, body = body[: file.subheader or 0], body[file.subheader or 0 :]
        self.first_line = body[0][0] if body else 0
        rows = [cells for _, cells in body]
        self._width = usual_width(rows)
        if header is None:
            refuse_subheader(self)
            self.headings = [""] * self._width
            self._skip = self.first_line - 1
        else:
            quoted = bool(body) and head[self.first_line - self._skip - 1].startswith('"')
            self.headings = self._headings(list(header[1]), rows, quoted)
            line, cells = under[-1] if under else header
            self._skip = line + sum(len(list(split_lines(cell + "."))) - 1 for cell in cells)
        count = len(self.headings)
        self.sample = [row[:count] for row in rows if len(row) >= count]
        self._numeric = [i for i, cell in enumerate(rows[0] if rows else ()) if is_number(cell)]

    def _head(self) -> list[str]:
        lines, size = [], 0
        for line in islice(self._text.lines(), self._skip, None):
            lines.append(line)
            size += len(line)
            if len(lines) >= SAMPLE_ROWS or (size > SAMPLE_CHARACTERS and len(lines) > 2):
                break
        return lines

    def _first_records(self, head: list[str]) -> list[Record]:
        """Split leniently, since a title may hold any quotes; `records` is strict."""
        reader = self._dialect.reader(head, strict=False)
        records: list[Record] = []
        line = self._skip + 1
        try:
            for cells in reader:
                first = head[line - self._skip - 1]
                if not (first.startswith("```") or stated_separator(first)):
                    records.append((line, cells))
                line = self._skip + reader.line_num + 1
        except csv.Error as error:
            raise self._unreadable(line, error) from None
        return records

    def _find_header(self, records: list[Record]) -> tuple[Record | None, list[Record]]:
        """The header, and the records without opening comments. numpy's header is a comment."""
        comments = list(takewhile(lambda r: not r[1] or _COMMENT.match(r[1][0]), records))
        rest = records[len(comments) :]
        comments = [record for record in comments if record[1]]
        if self.file.header or not comments or not any(filled(cells) for _, cells in rest):
            return find_header(records, self), records
        if header := find_header(rest, self):
            return header, rest
        line, names = comments[-1]
        width = usual_width([cells for _, cells in rest])
        if any(len(cells) == width and any(map(is_number, cells)) for _, cells in comments):
            return find_header(records, self), records  # these could be data
        if self._dialect.separator == " " and names[0] == "#":
            names = names[1:]
        return (line, names) if len(names) == width and self.file.header is None else None, rest

    def _headings(self, names: list[str], rows: list[Sequence[str]], quoted: bool) -> list[str]:
        """Line the names up with the rows, which may have row names or a last, empty field."""

        def empty(index: int) -> bool:
            return not any(filled(row[index : index + 1]) for row in rows)

        while len(names) > 1 and not names[-1].strip() and empty(len(names) - 1):
            names.pop()
        if self._width == len(names) + 1 and not empty(len(names)):
            distinct = len({row[0] for row in rows}) == len(rows)
            even = all(len(row) == self._width for row in rows[: -(self.file.footer or 0) or None])
            # Between commas, an unquoted extra field is more often half of a decimal.
            if distinct and even and (quoted or self._dialect.separator != ","):
                if not quoted:
                    warn(
                        f"The header of {self.name} is one name short, so the first column is "
                        "read as row names, the way R writes them."
                    )
                return ["", *names]
        if self._width < len(names) or not all(map(empty, range(len(names), self._width))):
            self._width = len(names)
        return names

    def estimate_rows(self) -> int:
        return max(len(self.sample), int(self._text.size / self._line_length) - self._skip)

    def _chunks(self) -> Iterator[Iterator[str]]:
        for chunk in self._text.chunks():
            if self.characters - self._row_end > 2 * limits.LINE_LENGTH:
                raise limits.too_long(self.place(self._line))
            self.characters += len(chunk)
            yield split_lines(chunk)

    def records(self) -> Iterator[Record]:
        self.characters = self.blank_rows = self._row_end = 0
        self._line = self._skip + 1
        lines = chain.from_iterable(self._chunks())
        for _ in islice(lines, self._skip):
            self._row_end = self.characters
        reader = self._dialect.reader(lines)
        count, width, after = len(self.headings), self._width, self._skip + 1
        gaps: list[int] = []  # in a single column, an empty line between values is a missing one
        ragged, left = None, self.file.footer or 0
        try:
            for cells in reader:
                line, self._line, self._row_end = (
                    self._line,
                    after + reader.line_num,
                    self.characters,
                )
                if not (cells and cells[0].strip()) and not filled(cells):
                    if count > 1:
                        self.blank_rows += len(cells) > 1
                        continue
                    if not cells:
                        gaps = [gaps[0] if gaps else line, line + 1]
                        continue
                if gaps:
                    yield from ((gap, [""]) for gap in range(*gaps))
                    gaps = []
                if len(cells) != count:
                    if cells == ["```"] or cells == ["\x1a"]:
                        continue
                    if len(cells) != width or filled(cells[count:]):
                        ragged = ragged or self._ragged(line, cells)
                    cells = cells[:count]
                if ragged and (left := left - 1) < 0:  # a footer may have any shape
                    raise ragged
                if self._line - line > 1:
                    self._check_swallowed(line, cells)
                yield line, cells
        except csv.Error as error:
            raise self._unreadable(self._line, error) from None

    def _check_swallowed(self, line: int, cells: list[str]) -> None:
        """Two stray quotes make one valid row of all the rows from one to the other."""
        mark = self._dialect.separator
        rows = [text.split(mark) for text in re.split("\r\n?|\n", mark.join(cells))]
        if self._numeric and all(
            len(row) == self._width
            and all(is_number(row[i]) for i in self._numeric if i < len(row))
            for row in rows
        ):
            raise InputError(
                f"A quote on {self.place(line)} runs on to line {self._line - 1}, over what look "
                "like separate rows. Remove the stray quotes, or double them inside a quoted field."
            )

    def _ragged(self, line: int, cells: list[str]) -> InputError:
        mark, count = self._dialect.separator, len(self.headings)
        if len(cells) > count:
            advice = f"Put quotes around any value that contains {mark!r}."
        elif rest := self._rows_from(line):
            advice = f"If it is a note at the end, leave it out with {option('footer', rest)}."
        else:
            advice = f"Keep the {mark!r} of each empty field."
        if line == self.first_line:
            rows = mark.join(self.headings), mark.join(cells)
            for other in "\t;|,".replace(mark, ""):
                if 0 < rows[0].count(other) == rows[1].count(other):
                    name = "tab" if other == "\t" else other
                    advice += f" If {other!r} is the separator, give {option('separator', name)}."
            if not any(map(is_number, cells)):
                advice += f" If that row holds the column names, give {option('header', line)}."
        expected = f"the header on line {self.header_line}" if self.header_line else "the rest"
        return InputError(
            f"The row on {self.place(line)} has {counted(len(cells), 'field')}, "
            f"against {count:,} in {expected}: {listed(cells, 8)}. {advice}"
        )

    def _rows_from(self, line: int) -> int | None:
        """How many rows there are from a line on, if they are few and could all be notes."""
        lines = (text for text in islice(self._text.lines(), line - 1, None) if text.strip())
        try:
            rows = list(self._dialect.reader(islice(lines, 21), strict=False))
        except csv.Error:
            return None
        whole = (len(row) == self._width and any(map(is_number, row)) for row in rows)
        return None if len(rows) > 20 or any(whole) else sum(map(bool, map(filled, rows)))

    def _unreadable(self, line: int, error: csv.Error) -> InputError:
        if "field limit" in str(error):
            return limits.too_long(self.place(line))
        return InputError(
            f"The row on {self.place(line)} has a quote that is not closed at the end of its "
            'field. Inside a quoted field, write a quote twice ("").'
        )

    def scan(self, indexes: Sequence[int]) -> Scan | None:
        dialect = self._dialect
        if dialect.padded or self.file.footer or self._width != len(self.headings):
            return None
        if not dialect.separator.isascii() or (survey := self._text.survey()) is None:
            return None
        lines, last = survey
        cells = next(dialect.reader([last], strict=False))
        if len(cells) != self._width or self.totals_word(cells):
            return None
        chosen = ", ".join(f"f{index} AS c{at}" for at, index in enumerate(indexes))
        quote, width = literal('"' if dialect.quoted else ""), self._width
        fields, padding, check = width, "", ""
        if _forgives_an_empty_field():  # then read one field more, which must be absent
            fields, padding = width + 1, "null_padding = true, "
            check = (
                f" WHERE CASE WHEN f{width - 1} IS NULL OR f{width} IS NOT NULL "
                "THEN error('a ragged row') ELSE true END"
            )
        types = ", ".join(f"'f{index}': 'VARCHAR'" for index in range(fields))
        # DuckDB forgives surplus fields that are null, so no text may count as null.
        return Scan(
            f"SELECT {chosen} FROM read_csv({exact_path(self._text.path)}, auto_detect = false, "
            f"header = false, skip = {self._skip}, columns = {{{types}}}, strict_mode = true, "
            f"delim = {literal(dialect.separator)}, quote = {quote}, escape = {quote}, "
            f"nullstr = '\n', hive_partitioning = false, {padding}"
            f"compression = '{'gzip' if self._text.gzipped else 'none'}'){check}",
            rows=lines - self._skip,
        )


def _forgives_an_empty_field() -> bool:
    """DuckDB 1 reads `a,0,5,` as three fields, which would turn an unquoted 0,5 into 0."""
    import duckdb

    return duckdb.__version__.startswith("1.")
