"""Dask, which narwhals is dropping. Functions are nested so that workers are sent them by value."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

import numpy as np
import pandas

from abstain._backends.categories import Readings
from abstain._backends.dask import Step
from abstain._backends.texts import MOMENT, NUMBER
from abstain._goals.expression import Field, Summary
from abstain._io.arrays import as_integers
from abstain._io.engines.lazy import Holds, LazyTable, Typed
from abstain._io.engines.view import ROW, Aggregate, View
from abstain._io.nested import NoSuchPartError, dig, opened


class DaskView(View):
    """Queries on whichever scheduler the user has set."""

    def top(self, columns: Sequence[str], count: int) -> list[Any]:
        frame = self._keep(self.frame, columns)
        found = self._fetch(self._limit(frame.partitions[0], count))
        if len(found[0]):
            return found
        return self._fetch(self._limit(frame, count // frame.npartitions + 1))

    def as_text(self, name: str, *, folded: bool = False) -> Any:
        text = Step(lambda column: column.astype("string"), self.ops.bare(name))
        return Step(lambda column: column.str.strip().str.lower(), text) if folded else text

    def _is_present(self, name: str) -> Any:
        return Step(lambda column: column.notnull(), self.ops.bare(name))

    def _left_join(self, lookup: Any, scratch: str) -> Any:
        other = lookup.df().astype({"key": self.frame.dtypes["key"]})
        return self.frame.merge(other, on="key", how="left")

    def _count(self, frame: Any) -> int:
        return len(frame)

    def _select(self, frame: Any, chosen: Mapping[str, Any]) -> Any:
        (name, first), *others = ((name, step(frame)) for name, step in chosen.items())
        return first.to_frame(name).assign(**dict(others)) if others else first.to_frame(name)

    def _filter(self, frame: Any, condition: Any) -> Any:
        return frame[condition(frame)]

    def _group(self, frame: Any, keys: Sequence[str], aggregates: Sequence[Aggregate]) -> Any:
        measures = {f"{f}_{name}": (name, f) for f, name in [("sum", "one"), *aggregates]}
        groups = frame.assign(one=1).groupby(list(keys), dropna=False, observed=True, sort=False)
        # One output partition makes this a tree of sums, with no shuffle for a lost worker to undo.
        return groups.agg(**measures, split_out=1).reset_index()

    def _limit(self, frame: Any, count: int) -> Any:
        """The first rows of each partition. Dask's own `head` warns when there are too few."""
        return frame.map_partitions(pandas.DataFrame.head, count)

    def _numbered(self) -> Any:
        def numbered(part: Any, partition_info: Any = None) -> Any:
            start = partition_info["number"] << 33 if partition_info else 0
            return part.assign(**{ROW: start + np.arange(len(part))})

        return self.frame.map_partitions(numbered)

    def _fetch(self, frame: Any) -> list[Any]:
        result = pandas.DataFrame(frame.compute()).reset_index(drop=True)
        return [result[column] for column in result.columns]


