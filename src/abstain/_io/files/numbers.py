"""Turn a column of cells into float64, refusing what could be read in two ways."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np

from abstain._errors import InputError, shown
from abstain._io.files.cells import MISSING, Numeral, mark_shown, number_in, text_of
from abstain._io.files.options import option
from abstain._io.files.source import Source
from abstain._types import Floats

_OTHER = {".": ",", ",": "."}
_CALLED = {".": "point", ",": "comma"}


class NumberColumn:
    """Parses one column, batch after batch, and holds it to one notation.

    `mark` is the decimal mark: the user's, else the first that the column's first rows prove,
    else the one that the rest of those rows agree on, else the first to turn up.
    """

    def __init__(self, source: Source, index: int) -> None:
        self._source, self._index = source, index
        self._declared = {text.strip().lower() for text in source.file.missing or ()}
        self._codes = [
            code for text in self._declared if (code := number_in(text, ".")) is not None
        ]
        proven = (mark_shown(row[index]) for row in source.sample)
        self.mark = source.file.decimal or next(filter(None, proven), None) or source.decimal_mark
        self._percent = self._above_one = False

    def parse(self, cells: Sequence[Any], lines: Sequence[int]) -> Floats:
        """The numbers in `cells`, with NaN where one is missing."""
        values = self._plain(cells)
        if values is None:
            values = np.fromiter(map(self._one, cells, lines), np.float64, len(cells))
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
        text = text_of(cell).strip()
        if text.lower() in MISSING or text.lower() in self._declared:
            return math.nan
        mark = self.mark or mark_shown(text) or "."
        value, other = number_in(text, mark), number_in(text, _OTHER[mark])
        if value is None:
            self._refuse_text(text, line, mark if other is not None else None)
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

    def _refuse_text(self, text: str, line: int, mark: str | None) -> NoReturn:
        if mark is not None:
            self._refuse(
                text,
                line,
                f"does not fit the decimal {_CALLED[mark]} that the column is read with. "
                f"Correct it, or give {option('decimal', _OTHER[mark])}.",
            )
        advice = f"If it stands for a missing value, give {option('missing', text[:40])}."
        if text.lower() in ("true", "false", "yes", "no"):
            advice = "Write a score with two values as 1 and 0."
        elif text == self._source.columns[self._index]:
            advice = "The header seems to be repeated there: delete that row."
        elif self._source.header_line and line == self._source.first_line:
            advice += f" If that row holds the column names, give {option('header', line)}."
        self._refuse(text, line, f"is not a number. {advice}")

    def _refuse(self, text: str, line: int, problem: str) -> NoReturn:
        column = shown(self._source.columns[self._index])
        raise InputError(f"{shown(text)} in column {column}, {self._source.place(line)}, {problem}")
