"""The operations for each engine. An engine is imported only when it is asked for."""

from __future__ import annotations

from abstain._backends.queries import QueryOps, SqlQueryOps


def ops_for(engine: str) -> QueryOps:
    """The operations for a `View` on this engine."""
    if engine == "polars":
        from abstain._backends.polars import PolarsOps

        return PolarsOps()
    if engine == "dask":
        from abstain._backends.dask import DaskOps

        return DaskOps()
    return SqlQueryOps(engine)
