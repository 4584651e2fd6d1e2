"""A rule as an SQL expression that gives the same action as `decide` on every row.

Columns are cast to double precision and NaN becomes NULL, because most engines order NaN above
every number. Thresholds are written so that each engine reads the very same float.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from abstain._backends.ops import ABSTAIN, Ops
from abstain._errors import InputError, shown, unknown
from abstain._goals import checks

DIALECTS = ("duckdb", "sqlite", "postgresql", "spark")

_OR, _AND, _COMPARE, _SUM, _PRODUCT, _ATOM = range(6)


def _operator(sign: str, binding: int, flipped: bool = False) -> Callable[[Sql, Any], Sql]:
    def apply(self: Sql, other: Any) -> Sql:
        if isinstance(other, bool):  # a comparison with an infinite bound, known in advance
            return self if other == (sign == "AND") else other  # type: ignore[return-value]
        left, right = (self.ops.lift(other), self) if flipped else (self, self.ops.lift(other))
        # Floats do not associate, so the right side keeps its brackets even at equal binding.
        return Sql(self.ops, f"{left.within(binding)} {sign} {right.within(binding + 1)}", binding)

    return apply


@dataclass(frozen=True, eq=False)
class Sql:
    """A piece of SQL that Python's operators build on."""

    ops: SqlOps
    text: str
    binding: int = _ATOM

    def __str__(self) -> str:
        return self.text

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"

    def __eq__(self, other: object) -> Sql:  # type: ignore[override]
        if other is self:
            return Sql(self.ops, f"{self.within(_SUM)} IS NOT NULL", _COMPARE)
        return _operator("=", _COMPARE)(self, other)

    def __neg__(self) -> Sql:
        return self * -1.0

    __array_ufunc__ = None
    __lt__, __le__ = _operator("<", _COMPARE), _operator("<=", _COMPARE)
    __gt__, __ge__ = _operator(">", _COMPARE), _operator(">=", _COMPARE)
    __and__, __rand__ = _operator("AND", _AND), _operator("AND", _AND, True)
    __or__, __ror__ = _operator("OR", _OR), _operator("OR", _OR, True)
    __add__, __radd__ = _operator("+", _SUM), _operator("+", _SUM, True)
    __sub__, __rsub__ = _operator("-", _SUM), _operator("-", _SUM, True)
    __mul__, __rmul__ = _operator("*", _PRODUCT), _operator("*", _PRODUCT, True)
    __truediv__, __rtruediv__ = _operator("/", _PRODUCT), _operator("/", _PRODUCT, True)


class SqlOps(Ops):
    """Writes a rule in one dialect."""

    def __init__(self, dialect: str, labels: Sequence[Any]) -> None:
        if dialect not in DIALECTS:
            raise unknown("SQL dialect", dialect, DIALECTS)
        self.dialect = dialect
        self.labels = [checks.label("A label", label) for label in labels]
        kinds = {float if type(label) is int else type(label) for label in labels}
        if len(kinds) > 1 and dialect != "sqlite":
            raise InputError(f"One SQL column cannot hold the labels {shown(tuple(labels))}.")

    def column(self, name: str) -> Sql:
        """A column as a double that is NULL where it is missing."""
        quoted = identifier(name, self.dialect)
        if self.dialect == "sqlite":  # a cast alone would turn an empty cell or a word into 0
            number = f"CAST({quoted} AS NUMERIC)"
            return Sql(self, f"CASE WHEN {quoted} = {number} THEN CAST({quoted} AS REAL) END")
        double = self._double(quoted)
        if self.dialect == "duckdb":
            # Parquet's statistics omit NaN, and on their word DuckDB drops `= 'NaN'` and a plain
            # isnan. It does not carry them through nextafter.
            return Sql(self, f"CASE WHEN NOT isnan(nextafter({double}, 0)) THEN {double} END")
        return Sql(self, f"NULLIF({double}, {self._double(repr('NaN'))})")

    def lift(self, value: Any) -> Sql:
        """A number as SQL, or SQL as it is."""
        if isinstance(value, Sql):
            return value
        number = float(value)
        if math.isnan(number):
            return Sql(self, "NULL")
        if self.dialect == "sqlite":
            return Sql(self, _sqlite_float(number))
        return Sql(self, self._double(repr(repr(number).replace("inf", "Infinity"))))

    def answer(self, action: int) -> Sql:
        if action == ABSTAIN:
            return Sql(self, "NULL")
        label = self.labels[action]
        if isinstance(label, bool):
            return Sql(self, str(int(label)) if self.dialect == "sqlite" else str(label).upper())
        if isinstance(label, str):
            return Sql(self, self._string(label))
        return self.lift(label) if isinstance(label, float) else Sql(self, str(label))

    def missing(self, value: Any) -> Sql:
        return Sql(self, f"{self.lift(value).within(_SUM)} IS NULL", _COMPARE)

    def log(self, value: Any) -> Sql:
        return Sql(self, f"LN({self.lift(value)})")

    def _case(self, branches: Sequence[tuple[Any, Any]], otherwise: Any) -> Sql:
        whens = " ".join(f"WHEN {when} THEN {self.lift(then)}" for when, then in branches)
        rest = self.lift(otherwise).text
        return Sql(self, f"CASE {whens}{'' if rest == 'NULL' else f' ELSE {rest}'} END")

    def _double(self, text: str) -> str:
        return f"CAST({text} AS DOUBLE{' PRECISION' if self.dialect == 'postgresql' else ''})"

    def _string(self, text: str) -> str:
        _check_text(text)
        if self.dialect == "spark":
            # Spark expands ${...} before it parses, and a setting changes what a backslash does.
            if any(mark in text for mark in ("\\", "'", "${")):
                return f"CAST(X'{text.encode().hex()}' AS STRING)"
            return f"'{text}'"
        quoted = "'" + text.replace("'", "''") + "'"
        if self.dialect == "postgresql" and "\\" in text:  # whatever standard_conforming_strings is
            return "E" + quoted.replace("\\", "\\\\")
        return quoted


def identifier(name: str, dialect: str) -> str:
    """A column's name, quoted."""
    _check_text(name)
    if not name or (dialect == "spark" and "${" in name):
        raise InputError(f"No {dialect} query can name the column {shown(name)}. Rename it.")
    # SQLite reads an unknown "name" as a string, which would silently abstain on every row.
    quote = "`" if dialect in ("spark", "sqlite") else '"'
    return quote + name.replace(quote, quote * 2) + quote


def _check_text(text: str) -> None:
    if "\0" in text or any("\ud800" <= character <= "\udfff" for character in text):
        raise InputError(f"SQL cannot hold the text {shown(text)}.")


def _sqlite_float(number: float) -> str:
    """SQLite can misread a decimal by one bit, so divide numbers that it reads exactly."""
    if math.isinf(number):
        return "9e999" if number > 0 else "(-9e999)"
    top, bottom = Decimal(repr(number)).as_integer_ratio()
    if bottom == 1 and abs(top) < 2**53:
        return f"{top}.0" if top >= 0 else f"({top}.0)"
    places = -int(Decimal(repr(number)).as_tuple().exponent)
    if 0 < places <= 18 and abs(digits := top * 10**places // bottom) < 2**53:
        return f"(CAST({digits} AS REAL) / {10**places})"
    fraction, exponent = math.frexp(number)
    text, exponent = f"CAST({int(fraction * 2**53)} AS REAL)", exponent - 53
    while exponent:
        step = min(abs(exponent), 62)
        text += f" {'*' if exponent > 0 else '/'} {2**step}"
        exponent -= step if exponent > 0 else -step
    return f"({text})"
