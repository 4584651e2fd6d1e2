"""The queries that every engine answers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any, ClassVar, Literal

import numpy as np

from abstain._progress import progress

Aggregate = tuple[Literal["sum", "min", "max"], str]
"""A function, and the name of the column that it is applied to."""

ROW = "row_order"


class View(ABC):
    """Chosen columns of a source: doubles `n0, n1, ...` and labels `l0, l1, ...` as they are.

    A missing number may be null or NaN. Results are lists of columns in any form that
    `_io.arrays` reads.
    """

    engine: ClassVar[str]
    """Whose expressions the queries take; see `_backends.engines.ops_for`."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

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

    def derived(
        self, first: Mapping[str, Any], chosen: Mapping[str, Any], column: Callable[[str], Any]
    ) -> View:
        """A view of only the `chosen` expressions, which may use the columns added `first`.

        `column` gives the engine's expression for a column by name.
        """
        drafts = {f"draft_{name}": expression for name, expression in chosen.items()}
        frame = self._keep(self._add(self._prepared(None, first), drafts), [*drafts])
        frame = self._add(frame, {name: column(f"draft_{name}") for name in chosen})
        view = copy(self)
        view.frame = self._keep(frame, [*chosen])
        return view

    @abstractmethod
    def first(self, columns: Sequence[str], where: Any) -> tuple[int, list[Any]] | None:
        """The position (from 0) of the first row that meets a condition, and columns that start
        with that row.
        """

    def _first_numbered(self, frame: Any, columns: Sequence[str]) -> tuple[int, list[Any]] | None:
        """The `ROW` and the columns of a frame's first row."""
        row, *values = self._fetch(self._limit(self._keep(frame, [ROW, *columns]), 1))
        return (int(np.asarray(row)[0]), values) if len(row) else None

    def _prepared(self, where: Any, computed: Mapping[str, Any] | None) -> Any:
        frame = self.frame if where is None else self._filter(self.frame, where)
        return self._add(frame, computed) if computed else frame

    @abstractmethod
    def count(self) -> int:
        """How many rows there are."""

    @abstractmethod
    def _filter(self, frame: Any, condition: Any) -> Any: ...

    @abstractmethod
    def _add(self, frame: Any, computed: Mapping[str, Any]) -> Any: ...

    @abstractmethod
    def _keep(self, frame: Any, columns: Sequence[str]) -> Any: ...

    @abstractmethod
    def _group(self, frame: Any, keys: Sequence[str], aggregates: Sequence[Aggregate]) -> Any: ...

    @abstractmethod
    def _fetch(self, frame: Any) -> list[Any]: ...

    def _limit(self, frame: Any, count: int) -> Any:
        return frame.limit(count)
