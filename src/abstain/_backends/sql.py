"""A rule as an SQL expression that gives the same action as `decide` on every row.

Columns are cast to double precision and NaN becomes NULL, because most engines order NaN above
every number. Thresholds are written so that each engine reads the very same float.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from abstain._backends.dialects import DIALECTS, IS_NAN_IN_DUCKDB
from abstain._backends.ops import ABSTAIN, Ops
from abstain._backends.texts import MOMENT, NUMBER
from abstain._errors import InputError, shown, unknown
from abstain._goals import checks
from abstain._goals.expression import Field

_OR, _AND, _COMPARE, _SUM, _PRODUCT, _ATOM = range(6)
_SQLITE_SPELLS = {  # it has no regular expressions
    NUMBER: "{text} = CAST({text} AS NUMERIC) AND ltrim({text}, '-') GLOB '[0-9]*' "
    "AND ltrim({text}, '-') NOT GLOB '0[0-9]*' AND {text} GLOB '*[0-9]'",
    MOMENT: "({text} GLOB '[1-9]???-??-??' OR {text} GLOB '[1-9]???-??-??[ T]??:??:??*')",
}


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
        self.dialect, self.words, self.compact = dialect, DIALECTS[dialect], compact
        self.labels = [checks.label("A label", label) for label in labels]
        kinds = {float if type(label) is int else type(label) for label in labels}
        if len(kinds) > 1 and dialect != "sqlite":
            raise InputError(f"One SQL column cannot hold the labels {shown(tuple(labels))}.")

    def column(self, name: str) -> Sql:
        """A column as a double that is NULL where it is missing."""
        return self._number(identifier(name, self.dialect))

    def cost(self, name: str) -> Sql:
        """Like `column`, but a boolean counts as 1 or 0, which in PostgreSQL takes a subquery."""
        if self.dialect != "postgresql" or self.compact:
            return self.field(Field(name))
        return self.column(name)

    def text(self, value: Any) -> Sql:
        """A text, or a label of any type, as text."""
        if isinstance(value, str):
            return Sql(self, self._string(value))
        return Sql(self, self.words.text.format(value))

    def binary(self, text: Sql | str) -> Sql:
        """SQL for a text, which now equals only the very same text."""
        return Sql(self, self.words.binary.format(text))

    def same(self, left: Any, right: Any, are_texts: bool) -> Any:
        if are_texts:
            return self.binary(left) == self.binary(right)
        # A collation may call two texts equal. Only numbers and times have several spellings.
        one, other = self.text(left), self.text(right)
        is_no_text = self.spells(one, NUMBER) | self.spells(other, NUMBER)
        is_no_text |= self.spells(one, MOMENT)
        return (left == right) & (self.same(one, other, True) | is_no_text)

    def unless_undefined(self, sign: str, operands: Sequence[Any], result: Any) -> Any:
        """In MySQL a large number stands in for infinity, and would cancel itself."""
        unbounded = [str(each) for each in operands if self.words.infinity in str(each)]
        if self.dialect != "mysql" or len(unbounded) < (1 if sign == "*" else 2):
            return result
        values = ", ".join(unbounded)
        sizes = ", ".join(f"ABS({self.lift(each)})" for each in operands)
        is_undefined = {
            "+": f"GREATEST({values}) > 1e250 AND LEAST({values}) < -1e250",
            "*": f"GREATEST({sizes}) > 1e250 AND LEAST({sizes}) = 0",
            "/": f"LEAST({sizes}) > 1e250",
        }[sign]
        return self.case([(is_undefined, math.nan)], result)

    def spells(self, text: Sql, pattern: str) -> Sql:
        """Whether a text is a `NUMBER`, or a `MOMENT`."""
        template = self.words.matches or _SQLITE_SPELLS[pattern]
        return Sql(self, template.format(text=text, pattern=pattern), _AND)

    def lower(self, text: Sql) -> Sql:
        if self.dialect == "sqlite":
            raise InputError("SQLite lowers only ASCII letters. Store the columns in lower case.")
        return Sql(self, f"LOWER({text})")

    def is_among(self, name: str, words: Sequence[str]) -> Sql:
        """Whether a column of any type spells one of the words, in any case of letters."""
        text = self.binary(f"LOWER(TRIM({self.text(self.label(Field(name)))}))")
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

    def category(self, field: Field) -> str:
        """A column of segments, as `Category` holds it."""
        return str(self.label(field))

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
        if self.dialect not in ("sqlite", "postgresql"):
            raise InputError(
                f"The {self.dialect} dialect cannot take the {name} of the list "
                f"{shown(whole.name)}. Compute it as a column, and name that as the score."
            )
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
        if steps and self.dialect in ("sqlite", "mysql"):
            if any(isinstance(step, str) and '"' in step for step in steps):
                raise InputError(
                    f"No {self.dialect} query can name {shown(field.name)}. Rename the field."
                )
            path = "".join(f"[{s}]" if isinstance(s, int) else f'."{s}"' for s in steps)
            part = f"json_extract(NULLIF({sql}, ''), {self._string('$' + path)})"
            if self.dialect == "sqlite":
                return part
            return self._counted(f"NULLIF(json_unquote({part}), 'null')")
        for at, step in enumerate(steps):
            if self.words.element and isinstance(step, int):
                sql = self.words.element.format(list=sql, index=step, place=step + 1)
            elif self.words.member and isinstance(step, str):
                name = identifier(step, self.dialect)
                sql = self.words.member.format(record=sql, name=name, key=self._string(step))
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
        """It has no cast from a boolean to a double, and a setting can round a float's text.

        So floats are taken out of a record, whose type is checked only if that branch is run.
        """
        if field.steps:
            return self._from_text(self._postgresql_part(field))
        column = identifier(field.column, self.dialect)
        floats = " ".join(
            f"WHEN '{kind}'::regtype THEN "
            f"(SELECT bits.x FROM unnest(ARRAY[ROW({column})]) AS bits(x {kind}))"
            for kind in ("float8", "float4")
        )
        others = self._from_text(f"CAST({column} AS TEXT)")
        return f"CASE pg_typeof(COALESCE({column}, NULL)) {floats} ELSE {others} END"

    def _from_text(self, text: str) -> str:
        return self.words.double.format(self._counted(text))

    def _counted(self, text: str) -> str:
        return f"replace(replace({text}, 'true', '1'), 'false', '0')"

    def _number(self, sql: str) -> Sql:
        return self.without_nan(self.double(sql))

    def double(self, sql: str) -> str:
        """A value of any numeric type as the nearest double."""
        return self.words.double.format(sql)

    def array(self, numbers: Iterable[float | None]) -> str:
        """Numbers as one constant of PostgreSQL."""
        items = ("NULL" if each is None else repr(float(each)) for each in numbers)
        return f"'{{{','.join(items).replace('inf', 'Infinity')}}}'::float8[]"

    def without_nan(self, double: str) -> Sql:
        """A double, with NULL in place of NaN."""
        return Sql(self, self.words.without_nan.format(double))

    def lift(self, value: Any) -> Sql:
        """A number as SQL, or SQL as it is."""
        if isinstance(value, Sql):
            return value
        number = float(value)
        if math.isnan(number):
            return Sql(self, "NULL")
        if math.isinf(number):
            return Sql(self, self.words.infinity if number > 0 else f"(-{self.words.infinity})")
        if self.dialect == "sqlite":
            return Sql(self, _sqlite_float(number))
        digits = repr(number)
        scientific = digits if "e" in digits else f"{digits}e0"  # or it would be a decimal
        return Sql(self, self.words.literal.format(digits=digits, scientific=scientific))

    def let(
        self, name: str, values: Mapping[str, Any], body: Callable[[Mapping[str, Any]], Any]
    ) -> Sql:
        if not (self.compact and self.words.record):
            return self.lift(body(values))
        keys = {key: identifier(key, self.dialect) for key in values}
        read, written = "{name}.{key}", "{value} AS {key}"
        if self.dialect == "duckdb":  # there a table or a column of that name would win
            read, written = "{name}[{text}]", "{key} := {value}"
        fields = [written.format(key=keys[k], value=self.lift(v)) for k, v in values.items()]
        reads = {k: read.format(name=name, key=keys[k], text=self._string(k)) for k in values}
        result = body({key: Sql(self, text) for key, text in reads.items()})
        record = self.words.record.format(name=name, fields=",\n".join(fields), body=result)
        return Sql(self, record)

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
        has_nan = isinstance(value, Sql) and self.words.without_nan != "{}"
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

    def _string(self, text: str) -> str:
        _check_text(text)
        # Spark expands ${...} before it parses, and MySQL reads in the connection's encoding.
        is_plain = not any(mark in text for mark in ("\\", "'", "${"))
        is_plain &= text.isascii() or self.dialect != "mysql"
        if self.words.in_hex and not is_plain:
            return self.words.in_hex.format(text.encode().hex())
        quoted = f"'{text.translate(str.maketrans(dict(self.words.escapes)))}'"
        if self.dialect == "postgresql" and "\\" in text:  # whatever standard_conforming_strings is
            return "E" + quoted.replace("\\", "\\\\")
        return quoted


def is_nan_in_duckdb(double: str) -> str:
    """Whether a double is NaN, in a form that DuckDB does not optimise away."""
    return IS_NAN_IN_DUCKDB.format(double)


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
    words = DIALECTS[dialect]
    escapes = words.escapes if words.quote in words.escapes else {words.quote: words.quote * 2}
    return words.quote + name.translate(str.maketrans(dict(escapes))) + words.quote


def _check_text(text: str) -> None:
    if "\0" in text or any("\ud800" <= character <= "\udfff" for character in text):
        raise InputError(f"SQL cannot hold the text {shown(text)}.")


def _sqlite_float(number: float) -> str:
    """SQLite can misread a decimal by one bit, so divide numbers that it reads exactly."""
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
