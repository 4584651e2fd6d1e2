"""Files: `python -m benchmarks.files [fit] [daily] [document] [apply] [memory]`.

Each command runs as a user runs it, start-up included, taking turns with DuckDB on the same file.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time

from benchmarks.processes import script
from benchmarks.timing import print_table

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
DAILY = """
import os, random, sys
random.seed(0)
os.mkdir(sys.argv[2])
for day in range(int(sys.argv[1])):
    scores = [random.random() for _ in range(1_000_000 // int(sys.argv[1]) + 1)]
    with open(f"{sys.argv[2]}/day-{day}.csv", "w") as file:
        print("y,p", *(f"{int(random.random() < p)},{p}" for p in scores), sep="\\n", file=file)
"""
TYPED_DAYS = (
    "duckdb.read_csv(f'{path}/*.csv', auto_detect=False, header=True, "
    "columns={'y': 'INTEGER', 'p': 'DOUBLE'}).fetchnumpy()"
)
TIMED = """
import abstain, duckdb, resource, sys, time
duckdb.sql("SET enable_progress_bar = false")
path, cpu = sys.argv[1], time.process_time()
{}
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(round(time.process_time() - cpu, 2), peak // (10**6 if sys.platform == "darwin" else 1000))
"""
MIXED = """
import duckdb, sys
duckdb.sql("SET enable_progress_bar = false; SET threads = 1; SELECT setseed(0)").fetchall()
duckdb.sql(f'''COPY (SELECT range id, 'C' || lpad((random() * 1e6)::INT::VARCHAR, 7, '0') customer,
    TIMESTAMP '2025-01-01' + to_seconds(range) seen,
    DATE '2025-01-01' + (range // 50000)::INT AS day, round(random() * 1000 - 50, 2) amount,
    ['web', 'shop', 'phone'][1 + range % 3] channel,
    ['', 'called, no answer', 'said "fine"', 'café', 'repeat order'][1 + floor(random() * 5)::INT]
    note, random() < 0.5 is_new, CASE WHEN random() < 0.9 THEN (random() * 20)::INT END items,
    random() p FROM range({sys.argv[1]})) TO '{sys.argv[2]}' ''')
"""
BY_PANDAS = "import pandas, sys; pandas.read_parquet(sys.argv[1]).to_parquet(sys.argv[2])"
LONG = """
import random, sys
random.seed(0)
with open(sys.argv[3], "w") as file:
    print("id,text,p", file=file)
    for row in range(int(sys.argv[1])):
        text = random.randbytes(int(sys.argv[2]) // 2).hex()
        print(row, text, random.random(), sep=",", file=file)
"""
WIDE = """
import sys
with open(sys.argv[2], "w") as file:
    print("p", *(f"x{at}" for at in range(1, int(sys.argv[1]))), sep=",", file=file)
    for row in range(20):
        print(row / 20, *range(1, int(sys.argv[1])), sep=",", file=file)
"""
DOCUMENT = """
import random, sys
random.seed(0)
scores = (random.random() for _ in range(int(sys.argv[1])))
rows = (f'{{"y": {int(random.random() < p)}, "out": {{"p": {p}}}}}' for p in scores)
with open(sys.argv[2], "w") as file:
    if sys.argv[2].endswith("jsonl"):
        file.write("\\n".join(rows))
    else:
        file.write('{"results": [' + ", ".join(rows) + "]}")
"""
CONVERT = """
import duckdb, sys
duckdb.sql(f"SET enable_progress_bar = false; COPY (FROM '{sys.argv[1]}') TO '{sys.argv[2]}'")
"""
COPY = """
import duckdb, sys, time
duckdb.sql("SET enable_progress_bar = false")
cpu = time.process_time()
decision = "CASE WHEN p <= 0.3 THEN 'ok' WHEN p >= 0.7 THEN 'fraud' END AS decision"
source = f"read_csv('{sys.argv[1]}')" if sys.argv[1].endswith("csv") else f"'{sys.argv[1]}'"
duckdb.sql(f"COPY (SELECT *, {decision} FROM {source}) TO '{sys.argv[2]}'")
with open(sys.argv[3], "w") as file:
    print(time.process_time() - cpu, file=file)
"""
RULE = "import abstain, sys; abstain.Window(0.3, 0.7, labels=('ok', 'fraud')).save(sys.argv[1])"
QUEUE = ["--capacity", "30", "--per", "day", "--audit", "1%", "--row-id", "id"]
DAILY_JOBS = [  # a name, the input, the output's format, how many runs, and any flags
    ("CSV to CSV, with a queue and an audit", "in.csv", "csv", 3, *QUEUE),
    ("CSV to JSON lines", "in.csv", "jsonl", 3),
    ("Parquet to Parquet", "in.parquet", "parquet", 3),
    ("The same, saved by pandas", "pandas.parquet", "parquet", 3),
]
OTHER_JOBS = [
    ("CSV to CSV", "in.csv", "csv", 3),
    ("CSV to Parquet", "in.csv", "parquet", 3),
    ("Parquet to CSV", "in.parquet", "csv", 3),
    ("CSV to Parquet, a type changes in the last row", "late.csv", "parquet", 1),
    ("CSV to CSV, a stray quote", "stray.csv", "csv", 1),
]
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


def fit(folder, rows=10_000_000):
    script(MAKE, rows, path := f"{folder}/scores.csv")
    command = [*ABSTAIN, "fit", path, "--label", "y", "--score", "p", *COSTS]
    runs = [
        ([*map(float, script(TYPED_READ, path).split())], measure(command)[:2]) for _ in range(3)
    ]
    reference, ours = (min(side) for side in zip(*runs, strict=True))
    ratios = [a / b for a, b in zip(ours, reference, strict=True)]
    lines = {"DuckDB's typed read": reference, "`abstain fit`": ours, "Ratio": ratios}
    print_table(
        [f"{rows:,} rows of CSV", "CPU s", "Wall s"],
        ([name, *(f"{each:.2f}" for each in figures)] for name, figures in lines.items()),
    )


def daily(folder, days=3650):
    script(DAILY, days, path := f"{folder}/log")
    readers = {
        "DuckDB's `read_csv`": "duckdb.sql(f\"FROM '{path}/*.csv'\").fetchnumpy()",
        "The same, told the types": TYPED_DAYS,
        "`abstain.fit`": "abstain.fit('y', 'p', abstain.Budget(0.1), data=path)",
    }
    lines = ([name, *script(TIMED.format(code), path).split()] for name, code in readers.items())
    print_table([f"A million rows in {days:,} files", "CPU s", "Peak MB"], lines)


def applying(folder, source, target, *flags):
    words = [f"{folder}/rule.json", f"{folder}/{source}", "--score", "p", *flags]
    measured = measure([*ABSTAIN, "apply", *words, "-o", f"{folder}/out.{target}"])
    os.remove(f"{folder}/out.{target}")
    return measured


def apply(folder, cases=DAILY_JOBS + OTHER_JOBS, rows=2_000_000):
    for kind in ("csv", "parquet"):
        script(MIXED, rows, f"{folder}/in.{kind}")
    script(BY_PANDAS, f"{folder}/in.parquet", f"{folder}/pandas.parquet")
    for name, note, items in [("late", "x", "2.5"), ("stray", '5" disk', "2")]:
        shutil.copy(f"{folder}/in.csv", f"{folder}/{name}.csv")
        with open(f"{folder}/{name}.csv", "a") as file:
            print(
                f"-1,C1,2025-01-01 00:00:00,2025-01-01,1.5,web,{note},true,{items},0.5", file=file
            )

    def line(name, source, target, repeats, *flags):
        copy = [sys.executable, "-c", COPY, f"{folder}/{source}", f"{folder}/copy.{target}"]
        runs = []
        for _ in range(repeats):
            theirs = measure([*copy, f"{folder}/seconds"])
            os.remove(f"{folder}/copy.{target}")
            with open(f"{folder}/seconds") as file:
                runs.append(
                    [float(file.read()), *theirs, *applying(folder, source, target, *flags)]
                )
        query, whole, their_wall, _, cpu, wall, peak = map(min, zip(*runs, strict=True))
        ratios = (f"{ratio:.2f}" for ratio in (cpu / whole, cpu / query, wall / their_wall))
        return [name, f"{whole:.2f}", f"{cpu:.2f}", *ratios, f"{peak:.0f}"]

    header = [
        "`COPY`, CPU s",
        "`apply`, CPU s",
        "Ratio",
        "Over the query alone",
        "Wall ratio",
        "MB",
    ]
    print_table([f"{rows:,} rows of 10 columns", *header], (line(*case) for case in cases))


def memory(folder):
    def line(name):
        pairs = [(f"in.{a}", b) for a in ("csv", "parquet") for b in ("csv", "parquet")]
        return [name, *(f"{applying(folder, *pair)[2]:.0f}" for pair in pairs)]

    def lines():
        for rows in (1_000_000, 10_000_000):
            for kind in ("csv", "parquet"):
                script(MIXED, rows, f"{folder}/in.{kind}")
            yield line(f"{rows:,} rows of 10 columns")
            peak = applying(folder, "in.parquet", "parquet", *QUEUE)[2]
            yield ["The same, with a queue and an audit", "", "", "", f"{peak:.0f}"]
        for rows, size in ((12_000, 48_000), (1_200, 480_000)):
            script(LONG, rows, size, f"{folder}/in.csv")
            script(CONVERT, f"{folder}/in.csv", f"{folder}/in.parquet")
            yield line(f"{rows:,} rows of {size // 1000} KB")
        script(WIDE, 50_000, f"{folder}/in.csv")
        peaks = (applying(folder, "in.csv", kind)[2] for kind in ("csv", "parquet"))
        yield ["20 rows of 50,000 columns", *(f"{peak:.0f}" for peak in peaks), "", ""]

    header = ["Peak MB", "CSV to CSV", "CSV to Parquet", "Parquet to CSV", "Parquet to Parquet"]
    print_table(header, lines())


def document(folder):
    def line(name, rows):
        script(DOCUMENT, rows, path := f"{folder}/{name}")
        cpu, _, peak = measure([*ABSTAIN, "fit", path, "--label", "y", "--score", "out.p", *COSTS])
        return [
            name,
            f"{rows:,}",
            f"{os.path.getsize(path) / 1e6:.0f}",
            f"{cpu:.1f}",
            f"{peak:.0f}",
        ]

    lines = (line("document.json", 660_000), line("lines.jsonl", 2_200_000))
    print_table(["File", "Rows", "File, MB", "CPU s", "Peak MB"], lines)


if __name__ == "__main__":
    parts = {"fit": fit, "daily": daily, "document": document, "apply": apply, "memory": memory}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            script(RULE, f"{folder}/rule.json")
            parts[part](folder)
