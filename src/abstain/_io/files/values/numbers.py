"""Turn a column's texts into float64, refusing what could be read in two ways."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any

from abstain._errors import listed
from abstain._goals.expression import Field
from abstain._io.arrays import ranking_advice
from abstain._io.files.formats.source import Source
from abstain._io.files.options import option
from abstain._io.files.values.cells import (
    MISSING,
    is_number,
    is_word,
    mark_shown,
    narrow,
    number_in,
    text_of,
)
from abstain._io.nested import alone, parts_of

_OTHER = {".": ",", ",": "."}
_CODE = re.compile(r"#.{1,20}|[^\d\n]{1,40}")
"""What may stand for a missing value. Text with a digit, such as <3, says something of one."""

_CODES = (
    "AED ARS AUD BDT BGN BRL BTC CAD CHF CLP CNY COP CZK DKK EGP EUR GBP GHS HKD HUF IDR ILS INR "
    "ISK JPY KES KRW KWD KZT LKR MAD MXN MYR NGN NOK NZD PEN PHP PKR PLN QAR RMB RON RSD RUB SAR "
    "SEK SGD THB TRY TWD TZS UAH UGX USD VND XAF XOF ZAR"
)
_CURRENCY = (
    r"(?>[A-Z]{0,3}[$\xa2-\xa5\u0e3f\u20a0-\u20bf\uffe0\uffe1\uffe5\uffe6]"
    rf"|(?i:{_CODES.replace(' ', '|')})|(?:kr|Fr|Rs|Rp|zł|Kč|Ft|lei)\.?|[円元원])"
)
_AMOUNT = re.compile(
    rf"(?P<a>[-+( ]*+)(?P<before>{_CURRENCY})?(?P<b>[-+( ]*+)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?(?: ?%)?)"
    rf"(?P<c>[) ]*+)(?P<after>{_CURRENCY})?(?P<d>[) ]*+)"
)
_SIGNS = {"#": "", "+#": "", "-#": "-", "(#)": "-"}


def amount_in(cell: Any) -> tuple[str, str | None] | None:
    """A cell's signed number in its own notation, and its currency if it has one.

    >>> amount_in("($1,200.50)"), amount_in("0,5"), amount_in("(-5)")
    (('-1,200.50', '$'), ('0,5', None), None)
    """
    text = narrow(text_of(cell)).strip()
    if is_number(text):
        return text, None
    found = _AMOUNT.fullmatch(text) if len(text) <= 80 else None
    if found is None or not is_number(found["digits"]):
        return None
    sign = _SIGNS.get(f"{found['a']}{found['b']}#{found['c']}{found['d']}".replace(" ", ""))
    currency = found["before"] or found["after"]
    if sign is None or (found["before"] and found["after"]) or (currency and "%" in text):
        return None
    return sign + found["digits"], currency and currency.upper().rstrip(".")


class BadCellError(Exception):
    """What is wrong with a cell, as the end of a sentence that names it and its place."""


class Notation:
    """How one column writes its numbers: one decimal mark, one scale and one currency.

    The mark is the user's, else the first that the column's `sample` proves, else the one that the
    file's first rows agree on. `missing` has the texts that the user declared missing.
    """

    def __init__(
        self, source: Source, field: Field, sample: Sequence[Any], missing: Sequence[str]
    ) -> None:
        self._source, self._field, self._sample = source, field, sample
        self._missing = MISSING | {text.strip().lower() for text in missing}
        self._codes = {number_in(text, ".") for text in missing} - {None}
        amounts = [*filter(None, (amount_in(cell) for cell in sample if type(cell) is str))]
        self._proven = next(filter(None, (mark_shown(number) for number, _ in amounts)), None)
        usual = "," if source.decimal_marks == {","} else "."
        self.mark = source.file.decimal or self._proven or usual
        self._currency = next((currency for _, currency in amounts if currency), None)
        self._has_percentages = any("%" in number for number, _ in amounts)
        plain = (number_in(number, self.mark) or 0 for number, _ in amounts if "%" not in number)
        self._is_above_one = any(abs(x) > 1 and x not in self._codes for x in plain)

    def sql(self, text: str, read: str) -> str:
        """SQL for the number in `text`. DuckDB casts a plain one, and `read` gives any other."""
        # DuckDB alone would take 1_000, nan(1) and +-1.
        odd = ["_", "a", "A", "+-", *(["."] if self.mark == "," else [])]
        is_odd = " OR ".join(f"contains({text}, '{each}')" for each in odd)
        digits = f"replace({text}, ',', '.')" if self.mark == "," else text
        value = f"TRY_CAST({digits} AS DOUBLE)"
        if self._has_percentages:
            is_odd += f" OR abs({value}) > 1"
        is_odd += "".join(f" OR {value} = '{code}'::DOUBLE" for code in self._codes)
        other = f"CASE WHEN {text} NOT IN ('', 'NA', 'NaN', 'nan') THEN {read} END"
        return f"coalesce(CASE WHEN NOT ({is_odd}) THEN {value} END, {other})"

    def read(self, cell: Any) -> float | None:
        """The number in a cell, or `None` if it is missing."""
        text = text_of(cell).strip()
        if text.lower() in self._missing:
            return None
        amount = amount_in(text)
        if amount is None:
            inner = alone(text)
            if isinstance(inner, list | dict) or inner == text:
                raise BadCellError(self._what_else(text))
            if type(inner) is float:
                return None if math.isnan(inner) or inner in self._codes else inner
            return self.read(inner)
        number, currency = amount
        self._currency = self._currency or currency
        if currency not in (None, self._currency):
            raise BadCellError(
                f"is not in {self._currency}, as the amounts above it are. Convert them all to "
                "one currency, written in one way."
            )
        value = self._value(number)
        if value in self._codes:
            return None
        is_unclear = self._has_percentages and abs(value) > 1
        if "%" in number:
            is_unclear = self._is_above_one and not self._has_percentages
        if is_unclear:
            raise BadCellError(
                "leaves the scale unclear: the column mixes percentages with bare numbers above "
                "1. Write them all with a percent sign, or all without."
            )
        return value

    def _value(self, number: str) -> float:
        mark, other_mark = self.mark, _OTHER[self.mark]
        value = number_in(number, mark)
        if value is None:
            advice = f"Correct it, or give {option('decimal', other_mark)}."
            if self._proven == mark:
                advice = "Write the whole column with one decimal mark."
            called = "point" if mark == "." else "comma"
            raise BadCellError(f"does not fit the column's decimal {called}. {advice}")
        if other_mark in number and not self._source.file.decimal:
            other = number_in(number, other_mark)
            if other not in (None, value):
                raise BadCellError(
                    f"could be {value:.15g} or {other:.15g}. Name the decimal mark with "
                    f"--decimal '.' or {option('decimal', ',')}."
                )
        return value

    def _what_else(self, text: str) -> str:
        """What is wrong with a cell that is no number, and only such advice as can help."""
        column, steps = self._field.column, self._field.steps
        parts = parts_of(column, [text])
        if parts:
            names = [Field(column, steps + part.steps).name for part in parts]
            return f"has several parts. Name the one to read, from {listed(names)}."
        if text.startswith("[") and "..." in text:
            return "is a list that was printed with elements left out. Save it in full."
        if text.lower() in ("true", "false", "yes", "no"):
            return "is not a number. Write a score with two values as 1 and 0."
        if text == column:
            return "is not a number. The header seems to be repeated there: delete that row."
        return f"is not a number. {self._advice(text)}"

    def _advice(self, text: str) -> str:
        source, advice = self._source, []
        cells = [text_of(alone(cell)).strip() for cell in self._sample]
        words = [
            cell for cell in cells if cell.lower() not in self._missing and not amount_in(cell)
        ]
        codes = [*dict.fromkeys([text, *words])]
        has_numbers = any(map(amount_in, cells))
        has_amounts = [any(map(amount_in, row)) for row in source.sample[:4]]
        wordy = has_amounts.index(True) if True in has_amounts else 0
        is_above = source.header_line and has_numbers and text in cells[:wordy]
        if is_above and not re.match(r"[<>\u2264\u2265~]=? ?[-.\d]", text):
            subheader = option("subheader", wordy + (source.file.subheader or 0))
            advice.append(f"If the header goes on there, with units or types, give {subheader}.")
            pairs = zip(source.sample[0], source.sample[-1], strict=True)
            if len({first for first, last in pairs if is_word(first) and is_number(last)}) > 1:
                return advice[0]
        if (has_numbers or not words) and len(codes) <= 3 and all(map(_CODE.fullmatch, codes)):
            flags = " ".join(f"--missing {code!r}" for code in codes)
            advice.append(
                f"If it stands for a missing value, give {flags} (in Python, File(..., "
                f"missing={codes[0] if len(codes) == 1 else codes!r}))."
            )
        if not has_numbers and not self._field.steps:
            advice.append(ranking_advice(self._field.column, words))
        usual = "Write a number in each row, since the rule compares it with thresholds."
        return " ".join(advice).strip() or usual
