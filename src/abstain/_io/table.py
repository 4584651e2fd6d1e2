"""What the rest of the package asks of anything passed as `data=`.

Wherever a table takes a name, that may be an expression (see `naming`). Each kind of table reads
only `Field`s, which are columns and parts of them, and `Plan` computes the rest from those.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from abstain._backends.formulas import remembered_name
from abstain._errors import InputError, shown, unknown
from abstain._goals.expression import Field, Formula
from abstain._io.arrays import as_integers, as_labels
from abstain._io.columns import Coded, Columns, position
from abstain._io.comparing import comparison_name
from abstain._io.naming import meaning_of
from abstain._io.nested import check_reachable, parts_of
from abstain._io.plan import Plan, as_written
from abstain._types import Floats

if TYPE_CHECKING:
    from abstain._io.engines.view import View

LOOK_AT = 20
"""How many cells of a column are searched for parts to offer."""


class Table(ABC):
    """Named columns of equal length.

    Attributes:
        name: What a message calls the table, such as `val.csv`.
        drop_unlabelled: Whether the user asked to leave out rows that have no label.
        predicted: The column of predicted classes, if the user said that scores refer to them.
        time: The column of days or times, if a `Log` names one.
        row_id: Likewise the column of ids.
        joins_labels: Whether the labels come from another table, and so may not all have come.
    """

    name = "the data"
    drop_unlabelled = False
    predicted: str | None = None
    time: str | None = None
    row_id: str | None = None
    joins_labels = False

    @property
    @abstractmethod
    def columns(self) -> Sequence[str]:
        """The names of the columns, in order."""

    def resolve(self, column: str, is_number: bool = False) -> str:
        """The table's own name for a column or an expression; `InputError` if it has none."""
        formula = self.meaning(column)
        name = remembered_name(formula)
        is_label = formula.comparison and not is_number and column != name
        return comparison_name(formula) if is_label else name

    def meaning(self, name: str) -> Formula:
        key = name, type(name)
        if key not in self._meanings:
            self._meanings[key] = meaning_of(name, self)
        return self._meanings[key]

    @cached_property
    def _meanings(self) -> dict[tuple[str, type], Formula]:
        return {}

    def read(self, numbers: Sequence[str], labels: Sequence[str] = ()) -> Columns:
        """Read columns in one pass. A missing number is NaN; text among numbers is an error."""
        plan = self.plan(numbers, labels)
        return plan.computed(*self.read_fields(plan.numbers, plan.labels), self)

    def plan(self, numbers: Sequence[str], labels: Sequence[str]) -> Plan:
        """The fields that these names need, and how to go on from those."""
        return Plan(
            [(name, self.meaning(name)) for name in numbers],
            [(name, self.meaning(name)) for name in labels],
        )

    def place(self, row: int) -> str:
        """Where a row (counted from 0) is, for a message: `line 12 of val.csv`."""
        return position(row)

    def parts(self, column: str) -> dict[Field, list[Any]]:
        """What is nested in the first cells of a column, with the values found there."""
        return parts_of(column, [*islice(self.cells(column), LOOK_AT)])

    def samples(self) -> dict[str, list[Any]]:
        """The first cells of each column, or of each of its parts, by the name that reads them."""
        return {column: [*islice(self.cells(column), LOOK_AT)] for column in self.columns}

    def command_words(self, since: Any = None) -> list[str]:
        """The path and the flags with which a command reads this table; none for a frame.

        With `since`, a `Log` is read from that time.
        """
        return []

    def queried(self) -> QueryTable | None:
        """The table for an engine to query, if there is one."""
        return None

    # What each kind of table states.

    @abstractmethod
    def read_fields(
        self, numbers: Sequence[Field], labels: Sequence[Field]
    ) -> tuple[list[Floats], list[Coded]]:
        """`read`, without arithmetic or comparisons."""

    @abstractmethod
    def cells(self, column: str) -> Iterable[Any]:
        """A column's cells from the top, as far as it is cheap to look."""

    def find(self, column: str) -> str | None:
        """The table's own name for a column, if it has that one."""
        if self.columns.count(column) > 1:
            raise InputError(f"The data has more than one column called {shown(column)}.")
        return str(column) if column in self.columns else None

    def allow_gaps(self, name: str) -> None:  # noqa: B027
        """Let some of several files lack the columns that a name reads. They are blank there."""

    def read_as_segments(self, name: str) -> None:  # noqa: B027
        """Say that a column names segments, among which a text such as `NA` is not missing."""

    def read_as_marks(self, name: str) -> None:  # noqa: B027
        """Say that a column is true or false, to be read as 1 or 0. A file may lack it."""

    def check(self, field: Field) -> None:
        """Refuse a part that the column's cells do not have."""
        check_reachable(field, self.cells(field.column), self.name)

    def unknown(self, column: str) -> InputError:
        own = self.columns
        if not own:
            return InputError(f"Unknown column {shown(column)}: {self.name} is empty.")
        nested = (self.parts(each) for each in own[:100] if own.count(each) == 1)
        names = [*own, *(field.name for parts in nested for field in parts)]
        return self._with_log_advice(unknown("column", column, names, self.name))

    def _with_log_advice(self, error: InputError) -> InputError:
        if "label_weight" in self.columns and not self.row_id:
            error.args = (f"{error} To join a file of labels, use a Log (--labels, --row-id).",)
        return error

    def written(self, field: Field, labels: Coded) -> Coded:
        """A field's labels as each row spells them, where reading them merged the spellings."""
        return labels

    def states_text(self, field: Field) -> bool:
        """Whether a file says that a field is text, whatever it looks like."""
        return False


