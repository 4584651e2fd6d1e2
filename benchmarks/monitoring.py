"""False alarms, delays, time and memory of `monitor`.

python -m benchmarks.monitoring [alarms endings figures found shares weeks groups speed memory]
"""

import os
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd

import abstain
from abstain import Budget, Costs, Target, Window
from benchmarks import DATA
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


AUDITS = {  # the rows, then the rate of audit and the error of each answer, and a group's rows
    "Error 5%, audit 10%": (1000, (0.1, 0.1), (0.05, 0.05), 1),
    "Error 90%, audit 10%": (300, (0.1, 0.1), (0.9, 0.9), 1),
    "Errors 3% and 30%, audits 2% and 100%": (1000, (0.02, 1), (0.03, 0.3), 1),
    "Error 60%, audit 10%, groups of ten": (400, (0.1, 0.1), (0.6, 0.6), 10),
}


def figures_held(runs, rows, rates, errors, size):
    """The share of one-day logs whose printed interval holds the true error."""
    held, truth = 0, np.dot(errors, [0.9, 0.1])
    groups = np.arange(rows) // size if size > 1 else None
    for run in range(runs):
        rng = np.random.default_rng(run)
        answer = rng.binomial(1, 0.1, rows)
        y = answer ^ (rng.random(rows) < np.take(errors, answer))
        rate = np.take(rates, answer)
        options = {"label_weight": (rng.random(rows) < rate) / rate, "time": np.ones(rows, int)}
        status = abstain.monitor(RULE, y, 1 + 8 * answer, limits=LIMIT, groups=groups, **options)
        low, high = status.to_dict()["watched"][0]["interval"]
        held += low <= truth <= high
    return held / runs


def figures(runs=1000):
    rows = ((name, f"{figures_held(runs, *own):.1%}") for name, own in AUDITS.items())
    print_table(["One day's log", "The 95% interval held"], rows)


