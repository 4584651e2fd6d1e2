"""False alarms, delays, time and memory of `monitor`.

python -m benchmarks.monitoring [alarms] [speed]
"""

import subprocess
import sys
import tempfile

import numpy as np

import abstain
from abstain import Costs, Target, Window
from benchmarks.timing import best_time, print_table, workload

RULE, LIMIT = Window(2, 8), Target(error=0.05)
MEASURED = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL)"
MEASURED += (
    "; u = r.getrusage(r.RUSAGE_CHILDREN); print(u.ru_utime + u.ru_stime, u.ru_maxrss / 1024)"
)


def stream(rng, error, rates=(1, 1)):
    """Labels, scores and label weights for rows that are all answered, and wrong at `error`."""
    answer = rng.integers(0, 2, len(error))
    rate = np.take(rates, answer)
    return (
        answer ^ (rng.random(len(error)) < error),
        1 + 8 * answer,
        (rng.random(len(error)) < rate) / rate,
    )


def false_alarms(runs, rates=(1, 1), labels=20_000, confidence=0.95, period=None, limits=LIMIT):
    """The share of runs at the limit in which an alarm rings."""
    rows, rung = int(labels / np.mean(rates)), 0
    for run in range(runs):
        y, score, weight = stream(np.random.default_rng(run), np.full(rows, 0.05), rates)
        options = {
            "time": period and np.arange(rows) // period,
            "label_weight": None if rates == (1, 1) else weight,
        }
        rung += bool(
            abstain.monitor(RULE, y, score, limits=limits, confidence=confidence, **options).alarms
        )
    return rung / runs


def delay(runs, healthy, rate=1):
    """The median number of labels from a rise of the error, from 3.5% to 10%, to the alarm."""
    before, delays = int(healthy / rate), []
    for run in range(runs):
        error = np.append(np.full(before, 0.035), np.full(int(2500 / rate), 0.1))
        y, score, weight = stream(np.random.default_rng(run), error, (rate, rate))
        status = abstain.monitor(
            RULE, y, score, limits=LIMIT, label_weight=None if rate == 1 else weight
        )
        delays.append(np.count_nonzero(weight[before : status.alarms.get("error", len(y)) + 1]))
    return np.median(delays)


def alarms(runs=1000):
    settings = {
        "Every row labelled": {},
        "The same, in periods of 100": {"period": 100},
        "Audits of 2% and of 50%": {"rates": (0.02, 0.5)},
        "The same, FNR in place of error": {"rates": (0.02, 0.5), "limits": Target(fnr=0.05)},
    }
    rows = ((name, f"{false_alarms(runs, **own):.1%}") for name, own in settings.items())
    print_table(["20,000 labels at the limit", "False alarms"], rows)
    rows = (
        (f"{rate:.0%}", *(f"{delay(runs // 4, h, rate):.0f}" for h in (0, 10_000)))
        for rate in (1, 0.05)
    )
    print_table(
        [
            "Share labelled",
            "Median labels to the alarm, from the start",
            "After 10,000 healthy labels",
        ],
        rows,
    )


def speed():
    import duckdb

    y, score, _ = workload(1_000_000)
    rule = abstain.fit(y[:5000], score[:5000], Target(error=0.02))
    day, sort = np.arange(len(y)) // 10_000, best_time(lambda: np.sort(score))
    weight = rule.decide(score, audit=0.05, row_id=np.arange(len(y))).label_weight
    known = np.where(weight > 0, y, np.nan)
    calls = {
        "Every row labelled": lambda: abstain.monitor(rule, y, score),
        "The same, by day": lambda: abstain.monitor(rule, y, score, time=day),
        "An audit of 5%, by day": lambda: abstain.monitor(
            rule, known, score, time=day, label_weight=weight
        ),
    }
    print_table(
        ["A million rows", "CPU over the sort"],
        ((k, f"{best_time(f) / sort:.1f}") for k, f in calls.items()),
    )
    with tempfile.TemporaryDirectory() as folder:
        abstain.fit(y, score, Costs(error=5, abstain=1))._with(["score"]).save(
            f"{folder}/rule.json"
        )
        duckdb.sql(f"""COPY (SELECT DATE '2026-01-01' + (i // 500000)::INT AS day,
            random() * 4 - 2 AS score, random() < 0.1 AS label FROM range(100000000) t(i))
            TO '{folder}/log.parquet'""")
        line = f"monitor {folder}/rule.json {folder}/log.parquet --time day --label label"
        command = [sys.executable, "-m", "abstain", *line.split(), "--max-error", "20%"]
        used = subprocess.check_output([sys.executable, "-c", MEASURED, *command]).split()
    print_table(
        ["100 million Parquet rows", "CPU, s", "Memory, MB"],
        [["200 days", *(f"{float(x):.1f}" for x in used)]],
    )


if __name__ == "__main__":
    for part in (alarms, speed):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
