"""SQL for a column, or for a part of its cells, as a number and as a label."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from abstain._backends.sql import is_nan_in_duckdb
from abstain._errors import InputError, shown
from abstain._goals.expression import Field
from abstain._io.engines.duck import NUMBERS, step_into
from abstain._io.engines.lazy import Typed
from abstain._io.files.formats.parquet import Parquet
from abstain._io.files.formats.source import SAMPLE_ROWS, Source
from abstain._io.files.values.cells import is_number, loose, text_of
from abstain._io.files.values.numbers import BadCellError, Notation
from abstain._io.files.workspace import literal, text_sql
from abstain._io.files.writers.formulas import unguarded_sql
from abstain._io.nested import NoSuchPartError, dig

_TYPED_LABELS = NUMBERS | {"boolean", "date"}
_COMMA_LIST = re.compile(r"(?=.*\d,\d)[^.]*")


class FieldSql:
    """One field of a source. DuckDB reads plain cells, and calls Python for any other notation.

    Attributes:
        typed: The field in its own type, where the file states one and SQL can reach it.
        missing: The texts that the user declared missing; `None` if none are for this column.
    """

    def __init__(self, source: Source, at: int, field: Field) -> None:
        self._source, self._at, self._field = source, at, field
        kind = source.types[at]
        self._cell = text_sql(f"c{at}", kind, is_parquet=isinstance(source, Parquet))
        self.typed: Typed | None = None
        if isinstance(source, Parquet):
            self.typed = Typed(f"c{at}", source.kinds[at])
        elif kind not in ("VARCHAR", "JSON"):
            self.typed = Typed(f"c{at}", source.workspace.connection.sqltype(kind))
        for step in field.steps:
            self.typed = step_into(self.typed, step) if self.typed and not field.summary else None
        self.missing = _declared_missing(source, at)
        self._refused = False

    @property
    def is_numeric(self) -> bool:
        """Whether the file holds the field as numbers, none of which stands for a missing one."""
        kinds = {*NUMBERS, "decimal", "boolean"}
        return self.typed is not None and self.typed.type.id in kinds and not self.missing

    @property
    def label_kind(self) -> str:
        """`text` if the file leaves the type open, `string` if it says text, else `typed`."""
        source = self._source
        if not isinstance(source, Parquet) or self._at >= source.stored_columns:
            return "text"
        if self.typed is None or self.typed.type.id == "decimal":
            return "text"
        return "typed" if self.typed.type.id in _TYPED_LABELS else "string"

    @cached_property
    def text(self) -> str:
        steps = self._field.steps
        if not steps:
            return self._cell
        if self.typed:
            return text_sql(self.typed.value, str(self.typed.type), is_parquet=True)
        dug = f"{self._function(self._part, 'VARCHAR')}({self._cell})"
        is_plain = all(re.fullmatch(r"[\w .-]+", str(step)) for step in steps)
        if self._has_commas or self._field.summary or not is_plain:
            return dug
        path = "$" + "".join(f"[{s}]" if isinstance(s, int) else f'."{s}"' for s in steps)
        return f"coalesce(try(json_extract_string({self._cell}, {literal(path)})), {dug})"

    @property
    def label(self) -> str:
        """SQL for the field as a raw label."""
        if self.typed and self.label_kind == "typed":
            return str(self.typed.value)
        return unguarded_sql(self.text) if self._source.is_guarded else self.text

    @property
    def double(self) -> str:
        """SQL for a field that `is_numeric`, with its NaNs left in."""
        assert self.typed is not None
        # By way of its digits, a decimal becomes the nearest float.
        value = self.text if self.typed.type.id == "decimal" else self.typed.value
        return f"CAST({value} AS DOUBLE)"

    @cached_property
    def digits(self) -> str:
        """`text`, in which a typed number is in brackets if its point could group thousands."""
        if self._notation.mark == "." or (self._source.is_text and not self._field.steps):
            return self.text
        if self._field.steps:
            part = self._function(partial(self._part, for_number=True), "VARCHAR")
            return f"{part}({self._cell})"
        is_typed = f"json_type(to_json(c{self._at})) IN ('DOUBLE', 'BIGINT', 'UBIGINT')"
        return f"if({is_typed}, '[' || {self.text} || ']', {self.text})"

    def number(self, digits: str | None = None) -> str:
        """SQL for the field as a number, or NULL. A column may hold the `digits` already."""
        if self.is_numeric:
            return f"CASE WHEN NOT {is_nan_in_duckdb(self.double)} THEN {self.double} END"
        digits = digits or self.digits
        return self._notation.sql(digits, f"{self._read_number}({digits})")

    def sample(self) -> list[Any]:
        """The field in the first rows."""
        return parts_in([row[self._at] for row in self._source.sample], self._field)

    def first_fault(self) -> InputError | None:
        """The error for the first cell that Python refused, if it did."""
        if not self._refused:
            return None
        cell = self._cell if self._field.steps else self.digits
        check = f"{self._function(self._fault, 'VARCHAR')}({cell})"
        rows = f"SELECT row_number() OVER () - 1, {check} AS fault FROM {self._source.sql}"
        query = f"FROM ({rows}) WHERE fault IS NOT NULL LIMIT 1"
        for row, fault in self._source.workspace.connection.execute(query).fetchall():
            return InputError(fault.replace("\0", self._source.place(row), 1))
        return None

    @cached_property
    def _notation(self) -> Notation:
        source, sample = self._source, self.sample()
        is_telling = any(re.search("[.,%]", text_of(cell)) for cell in sample)
        is_telling |= source.decimal_marks == {"."} and any(map(is_number, sample))
        if not is_telling and not self._field.steps and source.count_rows() > len(sample):
            telling = " OR ".join(f"contains({self._cell}, '{sign}')" for sign in ".,%")
            query = f"SELECT {self._cell} FROM {source.sql} WHERE {telling} LIMIT {SAMPLE_ROWS}"
            sample += [cell for (cell,) in source.workspace.connection.execute(query).fetchall()]
        return Notation(source, self._field, sample, self.missing or ())

    @cached_property
    def _read_number(self) -> str:
        return self._function(self._notation.read, "DOUBLE")

    @property
    def _has_commas(self) -> bool:
        decimal = self._source.file.decimal
        return decimal == "," or (not decimal and self._source.decimal_marks == {","})

    def _part(self, cell: str, *, for_number: bool = False) -> str | None:
        if self._source.is_text and self._has_commas and _COMMA_LIST.fullmatch(cell):
            raise BadCellError(
                "could hold decimal commas, as the rest of the file does, or whole numbers. "
                "Write the numbers in a list with decimal points."
            )
        try:
            part = dig(cell, self._field.steps)
        except NoSuchPartError:
            if loose(cell) in map(loose, self.missing or ()):
                return None
            name = shown(self._field.name)
            raise BadCellError(f"is not a list or a record with the part {name}.") from None
        return text_of([part] if for_number and type(part) is float else part)

    def _fault(self, cell: str) -> str | None:
        """The message for a bad cell, with a NUL where its place belongs."""
        text, name = cell, self._field.column
        try:
            if self._field.steps:
                text = self._part(cell, for_number=True) or ""
                name = self._field.name
            if "_notation" in self.__dict__:
                self._notation.read(text)
        except BadCellError as problem:
            return f"{shown(text)} in column {shown(name)}, \0, {problem}"
        return None

    def _function(self, read: Callable[[str], Any], returns: str) -> str:
        def call(cell: str | None) -> Any:
            try:
                return None if cell is None else read(cell)
            except BadCellError:
                self._refused = True
                raise

        return self._source.workspace.function(call, returns)


def parts_in(cells: Sequence[Any], field: Field) -> list[Any]:
    """A part of each cell, which is `None` if it has none."""
    parts: list[Any] = [None] * len(cells)
    for at, cell in enumerate(cells):
        with suppress(NoSuchPartError):
            parts[at] = dig(cell, field.steps)
    return parts


def _declared_missing(source: Source, at: int) -> tuple[str, ...] | None:
    if not source.file.missing:
        return None if source.file.missing is None else ()
    names, texts = [*map(loose, source.columns)], []
    for text in source.file.missing:
        column, _, rest = text.partition("=")
        if not rest or loose(column) not in names:
            texts.append(text)
        elif loose(column) == names[at]:
            texts.append(rest)
    return tuple(texts) or None
