"""Gates and segments on a large Parquet file, beside DuckDB's sum over the same columns.

python -m benchmarks.large_fits [ROWS]

Each job has its own process.
"""

import subprocess
import sys
import tempfile

import duckdb

from benchmarks.timing import print_table

ROWS = """
SELECT s, (hash(-range - 1) / 2 ** 64 < pow(s, 0.6 + k / 300))::INT AS y, k, 'c' || (k % 20) AS c
FROM (
    SELECT range, pow(hash(range) / 2 ** 64, 2) AS s, (hash(range * 7 + 3) // 7 % 300)::INT AS k
    FROM range({rows})
)
"""
SCRIPT = """
import resource, time, duckdb
from abstain import Costs, Target, fit, fit_gate
costs, data = Costs(false_negative=5, false_positive=3, abstain=1), "rows.parquet"
start = time.process_time()
{job}
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000)
"""
JOBS = {
    "DuckDB's sum": "duckdb.read_parquet(data).sum('s, y, k').fetchall()",
    "A gate": "fit_gate('y', 's', Costs(error=3, abstain=1), data=data)",
    "20 segments, Costs": "fit('y', 's', costs, by='c', data=data)",
    "20 segments, Target": "fit('y', 's', Target(error=0.1), by='c', data=data)",
    "300 segments, Target": "fit('y', 's', Target(error=0.1), by='k', data=data)",
}


def main(rows):
    with tempfile.TemporaryDirectory() as folder:
        duckdb.sql(f"COPY ({ROWS.format(rows=rows)}) TO '{folder}/rows.parquet'")
        results = []
        for name, job in JOBS.items():
            command = [sys.executable, "-c", SCRIPT.format(job=job)]
            seconds, size = map(float, subprocess.check_output(command, cwd=folder).split()[-2:])
            results.append([name, f"{seconds:.1f}", f"{size:.0f}"])
    print_table(["Job", "CPU seconds", "MB"], results)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30_000_000)
