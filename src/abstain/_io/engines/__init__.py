"""Data that stays where it is: big files, DuckDB relations, and lazy Polars, Dask and Spark frames.

An engine is asked for a filter, a projection and a group-by, and for nothing else. Each query is
written once, in the operations of `_backends`, which give the engine's own expressions.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from abstain._io.engines.lazy import LazyTable


def lazy_table(data: Any) -> LazyTable | None:
    """`data` as a table, if it is a lazy frame. No engine is imported to find that out."""
    for kind in type(data).__mro__:
        library, name = kind.__module__.partition(".")[0], kind.__name__
        if name == "DuckDBPyRelation":
            from abstain._io.engines.duck import DuckTable

            return DuckTable(data)
        if (library, name) == ("pyspark", "DataFrame") and hasattr(kind, "selectExpr"):
            from abstain._io.engines.spark import SparkTable

            return SparkTable(data)
        if (library, name) == ("polars", "LazyFrame"):
            from abstain._io.engines.polars import PolarsTable

            return PolarsTable(data)
        if library in ("dask", "dask_expr") and name == "DataFrame":
            from abstain._io.engines.dask import DaskTable

            return DaskTable(data)
    return None
