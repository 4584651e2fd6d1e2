"""Adding a column of decisions to a frame in memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from abstain._errors import InputError, shown
from abstain._sources.frames import FrameTable

if TYPE_CHECKING:
    from abstain._rules.rule import Rule


def assign(rule: Rule, frame: Any, columns: Sequence[str], name: str) -> Any:
    """See `Rule.assign`."""
    library = type(frame).__module__.partition(".")[0]
    is_pandas = hasattr(frame, "iloc") and hasattr(frame, "assign")
    if not (is_pandas or library in ("polars", "pyarrow") or isinstance(frame, Mapping)):
        raise InputError(f"assign takes a data frame, not {shown(frame)}.")
    refuse_overwriting(name, FrameTable(frame).columns)
    decisions = rule.decide(list(columns), data=frame)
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


def refuse_overwriting(name: str, columns: Sequence[str]) -> None:
    """Nothing is lost: a column that is there already stays."""
    if name in columns:
        raise InputError(f"The frame has a column {shown(name)} already. Pass another name=.")