class DaskTable(LazyTable):
    """A Dask frame, whose cells may be Python objects of any shape."""

    def __init__(self, frame: Any, engine: str) -> None:
        super().__init__(frame, engine)
        self._first_cells, self._is_reachable = cache(self.cells), cache(self._can_reach)

    def field_labels(self, field: Field, raw: Sequence[Any]) -> list[Any]:
        return as_integers(raw)

    def with_decision(self, name: str, action: Any, labels: Sequence[Any]) -> Any:
        known = pandas.Series(pandas.array(labels))
        found = action(self.frame).astype(int).map(known.astype(object), meta=(name, object))
        return self.frame.assign(**{name: found.astype(known.dtype)})

    def _readings(self, column: Any) -> Readings:
        def number(text: str) -> float | None:
            return float(text) if re.fullmatch(NUMBER, text) else None

        def moment(text: str) -> float | None:
            if re.fullmatch(MOMENT, text):
                with suppress(ValueError):
                    found = datetime.fromisoformat(text)
                    found = found.replace(tzinfo=found.tzinfo or UTC)
                    return float((found - datetime.fromtimestamp(0, UTC)) // timedelta(0, 0, 1))
            return None

        def reading(read: Callable[[str], Any], padding: str = " ") -> Step:
            def of_part(part: Any) -> Any:
                codes, cells = part.factorize()
                found = [read(str(cell).strip(padding)) for cell in cells.tolist()]
                return pandas.Series(np.array([*found, None])[codes], part.index, dtype=object)

            return Step(lambda whole: whole.map_partitions(of_part, meta=(None, object)), column)

        return Readings(reading(str, ""), reading(str), reading(number), reading(moment))

    def _column(self, index: int) -> Typed:
        column, kind = self._ops.bare(self._names[index]), self.frame.dtypes.iloc[index]
        arrow: Any = getattr(kind, "pyarrow_dtype", None)
        if hasattr(arrow, "index_type"):  # pandas cannot group by a dictionary
            kind = pandas.ArrowDtype(arrow.value_type)
        if arrow is not None and kind.kind == "f":  # there NaN would not count as missing
            kind = np.dtype(np.float64)
        return Typed(Step(operator.methodcaller("astype", kind), column) if arrow else column, kind)

    def _part(self, field: Field) -> Typed | None:
        return super()._part(field) if not field.steps or self._is_reachable(field) else None

    def _can_reach(self, field: Field) -> bool:
        """Whether workers can take a part without this package, to go by the first cells."""
        cells = self._first_cells(field.column)
        if any(map(_is_printed, cells)):
            return False
        try:
            return not field.summary or all(_is_flat(dig(cell, field.steps[:-1])) for cell in cells)
        except NoSuchPartError:
            return False

    def _step(self, whole: Typed, step: str | int) -> Typed | None:
        def take(cell: Any) -> Any:
            if isinstance(cell, dict) and isinstance(step, int) and cell.get("type") == 0:
                sparse = dict(zip(cell["indices"], cell["values"], strict=True))
                return sparse.get(step, 0.0) if step < cell["size"] else None
            if isinstance(cell, dict):
                return cell.get(step) if isinstance(step, str) else take(cell["values"])
            if not hasattr(cell, "__len__") and pandas.isna(cell):
                return None
            return cell[step] if isinstance(step, int) and step < len(cell) else None

        return self._mapped(whole, take)

    def _summary(self, whole: Typed, summary: Summary) -> Typed | None:
        function = getattr(np, summary.name)

        def take(cell: Any) -> Any:
            items = np.array(cell if hasattr(cell, "__len__") else (), dtype=float)
            with np.errstate(all="ignore"):
                return function(items) if items.size else None

        return self._mapped(whole, take)

    def _mapped(self, whole: Typed, take: Callable[[Any], Any]) -> Typed | None:
        def part(column: Any) -> Any:
            return pandas.Series([*map(take, column.tolist())], column.index, dtype=object)

        if self._holds(whole.type) not in ("anything", "other"):
            return None
        parts = Step(lambda column: column.map_partitions(part, meta=(None, object)), whole.value)
        return Typed(parts, np.dtype(object))

    def _holds(self, kind: Any) -> Holds:
        if kind.kind in "biuf":
            return "number"
        if kind.name.startswith("decimal"):
            return "decimal"
        if kind.name.startswith(("category", "str", "large_string")) and "struct" not in kind.name:
            return "text"
        return "anything" if kind.name == "object" else "other"

    def _double(self, part: Typed) -> Any:
        return Step(lambda column: column.astype(np.float64), part.value)

    def _view(self, chosen: Mapping[str, Any]) -> View:
        return DaskView(self.frame, self.engine).derived({}, chosen)


def _is_flat(cell: Any) -> bool:
    """Whether a cell is missing, or is a plain list of numbers."""
    items = [] if opened(cell) is None else opened(cell)
    is_list = isinstance(items, list) and not isinstance(cell, str)
    return is_list and all(isinstance(item, int | float | None) for item in items)


def _is_printed(cell: Any) -> bool:
    """Whether a cell is a list held as text, or a map. Those take this package to read."""
    return isinstance(cell, str) or (isinstance(cell, list) and tuple in map(type, cell))
