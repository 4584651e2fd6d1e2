"""Adding a column of decisions to a frame."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from abstain._backends.categories import Category
from abstain._backends.dialects import DIALECTS
from abstain._backends.engines import ops_for
from abstain._errors import InputError, listed, shown
from abstain._io.frames import FrameTable
from abstain._rows.base import Cases
from abstain._rules.deciding.decisions import Decisions
from abstain._rules.deciding.lists import Lists
from abstain._rules.interface import Policy
from abstain._types import Array

if TYPE_CHECKING:
    from abstain._io.engines.lazy import LazyTable


def columns_of(frame: Any) -> Sequence[str]:
    """The columns of a frame in memory that can be given another."""
    if _library(frame) is None:
        raise InputError(f"assign takes a data frame, not {shown(frame)}.")
    return FrameTable(frame).columns


def with_column(frame: Any, name: str, values: Decisions | Array) -> Any:
    """A copy of a frame in memory with one more column."""
    library = _library(frame)
    column = _typed(values, library) if isinstance(values, Decisions) else values
    if library == "pandas":
        return frame.assign(**{name: column})
    if library == "polars":
        return frame.with_columns(**{name: column})
    if library == "pyarrow":
        import pyarrow

        return frame.append_column(name, pyarrow.array(column))
    return {**frame, name: column.tolist()}


def _typed(decisions: Decisions, library: str | None) -> Any:
    """Decisions as a library's own column, in their labels' type even if all are abstentions."""
    labels, is_lists = list(decisions._labels), isinstance(decisions, Lists)
    if library == "polars":
        import polars

        if is_lists:
            kind = polars.List(polars.Series(labels).dtype)
            return polars.Series(decisions.to_list(), dtype=kind)
        return polars.Series([*labels, None]).gather(decisions._actions)
    if library == "pyarrow":
        import pyarrow

        if is_lists:
            return pyarrow.array(decisions.to_list(), pyarrow.array([labels]).type)
        index = pyarrow.array(decisions._actions, mask=decisions.abstained)
        return pyarrow.array(labels).take(index)
    if library == "pandas" and not is_lists:
        import pandas

        return pandas.array(labels).take(decisions._actions, allow_fill=True)
    return decisions.fill(None)


def with_expression(
    table: LazyTable,
    name: str,
    rule: Policy,
    columns: Sequence[str],
    to_sql: Callable[..., str],
    by: Any = None,
) -> Any:
    """The rule as the engine's own expression. No row is read."""
    numbers = [*columns, *rule._reads.columns]
    categories = {} if by is None else {"by": Category(table.category(by))}
    read = [table.number(column) for column in numbers]  # or refuse what holds no numbers
    refuse_overwriting(name, table.columns)
    if table.engine in DIALECTS:  # their names ignore case
        refuse_overwriting(name, [name for c in table.columns if c.lower() == name.lower()])
    if by is None and is_plain_sql(table, numbers):
        for column in numbers:
            twins = [c for c in table.columns if c.lower() == column.lower()]
            if len(twins) > 1:
                raise InputError(f"This engine cannot tell {listed(twins)} apart. Rename one.")
        return table.with_sql(name, to_sql(dialect=table.engine))
    costs = dict(zip(rule._reads.columns, read[len(columns) :], strict=True))
    action = rule._act(ops_for(table.engine), Cases(read[: len(columns)], costs, categories))
    return table.with_decision(name, action, rule.labels)


def is_plain_sql(table: LazyTable, names: Sequence[str]) -> bool:
    """Whether `to_sql` serves as it is. What a formula's parts are depends on the frame's types."""
    return table.engine in DIALECTS and set(names) <= set(table.columns)


def refuse_overwriting(name: str, columns: Sequence[str]) -> None:
    """Nothing is lost: a column that is there already stays."""
    if name in columns:
        raise InputError(f"The frame has a column {shown(name)} already. Pass another name=.")


def _library(frame: Any) -> str | None:
    library = type(frame).__module__.partition(".")[0]
    if hasattr(frame, "iloc") and hasattr(frame, "assign"):
        return "pandas"
    return library if library in ("polars", "pyarrow") or isinstance(frame, Mapping) else None