def episodes(run, errors, rates=(1, 1), limits=LIMIT, confidence=0.95):
    """The alarms of one log with so much error on each day, and about 100 labels a day."""
    size = int(100 / np.mean(rates))
    y, score, weight = stream(np.random.default_rng(run), np.repeat(errors, size), rates)
    options = {"time": np.arange(len(y)) // size, "limits": limits, "confidence": confidence}
    status = abstain.monitor(RULE, y, score, label_weight=weight, **options)
    return status.to_dict()["watched"][0]["episodes"]


def false_endings(runs, days=200, **options):
    """The share of runs in which an alarm ends, although the rate stays at its limit."""
    errors = [0.7] * 8 + [0.05] * days
    return np.mean(
        [episodes(run, errors, **options)[0]["ended"] is not None for run in range(runs)]
    )


def endings(runs=200):
    settings = {
        "Every row labelled": {},
        "Audits of 2% and of 50%": {"rates": (0.02, 0.5)},
        "The same, FNR in place of error": {"rates": (0.02, 0.5), "limits": Target(fnr=0.05)},
    }
    rows = []
    for name, own in settings.items():
        errors = [0.7] * 8 + [0.02] * 400 + [0.15] * 60
        found = [episodes(run, errors, **own) for run in range(runs // 4)]
        to_end = [(each[0]["ended"] or np.inf) - 7 for each in found]
        again = [each[1]["rang"] - 407 if len(each) > 1 else np.inf for each in found]
        delays = (f"{100 * np.median(each):,.0f}" for each in (to_end, again))
        rows.append([name, f"{false_endings(runs, **own):.1%}", *delays])
    print_table(["Labels", "False endings", "Labels to the end", "To the second alarm"], rows)


def scores_of(name):
    return pd.read_csv(DATA / "scores" / name)


def healthy_and_failing(rng, y, score, goal, fitted, logged=20_000, **options):
    """Whether a rule rings on rows like its own, and whether when it misses most positives."""
    some = rng.integers(len(y), size=fitted)
    rule = abstain.fit(y[some], score[some], goal, **options)
    live, day = rng.integers(len(y), size=logged), np.arange(logged) * 56 // logged
    healthy = abstain.monitor(rule, y[live], score[live], time=day)
    is_missed = (y[live] == 1) & (day >= 28) & (rng.random(logged) < 0.7)
    lowered = np.where(is_missed, rng.choice(score[y == 0], logged), score[live])
    failing = abstain.monitor(rule, y[live], lowered, time=day)
    return bool(healthy.alarms), bool(failing.active.keys() - {"shares"})


def found(runs=100):
    files = {
        "imdb": ("imdb.csv", "label", "p1"),
        "adult": ("adult_five_models.csv", "target", "xgboost"),
        "hiv": ("hiv_coreceptor.csv", "label", "svm"),
    }
    goals = Costs(false_negative=5, false_positive=3, abstain=1), Budget(0.2)
    rows = []
    for name, (file, label, column) in files.items():
        frame = scores_of(file)
        y, score = (frame[label] == 1).to_numpy(int), frame[column].to_numpy()
        for fitted, method in ((300, "exact"), (300, "auto"), (3000, "auto")):
            rngs = map(np.random.default_rng, range(runs))
            rung = [
                healthy_and_failing(rng, y, score, goals[run % 2], fitted, method=method)
                for run, rng in enumerate(rngs)
            ]
            rows.append([name, f"{fitted:,}", method, *(f"{x:.0%}" for x in np.mean(rung, axis=0))])
    print_table(["Scores", "Fitting rows", "Method", "Healthy logs ring", "Failing ring"], rows)


def planning_to_abstain(share):
    """A rule that abstains on the score 5, which this share of its 20,000 rows had."""
    planned = np.repeat([1, 5, 9], [10_000 - int(20_000 * share), int(20_000 * share), 10_000])
    y = (planned + np.arange(20_000) % 2) > 5
    return abstain.fit(y, planned, Costs(error=5, abstain=1), method="exact")


def first_day_rung(rule, run, shares, daily):
    """The day of the alarm, if any, on a log that abstains on so much of each day."""
    rng, day = np.random.default_rng(run), np.arange(len(shares) * daily) // daily
    drawn = rng.random(len(day))
    score = np.where(drawn < np.take(shares, day), 5, np.where(drawn < 0.5, 1, 9))
    return abstain.monitor(rule, None, score, time=day).alarms.get("shares")


def weekly(run, days):
    """Shares with a mean of 5% that are 12 points higher on two days a week, from any weekday."""
    return 0.05 + 0.12 * (((np.arange(days) + run) % 7 >= 5) - 2 / 7)


def weeks(runs=70):
    rule, rows = planning_to_abstain(0.05), []
    for daily in (100, 300, 1000):
        rung = [first_day_rung(rule, run, weekly(run, 70), daily) for run in range(runs)]
        rows.append([f"{daily:,}", f"{sum(day is not None for day in rung)} of {runs}"])
        for healthy, share in ((28, 0.01), (28, 0.15), (0, 0.15)):
            shares = [0.05] * healthy + [share] * 56
            days = [first_day_rung(rule, run, shares, daily) + 1 - healthy for run in range(runs)]
            rows[-1].append(f"{np.median(days):.0f}")
    changes = "Days to see a fall", "A rise", "A rise from the start"
    print_table(["Rows a day", "Weekly patterns that ring", *changes], rows)


def documents_drawn(rng, fields, count):
    """So many documents, drawn with replacement, and each under a number of its own."""
    members = [*fields.groupby("document").indices.values()]
    drawn = [members[at] for at in rng.integers(len(members), size=count)]
    numbers = np.arange(count).repeat([*map(len, drawn)])
    return fields.iloc[np.concatenate(drawn)].assign(document=numbers)


def groups(runs=50):
    fields = scores_of("document_fields.csv.gz")
    gate = abstain.fit_gate("right", "confidence", Target(error=0.05), data=fields, method="exact")
    kept = fields[fields.confidence >= gate.threshold]
    at_limit = Target(error=max(0.05, 1 - kept.groupby("document").right.mean().mean()))
    rung = []
    for rng in map(np.random.default_rng, range(runs)):
        log, history = documents_drawn(rng, fields, 2000), documents_drawn(rng, fields, 100)
        costly = abstain.fit_gate("right", "confidence", Costs(error=4, abstain=1), data=history)
        worse = log.right.where((log.document < 1000) | (rng.random(len(log)) > 0.1), 0)
        cases = [
            (gate, log, at_limit),
            (costly, log, None),
            (gate, log.assign(right=worse), at_limit),
            (costly, log.assign(right=worse), None),
        ]
        rung.append(
            [
                [
                    bool(abstain.monitor(rule, data=rows, limits=limits, groups=column).alarms)
                    for column in (None, "document")
                ]
                for rule, rows, limits in cases
            ]
        )
    names = ["At its limit", "Fitted to costs", "The first, made worse", "The second, made worse"]
    shares = np.mean(rung, axis=0)
    rows = ([name, *(f"{x:.0%}" for x in own)] for name, own in zip(names, shares, strict=True))
    print_table(["Gate", "Rings without groups", "With groups"], rows)


def shares(runs=20):
    rule, rows = planning_to_abstain(0.05), []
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
        ((k, f"{best_time(lambda f=f: f().alarms) / sort:.1f}") for k, f in calls.items()),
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
    for part in (alarms, endings, figures, found, shares, weeks, groups, speed, memory):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
