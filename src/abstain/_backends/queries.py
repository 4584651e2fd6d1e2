"""Rules and queries as an engine's own expressions. An answer is the index of its label."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from abstain._backends.categories import looked_up
from abstain._backends.ops import Ops
from abstain._backends.sql import Sql, SqlOps, is_nan_in_duckdb

_FEW_KEYS = 4


class QueryOps(Ops):
    """What a query on a `View` needs beyond what a rule does."""

    def answer(self, action: int) -> Any:
        return self.whole(action)

    @abstractmethod
    def column(self, name: str) -> Any:
        """A number column as a rule reads it: no comparison holds where it is missing."""

    @abstractmethod
    def bare(self, name: str) -> Any:
        """A column as it is, which is quicker. A comparison with NaN may come out either way."""

    def absent(self, name: str) -> Any:
        """Whether a number column is missing."""
        return self.missing(self.column(name))

    @abstractmethod
    def lift(self, value: Any) -> Any:
        """A number as an expression, or an expression as it is."""

    @abstractmethod
    def text(self, value: Any) -> Any:
        """A text, or a label of any type, as text."""

    def exact_text(self, value: Any) -> Any:
        """`text` that equals only the very same text, whatever the column's collation."""
        return self.text(value)

    @abstractmethod
    def whole(self, number: int) -> Any:
        """A small integer."""

    @abstractmethod
    def floor(self, value: Any) -> Any:
        """The integer at or below a value."""

    @abstractmethod
    def short(self, value: Any) -> Any:
        """A 16-bit integer. Some engines round and others truncate, but all keep the order."""

    def below(self, value: Any, size: int) -> Any:
        """A whole number from 0 to under `size`, as a key to group by."""
        return value

    @abstractmethod
    def among(self, name: str, labels: Sequence[Any]) -> Any:
        """Whether a column holds one of these labels, among which may be `None` and NaN."""


class DuckOps(SqlOps, QueryOps):
    """Builds SQL for DuckDB."""

    def __init__(self) -> None:
        super().__init__("duckdb", ())

    answer = QueryOps.answer

    def column(self, name: str) -> Sql:
        return self.without_nan(name)

    def absent(self, name: str) -> Sql:
        return Sql(self, f"({name} IS NULL OR {is_nan_in_duckdb(name)})")

    def bare(self, name: str) -> Sql:
        return Sql(self, name)

    def exact_text(self, value: Any) -> Sql:
        return self.binary(self.text(value))

    def whole(self, number: int) -> Sql:
        return Sql(self, f"CAST({number} AS SMALLINT)")

    def floor(self, value: Any) -> Sql:
        return Sql(self, f"FLOOR({value})")

    def short(self, value: Any) -> Sql:
        return Sql(self, f"CAST({value} AS SMALLINT)")

    def below(self, value: Any, size: int) -> Sql:
        """The remainder tells DuckDB that it can count into an array."""
        return Sql(self, f"CAST({value} AS UINTEGER) % CAST({size} AS UINTEGER)")

    def among(self, name: str, labels: Sequence[Any]) -> Sql:
        tests = [self._holds(name, label) for label in labels]
        return Sql(self, f"({' OR '.join(tests) or 'FALSE'})")

    def _holds(self, name: str, label: Any) -> str:
        if label is None:
            return f"{name} IS NULL"
        if label != label:
            return is_nan_in_duckdb(name)
        value = (
            self.lift(label) if isinstance(label, float) else SqlOps("duckdb", [label]).answer(0)
        )
        return f"{name} = {value}"


@looked_up.register(DuckOps)
def _(ops: DuckOps, key: Any, table: Mapping[Any, Any], otherwise: Any) -> Any:
    """A `CASE` tries each key in turn, whereas a list and an enum take one step."""
    by_case = looked_up.dispatch(SqlOps)
    if len(table) < _FEW_KEYS or any(isinstance(value, Sql) for value in table.values()):
        return by_case(ops, key, table, otherwise)
    if all(type(each) is int and 0 <= each < 10_000 for each in table):
        values = [table.get(at) for at in range(max(table) + 1)]
        place = f"TRY_CAST({key} AS USMALLINT)"
    elif all(isinstance(each, str) and each.isprintable() for each in table):
        values = [*table.values()]
        texts = ", ".join("'" + each.replace("'", "''") + "'" for each in table)
        place = f"enum_code(TRY_CAST({key} AS ENUM({texts})))"
    else:
        return by_case(ops, key, table, otherwise)
    listed = ", ".join("NULL" if value is None else str(ops.lift(value)) for value in values)
    return Sql(ops, f"COALESCE(([{listed}])[{place} + 1::BIGINT], {ops.lift(otherwise)})")


def labels_in_sql(action: str, labels: Sequence[Any], dialect: str) -> str:
    """The label at an action, or NULL for an abstention."""
    ops = SqlOps(dialect, labels)
    whens = " ".join(f"WHEN {at} THEN {ops.answer(at)}" for at in range(len(labels)))
    return f"CASE {action} {whens} END"
