"""Arguments that are each an array or the name of a column, gathered in one read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from abstain._backends.formulas import remembered
from abstain._errors import InputError, refuse, shown
from abstain._goals.expression import Exact
from abstain._io.arrays import Named, Place, as_array, as_numbers, labels_of, name_of
from abstain._io.columns import Coded, Columns, position
from abstain._io.frames import FrameTable, opened
from abstain._io.joined import joined_name
from abstain._io.room import check_room
from abstain._io.several import may_be_several, written_out
from abstain._io.table import QueryTable, Table
from abstain._types import Bools, Floats, Ints

UNNAMED = "score"
"""What an expression calls a matrix of signals, whose columns are `score[0]` and so on."""


@dataclass(frozen=True)
class Inputs:
    """Columns of one length, by the key that they were asked for under.

    `names` has the name of each one's column, where it has one.
    """

    numbers: dict[str, Floats]
    labels: dict[str, Coded]
    names: dict[str, str | None]
    place: Place

    def __len__(self) -> int:
        return next(iter(self.lengths().values()), 0)

    def lengths(self) -> dict[str, int]:
        return {key: len(column.codes) for key, column in self.labels.items()} | {
            key: len(column) for key, column in self.numbers.items()
        }

    def take(self, kept: Ints) -> Inputs:
        """Some of the rows, which keep their places in messages."""
        return Inputs(
            {key: column[kept] for key, column in self.numbers.items()},
            {key: column.take(kept) for key, column in self.labels.items()},
            self.names,
            lambda row: self.place(int(kept[row])),
        )

    def lacking(self, keys: Collection[str]) -> Bools:
        """The rows that lack any of these labels or numbers."""
        absent = np.zeros(len(self), dtype=bool)
        for key in keys:
            absent |= (
                self.labels[key].codes < 0 if key in self.labels else np.isnan(self.numbers[key])
            )
        return absent

    def what(self, key: str) -> str:
        """What a message calls one of the columns."""
        name = self.names[key]
        return key if name is None else column_called(name)


class Keyed(dict[str, Any]):
    """Several columns, under the keys that messages should call them by."""


def column_called(name: str) -> str:
    """What a message calls a column that has a name."""
    return f"Column {shown(name)}"


def gather(
    table: Table | None,
    numbers: Mapping[str, Any],
    labels: Mapping[str, Any],
    narrow: Collection[str] = ("y_score",),
    work: float = 0,
) -> Inputs:
    """Read the arguments, keyed by what messages call them. The `narrow` may stay float32."""
    if table is not None and _are_columns(labels.get("by"), table):
        labels = {**labels, "by": joined_name(labels["by"])}
    arguments = {**numbers, **labels}
    named: dict[str, str] = {}
    if table is not None:
        named = {
            key: table.resolve(value, key in numbers)
            for key, value in arguments.items()
            if isinstance(value, str)
        }
    read, place = Columns({}, {}), position
    if table is not None and named:
        if "by" in named:
            table.read_as_segments(named["by"])
        if isinstance(table, QueryTable):
            check_room(table.count_rows(), len(named), table.name, work)
        number_names = dict.fromkeys(named[key] for key in numbers if key in named)
        label_names = dict.fromkeys(named[key] for key in labels if key in named)
        read, place = table.read([*number_names], [*label_names]), table.place
    inputs = Inputs(
        {
            k: read.numbers[named[k]] if k in named else as_numbers(v, k, narrow=k in narrow)
            for k, v in numbers.items()
        },
        {k: read.labels[named[k]] if k in named else labels_of(v, k) for k, v in labels.items()},
        {key: named.get(key) or name_of(value) for key, value in arguments.items()},
        place,
    )
    lengths = inputs.lengths()
    if len(set(lengths.values())) > 1:
        raise _unequal(lengths)
    frame = table.frame if isinstance(table, FrameTable) else None
    refuse_reordered({**labels, **numbers} | ({"data": frame} if named else {}))
    return inputs


def _are_columns(by: Any, table: Table) -> bool:
    """Whether `by` lists the names of columns, and not each row's category."""
    names = column_names(by) if isinstance(by, list | tuple) else []
    is_short = len(set(names)) == len(names) <= 20
    columns = [*names, *(name.partition(".")[0] for name in names)]
    return is_short and any(map(table.find, columns))


