"""A Dask frame, on whichever scheduler the user has set."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas

from abstain._goals.expression import Field, Step
from abstain._io.arrays import as_integers
from abstain._io.engines.lazy import Holds, LazyTable, Typed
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
        super().__init__(frame, list(frame.columns))
        self._plain: dict[str, bool] = {}

    def _column(self, index: int) -> Typed:
        return _typed(self.frame[self.frame.columns[index]])

    def _step(self, whole: Typed, step: Step) -> Typed | None:
        def take(cell: Any) -> Any:  # nested, so that it is sent by value
            if isinstance(cell, dict) and isinstance(step, int) and cell.get("type") == 0:
                sparse = dict(zip(cell["indices"], cell["values"], strict=True))
                return sparse.get(step, 0.0) if step < cell["size"] else None
            if isinstance(cell, dict):
                return cell.get(step) if isinstance(step, str) else take(cell["values"])
            if not hasattr(cell, "__len__") and pandas.isna(cell):
                return None
            return cell[step] if isinstance(step, int) and step < len(cell) else None

        def part(column: Any) -> Any:
            return pandas.Series([*map(take, column.tolist())], column.index, dtype=object)

        if self._holds(whole.type) not in ("anything", "other"):
            return None
        return _typed(whole.value.map_partitions(part, meta=(None, object)))

    def _part(self, field: Field) -> Typed | None:
        """Objects have no type to go by. Printed lists and maps take this package to read."""
        if field.steps and field.column not in self._plain:
            cells = self.cells(field.column)
            self._plain[field.column] = not any(
                isinstance(cell, str) or (isinstance(cell, list) and tuple in map(type, cell))
                for cell in cells
            )
        return super()._part(field) if not field.steps or self._plain[field.column] else None

    def _holds(self, kind: Any) -> Holds:
        if kind.kind in "biuf":
            return "number"
        if kind.name.startswith(("list", "large_list", "fixed_size_list", "struct", "map")):
            return "other"
        if "decimal" in kind.name:
            return "decimal"
        if kind.name == "object":
            return "anything"
        return "text" if kind.name == "category" or "str" in kind.name else "other"

    def _double(self, part: Typed) -> Any:
        return part.value.astype(np.float64)

    def field_labels(self, field: Field, raw: Sequence[Any]) -> list[Any]:
        return as_integers(raw)

    def _view(self, chosen: Mapping[str, Any]) -> View:
        (name, first), *others = chosen.items()
        frame = first.to_frame(name)
        return DaskView(frame.assign(**dict(others)) if others else frame)


def _heads(frame: Any, count: int) -> Any:
    """The first rows of each partition. Dask's own `head` warns when there are too few."""
    return frame.map_partitions(pandas.DataFrame.head, count)


def _typed(column: Any) -> Typed:
    arrow = getattr(column.dtype, "pyarrow_dtype", None)
    if hasattr(arrow, "index_type"):  # pandas cannot group by a dictionary
        column = column.astype(pandas.ArrowDtype(column.dtype.pyarrow_dtype.value_type))
    if arrow is not None and column.dtype.kind == "f":  # there NaN would not count as missing
        column = column.astype(np.float64)
    return Typed(column, column.dtype)
