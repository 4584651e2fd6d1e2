"""The classes of a large source, from the raw labels that come back as the keys of groups."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from operator import and_
from typing import Any

import numpy as np

from abstain._backends.choosing import folded
from abstain._errors import InputError
from abstain._io.arrays import as_labels, as_numbers
from abstain._io.columns import Coded
from abstain._io.engines.view import View
from abstain._io.table import QueryTable
from abstain._rows import faults
from abstain._rows.given import Given
from abstain._rows.inputs import Inputs, column_called
from abstain._types import Bools, Floats, Ints

_LEFT_OUT, _UNKNOWN = -1, -2


class Labels:
    """The label columns. The checks of rows in memory run on one row for each group."""

    def __init__(
        self, table: QueryTable, view: View, names: Mapping[str, str], given: Given
    ) -> None:
        self.table, self.view, self.names = table, view, dict(names)
        self.classes = given.classes
        self.may_drop = given.drop_unlabelled or table.drop_unlabelled
        self.ops = view.ops
        self.slots = [f"l{at}" for at in range(len(names))]
        self.dropped = False
        self._class_of: list[dict[Any, int]] = []

    def learn(
        self, columns: Sequence[Any], count: Floats, prevalence: float | None
    ) -> tuple[Any, ...]:
        """The classes, given the groups of all rows: their raw labels first, and their sizes."""
        names = self.names.values()
        raws = [as_labels(c, column_called(name)) for name, c in zip(names, columns, strict=False)]
        meant = [self.meant(name, raw, count) for name, raw in zip(names, raws, strict=True)]

        def place(group: int) -> str:
            alike = [
                self.ops.among(slot, _values(raw, coded.codes == coded.codes[group]))
                for slot, raw, coded in zip(self.slots, raws, meant, strict=True)
            ]
            found = self.view.first([], folded(and_, alike))
            return self.table.place(found[0]) if found else "a row that has since changed"

        inputs = Inputs({}, dict(zip(self.names, meant, strict=True)), {**self.names}, place)
        inputs = faults.labelled(inputs, self.names, self.may_drop)
        if not len(inputs):
            raise faults.no_rows(self.table)
        classes, truths = faults.truths_of(inputs, self.names, self.classes, prevalence)
        kept = np.logical_and.reduce([coded.codes >= 0 for coded in meant])
        self.dropped = not kept.all()
        self._class_of = []
        for raw, truth in zip(raws, truths, strict=True):
            index = np.full(len(raw.values), _LEFT_OUT)
            index[raw.codes[kept]] = truth
            self._class_of.append(dict(zip(raw.values, index.tolist(), strict=True)))
        return classes

    def truth(self, columns: Sequence[Any], changed: Callable[[], Exception]) -> tuple[Ints, Bools]:
        """The class of each group, as in `Rows.truth`, and whether it has one."""
        truths = []
        for known, column in zip(self._class_of, columns, strict=False):
            raw = as_labels(column, "A label")
            indices = [known.get(value, _UNKNOWN) for value in raw.values]
            truths.append(np.array([*indices, _LEFT_OUT])[raw.codes])
        truth = np.column_stack(truths)
        if truth.min(initial=0) < (_LEFT_OUT if self.dropped else 0):
            raise changed()
        return (truth[:, 0] if len(truths) == 1 else truth), truth.min(axis=1) >= 0

    def is_class(self, truth: int) -> Any:
        """Whether a row is of this class in the first label column."""
        return self.ops.among("l0", [raw for raw, at in self._class_of[0].items() if at == truth])

    def among_labelled(self, where: Any) -> Any:
        """A condition, narrowed to the rows that were not left out for want of a label."""
        for slot, known in zip(self.slots if self.dropped else (), self._class_of, strict=False):
            where = where & self.ops.among(slot, [raw for raw, at in known.items() if at >= 0])
        return where

    def refuse_many(self, most: int, prevalence: float | None) -> tuple[Any, ...]:
        """The classes, from the labels alone, which may be too many to bring with other keys."""
        *columns, count = self.view.groups({}, self.slots, most=most)
        if len(count) >= most:
            what = " and ".join(map(column_called, self.names.values()))
            raise InputError(f"{what} must hold labels, but has over {most:,} different values.")
        return self.learn(columns, as_numbers(count, "A count"), prevalence)

    def meant(self, name: str, raw: Coded, count: Floats | None = None) -> Coded:
        """Raw labels as the table's own reader would give them."""
        labels = self.table.label_values(name, raw.values)
        values = sorted(
            {label for label in labels if label is not None}, key=lambda v: (type(v) is str, v)
        )
        position = {label: at for at, label in enumerate(values)}
        codes = np.array([*(position.get(label, -1) for label in labels), -1])[raw.codes]
        from_text, field = self.table.labels_from_text(name), self.table.meaning(name).field
        return Coded(
            codes,
            tuple(values),
            from_text,
            None if count is None else count.astype(np.int64),
            None if field is None else field.name,
        )


def _values(raw: Coded, groups: Bools) -> list[Any]:
    """The raw labels of some groups."""
    codes = np.unique(raw.codes[groups]).tolist()
    absent = [None, np.nan] if any(type(value) is float for value in raw.values[:1]) else [None]
    return [raw.values[code] for code in codes if code >= 0] + (absent if -1 in codes else [])
