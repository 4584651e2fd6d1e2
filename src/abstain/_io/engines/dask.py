"""A Dask frame, on whichever scheduler the user has set."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas

from abstain._io.engines.lazy import Holds, LazyTable
from abstain._io.engines.view import Aggregate, View


class DaskView(View):
    """Queries on a Dask frame. The workers do not need this package."""

    engine = "dask"

    def count(self) -> int:
        return len(self.frame)

    def _filter(self, frame: Any, condition: Any) -> Any:
        return frame[condition(frame)]

    def _add(self, frame: Any, computed: Mapping[str, Any]) -> Any:
        return frame.assign(**{name: column(frame) for name, column in computed.items()})

    def _keep(self, frame: Any, columns: Sequence[str]) -> Any:
        return frame[list(columns)]

    def _group(self, frame: Any, keys: Sequence[str], aggregates: Sequence[Aggregate]) -> Any:
        measures = {f"{f}({column})": (column, f) for f, column in [("sum", "one"), *aggregates]}
        groups = frame.assign(one=1).groupby(list(keys), dropna=False, observed=True, sort=False)
        # One output partition makes this a tree of sums, with no shuffle for a lost worker to undo.
        return groups.agg(**measures, split_out=1).reset_index()

    def first(self, columns: Sequence[str], where: Any) -> tuple[int, list[Any]] | None:
        def earliest(part: Any) -> Any:  # nested, so that it is sent by value
            at = part["met"].to_numpy().argmax(keepdims=True) if len(part) else []
            return part.iloc[at].assign(at=at, rows=len(part))

        frame = self.frame.assign(met=where(self.frame))[[*columns, "met"]]
        *values, met, at, rows = self._fetch(
            frame.map_partitions(earliest, meta=earliest(frame._meta))
        )
        if not met.any():
            return None
        part = int(met.argmax())
        return int(rows[:part].sum() + at[part]), [column[part:] for column in values]

    def _limit(self, frame: Any, count: int) -> Any:
        return _heads(frame, count)

    def top(self, columns: Sequence[str], count: int) -> list[Any]:
        frame = self._keep(self.frame, columns)
        found = self._fetch(_heads(frame.partitions[0], count))
        return (
            found if len(found[0]) else self._fetch(_heads(frame, count // frame.npartitions + 1))
        )

    def _fetch(self, frame: Any) -> list[Any]:
        result = pandas.DataFrame(frame.compute()).reset_index(drop=True)
        return [result[column] for column in result.columns]


class DaskTable(LazyTable):
    """A Dask frame."""

    def __init__(self, frame: Any) -> None:
        super().__init__(frame, list(frame.columns), [*map(_kind, frame.dtypes)])

    def _column(self, index: int) -> Any:
        column = self.frame[self.frame.columns[index]]
        arrow = getattr(column.dtype, "pyarrow_dtype", None)
        if hasattr(arrow, "index_type"):  # pandas cannot group by a dictionary
            column = column.astype(pandas.ArrowDtype(column.dtype.pyarrow_dtype.value_type))
        # In a column of Arrow's, NaN would not count as missing.
        return (
            column.astype(np.float64) if arrow is not None and column.dtype.kind == "f" else column
        )

    def _double(self, index: int) -> Any:
        return self._column(index).astype(np.float64)

    def _view(self, chosen: Mapping[str, Any]) -> View:
        (name, first), *others = chosen.items()
        frame = first.to_frame(name)
        return DaskView(frame.assign(**dict(others)) if others else frame)


def _heads(frame: Any, count: int) -> Any:
    """The first rows of each partition. Dask's own `head` warns when there are too few."""
    return frame.map_partitions(pandas.DataFrame.head, count)


def _kind(dtype: Any) -> Holds:
    if dtype.kind in "biuf":
        return "number"
    if "decimal" in dtype.name:
        return "decimal"
    if dtype.name == "object":
        return "anything"
    return "text" if dtype.name == "category" or "str" in dtype.name else "other"
