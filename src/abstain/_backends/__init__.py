"""The operations that a rule is written in, for arrays, SQL, Polars and Dask."""
