"""Rows of totals, which people add to text files and sheets, and which are not data."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from abstain._errors import InputError, shown
from abstain._io.files.formats.source import Row, Source
from abstain._io.files.options import option
from abstain._io.files.values.cells import filled, is_blank, number_in, text_of

_SUBTOTAL = re.compile(r"(sub|sous)[ -]?total[es]?|zwischensumme|小[計计]")
_TOTAL = re.compile(r"(.+[ -])?total[es]?|totaal|summe|итого|合[計计]")
_SUMMARY = re.compile(r"sum|somme|suma|gesamt(ergebnis)?|(overall )?(mean|average)")
_HINTS = ("ota", "OTA", "umme", "того", "計", "计")


def may_hold_totals(text: str) -> bool:
    """A quick test of many rows, which misses no word that is refused above the last row."""
    return any(hint[0] in text and hint in text for hint in _HINTS)


def refuse_totals(source: Source, row: Row, *, is_last: bool = False) -> None:
    """Refuse a row that sums up others, unless the user has said that there is none."""
    line, cells = row
    if source.file.footer == 0 or len(cells) != len(source.headings):
        return
    evidence = _word(source, cells, is_last) or (is_last and _bare_sum(source, cells))
    if not evidence:
        return
    if is_last:
        line = max(source.lines())
    rest = len([*islice((each for each in source.lines() if each >= line), 4)])
    advice = "Delete it"
    if rest < 4:
        footer = option("footer", rest + (source.file.footer or 0))
        advice += f". If no data follows it, leave it out with {footer}"
    raise InputError(
        f"At {source.at(line)} there seems to be a row of totals: {evidence}. {advice}. If it is "
        "data, keep it with --footer 0."
    )


def _word(source: Source, cells: Sequence[Any], is_last: bool) -> str | None:
    first = next((at for at, cell in enumerate(cells) if not is_blank(cell)), None)
    for at, cell in enumerate(cells):
        word = re.sub(r"( \(.*\))?:?$", "", text_of(cell)[:60].strip().casefold())
        leads = at == first
        is_total = _TOTAL.fullmatch(word) and (leads or is_last)
        if is_total and " " in word and not word.startswith("grand"):  # such as East Total
            is_total = _has_gap(source, cells)
        is_summary = is_last and leads and _SUMMARY.fullmatch(word)
        if (is_total or is_summary or _SUBTOTAL.fullmatch(word)) and not _is_value(
            source, at, cell
        ):
            return f"it has {shown(cell)} in column {shown(source.columns[at])}"
    return None


def _is_value(source: Source, at: int, word: str) -> bool:
    """Whether the word is one of a column's categories, as `total` is among a receipt's fields."""
    alike = [row for row in source.sample if row[at] == word]
    if len(alike) < 2 or _has_gap(source, alike[0]):
        return False
    above = source.sample[: source.sample.index(alike[0])]
    columns = zip(alike[0], *above, strict=True)
    return len(above) < 2 or not any(_is_sum(own, rest) for own, *rest in columns)


def _has_gap(source: Source, cells: Sequence[Any]) -> bool:
    """Whether a row is blank where the first rows are not."""
    columns = zip(cells, *source.sample[:2], strict=True)
    return any(is_blank(own) and filled(first) == len(first) for own, *first in columns)


def _bare_sum(source: Source, cells: Sequence[Any]) -> str | None:
    """A last row with no word in it: the sum of those above, beside a new blank cell."""
    if len(source.sample) < 5 or not _has_gap(source, cells):
        return None
    for at, cell in enumerate(cells[:200]):
        value = abs(_number(cell))
        largest = max(abs(_number(row[at])) for row in source.sample[:-1])
        if value > max(1, largest) and not value.is_integer():
            column = [row[at] for _, row in source.rows()]
            if _is_sum(cell, column[:-1]):
                return f"{cell} in column {shown(source.columns[at])} is the sum of the rest"
    return None


def _is_sum(cell: Any, others: Iterable[Any]) -> bool:
    value = _number(cell)
    return abs(value) > 1 and math.isclose(value, sum(map(_number, others)), rel_tol=1e-3)


def _number(cell: Any) -> float:
    return number_in(text_of(cell), ".") or number_in(text_of(cell), ",") or 0.0
