"""An open `Log` that is too large to load. DuckDB joins the labels and cuts the period."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from abstain._goals.expression import Field, Formula
from abstain._io.arrays import as_labels
from abstain._io.columns import Coded
from abstain._io.dates import CLOCK
from abstain._io.engines.duck import DuckView
from abstain._io.engines.view import ROW, View
from abstain._io.files.table import FileTable
from abstain._io.files.workspace import literal
from abstain._io.log.table import LogTable
from abstain._io.plan import TooManyLabelsError
from abstain._io.table import QueryTable
from abstain._types import Floats

_MOST_TIMES = 200_000


class QueryableLog(LogTable):
    """A log whose rows may stay where they are."""

    def queried(self) -> QueryTable | None:
        if self.row_id is None and not self.has_period:
            return self.rows.queried()
        if isinstance(self.rows, FileTable) and self.rows.workspace is self.workspace:
            return QueriedLog(self, self.rows)
        return None


class QueriedLog(QueryTable):
    """Rows go by their place in the whole log. A joined label's raw value is its code."""

    def __init__(self, log: LogTable, rows: FileTable) -> None:
        self._log, self._rows = log, rows
        self.name, self.time, self.joins_labels = log.name, log.time, log.joins_labels
        self.predicted, self.drop_unlabelled = log.predicted, log.drop_unlabelled
        self._joined: dict[Field, Coded] = {}

    @property
    def columns(self) -> Sequence[str]:
        return self._log.columns

    def meaning(self, name: str) -> Formula:
        return self._log.meaning(name)

    def cells(self, column: str) -> Iterable[Any]:
        return self._log.cells(column)

    def read_fields(
        self, numbers: Sequence[Field], labels: Sequence[Field]
    ) -> tuple[list[Floats], list[Coded]]:
        return self._log.read_fields(numbers, labels)

    def place(self, row: int) -> str:
        return self._rows.place(row)

    def count_rows(self) -> int:
        return self._rows.count_rows()

    def version(self) -> object:
        return self._rows.version()

    def states_text(self, field: Field) -> bool:
        return self._log.states_text(field)

    def can_query(self, fields: Sequence[Field]) -> bool:
        """Repeated ids, and labels in two places, are settled in memory."""
        own = [field for field in fields if self._rows.find(field.column)]
        if not self._rows.can_query(own) or (self._log.row_id and self._log.ids.has_repeats):
            return False
        return all(self._is_blank(field) for field in own if self._log.is_joined(field))

    def field_labels(self, field: Field, raw: Sequence[Any]) -> list[Any]:
        if field not in self._joined:
            return self._rows.field_labels(field, raw)
        values = self._joined[field].values
        return [None if code is None else values[int(code)] for code in raw]

    def is_from_text(self, field: Field) -> bool:
        joined = self._joined.get(field)
        return joined.from_text if joined else self._rows.is_from_text(field)

    def view_fields(self, numbers: Sequence[Field], labels: Sequence[Field]) -> View:
        log, connection = self._log, self._rows.connection
        own_numbers = [field for field in numbers if not log.is_joined(field)]
        own_labels = [field for field in labels if not log.is_joined(field)]
        chosen, lookup = [], dict[str, Any]()
        for letter, fields, own in (("n", numbers, own_numbers), ("l", labels, own_labels)):
            for at, field in enumerate(fields):
                slot = f"{letter}{at}"
                if field in own:
                    chosen.append(f"own.{letter}{own.index(field)} AS {slot}")
                else:
                    lookup[slot] = self._by_id(field, is_number=letter == "n")
                    cell = f"joined.{slot}" if letter == "n" else f"nullif(joined.{slot}, -1)"
                    chosen.append(f"{cell} AS {slot}")
        rest = ""
        if lookup:
            own_labels.append(self._field(log.row_id))
            key = log.ids.key(f"own.l{len(own_labels) - 1}")
            rest += f" LEFT JOIN {self._stored(lookup)} joined ON joined.key = {key}"
        if log.has_period:
            own_labels.append(self._field(log.time))
            rest += f" WHERE {self._period.replace('l0', f'own.l{len(own_labels) - 1}', 1)}"
        frame = self._rows.view_fields(own_numbers, own_labels).frame
        name = f"rows{id(frame)}"
        frame.create_view(name)
        # The labels must stay the side of the join that is held in memory.
        connection.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        numbered = f"(SELECT *, row_number() OVER () - 1 AS {ROW} FROM {name})"
        return _JoinedView(
            connection.sql(f"SELECT {', '.join(chosen)} FROM {name} own{rest}"),
            connection.sql(f"SELECT {', '.join(chosen)}, {ROW} FROM {numbered} own{rest}"),
            self._rows,
        )

    def _by_id(self, field: Field, is_number: bool) -> Any:
        column = self._log.by_id(field, is_number)
        if is_number:
            return column
        self._joined[field] = column
        return column.codes

    def _stored(self, lookup: Mapping[str, Any]) -> str:
        """A query for the labelled ids, each with its values."""
        ids, name = self._log.ids, f"lookup{id(lookup)}"
        self._rows.connection.register(name, {"number": np.arange(ids.count + 1), **lookup})
        self._rows.connection.execute(
            f"CREATE OR REPLACE TEMP TABLE {name}_by_key AS "
            f"SELECT * EXCLUDE (number) FROM {ids.labelled} JOIN {name} USING (number)"
        )
        self._rows.connection.unregister(name)
        return f"{name}_by_key"

    @cached_property
    def _period(self) -> str:
        """SQL for whether the time `l0` is in the period. Timestamps are cut down to their days."""
        log, field, key = self._log, self._field(self._log.time), "CAST(l0 AS VARCHAR)"
        are_days = not re.search(CLOCK, f"{log.log.since}\n{log.log.until}", re.MULTILINE)
        if are_days and re.search(CLOCK, str(next(iter(self.cells(field.column))))):
            key = f"regexp_replace({key}, {literal(CLOCK)}, '')"
        view = self._rows.view_fields([], [field])
        cells, _ = view.groups({"cell": key}, ["cell"], most=_MOST_TIMES)
        if len(cells) >= _MOST_TIMES:
            raise TooManyLabelsError("The log has too many different times to list in a query.")
        raw = as_labels(cells, "A time")

        def place(group: int) -> str:
            code = raw.codes[group]
            test = "IS NULL" if code < 0 else f"= {literal(raw.values[code])}"
            found = view.first([], f"{key} {test}")
            return self.place(found[0] if found else 0)

        values = [int(text) if text.isdecimal() else text for text in raw.values]
        inside = log.within_period(Coded(raw.codes, (*values,)), place)
        listed = ", ".join(literal(raw.values[code]) for code in raw.codes[inside])
        return f"{key} IN ({listed})"

    def _is_blank(self, field: Field) -> bool:
        cells, _ = self._rows.view_fields([], [field]).groups({}, ["l0"], most=100)
        labels = self._rows.field_labels(field, as_labels(cells, "A label").values)
        return all(label is None for label in labels)

    def _field(self, name: str | None) -> Field:
        assert name
        return Field(self._rows.columns[self._rows.index(name)])


class _JoinedView(DuckView):
    """A join loses the order of the rows, so a second query numbers them before it."""

    def __init__(self, frame: Any, numbered: Any, rows: FileTable) -> None:
        super().__init__(frame, rows.explain)
        self._with_numbers = numbered

    def derived(self, first: Mapping[str, Any], chosen: Mapping[str, Any]) -> View:
        view = super().derived(first, chosen)
        assert isinstance(view, _JoinedView)
        view._with_numbers = DuckView(self._with_numbers).derived(first, {**chosen, ROW: ROW}).frame
        return view

    def _numbered(self) -> Any:
        return self._with_numbers
