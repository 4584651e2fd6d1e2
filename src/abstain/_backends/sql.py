"""A rule as an SQL expression that gives the same action as `decide` on every row.

Columns are cast to double precision and NaN becomes NULL, because most engines order NaN above
every number. Thresholds are written so that each engine reads the very same float.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from abstain._backends.ops import ABSTAIN, Ops
from abstain._errors import InputError, shown, unknown
from abstain._goals import checks
from abstain._goals.expression import Field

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
    """Writes a rule in one dialect. Unless it is `compact`, it can define a generated column."""

    def __init__(self, dialect: str, labels: Sequence[Any], compact: bool = False) -> None:
        if dialect not in DIALECTS:
            raise unknown("SQL dialect", dialect, DIALECTS)
        self.dialect, self.compact = dialect, compact
        self.labels = [checks.label("A label", label) for label in labels]
        kinds = {float if type(label) is int else type(label) for label in labels}
        if len(kinds) > 1 and dialect != "sqlite":
            raise InputError(f"One SQL column cannot hold the labels {shown(tuple(labels))}.")

    def column(self, name: str) -> Sql:
        """A column as a double that is NULL where it is missing."""
        return self._number(identifier(name, self.dialect))

    def cost(self, name: str) -> Sql:
        """Like `column`, but a boolean counts as 1 or 0.

        A generated column in PostgreSQL cannot test a type, so a float of four bytes is there
        read by its digits, which moves it by less than its own precision.
        """
        if self.dialect != "postgresql" or self.compact:
            return self.field(Field(name))
        return self.without_nan(self._from_text(f"CAST({identifier(name, self.dialect)} AS TEXT)"))

    def text(self, value: Any) -> Sql:
        """A text, or a label of any type, as text."""
        if isinstance(value, str):
            return Sql(self, self._string(value))
        return Sql(self, f"CAST({value} AS {'STRING' if self.dialect == 'spark' else 'TEXT'})")

    def lower(self, text: Sql) -> Sql:
        if self.dialect == "sqlite":
            raise InputError("SQLite lowers only ASCII letters. Store the columns in lower case.")
        return Sql(self, f"LOWER({text})")

    def is_among(self, name: str, words: Sequence[str]) -> Sql:
        """Whether a column of any type spells one of the words, in any case of letters."""
        text = f"LOWER(TRIM({self.text(self.label(Field(name)))}))"
        # SQLite lowers only ASCII letters, as bytes do.
        forms = {f for w in words for f in (w.strip().lower(), w.strip().encode().lower().decode())}
        return Sql(self, f"{text} IN ({', '.join(map(self._string, sorted(forms)))})", _COMPARE)

    def field(self, field: Field) -> Sql:
        """Like `column`, for a part of one too. A boolean counts as 1 or 0."""
        if field.summary:
            whole = Field(field.column, field.steps[:-1])
            return self.defined(Sql(self, self._summary(field.summary.name, whole)))
        if self.dialect == "postgresql":
            return self.without_nan(self._postgresql_number(field))
        return self._number(self._part(field))

    def label(self, field: Field) -> Sql:
        """A column in its own type."""
        if field.steps:
            raise InputError(
                f"SQL compares labels in whole columns. Store {shown(field.name)} as a column."
            )
        return Sql(self, identifier(field.column, self.dialect))

    def _summary(self, name: str, whole: Field) -> str:
        """The min, max or mean of a list; NULL if it is empty or lacks an element."""
        if self.dialect == "duckdb":
            return summary_in_duckdb(name, self._part(whole, depth=1))
        if self.dialect == "spark":
            items = f"CAST({self._part(whole)} AS ARRAY<DOUBLE>)"
            is_full = f"size({items}) > 0 AND forall({items}, x -> x IS NOT NULL AND NOT isnan(x))"
            mean = f"aggregate({items}, 0D, (total, x) -> total + x) / size({items})"
            value = mean if name == "mean" else f"array_{name}({items})"
            return f"CASE WHEN {is_full} THEN {value} END"
        if self.dialect == "sqlite":  # json_each has columns that would hide the table's own
            rows = f"(SELECT NULLIF({self._part(whole)}, '') AS list), json_each(list)"
            item = self._number("value")
        else:
            items = f"CAST({self._postgresql_part(whole)} AS JSONB)"
            rows = f"jsonb_array_elements_text({items}) AS items(value)"
            item = self.without_nan(self._from_text("items.value"))
        function = "avg" if name == "mean" else name
        is_full = f"count({item}) = count(*)"
        return f"(SELECT CASE WHEN {is_full} THEN {function}({item}) END FROM {rows})"

    def _part(self, field: Field, depth: int = 0) -> str:
        """A part that is a number, or with `depth`, a list of them."""
        sql, steps = identifier(field.column, self.dialect), field.steps
        if steps and self.dialect == "sqlite":
            if any(isinstance(step, str) and '"' in step for step in steps):
                raise InputError(f"No sqlite query can name {shown(field.name)}. Rename the field.")
            path = "".join(f"[{s}]" if isinstance(s, int) else f'."{s}"' for s in steps)
            return f"json_extract(NULLIF({sql}, ''), {self._string('$' + path)})"
        for at, step in enumerate(steps):
            if self.dialect == "spark":
                is_key = isinstance(step, str)
                sql = (
                    f"({sql}).{identifier(str(step), 'spark')}" if is_key else f"get({sql}, {step})"
                )
            elif isinstance(step, str):
                sql = f"({sql})[{self._string(step)}]"
            else:
                # Uncast, an element of the text '[0.9, 0.1]' would be one character, and JSON would
                # count from 0.
                is_numeric = all(isinstance(later, int) for later in steps[at:])
                kind = "DOUBLE" + "[]" * (len(steps) - at + depth) if is_numeric else "JSON[]"
                sql = f"CAST({sql} AS {kind})[{step + 1}]"
        return sql

    def _postgresql_part(self, field: Field) -> str:
        """A part as text. PostgreSQL has no one way into arrays, rows and JSON."""
        column = identifier(field.column, self.dialect)
        text = f"NULLIF(to_jsonb({column}) #>> '{{}}', '')"
        if not field.steps:
            return text
        *keys, last = (str(s) if isinstance(s, int) else self._string(s) for s in field.steps)
        return " -> ".join([f"CAST({text} AS JSONB)", *keys]) + f" ->> {last}"

    def _postgresql_number(self, field: Field) -> str:
        """It has no cast from a boolean to a double."""
        column, steps = identifier(field.column, self.dialect), field.steps
        text = self._postgresql_part(field) if steps else f"CAST({column} AS TEXT)"
        double = self._from_text(text)
        # The digits of a float of four bytes give another double than its bits do.
        real = f"CASE WHEN pg_typeof({column}) = pg_typeof(CAST(0 AS REAL)) THEN {text} END"
        return double if steps else f"COALESCE({self._double(f'CAST({real} AS REAL)')}, {double})"

    def _from_text(self, text: str) -> str:
        return self._double(f"replace(replace({text}, 'true', '1'), 'false', '0')")

    def _number(self, sql: str) -> Sql:
        if self.dialect == "sqlite":  # a cast alone would turn an empty cell or a word into 0
            return Sql(
                self, f"CASE WHEN {sql} = CAST({sql} AS NUMERIC) THEN CAST({sql} AS REAL) END"
            )
        return self.without_nan(self._double(sql))

    def without_nan(self, double: str) -> Sql:
        """A double, with NULL in place of NaN."""
        if self.dialect == "duckdb":
            return Sql(self, f"CASE WHEN NOT {is_nan_in_duckdb(double)} THEN {double} END")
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
        text = repr(number)
        if self.dialect == "postgresql":
            return Sql(self, f"'{text.replace('inf', 'Infinity')}'::float8")
        if math.isinf(number):
            return Sql(self, self._double(f"'{text.replace('inf', 'Infinity')}'"))
        # Without its suffix, a number with a point would be a decimal.
        if self.dialect == "spark":
            return Sql(self, f"{text}D")
        return Sql(self, text if "e" in text else f"{text}e0")

    def let(
        self, name: str, values: Mapping[str, Any], body: Callable[[Mapping[str, Any]], Any]
    ) -> Sql:
        if not self.compact:  # a generated column allows no subquery and no lambda
            return self.lift(body(values))
        texts = {key: self.lift(value).text for key, value in values.items()}
        if self.dialect == "duckdb":
            result = body({key: Sql(self, f"{name}[{self._string(key)}]") for key in values})
            record = ",\n".join(f"{self._string(key)}: {text}" for key, text in texts.items())
            return Sql(self, f"list_transform([{{\n{record}}}], lambda {name}:\n{result})[1]")
        keys = {key: identifier(key, self.dialect) for key in values}
        result = body({key: Sql(self, f"{name}.{keys[key]}") for key in values})
        record = ",\n".join(f"{text} AS {keys[key]}" for key, text in texts.items())
        if self.dialect == "spark":
            return Sql(self, f"transform(array(struct(\n{record})), {name} ->\n{result})[0]")
        return Sql(self, f"(SELECT {result}\nFROM (SELECT\n{record}) AS {name})")

    def answer(self, action: int) -> Sql:
        if action == ABSTAIN:
            return self._abstention
        label = self.labels[action]
        if isinstance(label, bool):
            return Sql(self, str(int(label)) if self.dialect == "sqlite" else str(label).upper())
        if isinstance(label, str):
            return Sql(self, self._string(label))
        return self.lift(label) if isinstance(label, float) else Sql(self, str(label))

    @cached_property
    def _abstention(self) -> Sql:
        """NULL in the labels' type. A bare one has no type, and Spark cannot store it."""
        return Sql(self, f"CASE WHEN 1 = 0 THEN {self.answer(0)} END")

    def missing(self, value: Any) -> Sql:
        return Sql(self, f"{self.lift(value).within(_SUM)} IS NULL", _COMPARE)

    def log(self, value: Any) -> Sql:
        return Sql(self, f"LN({self.lift(value)})")

    def exp(self, value: Any) -> Sql:
        return Sql(self, f"EXP({self.lift(value)})")

    def defined(self, value: Any) -> Sql:
        has_nan = isinstance(value, Sql) and self.dialect != "sqlite"
        return self.without_nan(value.text) if has_nan else self.lift(value)

    def _case(self, branches: Sequence[tuple[Any, Any]], otherwise: Any) -> Sql:
        outcomes = [*(then for _, then in branches), otherwise]
        if all(outcome is self._abstention for outcome in outcomes):
            return self._abstention
        *thens, rest = ("NULL" if o is self._abstention else self.lift(o).text for o in outcomes)
        whens = (
            f"WHEN {when} THEN {then}" for (when, _), then in zip(branches, thens, strict=True)
        )
        clauses = [*whens] if rest == "NULL" else [*whens, f"ELSE {rest}"]
        gap = "\n  " if len(branches) > 2 else " "
        return Sql(self, f"CASE{gap}{gap.join(clauses)} END")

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


def is_nan_in_duckdb(double: str) -> str:
    """Whether a double is NaN, in a form that DuckDB does not optimise away.

    Parquet's statistics omit NaN, and on their word DuckDB drops `= 'NaN'` and a plain `isnan`.
    It does not carry them through `nextafter`.
    """
    return f"isnan(nextafter({double}, 0))"


def summary_in_duckdb(name: str, items: str) -> str:
    """The min, max or mean of a list; NULL if it is empty or lacks an element."""
    items = f"CAST({items} AS DOUBLE[])"
    has_nan = is_nan_in_duckdb(f"list_max({items})")
    is_full = f"list_count({items}) = len({items}) AND NOT {has_nan}"
    return f"CASE WHEN {is_full} THEN list_aggregate({items}, '{name}') END"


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
    if 0 < places <= 18:
        digits = top * 10**places // bottom
        if abs(digits) < 2**53:
            return f"({digits}.0 / {10**places})"
    fraction, exponent = math.frexp(number)
    text, exponent = f"{int(fraction * 2**53)}.0", exponent - 53
    while exponent:
        step = min(abs(exponent), 62)
        text += f" {'*' if exponent > 0 else '/'} (1 << {step})"
        exponent -= step if exponent > 0 else -step
    return f"({text})"
