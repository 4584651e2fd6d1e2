"""Turn a column of cells into float64, refusing what could be read in two ways."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any, NoReturn

import numpy as np

from abstain._errors import InputError, listed, shown
from abstain._goals.expression import Field
from abstain._io.files.amounts import amount_in
from abstain._io.files.cells import (
    MISSING,
    Numeral,
    is_number,
    is_word,
    mark_shown,
    number_in,
    text_of,
)
from abstain._io.files.options import option
from abstain._io.files.source import Batch, Slot, Source
from abstain._io.nested import alone, parts_of
from abstain._types import Floats

_OTHER = {".": ",", ",": "."}
_CALLED = {".": "point", ",": "comma"}
_CODE = re.compile(r"#.{1,20}|[^\d\n]{1,40}")
"""What may stand for a missing value. Text with a digit, such as <3, says something of one."""


class NumberColumn:
    """Parses one column, batch after batch, and holds it to one notation.

    `mark` is the decimal mark: the user's, else the first that the column's first rows prove,
    else the one that the rest of those rows agree on, else the first to turn up.
    """

    def __init__(self, source: Source, slot: Slot) -> None:
        self._source, self._slot = source, slot
        self._declared = {text.strip().lower() for text in source.missing_in(slot.at) or ()}
        self._codes = [
            code for text in self._declared if (code := number_in(text, ".")) is not None
        ]
        self._sample = source.sampled(slot)
        self._proven = next(filter(None, map(_mark_of, self._sample)), None)
        self.mark = source.file.decimal or self._proven or source.decimal_mark
        self._percent = self._above_one = False
        self._currency: str | None = None

    def parse(self, batch: Batch) -> Floats:
        """The numbers in a batch, with NaN where one is missing."""
        cells = self._source.part(self._slot, batch)
        values = self._plain(cells)
        if values is None:
            values = np.fromiter(map(self._one, cells, batch.lines), np.float64, len(cells))
        if self._codes:
            values[np.isin(values, self._codes)] = np.nan
        return values

    def _plain(self, cells: Sequence[Any]) -> Floats | None:
        """A whole batch at once, if `float` reads each cell as `_one` would."""
        if self._percent:
            return None
        with suppress(TypeError, ValueError):
            joined = "\n".join(cells)
            if not joined.isascii() or "_" in joined or (self.mark == "," and "." in joined):
                return None
            texts = [cell.replace(",", ".") for cell in cells] if self.mark == "," else cells
            values = np.fromiter(map(float, texts), np.float64, len(cells))
            if "." in joined:
                self.mark = "."
            self._above_one |= bool((np.abs(values) > 1).any())
            return values
        return None

    def _one(self, cell: Any, line: int) -> float:
        if type(cell) is float or (type(cell) is bool and self._source.strict_columns):
            return float(cell)
        if type(cell) in (int, Numeral):
            return float(str(cell))
        if isinstance(cell, list) and not isinstance(inner := alone(cell), list | dict):
            return self._one(inner, line)
        text = number = text_of(cell).strip()
        if text.lower() in MISSING or text.lower() in self._declared:
            return math.nan
        if not is_number(text):
            if amount := amount_in(text):
                number = amount.number
                self._hold_to_one_currency(amount.currency, text, line)
            elif not isinstance(inner := alone(text), list | dict) and inner != text:
                return self._one(inner, line)
            else:
                self._refuse(text, line, self._what_else(text, line))
        mark = self.mark or mark_shown(number) or "."
        value, other = number_in(number, mark), number_in(number, _OTHER[mark])
        if value is None:
            self._refuse_mark(text, line, mark)
        if value != other:
            if other is not None and _OTHER[mark] in text and not self._source.file.decimal:
                self._refuse(
                    text,
                    line,
                    f"could be {value:.15g} or {other:.15g}. Name the decimal mark with "
                    f"--decimal '.' or {option('decimal', ',')}.",
                )
            self.mark = mark
        if "%" in text or "\uff05" in text:
            self._percent = True
        elif abs(value) > 1:
            self._above_one = True
        if self._percent and self._above_one:
            self._refuse(
                text,
                line,
                "leaves the scale unclear: the column mixes percentages with bare numbers "
                "above 1. Write them all with a percent sign, or all without.",
            )
        return value

    def _hold_to_one_currency(self, currency: str | None, text: str, line: int) -> None:
        self._currency = self._currency or currency
        if currency not in (None, self._currency):
            self._refuse(
                text,
                line,
                f"is not in {self._currency}, as the amounts above it are. Convert them all to "
                "one currency, written in one way.",
            )

    def _refuse_mark(self, text: str, line: int, mark: str) -> NoReturn:
        advice = f"Correct it, or give {option('decimal', _OTHER[mark])}."
        if self._proven == mark:
            advice = "Write the whole column with one decimal mark."
        problem = f"does not fit the decimal {_CALLED[mark]} that the column is read with."
        self._refuse(text, line, f"{problem} {advice}")

    def _what_else(self, text: str, line: int) -> str:
        """What is wrong with a cell that is no number, and only such advice as can help."""
        field = self._source.field(self._slot)
        if parts := parts_of(field.column, [text]):
            names = [Field(field.column, field.steps + part.steps).name for part in parts]
            return f"has several parts. Name the one to read, from {listed(names)}."
        if text.startswith("[") and "..." in text:
            return "is a list that was printed with elements left out. Save it in full."
        if text.lower() in ("true", "false", "yes", "no"):
            return "is not a number. Write a score with two values as 1 and 0."
        if text == field.column:
            return "is not a number. The header seems to be repeated there: delete that row."
        fits = [*map(self._fits, self._sample)]
        words = [text_of(c).strip() for c, fit in zip(self._sample, fits, strict=True) if not fit]
        codes = [*dict.fromkeys([text, *words])]
        has_numbers = any(is_number(alone(c)) or amount_in(c) for c in self._sample)
        advice = []
        are_codes = len(codes) <= 3 and all(map(_CODE.fullmatch, codes))
        if (has_numbers or not words) and are_codes and not self._describes_columns(line):
            flags = " ".join(f"--missing {code!r}" for code in codes)
            advice.append(
                f"If it stands for a missing value, give {flags} (in Python, File(..., "
                f"missing={codes[0] if len(codes) == 1 else codes!r}))."
            )
        if has_numbers:
            advice += self._if_above_the_data(fits, text, line)
        numbers = "Write a number in each row, since the rule compares it with thresholds."
        return f"is not a number. {' '.join(advice) or numbers}"

    def _fits(self, cell: Any) -> bool:
        inner = alone(cell)
        return not is_word(inner) or bool(amount_in(inner)) or str(cell).lower() in self._declared

    def _describes_columns(self, line: int) -> bool:
        """Whether this is the first row, and has different words above columns of numbers."""
        if line != self._source.first_line or not self._source.sample:
            return False
        first, last = self._source.sample[0], self._source.sample[-1]
        above = [cell for cell, under in zip(first, last, strict=False) if is_number(under)]
        words = {text_of(cell).strip() for cell in above if not self._fits(cell)}
        return len(words) > 1 and not any(map(is_number, first))

    def _if_above_the_data(self, fits: Sequence[bool], text: str, line: int) -> list[str]:
        """Advice for a word in the first rows, if there are only numbers below those."""
        source, rows = (
            self._source,
            max((at + 1 for at, fit in enumerate(fits) if not fit), default=0),
        )
        if not source.header_line or not 0 < rows <= 3 or line >= source.first_line + rows:
            return []
        if re.match(r"[<>\u2264\u2265~]=? ?[-.\d]", text):  # a censored value is a row's own
            return []
        advice = []
        wordy = len([*takewhile(lambda row: not any(map(is_number, row)), source.sample[:3])])
        if wordy >= rows:
            subheader = option("subheader", wordy + (source.file.subheader or 0))
            advice.append(f"If the header goes on there, with units or types, give {subheader}.")
        elif rows == 1 and not re.search(r"\d\.\d", text):
            advice.append(
                f"If that row holds the column names, give {option('header', line)} and use those."
            )
        return advice

    def _refuse(self, text: str, line: int, problem: str) -> NoReturn:
        column = shown(self._source.field(self._slot).name)
        raise InputError(f"{shown(text)} in column {column}, {self._source.place(line)}, {problem}")


def _mark_of(cell: Any) -> str | None:
    amount = amount_in(cell) if type(cell) is str else None
    return mark_shown(amount.number if amount else cell)
