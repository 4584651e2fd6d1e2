"""Gates and segments on a large Parquet file, beside DuckDB's sum over the same columns.

python -m benchmarks.large_fits [ROWS]

Each job has its own process.
"""

import sys
import tempfile

from benchmarks.processes import print_jobs, write

ROWS = """
SELECT s, (hash(-range - 1) / 2 ** 64 < pow(s, 0.6 + k / 300))::INT AS y, k, 'c' || (k % 20) AS c
FROM (
    SELECT range, pow(hash(range) / 2 ** 64, 2) AS s, (hash(range * 7 + 3) // 7 % 300)::INT AS k
    FROM range({rows})
)
"""
JOBS = {
    "DuckDB's sum": "duckdb.read_parquet('rows.parquet').sum('s, y, k').fetchall()",
    "A gate": "fit_gate('y', 's', Costs(error=3, abstain=1), data='rows.parquet')",
    "20 segments, Costs": "fit('y', 's', costs, by='c', data='rows.parquet')",
    "20 segments, Target": "fit('y', 's', Target(error=0.1), by='c', data='rows.parquet')",
    "300 segments, Target": "fit('y', 's', Target(error=0.1), by='k', data='rows.parquet')",
}


def main(rows):
    with tempfile.TemporaryDirectory() as folder:
        write(ROWS.format(rows=rows), f"{folder}/rows.parquet")
        print_jobs(JOBS, folder)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30_000_000)
