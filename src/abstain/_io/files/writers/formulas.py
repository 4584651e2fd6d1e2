"""Text that a spreadsheet would run. Python and DuckDB both find it by these patterns."""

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
_STARTS = "=@+\t\r\uff1d\uff20\uff0b\uff0d"
_MINUS = re.compile(r"-(?<![^\s]-)(?![0-9.]++\n)")  # leading, and not of a plain number
_POINTS = re.compile(r"-[0-9]*+\.(?:[0-9]*+\.|(?<=-\.)\n)")  # as in -1.2.3 and -.


def runs_in_a_spreadsheet(text: str) -> bool:
    """Whether a spreadsheet would take this text for a formula.

    >>> [runs_in_a_spreadsheet(text) for text in ("=1+1", "-2+3", "-2.5", "-")]
    [True, True, False, False]
    """
    return _FORMULA.match(text) is not None and not _NUMBER.fullmatch(text)


def may_run(lines: str) -> bool:
    """A quick test of many cells, each ending a line, that misses none which would run."""
    return any(mark in lines for mark in _STARTS) or bool(
        _MINUS.search(lines) or _POINTS.search(lines)
    )


def neutralised_sql(cell: str, counter: str) -> str:
    """SQL for a text as CSV holds it. Each apostrophe that it adds steps a sequence."""
    harmless = f"({cell} >= 'A' AND {cell} < '\x85') OR ({cell} >= '.' AND {cell} < '=')"
    return (
        f"CASE WHEN {harmless} THEN {cell} WHEN {cell} = '' THEN NULL "
        f"WHEN NOT regexp_matches({cell}, {literal(_FORMULA.pattern)}) THEN {cell} "
        f"WHEN regexp_full_match({cell}, {literal(_NUMBER.pattern)}) THEN {cell} "
        f"WHEN {cell} IS NULL THEN NULL WHEN nextval('{counter}') > 0 THEN '''' || {cell} END"
    )


def runs_sql(cell: str) -> str:
    """SQL for whether a spreadsheet would take a text for a formula."""
    formula = f"regexp_matches({cell}, {literal(_FORMULA.pattern)})"
    number = f"regexp_full_match({cell}, {literal(_NUMBER.pattern)})"
    return f"({formula} AND NOT {number})"


def guarded_sql(cell: str) -> str:
    """SQL for a text as CSV holds it: a formula gets an apostrophe.

    So does a formula behind apostrophes of its own, or `unguarded_sql` would take one away.
    """
    bare = f"ltrim({cell}, '''')"
    return f"CASE WHEN {runs_sql(bare)} THEN '''' || {cell} ELSE {cell} END"


def unguarded_sql(cell: str) -> str:
    """SQL for the text that a cell of CSV stands for. It undoes `guarded_sql`."""
    bare = f"ltrim({cell}, '''')"
    return (
        f"CASE WHEN NOT starts_with({cell}, '''') THEN {cell} "
        f"WHEN {runs_sql(bare)} THEN {cell}[2:] ELSE {cell} END"
    )


def unguarded(text: str) -> str:
    """`unguarded_sql`, for a heading or a distinct label.

    >>> [*map(unguarded, ("'+ve", "''+ve", "'tis", "'-5"))]
    ['+ve', "'+ve", "'tis", "'-5"]
    """
    is_guarded = text.startswith("'") and runs_in_a_spreadsheet(text.lstrip("'"))
    return text[1:] if is_guarded else text
