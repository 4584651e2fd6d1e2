"""What one cell holds: its text, and whether that is a number in anybody's notation."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, time
from json.encoder import encode_basestring
from typing import Any

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "?", "\\n"})
"""How programs write a missing value, in lower case."""


class Numeral(str):
    """A number that its file marks as one, kept in the file's own digits."""

    __slots__ = ()


def text_of(cell: Any) -> str:
    """A cell as a text file would hold it."""
    if isinstance(cell, str):
        return cell
    if cell is None:
        return ""
    if isinstance(cell, bool | list | dict):
        return json_of(cell)
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)


_NOT_FINITE = {"nan": "null", "inf": '"inf"', "-inf": '"-inf"'}
_NUMBERS = frozenset({Numeral, int, float})


def json_of(cell: Any) -> str:
    """A cell as strict JSON, in which NaN is null and an infinity is text."""
    kind = type(cell)
    if kind is dict:
        members = [f"{encode_basestring(str(key))}:{json_of(value)}" for key, value in cell.items()]
        return "{" + ",".join(members) + "}"
    if kind in _NUMBERS:
        text = str(cell)
        return _NOT_FINITE.get(text, text)
    if kind is list:
        return "[" + ",".join(map(json_of, cell)) + "]"
    if cell is None:
        return "null"
    return str(cell).lower() if kind is bool else encode_basestring(text_of(cell))


def _pattern(mark: str, group: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?P<sign>[-+]?)(?=[{mark}]?\d)"
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?P<group>[{group} '])\d{{3}}(?:(?P=group)\d{{3}})*)"
        rf"(?:[{mark}](?P<fraction>\d*))?(?:[eE](?P<exponent>[-+]?\d{{1,9}}))?(?P<percent> ?%)?",
        re.ASCII,
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE | re.ASCII)
_TO_ASCII = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {
    0x2212: ord("-"),
    0x2019: ord("'"),
    **dict.fromkeys((0xA0, 0x2009, 0x202F), ord(" ")),
}


def loose(name: str) -> str:
    """A key that is equal for names that differ only in letter case and spaces."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def narrow(text: str) -> str:
    """Text with full-width letters, typographic signs and special spaces as ASCII."""
    return text if text.isascii() else text.translate(_TO_ASCII)


def number_in(text: str, mark: str) -> float | None:
    """The number that `text` spells with this decimal mark, or `None`.

    >>> number_in("1.234,5", ","), number_in("7.1 %", "."), number_in("0,5", ".")
    (1234.5, 0.071, None)
    """
    text = narrow(text).strip()
    match = _PATTERNS[mark].fullmatch(text)
    if match is None:
        return float(text) if _INFINITY.fullmatch(text) else None
    whole = match["whole"].replace(match["group"] or " ", "")
    # Moving the exponent rounds once, so 7.1% is the same float as 0.071; dividing is not.
    exponent = int(match["exponent"] or 0) - (2 if match["percent"] else 0)
    return float(f"{match['sign']}{whole}.{match['fraction'] or 0}e{exponent}")


def is_number(cell: Any) -> bool:
    """Whether a cell is a number under either decimal mark."""
    if isinstance(cell, str):
        return number_in(cell, ".") is not None or number_in(cell, ",") is not None
    return isinstance(cell, int | float) and not isinstance(cell, bool)


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def filled(cells: Iterable[Any]) -> int:
    """How many cells show something."""
    return sum(not is_blank(cell) for cell in cells)


def is_word(cell: Any) -> bool:
    """Whether a cell holds something other than a number or a missing value."""
    return not is_number(cell) and text_of(cell).strip().lower() not in MISSING


def mark_shown(cell: Any) -> str | None:
    """The decimal mark that a cell proves: `0,5` proves one, while `5` and `1,234` do not."""
    if type(cell) is not str:
        return None
    marks = [mark for mark in ".," if number_in(cell, mark) is not None]
    return marks[0] if len(marks) == 1 else None
