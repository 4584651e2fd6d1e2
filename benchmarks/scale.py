"""`fit` out of core: each shape of score against a DuckDB scan, a billion rows, Dask and Spark.

The data takes about 10 GB in the temporary folder. `--shrink 10` makes every size ten times
smaller. Each measurement is a process of its own, so that its peak memory can be read.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import best_time, print_table

COSTS = "--fn-cost 5 --fp-cost 1 --abstain-cost 0.3"
GOALS = {
    "`Costs`": COSTS,
    "`Budget`": "--budget 5%",
    "`Budget` with costs": f"--budget 5% {COSTS}",
    "`Target` on error": "--max-error 2%",
    "`Target` on NPV and PPV": "--min-npv 99% --min-ppv 90%",
}
SUMS = "sum(score), sum(label)"


class Shape(NamedTuple):
    """A file's columns, DuckDB's sums over them, and what more the command must be told."""

    columns: str
    sums: str = SUMS
    flags: str = ""


SHAPES = {
    "Margins": Shape("y AS label, margin AS score"),
    "Calibrated probabilities": Shape("y AS label, 1 / (1 + exp(-logit)) AS score"),
    "`pow(random(), 6)`, boolean labels": Shape("pow(v, 6) AS score, u < score AS label"),
    "Piled up near 0 and 1": Shape("y AS label, 1 / (1 + exp(-12 * logit)) AS score"),
    "101 distinct values": Shape("y AS label, round(1 / (1 + exp(-logit)), 2) AS score"),
    "Margins with weights": Shape(
        "y AS label, margin AS score, v + 0.5 AS weight", f"{SUMS}, sum(weight)", "--weight weight"
    ),
    "Margins, text labels": Shape(
        "if(y = 1, 'fraud', 'ok') AS label, margin AS score",
        "sum(score), sum(label = 'fraud')",
        "--positive fraud",
    ),
}


class Run(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    output: str


def run(command, repeats=1):
    """The quickest of some runs of a command."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, text=True) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"This failed: {command}")
        peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        runs.append(Run(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak, output))
    return min(runs)


def child(job, *arguments):
    """Run one of the functions below in a new process. Returns the run and its result."""
    done = run([sys.executable, "-m", "benchmarks.scale", "--job", job.__name__, *arguments])
    return done, json.loads(done.output.splitlines()[-1])


def write(path, start, stop, shape="Margins"):
    """One of the `SHAPES`, or alternating labels."""
    import duckdb

    def uniform(stream):
        return f"((hash(4 * range + {stream}) >> 11) + 0.5::DOUBLE) / 2 ** 53"

    rows = f"""
        SELECT range, ({uniform(0)} < 0.1)::TINYINT AS y,
               sqrt(-2 * ln({uniform(1)})) * cos(2 * pi() * {uniform(2)}) + 2 * y AS margin,
               2 * margin - 2 - ln(9) AS logit, {uniform(0)} AS u, {uniform(3)} AS v
        FROM range({start}, {stop})"""
    flat = f"(range * 7919 % {stop})::DOUBLE AS score, (score % 2)::TINYINT AS label"
    duckdb.sql("SET enable_progress_bar = false")
    columns = flat if shape == "flat" else SHAPES[shape].columns
    duckdb.sql(f"SELECT {columns} FROM ({rows})").write_parquet(path)


def scan(path, sums=SUMS):
    """The wall and CPU seconds of the query alone, on a connection that is already open."""
    import duckdb

    duckdb.sql("SET enable_progress_bar = false")
    duckdb.sql("SET enable_external_file_cache = false")
    query = duckdb.read_parquet(path).aggregate(sums)
    clocks = time.perf_counter, time.process_time
    return [best_time(lambda: duckdb.sql(query.sql_query()).fetchall(), 3, c) for c in clocks]


def fit_on(engine, *paths):
    """For each path: the thresholds, the seconds, and what was brought to the driver."""
    import abstain
    from benchmarks.traffic import counting

    goal = abstain.Costs(false_negative=5, false_positive=1, abstain=0.3)
    if engine == "flat":
        goal = abstain.Costs(error=1, abstain=0.5)
    results = []
    with ExitStack() as stack:
        read = {"Dask": start_dask, "Spark": start_spark}.get(engine, lambda _: str)(stack)
        for path in paths:
            start = time.perf_counter()
            with counting() as traffic:
                rule = abstain.fit("label", "score", goal, data=read(path))
            seconds = time.perf_counter() - start
            results.append({"rule": repr(rule), "seconds": seconds, **vars(traffic)})
    return results


def start_dask(stack):
    import dask.dataframe
    from distributed import Client, LocalCluster

    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=quiet,
    )
    stack.enter_context(Client(stack.enter_context(cluster)))
    return lambda path: dask.dataframe.read_parquet(path, split_row_groups=32)


