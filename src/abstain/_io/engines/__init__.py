"""Data that stays where it is, and is asked only for a filter, a projection and a group-by.

`LazyTable` and `View` speak narwhals, for Polars and Spark. DuckDB and Dask override its verbs.
"""

from __future__ import annotations

from typing import Any


def lazy_table(data: Any) -> Any:
    """`data` as a `LazyTable` if it is a lazy frame, or `None`. Asking imports no library."""
    for kind in type(data).__mro__:
        library, name = kind.__module__.partition(".")[0], kind.__name__
        is_spark = (library, name) == ("pyspark", "DataFrame") and hasattr(kind, "selectExpr")
        if is_spark or (library, name) == ("polars", "LazyFrame"):
            from abstain._io.engines.lazy import LazyTable

            return LazyTable(data, "spark" if is_spark else "polars")
        if name == "DuckDBPyRelation":
            from abstain._io.engines.duck import DuckTable

            return DuckTable(data, "duckdb")
        if library in ("dask", "dask_expr") and name == "DataFrame":
            from abstain._io.engines.dask import DaskTable

            return DaskTable(data, "dask")
    return None
