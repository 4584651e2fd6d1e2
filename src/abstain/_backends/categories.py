"""Choosing a value by a row's category, in an engine. Categories are compared as text."""

from __future__ import annotations

from collections.abc import Mapping
from functools import singledispatch
from typing import Any, NamedTuple

from abstain._backends.ops import Ops
from abstain._backends.sql import Sql, SqlOps


class Category(NamedTuple):
    """An engine's column of categories.

    Attributes:
        column: Its expression, in whatever type it has.
        labels: For a file that states no types, the label that each distinct cell is read as.
    """

    column: Any
    labels: Mapping[str, Any] | None = None


@singledispatch
def looked_up(ops: Ops, column: Any, table: Mapping[str, float], otherwise: float) -> Any:
    """The table's number for the text of each row's category. SQL also takes expressions."""
    raise NotImplementedError


@looked_up.register(SqlOps)
def _(ops: SqlOps, column: Any, table: Mapping[str, Any], otherwise: Any) -> Any:
    rest = ops.lift(otherwise)
    values = {text: ops.lift(value).text for text, value in table.items()}
    whens = [f"WHEN {ops._string(k)} THEN {v}" for k, v in values.items() if v != rest.text]
    text = ops.text(Sql(ops, str(column)))
    return Sql(ops, f"CASE {text} {' '.join(whens)} ELSE {rest} END") if whens else rest
