"""DuckDB: a user's relation, or a file that it reads."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import duckdb

from abstain._backends.sql import Sql, identifier
from abstain._errors import InputError, raise_if_interrupted
from abstain._goals.expression import Step
from abstain._io.engines.lazy import Holds, SqlTable, Typed
from abstain._io.engines.view import ROW, Aggregate, View
from abstain._io.files.workspace import literal
from abstain._io.nested import VECTOR

_INTEGERS = ("tinyint", "smallint", "integer", "bigint", "hugeint")
NUMBERS = frozenset({"float", "double", *_INTEGERS, *(f"u{kind}" for kind in _INTEGERS)})
_KINDS: dict[str, Holds] = {
    **dict.fromkeys((*NUMBERS, "boolean"), "number"),
    "decimal": "decimal",
    "varchar": "text",
    "enum": "text",
}


class DuckView(View):
    """Queries on a relation. They leave no table or view in its database."""

    engine = "duckdb"

    def __init__(
        self,
        frame: Any,
        explain: Callable[[Exception], Exception] | None = None,
        passes: _Passes | None = None,
    ) -> None:
        super().__init__(frame)
        self.explain, self.passes = explain, passes

    def count(self) -> int:
        [counts] = self._fetch(self.frame.aggregate("count(*) AS size").filter("size > 0"))
        return int(counts[0]) if len(counts) else 0

    def _filter(self, frame: Any, condition: Any) -> Any:
        return frame.filter(str(condition))

    def _add(self, frame: Any, computed: Mapping[str, Any]) -> Any:
        return frame.project(f"*, {_named(computed)}")

    def _keep(self, frame: Any, columns: Sequence[str]) -> Any:
        return frame.project(", ".join(f'"{column}"' for column in columns))

    def _group(self, frame: Any, keys: Sequence[str], aggregates: Sequence[Aggregate]) -> Any:
        measures = [f"{function}({column})" for function, column in aggregates]
        return frame.aggregate(", ".join([*keys, "count(*)", *measures]), ", ".join(keys))

    def first(self, columns: Sequence[str], where: Any) -> tuple[int, list[Any]] | None:
        numbered = self._add(self.frame, {ROW: "row_number() OVER () - 1"})
        return self._first_numbered(self._filter(numbered, where), columns)

    def _fetch(self, frame: Any) -> list[Any]:
        if self.passes:
            self.passes.before_query()
        try:
            columns = list(_interruptibly(frame).values())
        except (duckdb.Error, RuntimeError) as error:
            raise_if_interrupted(error)
            if self.explain is None:
                raise
            raise self.explain(error) from error
        if self.passes and len(columns[0]):
            self.passes.has_rows = True
        return columns


class _Passes:
    """Refuses a second pass over an Arrow stream, in which DuckDB 1 would find no more rows."""

    def __init__(self, relation: Any) -> None:
        self._relation, self._is_checked, self.has_rows = relation, False, False

    def before_query(self) -> None:
        if self._is_checked or not self.has_rows:
            return
        try:
            if "ARROW_SCAN" in self._relation.explain():
                first, second = (DuckView(self._relation).count() for _ in range(2))
                if not first or first != second:
                    raise _read_once()
        except duckdb.InvalidInputException as error:
            raise _read_once() from error
        self._is_checked = True


def _read_once() -> InputError:
    return InputError(
        "This relation reads an Arrow stream, which gives its rows only once, and more than one "
        "pass is needed. Pass relation.to_arrow_table() instead, or save the rows first with "
        "relation.to_parquet(path)."
    )


class DuckTable(SqlTable):
    """A DuckDB relation."""

    def __init__(self, frame: Any) -> None:
        super().__init__(frame, frame.columns)
        self._types, self._passes = frame.types, _Passes(frame)

    def _column(self, index: int) -> Typed:
        return Typed(f"#{index + 1}", self._types[index])

    def _step(self, whole: Typed, step: Step) -> Typed | None:
        return step_into(whole, step)

    def _holds(self, kind: Any) -> Holds:
        return _KINDS.get(kind.id, "other")

    def _double(self, part: Typed) -> str:
        # By way of its digits, a decimal becomes the nearest float.
        digits = f"CAST({part.value} AS VARCHAR)" if part.type.id == "decimal" else part.value
        return f"CAST({digits} AS DOUBLE)"

    def with_column(self, name: str, sql: Sql) -> Any:
        return self.frame.project(f"*, {sql} AS {identifier(name, 'duckdb')}")

    def _view(self, chosen: Mapping[str, Any]) -> View:
        return DuckView(self.frame.project(_named(chosen)), passes=self._passes)


def step_into(whole: Typed, step: Step) -> Typed | None:
    """SQL for a field or an element of a value, if its type has that."""
    sql, kind = whole
    inner = dict(kind.children) if kind.id in ("list", "array", "struct", "map") else {}
    if isinstance(step, str):
        if kind.id == "map" and inner["key"].id == "varchar":
            return Typed(f"({sql})[{literal(step)}]", inner["value"])
        is_field = kind.id == "struct" and step in inner
        return Typed(f"struct_extract({sql}, {literal(step)})", inner[step]) if is_field else None
    if kind.id in ("list", "array"):
        return Typed(f"list_extract({sql}, {step + 1})", inner["child"])
    if kind.id == "struct" and tuple(inner) == VECTOR and inner["values"].id == "list":
        form, size, indices, values = (f"struct_extract({sql}, '{name}')" for name in VECTOR)
        sparse = f"coalesce(list_extract({values}, list_position({indices}, {step})), 0)"
        return Typed(
            f"CASE WHEN {form} = 1 THEN list_extract({values}, {step + 1}) "
            f"WHEN {size} > {step} THEN {sparse} END",
            inner["values"].child,
        )
    return None


def _interruptibly(frame: Any) -> dict[str, Any]:
    """Run a query beside the main thread, since some do not look out for Ctrl-C until they end.

    Relations that do not know their connection are from versions of DuckDB that always do.
    """
    interrupt = getattr(getattr(frame, "_con", None), "interrupt", None)
    if interrupt is None:
        return dict(frame.fetchnumpy())
    return dict(run_beside(frame.fetchnumpy, interrupt))


def run_beside(
    run: Callable[[], Any], interrupt: Callable[[], None], watch: Callable[[], None] = lambda: None
) -> Any:
    """Run a query in another thread, so that this one can take signals and call `watch`."""
    with ThreadPoolExecutor(1) as pool:
        query = pool.submit(run)
        try:
            while not wait([query], timeout=0.1).done:
                watch()
        finally:
            while not wait([query], timeout=0.05).done:
                interrupt()
    return query.result()


def _named(expressions: Mapping[str, Any]) -> str:
    return ", ".join(f'{sql} AS "{name}"' for name, sql in expressions.items())