class QueryTable(Table):
    """A table that an engine can filter and group without loading it."""

    def queried(self) -> QueryTable:
        return self

    def is_worth_querying(self, names: Sequence[str]) -> bool:
        """Whether the table is lazy or large, and a query can compare these columns."""
        return self.can_query([field for name in names for field in self.meaning(name).fields])

    def view(self, numbers: Sequence[str], labels: Sequence[str] = ()) -> View:
        """These columns, ready for queries. `label_values` gives the raw labels their meaning."""
        plan = self.plan(numbers, labels)
        return plan.viewed(self.view_fields(plan.numbers, plan.labels), self)

    def label_values(self, column: str, raw: Sequence[Any]) -> list[Any]:
        """The label for each of a column's distinct raw values; `None` for a missing one."""
        meaning = self.meaning(column)
        if meaning.comparison:
            return [None if value is None or value != value else bool(value) for value in raw]
        return self.field_labels(meaning.field, raw) if meaning.field else as_integers(raw)

    def written(self, field: Field, labels: Coded) -> Coded:
        if not self.is_from_text(field):
            return labels
        [raw] = self.view_fields([], [field]).rows(["l0"])
        return as_written(as_labels(raw, field.name), labels)

    def labels_from_text(self, column: str) -> bool:
        """Whether a user's label should match this column's by `spelling`."""
        field = self.meaning(column).field
        return field is not None and self.is_from_text(field)

    @abstractmethod
    def count_rows(self) -> int:
        """About how many rows there are."""

    @abstractmethod
    def can_query(self, fields: Sequence[Field]) -> bool:
        """`is_worth_querying`, for fields."""

    @abstractmethod
    def view_fields(self, numbers: Sequence[Field], labels: Sequence[Field]) -> View:
        """`view`, for fields."""

    def field_labels(self, field: Field, raw: Sequence[Any]) -> list[Any]:
        """`label_values`, for a field."""
        return list(raw)

    def is_from_text(self, field: Field) -> bool:
        """`labels_from_text`, for a field."""
        return False

    def version(self) -> object:
        """Something that differs once the rows have changed; `None` if only a query can tell."""
        return None
