"""An open `Log` that is too large to load. Its engine joins the labels and cuts the period."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any
from uuid import uuid4

import numpy as np

from abstain._errors import shown
from abstain._goals.expression import Field, Formula
from abstain._io.arrays import Place, as_labels, as_numbers
from abstain._io.columns import Coded
from abstain._io.dates import CLOCK
from abstain._io.engines.duck import DuckView
from abstain._io.engines.lazy import LazyTable
from abstain._io.engines.view import ROW, View
from abstain._io.files.table import FileTable
from abstain._io.files.workspace import literal
from abstain._io.log.ids import PLAIN
from abstain._io.log.table import LogTable
from abstain._io.plan import TooManyLabelsError
from abstain._io.table import QueryTable
from abstain._types import Floats

_MOST_TIMES, _MOST_LISTED = 200_000, 2000
"""How many different times a file may have, and how many a lazy frame, to stay in place."""


class QueryableLog(LogTable):
    """A log whose rows may stay where they are."""

    def queried(self) -> QueryTable | None:
        if self.row_id is None and not self.has_period:
            return self.rows.queried()
        if isinstance(self.rows, FileTable) and self.rows.workspace is self.workspace:
            return FileLog(self, self.rows)
        return LazyLog(self, self.rows) if isinstance(self.rows, LazyTable) else None


class QueriedLog(QueryTable):
    """What every engine shares. A joined label's raw value is its code."""

    def __init__(self, log: LogTable, rows: QueryTable) -> None:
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

    def count_rows(self) -> int:
        return self._rows.count_rows()

    def version(self) -> object:
        return self._rows.version()

    def states_text(self, field: Field) -> bool:
        return self._log.states_text(field)

    def can_query(self, fields: Sequence[Field]) -> bool:
        """Repeated ids, and labels in two places, are settled in memory."""
        own = [field for field in fields if self._rows.find(field.column)]
        if not self._rows.can_query(own) or (self._log.row_id and not self._has_sound_ids()):
            return False
        return all(self._is_blank(field) for field in own if self._log.is_joined(field))

    def field_labels(self, field: Field, raw: Sequence[Any]) -> list[Any]:
        if field not in self._joined:
            return self._rows.field_labels(field, raw)
        values = (*self._joined[field].values, None)
        return [None if code is None else values[int(code)] for code in raw]

    def is_from_text(self, field: Field) -> bool:
        joined = self._joined.get(field)
        return joined.from_text if joined else self._rows.is_from_text(field)

    def _by_id(self, field: Field, is_number: bool) -> Any:
        column = self._log.by_id(field, is_number)
        if is_number:
            return column
        self._joined[field] = column
        return column.codes

    def _in_period(self, cells: Any, place: Place) -> list[str]:
        """Those of the distinct times, as text, that are in the period."""
        raw = as_labels(cells, "A time")
        values = [int(text) if text.isdecimal() else text for text in raw.values]
        inside = self._log.within_period(Coded(raw.codes, (*values,)), place)
        return [raw.values[code] for code in raw.codes[inside]]

    def _is_blank(self, field: Field) -> bool:
        cells, _ = self._rows.view_fields([], [field]).groups({}, ["l0"], most=100)
        labels = self._rows.field_labels(field, as_labels(cells, "A label").values)
        return all(label is None for label in labels)

    def _stored(self, lookup: Mapping[str, Any]) -> str:
        """A table of the labelled ids, each with its number and its values."""
        ids, connection = self._log.ids, self._log.workspace.connection
        name = f"lookup_{uuid4().hex}"
        connection.register(name, {"number": np.arange(ids.count + 1), **lookup})
        connection.execute(
            f"CREATE TEMP TABLE {name}_by_key AS FROM {ids.labelled} JOIN {name} USING (number)"
        )
        connection.unregister(name)
        return f"{name}_by_key"

    def _field(self, name: str | None) -> Field:
        field = self.meaning(name or "").field
        if field is None:
            raise TooManyLabelsError(f"A query cannot compute {shown(name)}.")
        return field

    @abstractmethod
    def _has_sound_ids(self) -> bool:
        """Whether no id repeats, and the engine can match them all."""


