"""Fitting to a large log of Parquet, beside DuckDB's sum over the same columns.

python -m benchmarks.large_log [ROWS]

About 3% of the rows were reviewed, and 1% of the others audited. Each job has its own process.
"""

import sys
import tempfile

from benchmarks.processes import print_jobs, write

ROWS = """
SELECT id, hash(id, 2) AS key, s, label_weight, if(label_weight > 0, y, NULL) AS y FROM (
    SELECT range AS id, pow(hash(range) / 2 ** 64, 4) AS s,
        (hash(-range - 1) / 2 ** 64 < s)::INT AS y,
        CASE WHEN s BETWEEN 0.4 AND 0.46 THEN 1 WHEN hash(range, 1) % 100 = 0 THEN 100 ELSE 0 END
            ::DOUBLE AS label_weight
    FROM range({rows})
)
"""
JOBS = {
    "DuckDB's sum": "duckdb.read_parquet('log.parquet').sum('s, y, label_weight').fetchall()",
    "Costs": "fit('y', 's', costs, data='log.parquet')",
    "A budget": "fit('y', 's', Budget(0.03, costs=costs), data='log.parquet')",
    "Costs, with the labels joined by id": (
        "fit('y', 's', costs, data=Log('rows.parquet', 'labels.parquet', row_id='id'))"
    ),
    "The same, with ids in no order": (
        "fit('y', 's', costs, data=Log('rows.parquet', 'labels.parquet', row_id='key'))"
    ),
}


def main(rows):
    with tempfile.TemporaryDirectory() as folder:
        log = f"{folder}/log.parquet"
        write(ROWS.format(rows=rows), log)
        write(f"SELECT * EXCLUDE (y) FROM '{log}'", f"{folder}/rows.parquet")
        write(f"SELECT id, key, y FROM '{log}' WHERE y >= 0", f"{folder}/labels.parquet")
        print_jobs(JOBS, folder)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30_000_000)
