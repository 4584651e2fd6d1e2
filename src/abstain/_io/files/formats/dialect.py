"""How a text file separates and quotes its fields, and where its rows end."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from abstain._io.files import limits
from abstain._io.files.formats.header import usual_width
from abstain._io.files.values.cells import is_number
from abstain._io.files.values.numbers import amount_in

STATED = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_CANDIDATES = "\t;|, "  # in a tie the first wins: text and decimals hold commas and spaces
_INSIDE = r'(?:[^"]++|"")*+'
_QUOTED = re.compile(rf'(?<![^\t;|, \r\n])"({_INSIDE})"(?![^\t;|, \r\n])')
_LIST = re.compile(
    r"(?<![\w.])[\w.]++\([-\d\[][^()\t;|\r\n]*+\)|\[(?:[-+.,e\d ]|\[[-+.,e\d ]*+\])*+\]"
)
_DECIMAL_COMMA = re.compile(r"([-+]?\d+(,\d+)?([eE][-+]?\d+)? ?%?|NA)?")


@dataclass(frozen=True)
class Dialect:
    """How to split lines. `padded` says that spaces after a separator are not data."""

    separator: str
    quoted: bool = True
    padded: bool = False

    def split(self, row: str, *, strict: bool = False) -> list[str]:
        """The cells of one row, for a look at the layout or for a message."""
        if not self.quoted or '"' not in row:
            return row.split(self.separator)
        csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LINE_LENGTH))
        return next(csv.reader([row], delimiter=self.separator, strict=strict))

    def ends_in_quotes(self, line: str) -> bool:
        """Whether a row that starts with this line goes on in the next."""
        return self.quoted and bool(self._open_field.fullmatch(line))

    def is_quoted_plainly(self, text: str) -> bool:
        """Whether quotes only enclose whole fields of one line, which all programs read alike."""
        return not self.quoted or '"' not in text or bool(self._plain_quotes.fullmatch(text))

    def unpadded(self, row: str) -> str:
        """A row without the spaces that only line its fields up."""
        row = row.strip(" ") if self.separator == " " else row
        return self._padding.sub(lambda found: found[1] or found[2] or "", row)

    @cached_property
    def _open_field(self) -> re.Pattern[str]:
        mark, gap = re.escape(self.separator), " *+" if self.padded else ""
        field = rf'(?:{gap}"{_INSIDE}"|(?!{gap}"))[^{mark}]*+{mark}'
        return re.compile(rf'(?:{field})*+{gap}"{_INSIDE}')

    @cached_property
    def _plain_quotes(self) -> re.Pattern[str]:
        inner = rf"[^{re.escape(self.separator)}\r\n]"
        return re.compile(rf'(?:[^"]*+(?<!{inner})(?:"[^"\r\n]*+")++(?!{inner}))*+[^"]*+')

    @cached_property
    def _padding(self) -> re.Pattern[str]:
        mark = re.escape(self.separator)
        return re.compile(rf'(?:^|(?<=[ {mark}]))("{_INSIDE}")|({mark}) +|^ +')


def find_dialect(lines: Sequence[str], separator: str | None) -> Dialect:
    """The dialect under which the most rows have one width and hold a number."""
    stated = STATED.fullmatch(lines[0])
    separator = separator or (stated[1] if stated else None)
    masked = _QUOTED.sub(lambda field: '"0"' if is_number(field[1]) else '"text"', "".join(lines))
    bare = [line.strip("\r\n") for line in io.StringIO(_LIST.sub("0", masked), newline="")]
    bare = [line for line in bare if line.strip()]
    if separator is None:
        fits = {mark: _fit(bare, mark) for mark in _CANDIDATES}
        separator = max(fits, key=fits.__getitem__)
        if _is_one_column([line.strip() for line in bare], fits[separator][0]):
            return Dialect("," if any("\t" in line for line in bare) else "\t")
    dialect = Dialect(separator)
    if separator == "\t" and any(re.search(r'(^|\t)"[^"\t]*"[^"\t]', line) for line in bare):
        return replace(dialect, quoted=False)  # many programs never quote between tabs
    rows = [line.split(separator)[1:] for line in bare if separator in line]
    spaced = sum(all(cell.startswith(" ") for cell in row) for row in rows)
    return replace(dialect, padded=separator == " " or 2 * spaced > len(rows))


def _fit(lines: Sequence[str], separator: str) -> tuple[int, int]:
    """How many rows hold a number, and how many have the usual width."""
    if not any(separator in line for line in lines):
        return 0, 0
    rows = [line.replace('"', "").split(separator) for line in lines]
    if separator == " ":
        rows = [[*filter(None, row)] or [""] for row in rows]
    width = usual_width(rows)
    even = [row for row in rows if len(row) == width]
    if width < 2 or (separator == " " and any(row[0].endswith((",", ";", "|")) for row in even)):
        return 0, 0
    # A row that is ragged under this separator is an error to report, not a reason to pick spaces.
    counted = even if separator == " " else rows
    numeric = sum(len(row) > 1 and any(map(amount_in, row)) for row in counted)
    if separator == " " and any("\t" in line for line in lines):
        return numeric // 2, 0
    return numeric, len(even)


def _is_one_column(lines: Sequence[str], split_rows: int) -> bool:
    """Whether the lines are bare numbers. Under one name, `0,5` is a number and not two."""
    is_named = len(lines) > 1 and not is_number(lines[0]) and not set(lines[0]) & set(",;\t|")
    if is_named and all(map(_DECIMAL_COMMA.fullmatch, lines[1:])):
        return True
    alone = sum(is_number(line.strip('"')) and not set(line) & set(", ") for line in lines)
    return alone > split_rows or not any(mark in line for line in lines for mark in _CANDIDATES)
