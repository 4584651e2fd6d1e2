"""Rules and queries as an engine's own expressions. An answer is the index of its label."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from abstain._backends.ops import Ops
from abstain._backends.sql import Sql, SqlOps, is_nan_in_duckdb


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


def labels_in_sql(action: str, labels: Sequence[Any], dialect: str) -> str:
    """The label at an action, or NULL for an abstention."""
    ops = SqlOps(dialect, labels)
    whens = " ".join(f"WHEN {at} THEN {ops.answer(at)}" for at in range(len(labels)))
    return f"CASE {action} {whens} END"
