"""Reading and writing files: `python -m benchmarks.files [ROWS]`.

`abstain fit` runs as a user runs it, start-up included. The reference is DuckDB's typed read of
the same two columns into numpy, timed from inside its process, so its start-up is left out.
"""

import os
import subprocess
import sys
import tempfile
import time

ABSTAIN = [sys.executable, "-c", "from abstain._cli.main import main; main()"]
MAKE = """
import duckdb, sys
duckdb.sql("SET enable_progress_bar = false")
duckdb.sql("SET threads = 1")
duckdb.sql("SELECT setseed(0)").fetchall()
query = f"SELECT (random() < p)::INT y, p FROM (SELECT random() p FROM range({sys.argv[1]}))"
duckdb.sql(f"COPY ({query}) TO '{sys.argv[2]}'")
"""
TYPED_READ = """
import duckdb, numpy, sys, time
duckdb.sql("SET enable_progress_bar = false")
wall, cpu = time.perf_counter(), time.process_time()
duckdb.sql(
    f"FROM read_csv('{sys.argv[1]}', auto_detect = false, header = true, "
    "columns = {'y': 'INTEGER', 'p': 'DOUBLE'})"
).fetchnumpy()
print(time.process_time() - cpu, time.perf_counter() - wall)
"""
COSTS = ["--fn-cost", "5", "--fp-cost", "1", "--abstain-cost", "0.3"]


def measure(words):
    """CPU seconds, wall seconds and peak megabytes of a command."""
    start = time.perf_counter()
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, words)
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - start, peak


def script(code, *args):
    return subprocess.check_output([sys.executable, "-c", code, *map(str, args)], text=True)


def main(rows=10_000_000):
    with tempfile.TemporaryDirectory() as folder:
        paths = {
            (size, kind): f"{folder}/{size}.{kind}"
            for size in (rows // 10, rows)
            for kind in ("csv", "parquet")
        }
        for (size, _), path in paths.items():
            script(MAKE, size, path)
        rule, large = f"{folder}/rule.json", paths[rows, "csv"]
        fit = [*ABSTAIN, "fit", large, "--label", "y", "--score", "p", *COSTS, "-o", rule]
        runs = [
            ([*map(float, script(TYPED_READ, large).split())], measure(fit)[:2]) for _ in range(3)
        ]
        reference, ours = (min(side) for side in zip(*runs, strict=True))
        print(f"| {rows:,} rows of CSV | CPU s | Wall s |\n|---|--:|--:|")
        print(f"| DuckDB's typed read | {reference[0]:.2f} | {reference[1]:.2f} |")
        print(f"| `abstain fit` | {ours[0]:.2f} | {ours[1]:.2f} |")
        print(
            f"| Ratio (at most 3) | {ours[0] / reference[0]:.2f} | {ours[1] / reference[1]:.2f} |"
        )

        print(f"\n| `abstain apply` | MB at {rows // 10:,} rows | MB at {rows:,} rows ", end="")
        print(f"| Ratio (at most 2) | CPU s at {rows:,} rows |\n|---|--:|--:|--:|--:|")
        for source, target in [("csv", "csv"), ("csv", "parquet"), ("parquet", "parquet")]:
            (*_, few), (cpu, _, many) = (
                measure(
                    [*ABSTAIN, "apply", rule, paths[size, source], "-o", f"{folder}/o.{target}"]
                )
                for size in (rows // 10, rows)
            )
            print(
                f"| {source} to {target} | {few:.0f} | {many:.0f} | {many / few:.2f} | {cpu:.1f} |"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
