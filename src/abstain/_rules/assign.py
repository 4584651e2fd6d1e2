"""Adding a column of decisions to a frame."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from abstain._errors import InputError, listed, shown
from abstain._io.engines import lazy_table
from abstain._io.frames import FrameTable
from abstain._rules.reading import deciding_names, given_names

if TYPE_CHECKING:
    from abstain._io.engines.lazy import LazyTable
    from abstain._rules.rule import Rule


def assign(
    rule: Rule, frame: Any, columns: str | Sequence[str] | None, name: str, row_id: Any
) -> Any:
    """See `Rule.assign`."""
    if table := lazy_table(frame):
        return _lazily(rule, table, columns, name)
    library = type(frame).__module__.partition(".")[0]
    is_pandas = hasattr(frame, "iloc") and hasattr(frame, "assign")
    if not (is_pandas or library in ("polars", "pyarrow") or isinstance(frame, Mapping)):
        raise InputError(f"assign takes a data frame, not {shown(frame)}.")
    refuse_overwriting(name, FrameTable(frame).columns)
    decisions = rule.decide(given_names(columns) or None, data=frame, row_id=row_id)
    labels, actions = list(rule.labels), decisions._actions
    if is_pandas:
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


def _lazily(rule: Rule, table: LazyTable, given: str | Sequence[str] | None, name: str) -> Any:
    """The rule as the engine's own expression. No row is read."""
    from abstain._backends.queries import ops_for
    from abstain._backends.sql import DIALECTS, identifier

    columns = deciding_names(rule, given)
    frame, labels, numbers = table.frame, list(rule.labels), [*columns, *rule._extra_columns]
    view = table.view(numbers)  # this refuses unknown columns, and those that hold no numbers
    if view.engine in DIALECTS:  # their names ignore case
        refuse_overwriting(name, [name if c.lower() == name.lower() else c for c in table.columns])
        for column in numbers:
            if len(twins := [c for c in table.columns if c.lower() == column.lower()]) > 1:
                raise InputError(f"This engine cannot tell {listed(twins)} apart. Rename one.")
        sql = f"{rule.to_sql(given, dialect=view.engine)} AS {identifier(name, view.engine)}"
        return frame.selectExpr("*", sql) if view.engine == "spark" else frame.project(f"*, {sql}")

    refuse_overwriting(name, table.columns)
    ops = ops_for(view.engine)

    def action(read: Sequence[Any]) -> Any:
        extra = dict(zip(rule._extra_columns, read[len(columns) :], strict=True))
        return rule._act(ops, read[: len(columns)], extra)

    if view.engine == "polars":
        index = action([*map(table.number, numbers)])
        decision = index.replace_strict(dict(enumerate(labels)), default=None)
        return frame.with_columns(decision.alias(name))

    import pandas

    known = pandas.Series(pandas.array(labels))
    index = action([ops.column(f"n{at}") for at in range(len(numbers))])(view.frame)
    decision = index.astype(int).map(known.astype(object), meta=(name, object))
    return frame.assign(**{name: decision.astype(known.dtype)})


def refuse_overwriting(name: str, columns: Sequence[str]) -> None:
    """Nothing is lost: a column that is there already stays."""
    if name in columns:
        raise InputError(f"The frame has a column {shown(name)} already. Pass another name=.")
