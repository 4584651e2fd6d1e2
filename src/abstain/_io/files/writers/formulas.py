"""The apostrophe before text that a spreadsheet would run: adding it, and taking it off again.

A formula behind apostrophes of its own gets one more, so that reading undoes writing exactly.
"""

from __future__ import annotations

import re

from abstain._io.files.workspace import literal


def _either_width(characters: str) -> str:
    """A class of some ASCII characters and their full-width forms."""
    wide = "".join(chr(ord(each) + 0xFEE0) for each in characters)
    return f"[{re.escape(characters)}{wide}]"


_SPACES = "\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
_SPACE, _SIGN, _DIGIT = f"[{_SPACES}]", _either_width("+-"), _either_width("0123456789")
_MARK = _either_width(".,")
_GROUP = f"(?:{_MARK}|[ '\xa0\u2009\u2019\u202f]){_DIGIT}{{3}}"
# A lone sign, as in Weka's error column, is not a formula.
_FORMULA = re.compile(
    f"^(?:{_SPACE}*(?:{_either_width('=@')}|{_SIGN}{_SPACE}*[^{_SPACES}])|[\t\r])"
)
_NUMBER = re.compile(
    f"{_SPACE}*{_SIGN}?(?:[iI][nN][fF](?:[iI][nN][iI][tT][yY])?|"
    f"(?:(?:{_DIGIT}+|{_DIGIT}{{1,3}}(?:{_GROUP})+)(?:{_MARK}{_DIGIT}*)?|{_MARK}{_DIGIT}+)"
    f"(?:{_either_width('eE')}{_SIGN}?{_DIGIT}+)?(?:[ \xa0\u2009\u202f]?{_either_width('%')})?"
    f"){_SPACE}*"
)


def guarded(text: str) -> str:
    """A text as CSV holds it.

    >>> [*map(guarded, ("=1+1", "-2+3", "'+ve", "-2.5", "-", "'tis"))]
    ["'=1+1", "'-2+3", "''+ve", '-2.5', '-', "'tis"]
    """
    bare = text.lstrip("'")
    return f"'{text}" if _FORMULA.match(bare) and not _NUMBER.fullmatch(bare) else text


def unguarded(text: str) -> str:
    """The text that a cell of CSV stands for."""
    return text[1:] if text.startswith("'") and guarded(text) != text else text


def guarded_sql(cell: str, counted: str, *, is_guarded: bool) -> str:
    """`guarded`, with null for an empty text. It tests `counted` for each apostrophe that it adds.

    If the cell's file `is_guarded`, one that starts with an apostrophe needs no other.
    """
    is_plain = f"({cell} >= 'A' AND {cell} < '\x85') OR ({cell} >= '.' AND {cell} < '=')"
    runs = _runs(cell if is_guarded else f"ltrim({cell}, '''')")
    return (
        f"CASE WHEN {is_plain} THEN {cell} WHEN coalesce({cell}, '') = '' THEN NULL "
        f"WHEN NOT {runs} THEN {cell} WHEN {counted} THEN '''' || {cell} END"
    )


def unguarded_sql(cell: str) -> str:
    """`unguarded`, in SQL."""
    runs = _runs(f"ltrim({cell}, '''')")
    return (
        f"CASE WHEN NOT starts_with({cell}, '''') THEN {cell} "
        f"WHEN {runs} THEN {cell}[2:] ELSE {cell} END"
    )


def _runs(cell: str) -> str:
    formula = f"regexp_matches({cell}, {literal(_FORMULA.pattern)})"
    number = f"regexp_full_match({cell}, {literal(_NUMBER.pattern)})"
    return f"({formula} AND NOT {number})"
