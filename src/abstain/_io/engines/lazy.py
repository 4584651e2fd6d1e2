"""A lazy frame as a `Table`, which collects columns only when they are read."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from abstain._errors import InputError, shown
from abstain._io.arrays import as_labels, as_numbers
from abstain._io.engines.view import View
from abstain._io.table import Columns, QueryTable

Holds = Literal["number", "decimal", "text", "anything", "other"]
"""What a column holds. Booleans count as numbers; `anything` is Python objects."""

_LOOK_AT = 1000


class LazyTable(QueryTable):
    """Named columns that an engine holds."""

    def __init__(self, frame: Any, columns: Sequence[Any], kinds: Sequence[Holds]) -> None:
        self.frame, self.columns, self._kinds = frame, [*map(str, columns)], kinds

    def is_worth_querying(self, names: Sequence[str]) -> bool:
        return all(self.kind(name) != "other" for name in names)

    def count_rows(self) -> int:
        return self._view({"l0": self._column(0)}).count()

    def kind(self, column: str) -> Holds:
        """What a column holds."""
        return self._kinds[self._index(column)]

    def read(self, numbers: Sequence[str], labels: Sequence[str] = ()) -> Columns:
        view = self.view(numbers, labels)
        names = [f"n{at}" for at in range(len(numbers))] + [f"l{at}" for at in range(len(labels))]
        columns = iter(view.rows(names))
        return Columns(
            {c: as_numbers(next(columns), f"Column {shown(c)}") for c in numbers},
            {c: as_labels(next(columns), f"Column {shown(c)}") for c in labels},
        )

    def view(self, numbers: Sequence[str], labels: Sequence[str] = ()) -> View:
        chosen = {f"n{at}": self.number(column) for at, column in enumerate(numbers)}
        for at, column in enumerate(labels):
            cast = self._double if self.kind(column) == "decimal" else self._column
            chosen[f"l{at}"] = cast(self._index(column))
        return self._view(chosen)

    def number(self, column: str) -> Any:
        """A column as the engine's own expression for a double. Text is never taken for one."""
        kind, index = self.kind(column), self._index(column)
        if kind not in ("number", "decimal"):
            [top] = self._view({"l0": self._column(index)}).top(["l0"], _LOOK_AT)
            as_numbers(top, f"Column {shown(column)}")
            if kind != "anything":
                raise InputError(f"Column {shown(column)} must hold numbers; its type does not.")
        return self._double(index)

    def _index(self, column: str) -> int:
        return self.columns.index(self.resolve(column))

    @abstractmethod
    def _column(self, index: int) -> Any: ...

    @abstractmethod
    def _double(self, index: int) -> Any: ...

    @abstractmethod
    def _view(self, chosen: Mapping[str, Any]) -> View: ...
