"""Jobs on a large file, each in its own process, beside the first job as the yardstick."""

import subprocess
import sys

from benchmarks.timing import print_table

SCRIPT = """
import resource, time, duckdb
from abstain import Budget, Costs, Log, Target, fit, fit_gate
costs = Costs(false_negative=5, false_positive=3, abstain=1)
start = time.process_time()
{job}
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000)
"""


def script(code, *args):
    return subprocess.check_output([sys.executable, "-c", code, *map(str, args)], text=True)


def write(query, path):
    """Save a query's rows from another process, since a job's peak memory starts at this one's."""
    script("import duckdb, sys; duckdb.sql(sys.argv[1]).write_parquet(sys.argv[2])", query, path)


def print_jobs(jobs, folder):
    """Run each line of Python in the folder, and print its CPU time and peak memory."""
    results = []
    for name, job in jobs.items():
        command = [sys.executable, "-c", SCRIPT.format(job=job)]
        seconds, size = map(float, subprocess.check_output(command, cwd=folder).split()[-2:])
        results.append((name, seconds, size))
    unit = results[0][1]
    print_table(
        ["Job", "CPU seconds", "Times the sum", "MB"],
        (
            [name, f"{seconds:.1f}", f"{seconds / unit:.0f}", f"{size:.0f}"]
            for name, seconds, size in results
        ),
    )
