"""How the dialects of SQL differ. Most fields are templates for `str.format`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """One engine's words.

    Attributes:
        quote: The mark around a name.
        escapes: What a text needs replaced between its quotes.
        in_hex: A text from its bytes, where a setting changes what a backslash does.
        double: A value as a double.
        literal: The double that some `digits` spell, which are also given in `scientific` form.
        infinity: Positive infinity, or what stands in for it.
        without_nan: A double, with NULL in place of NaN.
        text: A value as text.
        trimmed: A text without the spaces around it, but with any other white space.
        binary: A text that equals only the very same text, whatever its collation.
        matches: Whether the whole of a `text` matches a regular expression, `pattern`.
        moment: The microseconds from 1970 to the date or time in a `column`, in UTC unless it has
            a zone. It is also given the column's `text`, and whether that `is_moment`.
        element: The element of a `list` at `index` from 0, or `place` from 1; NULL beyond its end.
        member: The field of a `record`, by its quoted `name` or its `key` as text.
        record: Some `fields` under a `name`, for a `body` to read. Without it, they are repeated.
    """

    quote: str = '"'
    escapes: Mapping[str, str] = field(default_factory=lambda: {"'": "''"})
    in_hex: str = ""
    double: str = "CAST({} AS DOUBLE)"
    literal: str = "{scientific}"
    infinity: str = "CAST('Infinity' AS DOUBLE)"
    without_nan: str = "NULLIF({0}, CAST('NaN' AS DOUBLE))"
    text: str = "CAST({} AS VARCHAR)"
    trimmed: str = "TRIM({})"
    binary: str = "{}"
    matches: str = ""
    moment: str
    element: str = ""
    member: str = ""
    record: str = ""


# Parquet's statistics omit NaN, and on their word DuckDB drops `= 'NaN'` and a plain `isnan`.
# It does not carry them through `nextafter`.
IS_NAN_IN_DUCKDB = "isnan(nextafter({0}, 0))"
_SUBQUERY = "(SELECT {body}\nFROM (SELECT\n{fields}) AS {name})"
_HAS_ZONE = "':.*[-+Z]'"

DIALECTS = {
    "bigquery": Dialect(
        quote="`",
        escapes={"\\": "\\\\", "'": "\\'", "`": "\\`", "\n": "\\n", "\r": "\\r"},
        double="CAST({} AS FLOAT64)",
        infinity="CAST('inf' AS FLOAT64)",
        without_nan="IF(IS_NAN({0}), NULL, {0})",
        text="CAST({} AS STRING)",
        trimmed="TRIM({}, ' ')",
        binary="COLLATE({}, '')",
        matches="REGEXP_CONTAINS(COLLATE({text}, ''), '^({pattern})$')",
        moment="IF({is_moment}, UNIX_MICROS(SAFE_CAST({text} AS TIMESTAMP)), NULL)",
        element="{list}[SAFE_OFFSET({index})]",
        member="({record}).{name}",
        record=_SUBQUERY,
    ),
    "duckdb": Dialect(
        without_nan=f"CASE WHEN NOT {IS_NAN_IN_DUCKDB} THEN {{0}} END",
        trimmed="TRIM({}, ' ')",
        binary='({} COLLATE "binary")',
        matches="regexp_full_match({text}, '{pattern}')",
        moment="CASE WHEN NOT {is_moment} THEN NULL "
        f"WHEN regexp_matches({{text}}, {_HAS_ZONE}) "
        "THEN epoch_us(TRY_CAST({text} AS TIMESTAMPTZ)) "
        "ELSE epoch_us(TRY_CAST({text} AS TIMESTAMP)) END",
        record="list_transform([struct_pack(\n{fields})], lambda {name}:\n{body})[1]",
    ),
    "mysql": Dialect(
        quote="`",
        in_hex="_utf8mb4 X'{}'",
        infinity="1e300",  # it has none, and fails a query on any overflow
        without_nan="{}",
        text="CAST({} AS CHAR CHARACTER SET utf8mb4)",
        binary="CAST({} AS BINARY)",
        matches="{text} REGEXP '(?s-i)^({pattern})(?!.)'",
        moment="CASE WHEN {is_moment} THEN TIMESTAMPDIFF(MICROSECOND, '1970-01-01', CONVERT_TZ("
        "REGEXP_SUBSTR({text}, '^.{{10}}[ T0-9:.]{{0,16}}'), "
        "REGEXP_SUBSTR(CONCAT(SUBSTR({text}, 20), ':00+00:00'), '[-+]..:..'), '+00:00')) END",
    ),
    "postgresql": Dialect(
        double="CAST({} AS DOUBLE PRECISION)",
        literal="'{digits}'::float8",
        infinity="'Infinity'::float8",
        without_nan="NULLIF({0}, 'NaN'::float8)",
        text="CAST({} AS TEXT)",
        binary='({} COLLATE "C")',
        matches="{text} COLLATE \"C\" ~ '^({pattern})$'",
        moment="CASE WHEN {is_moment} THEN CAST(round(1000000 * extract(epoch FROM CAST({text} || "
        f"CASE WHEN {{text}} COLLATE \"C\" ~ {_HAS_ZONE} THEN '' ELSE ' Z' END "
        "AS TIMESTAMPTZ))) AS float8) END",
        # Without the offset, the planner would put each field back wherever it is read.
        record="(SELECT {body}\nFROM (SELECT\n{fields} OFFSET 0) AS {name})",
    ),
    "snowflake": Dialect(
        escapes={"\\": "\\\\", "'": "''"},
        literal="CAST('{digits}' AS DOUBLE)",
        infinity="CAST('inf' AS DOUBLE)",
        binary="COLLATE({}, 'utf8')",
        matches="REGEXP_LIKE(COLLATE({text}, ''), '{pattern}')",
        moment="CASE WHEN TYPEOF(TO_VARIANT({column})) IN ('TIMESTAMP_TZ', 'TIMESTAMP_LTZ') "
        f"OR {{is_moment}} AND REGEXP_INSTR(COLLATE({{text}}, ''), {_HAS_ZONE}) > 0 "
        "THEN DATE_PART(EPOCH_MICROSECOND, TO_TIMESTAMP_TZ(TO_VARIANT({column}))) "
        "WHEN TYPEOF(TO_VARIANT({column})) IN ('DATE', 'TIMESTAMP_NTZ') OR {is_moment} "
        "THEN DATE_PART(EPOCH_MICROSECOND, TO_TIMESTAMP_NTZ(TO_VARIANT({column}))) END",
        element="GET({list}, {index})",
        member="GET({record}, {key})",
    ),
    "spark": Dialect(
        quote="`",
        in_hex="CAST(X'{}' AS STRING)",
        literal="{digits}D",
        text="CAST({} AS STRING)",
        matches="{text} RLIKE '(?s)^({pattern})(?!.)'",
        moment="CASE WHEN typeof({column}) = 'timestamp' "
        "THEN unix_micros(try_cast({column} AS TIMESTAMP)) "
        "WHEN {is_moment} THEN unix_micros(try_cast("
        f"CASE WHEN {{text}} RLIKE {_HAS_ZONE} THEN {{text}} "
        "WHEN length({text}) = 10 THEN {text} || ' 00:00:00Z' "
        "ELSE {text} || 'Z' END AS TIMESTAMP)) END",
        element="get({list}, {index})",
        member="({record}).{name}",
        record="transform(array(struct(\n{fields})), {name} ->\n{body})[0]",
    ),
    "sqlite": Dialect(
        quote="`",  # it reads an unknown "name" as a string, and would abstain on every row
        # A cast alone would turn an empty cell or a word into 0.
        double="CASE WHEN {0} = CAST({0} AS NUMERIC) THEN CAST({0} AS REAL) END",
        infinity="9e999",
        without_nan="{}",
        text="CAST({} AS TEXT)",
        binary="({} COLLATE BINARY)",
        moment="CASE WHEN {is_moment} THEN 1000000 * strftime('%s', "
        "{text} || CASE WHEN {text} GLOB '*:*[-+]??' THEN ':00' ELSE '' END) + "
        "round(1000000 * CAST('0' || substr({text}, 20, 7) AS REAL)) END",
        record=_SUBQUERY,
    ),
    "trino": Dialect(
        infinity="infinity()",
        without_nan="IF(is_nan({0}), NULL, {0})",
        trimmed="TRIM({}, ' ')",
        matches="regexp_like({text}, '\\A({pattern})\\z')",
        moment="CASE WHEN {is_moment} OR typeof({column}) LIKE 'timestamp%' "
        "THEN round(1e6 * to_unixtime(TRY_CAST(regexp_replace({text}, '^(.{{10}})T', '$1 ') || "
        "IF(regexp_like({text}, ':.*[-+A-Z]'), '', ' UTC') AS TIMESTAMP(6) WITH TIME ZONE))) END",
        element="element_at({list}, {place})",
        member="({record}).{name}",
    ),
}
