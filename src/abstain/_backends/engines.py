"""The operations for each engine. A library is imported only when it is asked for."""

from __future__ import annotations

from abstain._backends.queries import DuckOps, QueryOps


def ops_for(engine: str) -> QueryOps:
    """The operations for a `View` on this engine."""
    if engine == "duckdb":
        return DuckOps()
    if engine == "dask":
        from abstain._backends.dask import DaskOps

        return DaskOps()
    from abstain._backends.narwhals import NarwhalsOps

    return NarwhalsOps(engine)
