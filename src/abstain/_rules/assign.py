"""Adding a column of decisions to a frame."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from abstain._backends.categories import Category
from abstain._backends.engines import ops_for
from abstain._backends.sql import DIALECTS
from abstain._errors import InputError, listed, shown
from abstain._io.frames import FrameTable
from abstain._rows.base import Cases
from abstain._rules.decisions import Decisions
from abstain._rules.lists import Lists
from abstain._rules.policy import Policy
from abstain._types import Array

if TYPE_CHECKING:
    from abstain._io.engines.lazy import LazyTable


def columns_of(frame: Any) -> Sequence[str]:
    """The columns of a frame in memory that can be given another."""
    if _library(frame) is None:
        raise InputError(f"assign takes a data frame, not {shown(frame)}.")
    return FrameTable(frame).columns


def with_decisions(frame: Any, name: str, decisions: Decisions) -> Any:
    """A copy of a frame in memory, with the decisions in their labels' own type."""
    if isinstance(decisions, Lists):
        return _with_lists(frame, name, decisions)
    labels, actions, library = list(decisions._labels), decisions._actions, _library(frame)
    if library == "pandas":
        import pandas

        return frame.assign(**{name: pandas.array(labels).take(actions, allow_fill=True)})
    if library == "polars":
        import polars

        return frame.with_columns(polars.Series(name, [*labels, None]).gather(actions))
    if library == "pyarrow":
        import pyarrow

        index = pyarrow.array(actions, mask=decisions.abstained)
        return frame.append_column(name, pyarrow.array(labels).take(index))
    return {**frame, name: decisions.to_list()}


def _with_lists(frame: Any, name: str, lists: Lists) -> Any:
    labels, library = list(lists._labels), _library(frame)
    if library == "pandas":
        return frame.assign(**{name: lists.fill(None)})
    if library == "polars":
        import polars

        kind = polars.List(polars.Series(labels).dtype)
        return frame.with_columns(polars.Series(name, lists.to_list(), kind))
    if library == "pyarrow":
        import pyarrow

        return frame.append_column(
            name, pyarrow.array(lists.to_list(), pyarrow.array([labels]).type)
        )
    return {**frame, name: lists.to_list()}


def with_arrays(frame: Any, arrays: Mapping[str, Array]) -> Any:
    """A frame in memory with more columns."""
    library = _library(frame)
    for name, values in arrays.items():
        if library == "pandas":
            frame = frame.assign(**{name: values})
        elif library == "polars":
            frame = frame.with_columns(**{name: values})
        elif library == "pyarrow":
            import pyarrow

            frame = frame.append_column(name, pyarrow.array(values))
        else:
            frame = {**frame, name: values.tolist()}
    return frame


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
            if len(twins := [c for c in table.columns if c.lower() == column.lower()]) > 1:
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
