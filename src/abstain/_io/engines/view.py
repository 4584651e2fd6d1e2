"""The queries that every engine answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Literal

import narwhals as nw
import numpy as np

from abstain._backends.engines import ops_for
from abstain._progress import progress

Aggregate = tuple[Literal["sum", "min", "max"], str]
"""A function, and the name of the column that it is applied to."""

ROW = "row_order"


class View:
    """Chosen columns of a source: doubles `n0, n1, ...` and labels `l0, l1, ...` as they are.

    Queries take the expressions of `ops`, and give lists of columns that `_io.arrays` reads.
    """

    def __init__(self, frame: Any, engine: str) -> None:
        self.frame, self.engine, self.ops = frame, engine, ops_for(engine)

    @progress("Scanning the rows")
    def rows(
        self, columns: Sequence[str], where: Any = None, computed: Mapping[str, Any] | None = None
    ) -> list[Any]:
        """Bring the rows that meet a condition, after adding `computed` columns."""
        return self._fetch(self._keep(self._prepared(where, computed), columns))

    @progress("Scanning the rows")
    def groups(
        self,
        computed: Mapping[str, Any],
        keys: Sequence[str],
        aggregates: Sequence[Aggregate] = (),
        where: Any = None,
        most: int | None = None,
    ) -> list[Any]:
        """The keys, the count and the aggregates of each group, after adding `computed` columns."""
        grouped = self._group(self._prepared(where, computed), keys, aggregates)
        return self._fetch(grouped if most is None else self._limit(grouped, most))

    def top(self, columns: Sequence[str], count: int) -> list[Any]:
        """Some rows from the start, as cheaply as can be. There may be fewer than `count`."""
        return self._fetch(self._limit(self._keep(self.frame, columns), count))

    def first(self, columns: Sequence[str], where: Any) -> tuple[int, list[Any]] | None:
        """The position of the first row that meets a condition, and columns that start with it."""
        numbered = self._numbered()
        found = self._keep(self._filter(numbered, where), [ROW, *columns])
        numbers, *values = self._fetch(self._limit(found, 1))
        if not len(numbers):
            return None
        row = int(np.asarray(numbers)[0])
        if self.engine in ("dask", "spark"):  # whose numbers leap between partitions
            row = self._count(self._filter(numbered, self.ops.bare(ROW) < row))
        return row, values

    def count(self) -> int:
        return self._count(self.frame)

    def derived(self, first: Mapping[str, Any], chosen: Mapping[str, Any]) -> View:
        """A view of only the `chosen` expressions, which may use the columns added `first`."""
        view = copy(self)
        view.frame = self._select(self._prepared(None, first), chosen)
        return view

    def as_text(self, name: str, *, folded: bool = False) -> Any:
        """A column as text. If `folded`, it is trimmed and in lower case."""
        text = nw.col(name).cast(nw.String)
        return text.str.strip_chars().str.to_lowercase() if folded else text

    def has_repeats(self, name: str) -> bool:
        """Whether any value of a column occurs twice."""
        present = self._filter(self.frame, self._is_present(name))
        return self._count(self._group(present, [name], ())) < self._count(present)

    def where(self, condition: Any) -> View:
        view = copy(self)
        view.frame = self._filter(self.frame, condition)
        return view

    def joined(self, lookup: Any, scratch: str) -> View:
        """With the columns of a DuckDB relation, matched on `key`. They are null for other rows.

        `scratch` is a local path that lasts as long as the view.
        """
        view = copy(self)
        view.frame = self._left_join(lookup, scratch)
        return view

    def _is_present(self, name: str) -> Any:
        return ~nw.col(name).is_null()

    def _left_join(self, lookup: Any, scratch: str) -> Any:
        if self.engine == "polars":
            lookup.to_parquet(scratch)
            other = nw.scan_parquet(scratch, backend="polars")
        else:
            session = self.frame.to_native().sparkSession
            other = nw.from_native(session.createDataFrame(lookup.to_arrow_table()))
        other = other.with_columns(nw.col("key").cast(self.frame.collect_schema()["key"]))
        return self.frame.join(other, on="key", how="left")

    def _count(self, frame: Any) -> int:
        return int(np.asarray(self._fetch(frame.select(nw.len()))[0])[0])

    def _prepared(self, where: Any, computed: Mapping[str, Any] | None) -> Any:
        frame = self.frame if where is None else self._filter(self.frame, where)
        return self._keep(frame, frame.columns, **computed) if computed else frame

    def _keep(self, frame: Any, columns: Sequence[str], **computed: Any) -> Any:
        return self._select(frame, {name: self.ops.bare(name) for name in columns} | computed)

    def _select(self, frame: Any, chosen: Mapping[str, Any]) -> Any:
        return frame.with_columns(**chosen).select(*chosen)  # a constant keeps every row

    def _filter(self, frame: Any, condition: Any) -> Any:
        return frame.filter(condition)

    def _group(self, frame: Any, keys: Sequence[str], aggregates: Sequence[Aggregate]) -> Any:
        measures = {f"{f}_{name}": getattr(self.ops.bare(name), f)() for f, name in aggregates}
        return frame.group_by(*keys).agg(nw.len(), **measures)

    def _limit(self, frame: Any, count: int) -> Any:
        return frame.head(count)

    def _numbered(self) -> Any:
        """The frame with a column `ROW` that rises. narwhals knows no order of lazy rows."""
        native = self.frame.to_native()
        if self.engine == "polars":
            return nw.from_native(native.with_row_index(ROW))
        numbered = native.selectExpr("*", f"monotonically_increasing_id() AS {ROW}")
        return nw.from_native(numbered.orderBy(ROW))

    def _fetch(self, frame: Any) -> list[Any]:
        options = {"engine": "streaming"} if self.engine == "polars" else {}
        return [column.to_native() for column in frame.collect(**options).iter_columns()]
