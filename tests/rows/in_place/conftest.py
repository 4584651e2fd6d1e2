import itertools

import duckdb
import pyarrow
import pyarrow.parquet
import pytest

from abstain._io.files import table as files
from abstain._rows.in_place import keys, store
from abstain._solve.narrowing import in_store, sweep
from benchmarks.traffic import counting

ENGINES = [
    "parquet",
    "duckdb",
    "polars",
    pytest.param("dask", marks=pytest.mark.xdist_group("dask")),
    pytest.param("spark", marks=pytest.mark.xdist_group("spark")),
]


@pytest.fixture
def cluster():
    """Dask with two worker processes, all on loopback."""
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers,
        Client(workers) as client,
    ):
        yield client


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def lazy(engine, request, tmp_path, monkeypatch):
    """A function from a dict of columns to that data on the engine, with an empty partition."""
    monkeypatch.setattr(files, "PARQUET_FROM", 0)
    numbers = itertools.count()

    def make(columns):
        table = pyarrow.table(columns)
        half = len(table) // 2
        parts = [table[:0], table[:half], table[half:]]
        if engine == "spark":
            return request.getfixturevalue("spark").createDataFrame(table)
        folder = tmp_path / f"table{next(numbers)}"
        folder.mkdir()
        paths = [str(folder / f"{at}.parquet") for at in range(3)]
        for part, path in zip(parts, paths, strict=True):
            pyarrow.parquet.write_table(part, path)
        if engine == "duckdb":
            return duckdb.connect().read_parquet(paths)
        if engine == "polars":
            import polars

            return polars.scan_parquet(paths)
        if engine == "dask":
            import dask.dataframe

            return dask.dataframe.read_parquet(paths[1:] + paths[:1] if half else paths)
        return folder

    if engine != "dask":
        yield make
        return
    import dask

    with dask.config.set(scheduler="synchronous"):
        yield make


@pytest.fixture
def traffic():
    """What the test's queries bring to the driver."""
    with counting() as counted:
        yield counted


@pytest.fixture
def small_limits(monkeypatch):
    """Make thousands of rows go through all that billions do."""
    monkeypatch.setattr(keys, "BINS", 100)
    monkeypatch.setattr(keys, "_EVEN_PILE", 0.1)
    monkeypatch.setattr(keys, "_ROOT_PILE", 0.3)
    monkeypatch.setattr(store, "HOLD_UP_TO", 1000)
    monkeypatch.setattr(store, "PROBE", 500)
    monkeypatch.setattr(in_store, "EXACT_UP_TO", 200)
    monkeypatch.setattr(sweep, "BLOCK", 1500)
