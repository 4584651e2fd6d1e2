"""False alarms, delays, time and memory of `monitor`.

python -m benchmarks.monitoring [alarms] [shares] [speed] [memory]
"""

import os
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd

import abstain
from abstain import Costs, Target, Window
from benchmarks.timing import best_time, print_table, workload

RULE, LIMIT = Window(2, 8), Target(error=0.05)
MEASURED = """
import resource, subprocess, sys
done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True)
assert "100,000,000 rows" in done.stdout
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def stream(rng, error, rates=(1, 1)):
    """Labels, scores and label weights for rows that are all answered, and wrong at `error`."""
    answer = rng.integers(0, 2, len(error))
    rate = np.take(rates, answer)
    return (
        answer ^ (rng.random(len(error)) < error),
        1 + 8 * answer,
        (rng.random(len(error)) < rate) / rate,
    )


def false_alarms(
    runs, rates=(1, 1), labels=20_000, confidence=0.95, period=None, limits=LIMIT, late=0
):
    """The share of runs at the limit in which an alarm rings."""
    rows, rung = int(labels / np.mean(rates)), 0
    for run in range(runs):
        y, score, weight = stream(np.random.default_rng(run), np.full(rows, 0.05), rates)
        if late:  # the labels of right answers are the ones that are slow to come
            slow = (y == (score > 5)) & (np.arange(rows) >= (1 - late) * rows)
            y = np.where(slow, np.nan, y)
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
        "The last half has only its errors labelled": {"late": 0.5},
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


def shares(runs=20):
    planned = np.repeat([1, 5, 9], [9000, 1000, 10_000])
    rule = abstain.fit((planned + np.arange(20_000) % 2) > 5, planned, Costs(error=5, abstain=1))
    rows = []
    for share in (0.051, 0.06, 0.01, 0.1):
        chances = [0.5 - share, share, 0.5]
        draws = (
            np.random.default_rng(run).choice([1, 5, 9], 10**6, p=chances) for run in range(runs)
        )
        found = [abstain.monitor(rule, None, score).alarms for score in draws]
        rung = [alarms["shares"] + 1 for alarms in found if alarms]
        rows.append(
            [f"{share:.1%}", f"{len(rung)} of {runs}", f"{np.median(rung):.0f}" if rung else ""]
        )
    print_table(["Abstention, planned at 5%", "Runs with an alarm", "Median rows to it"], rows)


def speed():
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


def memory():
    """The command on a folder of daily files, with the columns that a queue and an audit add."""
    import duckdb

    y, score, _ = workload(100_000)
    rule = abstain.fit("label", "score", Target(error=0.02), data={"label": y, "score": score})
    with tempfile.TemporaryDirectory() as folder:
        rule.save(f"{folder}/rule.json")
        y, score, _ = workload(500_000, seed=1)
        today = pd.DataFrame({"id": range(len(y)), "score": score, "label": y == 1})
        today = rule.assign(today, capacity=50_000, audit=0.01, row_id="id")
        today["label"] = today["label"].astype("boolean").where(today["label_weight"] > 0)
        os.mkdir(f"{folder}/log")
        rows = duckdb.from_df(today.drop(columns=["id", "priority"]))
        for day in range(200):
            dated = rows.project(f"*, DATE '2026-01-01' + {day} AS day")
            dated.write_parquet(f"{folder}/log/{day}.parquet")
        line = f"monitor {folder}/rule.json {folder}/log --time day --label-weight label_weight"
        command = [sys.executable, "-m", "abstain", *line.split(), "--max-error", "20%"]
        used = subprocess.check_output([sys.executable, "-c", MEASURED, *command]).split()
    print_table(
        ["100 million Parquet rows", "CPU, s", "Memory, MB"],
        [["200 days", *(f"{float(x):.1f}" for x in used)]],
    )


if __name__ == "__main__":
    for part in (alarms, shares, speed, memory):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