def start_spark(stack):
    import pyspark
    from pyspark.sql import SparkSession

    os.environ.update(
        SPARK_HOME=str(Path(pyspark.__file__).parent),
        SPARK_SCALA_VERSION="2.13",
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="127.0.0.1",
    )
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.log.level": "ERROR",
    }
    builder = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings)
    return stack.enter_context(builder.getOrCreate()).read.parquet


def command(path, flags, repeats=3):
    abstain = Path(sys.executable).with_name("abstain")
    columns = ["--label", "label", "--score", "score"]
    return run([abstain, "fit", path, *columns, *flags.split()], repeats)


def by_shape(folder, rows):
    """For each shape: the sum's CPU seconds, each goal's CPU over that, and the most memory."""
    path = Path(folder, "shape.parquet")
    for name, shape in SHAPES.items():
        child(write, path, 0, rows, name)
        os.sync()
        sums, rounds = [], []
        for _ in range(3):  # in turns, so that a busy spell does not fall on one goal
            sums.append(child(scan, path, shape.sums)[1][1])
            rounds.append([command(path, f"{flags} {shape.flags}", 1) for flags in GOALS.values()])
        best = (min(done.cpu for done in runs) for runs in zip(*rounds, strict=True))
        peak = max(done.megabytes for runs in rounds for done in runs)
        yield name, f"{min(sums):.2f}", *(f"{cpu / min(sums):.1f}" for cpu in best), f"{peak:.0f}"


def by_size(sizes):
    for rows, path in sizes.items():
        wall, cpu = child(scan, f"{path}/*" if path.is_dir() else path)[1]
        done = command(path, COSTS, 1 if path.is_dir() else 3)
        pairs = (wall, cpu), (done.wall, done.cpu), (done.wall / wall, done.cpu / cpu)
        figures = (f"{by_wall:.2f} / {by_cpu:.2f}" for by_wall, by_cpu in pairs)
        yield f"{rows:,}", *figures, f"{done.megabytes:.0f}"


def on_engines(sizes, flat):
    def line(name, rows, result, same=""):
        return (
            name,
            f"{rows:,}",
            result["passes"],
            f"{result['bytes'] / 1e6:.1f}",
            (f"{result['seconds']:.1f}"),
            same,
        )

    local = child(fit_on, "file", *sizes.values())[1]
    yield from (line("Parquet file", *each) for each in zip(sizes, local, strict=True))
    for engine in ("Dask", "Spark"):
        if engine == "Spark" and not (shutil.which("java") or os.environ.get("JAVA_HOME")):
            yield engine, "not run: there is no Java", "", "", "", ""
            continue
        results = child(fit_on, engine, *list(sizes.values())[:2])[1]
        for rows, result, expected in zip(sizes, results, local, strict=False):
            yield line(engine, rows, result, "yes" if result["rule"] == expected["rule"] else "NO")
    done, [result] = child(fit_on, "flat", flat)
    yield line(f"Flat objective, in {done.megabytes:.0f} MB", next(iter(sizes)), result)


def main(tables, shrink):
    small, large = 10**7 // shrink, 10**8 // shrink
    with tempfile.TemporaryDirectory(prefix="abstain-scale-") as name:
        parts, few, flat = (Path(name, part) for part in ("parts", "few.parquet", "flat.parquet"))
        parts.mkdir()
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # start as an installed package does
        os.environ.setdefault("PYTHONPYCACHEPREFIX", str(Path(name, "bytecode")))
        if "shapes" in tables:
            header = [f"{large:,} rows", "DuckDB's sum, CPU s", *GOALS, "Peak MB"]
            print_table(header, by_shape(name, large))
        if tables == ["shapes"]:
            return
        jobs = [(parts / f"{at}.parquet", at * large, (at + 1) * large) for at in range(10)]
        with ThreadPoolExecutor(2) as pool:
            jobs += [(few, 0, small), (flat, 0, small, "flat")]
            list(pool.map(lambda job: child(write, *job), jobs))
        os.sync()
        sizes = {small: few, large: parts / "0.parquet", 10 * large: parts}
        if "sizes" in tables:
            header = ["Rows", "DuckDB's sum, wall / CPU s", "`abstain fit`", "Over the sum"]
            print_table([*header, "Peak MB"], by_size(sizes))
        if "engines" in tables:
            header = ["Source", "Rows", "Passes", "MB to the driver", "Seconds", "The file's rule"]
            print_table(header, on_engines(sizes, flat))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    tables = ["shapes", "sizes", "engines"]
    parser.add_argument("--table", choices=tables, help="print only this one")
    parser.add_argument("--shrink", type=int, default=1)
    parser.add_argument("--job", nargs="+", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.job:
        print("\n" + json.dumps(globals()[given.job[0]](*given.job[1:])))
    else:
        main([given.table] if given.table else tables, given.shrink)