def _unequal(lengths: Mapping[str, int]) -> InputError:
    """The error for inputs of different lengths. Many columns are told by the first of each."""
    told, hint = dict(lengths), ""
    if len(lengths) > 8:
        firsts = {size: key for key, size in reversed(told.items())}
        told = {key: size for key, size in lengths.items() if firsts[size] == key}
    for what, columns in Counter(key.partition("[:, ")[0] for key in lengths).items():
        if columns > 1 and columns in lengths.values():
            hint = f" {what} must be rows x columns, and looks transposed."
    sizes = ", ".join(f"{key} has {size:,}" for key, size in islice(told.items(), 8))
    return InputError(f"The inputs have unequal numbers of rows: {sizes}.{hint}")


def refuse_reordered(arguments: Mapping[str, Any]) -> None:
    """Rows are paired by position, a slip if two pandas columns are in different orders."""
    columns = ((k, v.values if isinstance(v, Named) else v) for k, v in arguments.items())
    indexes = [(key, column.index) for key, column in columns if hasattr(column, "iloc")]
    for key, index in indexes[1:]:
        if not index.equals(indexes[0][1]) and index.isin(indexes[0][1]).all():
            refuse(
                "index_order",
                f"{indexes[0][0]} and {key} have the same pandas index in different orders. Rows "
                "are paired by position, not by index: align them with .reindex(), or drop one "
                "index with .to_numpy().",
            )
            return


def column_names(values: Any) -> list[str]:
    """The names in a text, a list, an array or a frame's `columns`; none in anything else."""
    if isinstance(values, str):
        return [values]
    is_list = isinstance(values, list | tuple)
    is_index = getattr(values, "ndim", 0) == 1 and not hasattr(values, "iloc")
    if (is_list or is_index) and all(isinstance(value, str) for value in values):
        return [value if isinstance(value, Exact) else str(value) for value in values]
    return []


def are_several(y_score: Any) -> bool:
    """Whether scores are several names, a frame or a matrix, and not one column."""
    if column_names(y_score):
        return len(column_names(y_score)) > 1
    if isinstance(y_score, Mapping):
        return len(y_score) > 1
    if isinstance(y_score, list | tuple) and y_score:
        return np.size(y_score[0]) > 1
    shape: tuple[int, ...] = getattr(y_score, "shape", ())
    return len(shape) == 2 and shape[1] > 1


def spread(names: Sequence[str], data: Any, split: bool) -> list[tuple[str, str]]:
    """Score columns, with each pattern such as `p*` written out, and the stem of each name.

    With `split`, a lone column of lists or of records gives a score for each of its parts.
    """
    if data is None or not may_be_several(names, split):
        return [(name, name) for name in names]
    with opened(data) as table:
        assert table is not None
        return written_out(names, table, split)


def _taken(frame: FrameTable, name: str) -> Any:
    if name in frame.columns or not remembered(name):
        return frame.column(name)
    return frame.read([name]).numbers[name]


def several(values: Any, what: str, expected: Sequence[str] = ()) -> dict[str, Any]:
    """The columns of a rows x columns array or frame, or a list of column names, for `gather`.

    If columns are `expected` by name, they are taken from a frame by name, never by position.
    """
    if isinstance(values, Keyed):
        return values
    columns: list[Any]
    names = column_names(values)
    if names:
        columns = names
    elif isinstance(values, Mapping) or hasattr(type(values), "columns"):
        frame = FrameTable(values)
        columns = [Named(name, _taken(frame, name)) for name in expected or frame.columns]
    else:
        array = as_array(values, what)
        if array.ndim != 2:
            raise InputError(f"{what} must be rows x columns, but its shape is {array.shape}.")
        columns = list(array.T)
    return {f"{what}[:, {index}]": column for index, column in enumerate(columns)}
