"""Adding a column of decisions to a frame."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from abstain._backends.categories import Category
from abstain._backends.engines import ops_for
from abstain._backends.ops import Ops
from abstain._backends.sql import SqlOps, identifier
from abstain._errors import InputError, listed, shown
from abstain._io.engines.lazy import LazyTable, SqlTable
from abstain._io.frames import FrameTable
from abstain._rows.base import Cases
from abstain._rules.decisions import Decisions
from abstain._rules.lists import Lists
from abstain._rules.policy import Policy
from abstain._types import Array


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
            frame = frame.append_column(name, [values])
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

    frame, labels, numbers = table.frame, list(rule.labels), [*columns, *rule._reads.columns]
    own = None if by is None else table.category(by)
    # This refuses unknown columns, and those that hold no numbers.
    view = table.view(numbers, [] if by is None else [by])

    def action(ops: Ops, read: Sequence[Any], segment: Any = own) -> Any:
        categories = {} if by is None else {"by": Category(segment)}
        extra = dict(zip(rule._reads.columns, read[len(columns) :], strict=True))
        return rule._act(ops, Cases(read[: len(columns)], extra, categories))

    if isinstance(table, SqlTable):  # their names ignore case
        refuse_overwriting(name, [name if c.lower() == name.lower() else c for c in table.columns])
        if by or not set(numbers) <= set(table.columns):  # these depend on the frame's types
            words = SqlOps(view.engine, labels)
            read = [table.number_in(words, column) for column in numbers]
            return table.with_column(name, action(words, read))
        for column in numbers:
            if len(twins := [c for c in table.columns if c.lower() == column.lower()]) > 1:
                raise InputError(f"This engine cannot tell {listed(twins)} apart. Rename one.")
        sql = f"{to_sql(dialect=view.engine)} AS {identifier(name, view.engine)}"
        return frame.selectExpr("*", sql) if view.engine == "spark" else frame.project(f"*, {sql}")

    refuse_overwriting(name, table.columns)
    ops = ops_for(view.engine)

    if view.engine == "polars":
        index = action(ops, [*map(table.number, numbers)])
        decision = index.replace_strict(dict(enumerate(labels)), default=None)
        return frame.with_columns(decision.alias(name))

    import pandas

    known = pandas.Series(pandas.array(labels))
    read = [ops.column(f"n{at}") for at in range(len(numbers))]
    index = action(ops, read, ops.column("l0"))(view.frame)
    decision = index.astype(int).map(known.astype(object), meta=(name, object))
    return frame.assign(**{name: decision.astype(known.dtype)})


def refuse_overwriting(name: str, columns: Sequence[str]) -> None:
    """Nothing is lost: a column that is there already stays."""
    if name in columns:
        raise InputError(f"The frame has a column {shown(name)} already. Pass another name=.")


def _library(frame: Any) -> str | None:
    library = type(frame).__module__.partition(".")[0]
    if hasattr(frame, "iloc") and hasattr(frame, "assign"):
        return "pandas"
    return library if library in ("polars", "pyarrow") or isinstance(frame, Mapping) else None
