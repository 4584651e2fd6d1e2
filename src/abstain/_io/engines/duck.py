"""DuckDB, in its own SQL: a user's relation, or a file that it reads."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import duckdb

from abstain._backends.queries import labels_in_sql
from abstain._backends.sql import identifier, summary_in_duckdb
from abstain._errors import InputError, raise_if_interrupted
from abstain._goals.expression import Step, Summary
from abstain._io.engines.lazy import Holds, LazyTable, Typed
from abstain._io.engines.view import ROW, Aggregate, View
from abstain._io.files.workspace import exact_path, literal
from abstain._io.nested import VECTOR

_INTEGERS = ("tinyint", "smallint", "integer", "bigint", "hugeint")
NUMBERS = frozenset({"float", "double", *_INTEGERS, *(f"u{kind}" for kind in _INTEGERS)})
_KINDS: dict[str, Holds] = {"decimal": "decimal", "varchar": "text", "enum": "text"}
_READ_ONCE = (
    "This relation reads an Arrow stream, which gives its rows only once, and more than one pass "
    "is needed. Pass relation.to_arrow_table() instead, or save the rows first with "
    "relation.to_parquet(path)."
)


class DuckView(View):
    """Queries on a relation. They leave no table or view in its database."""

    def __init__(self, frame: Any, explain: Callable[[Exception], Exception] | None = None) -> None:
        super().__init__(frame, "duckdb")
        self.explain = explain

    def as_text(self, name: str, *, folded: bool = False) -> Any:
        text = f"CAST({name} AS VARCHAR)"
        return f"lower(trim({text}))" if folded else text

    def _is_present(self, name: str) -> Any:
        return f"{name} IS NOT NULL"

    def _left_join(self, lookup: Any, scratch: str) -> Any:
        """A relation joins only within its connection, so the other is made from a row of it."""
        lookup.to_parquet(scratch)
        rows = f"(SELECT list(lookup) FROM read_parquet({exact_path(scratch)}) lookup) AS rows"
        other = self.frame.limit(1).project(rows).project("unnest(rows, recursive := true)")
        return self.frame.set_alias("own").join(other.set_alias("other"), "key", how="left")

    def _count(self, frame: Any) -> int:
        [counts] = self._fetch(frame.aggregate("count(*) AS size").filter("size > 0"))
        return int(counts.sum())

    def _select(self, frame: Any, chosen: Mapping[str, Any]) -> Any:
        return frame.project(", ".join(f'{sql} AS "{name}"' for name, sql in chosen.items()))

    def _filter(self, frame: Any, condition: Any) -> Any:
        return frame.filter(str(condition))

    def _group(self, frame: Any, keys: Sequence[str], aggregates: Sequence[Aggregate]) -> Any:
        # DuckDB counts into an array only if every key is an integer that it knows to be small.
        # It does not know that of a boolean, even after a cast, but it does of a remainder.
        booleans = [key for key in keys if frame.types[frame.columns.index(key)].id == "boolean"]
        bits = {key: f"CAST({key} AS UTINYINT) % CAST(2 AS UTINYINT)" for key in booleans}
        chosen = [f"CAST({bits[key]} AS BOOLEAN)" if key in bits else key for key in keys]
        chosen += ["count(*)", *(f"{function}({column})" for function, column in aggregates)]
        return frame.aggregate(", ".join(chosen), ", ".join(bits.get(key, key) for key in keys))

    def _limit(self, frame: Any, count: int) -> Any:
        return frame.limit(count)

    def _numbered(self) -> Any:
        return self.frame.project(f"*, row_number() OVER () - 1 AS {ROW}")

    def _fetch(self, frame: Any) -> list[Any]:
        # A relation that does not know its connection looks out for Ctrl-C by itself.
        interrupt = getattr(getattr(frame, "_con", None), "interrupt", None)
        try:
            found = run_beside(frame.fetchnumpy, interrupt) if interrupt else frame.fetchnumpy()
        except (duckdb.Error, RuntimeError) as error:
            raise_if_interrupted(error)
            if self.explain is None:
                raise
            raise self.explain(error) from error
        return list(found.values())


class _RelationView(DuckView):
    """Refuses a second pass over an Arrow stream, in which DuckDB may find no more rows."""

    def __init__(self, table: DuckTable, chosen: Mapping[str, Any]) -> None:
        super().__init__(self._select(table.frame, chosen))
        self._table = table

    def _fetch(self, frame: Any) -> list[Any]:
        table = self._table
        if table.passes == 1 and _is_spent(table.frame):
            raise InputError(_READ_ONCE)
        columns = super()._fetch(frame)
        table.passes += len(columns[0]) > 0
        return columns


def _is_spent(relation: Any) -> bool:
    try:
        if "ARROW_SCAN" not in relation.explain():
            return False
        first, second = (DuckView(relation).count() for _ in range(2))
    except duckdb.InvalidInputException:
        return True
    return not first or first != second


class DuckTable(LazyTable):
    """A DuckDB relation. `passes` counts the queries on it that gave rows."""

    passes = 0

    def with_sql(self, name: str, sql: str) -> Any:
        return self.frame.project(f"*, {sql} AS {identifier(name, 'duckdb')}")

    def with_decision(self, name: str, action: Any, labels: Sequence[Any]) -> Any:
        return self.with_sql(name, labels_in_sql(str(action), labels, "duckdb"))

    def _readings(self, column: Any) -> Any:
        return column

    def _column(self, index: int) -> Typed:
        return Typed(self._ops.bare(f"#{index + 1}"), self.frame.types[index])

    def _step(self, whole: Typed, step: Step) -> Typed | None:
        part = step_into(whole, step)
        return part and Typed(self._ops.bare(part.value), part.type)

    def _summary(self, whole: Typed, summary: Summary) -> Typed | None:
        kind = whole.type
        if kind.id not in ("list", "array") or self._holds(kind.children[0][1]) != "number":
            return None
        sql = summary_in_duckdb(summary.name, whole.value)
        return Typed(self._ops.bare(sql), duckdb.sqltype("DOUBLE"))

    def _holds(self, kind: Any) -> Holds:
        return "number" if kind.id in (*NUMBERS, "boolean") else _KINDS.get(kind.id, "other")

    def _double(self, part: Typed) -> Any:
        # By way of its digits, a decimal becomes the nearest float.
        digits = f"CAST({part.value} AS VARCHAR)" if part.type.id == "decimal" else part.value
        return self._ops.bare(f"CAST({digits} AS DOUBLE)")

    def _view(self, chosen: Mapping[str, Any]) -> View:
        return _RelationView(self, chosen)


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
    if kind.id == "struct" and set(inner) == set(VECTOR) and inner["values"].id == "list":
        form, size, indices, values = (f"struct_extract({sql}, '{name}')" for name in VECTOR)
        sparse = f"coalesce(list_extract({values}, list_position({indices}, {step})), 0)"
        return Typed(
            f"CASE WHEN {form} = 1 THEN list_extract({values}, {step + 1}) "
            f"WHEN {size} > {step} THEN {sparse} END",
            inner["values"].child,
        )
    return None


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