class FileLog(QueriedLog):
    """A log in files. Its rows go by their place in the whole log."""

    _rows: FileTable

    def place(self, row: int) -> str:
        return self._rows.place(row)

    def _has_sound_ids(self) -> bool:
        return not self._log.ids.has_repeats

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
        # The labels must stay the side of each join that is held in memory.
        connection.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        if lookup:
            log.ids.check_matches()
            own_labels.append(self._field(log.row_id))
            key = log.ids.key(f"own.l{len(own_labels) - 1}")
            rest += f" LEFT JOIN {self._stored(lookup)} joined ON joined.key = {key}"
        if log.has_period:
            own_labels.append(self._field(log.time))
            rest += f" WHERE {self._period.replace('l0', f'own.l{len(own_labels) - 1}', 1)}"
        frame = self._rows.view_fields(own_numbers, own_labels).frame
        name = f"rows_{uuid4().hex}"
        frame.create_view(name)
        numbered = f"(SELECT *, row_number() OVER () - 1 AS {ROW} FROM {name})"
        return _JoinedView(
            connection.sql(f"SELECT {', '.join(chosen)} FROM {name} own{rest}"),
            connection.sql(f"SELECT {', '.join(chosen)}, {ROW} FROM {numbered} own{rest}"),
            self._rows,
        )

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

        return f"{key} IN ({', '.join(map(literal, self._in_period(cells, place)))})"


class LazyLog(QueriedLog):
    """A log in a lazy frame. Its ids must be integers or plain text, and its times few."""

    def place(self, row: int) -> str:
        return "one of the rows of the log"

    def view_fields(self, numbers: Sequence[Field], labels: Sequence[Field]) -> View:
        log = self._log
        slots = {f"n{at}": field for at, field in enumerate(numbers)}
        slots |= {f"l{at}": field for at, field in enumerate(labels)}
        joined = {slot: field for slot, field in slots.items() if log.is_joined(field)}
        own_numbers = [field for field in numbers if not log.is_joined(field)]
        own_labels = [field for field in labels if not log.is_joined(field)]
        own_labels += [self._field(name) for name in (log.row_id, log.time) if name]
        view = self._rows.view_fields(own_numbers, own_labels)
        chosen = {}
        for slot in slots.keys() - joined.keys():
            own = own_numbers if slot[0] == "n" else own_labels
            chosen[slot] = view.ops.bare(f"{slot[0]}{own.index(slots[slot])}")
        if joined:
            chosen["key"] = view.as_text(
                f"l{own_labels.index(self._field(log.row_id))}", folded=True
            )
        if log.has_period:
            chosen["time"] = view.as_text(f"l{len(own_labels) - 1}")
        view = view.derived({}, chosen)
        if joined:
            lookup = {slot: self._by_id(field, slot[0] == "n") for slot, field in joined.items()}
            table = log.workspace.connection.table(self._stored(lookup))
            view = view.joined(table, log.workspace.scratch("labels.parquet"))
            matched = as_numbers(view.groups({}, ["number"])[0], "An id")
            log.ids.check_matches(matched[~np.isnan(matched)].astype(np.intp))
        if log.has_period:
            cells = view.groups({}, ["time"], most=_MOST_LISTED)[0]
            if len(cells) >= _MOST_LISTED:
                raise TooManyLabelsError("The log has too many different times to list in a query.")
            view = view.where(view.ops.among("time", self._in_period(cells, self.place)))
        return view.derived({}, {slot: view.ops.bare(slot) for slot in slots})

    def _has_sound_ids(self) -> bool:
        view = self._rows.view_fields([], [self._field(self._log.row_id)])
        first = as_labels(view.top(["l0"], 1000)[0], "An id").values
        if not all(re.fullmatch(PLAIN, str(value)) for value in first):
            return False
        if self.joins_labels and not self._log.ids.are_plain:
            return False
        return not view.derived({}, {"l0": view.as_text("l0", folded=True)}).has_repeats("l0")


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
