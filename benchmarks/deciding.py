"""One request, and rules as SQL: `python -m benchmarks.deciding [request] [classes] [length]`."""

import sys
from functools import partial

import duckdb
import numpy as np
import pandas as pd

import abstain
from abstain import ClassGates, Costs
from benchmarks.timing import best_time, print_table, workload

DIALECTS = ("duckdb", "postgresql", "spark", "sqlite")


def expected_cost_rule(scale=1.0):
    """A rule with 40 points, the most that a fit gives. Its scores run from 0 to `scale`."""
    y, _, log_odds = workload(100_000)
    amount = np.random.default_rng(0).lognormal(4, 1, len(y))
    costs = Costs(false_negative="amount + 10", false_positive=10, abstain=1)
    data = {"y": y, "p": scale / (1 + np.exp(-2 * log_odds)), "amount": amount}
    return abstain.fit("y", "p", costs, data=data, method="expected_cost")


def request(calls=200):
    rng, (y, margin, _) = np.random.default_rng(0), workload(1000)
    window = abstain.fit("y", "p", abstain.Budget(0.2), data={"y": y, "p": margin})
    record = {"p": 0.3, "amount": 120.0}
    y, proba = rng.integers(0, 1000, 3000), rng.dirichlet(np.full(1000, 0.01), 3000)
    y = np.where(rng.random(len(y)) < proba.max(axis=1) * 3, proba.argmax(axis=1), y)
    classes = partial(abstain.fit_multiclass, y, proba, abstain.Budget(0.2), classes=range(1000))
    on_score, on_record = partial(window.decide, [0.3]), partial(window.decide, record)
    work = {"expected cost": (partial(expected_cost_rule().decide, record), on_record, on_score)}
    for options in ({}, {"per_class": True}, {"gate_on": "margin"}, {"gate_on": "entropy"}):
        name = ", ".join(["1,000 classes", *(f"`{k}={v!r}`" for k, v in options.items())])
        work[name] = (partial(classes(**options).decide, proba[:1]), on_score, on_score)

    def row(name):
        ours, *windows = (
            best_time(lambda task=task: [task() for _ in range(calls)]) / calls
            for task in work[name]
        )
        return [name, f"{ours * 1e6:.0f} µs", *(f"{ours / time:.1f}x" for time in windows)]

    header = ["`decide` on one row", "time", "over a window, called alike", "over one on a list"]
    print_table(header, map(row, work))


def classes():
    rng = np.random.default_rng(0)

    def seconds(size, gate_on, is_shared):
        names = [f"p{k}" for k in range(size)]
        thresholds = np.full(size, 0.3) if is_shared else rng.uniform(0.2, 0.4, size)
        rule = ClassGates(thresholds, labels=range(size), gate_on=gate_on)
        with duckdb.connect(config={"threads": 1}) as engine:
            engine.from_df(pd.DataFrame(rng.dirichlet([0.02] * size, 20), columns=names)).create(
                "t"
            )
            query = f"SELECT {rule.to_sql(names, dialect='duckdb')} FROM t"
            return f"{best_time(lambda: engine.sql(query).fetchall(), 1):.2f} s"

    sizes = (30, 100, 300, 1000)
    rules = {
        "probability": ("probability", True),
        "probability, per class": ("probability", False),
        "margin, per class": ("margin", False),
        "entropy, per class": ("entropy", False),
    }
    rows = ([name, *(seconds(size, *rule) for size in sizes)] for name, rule in rules.items())
    print_table(["DuckDB on 20 rows", *(f"{size:,} classes" for size in sizes)], rows)


def length():
    def row(scale):
        rule = expected_cost_rule(scale)
        sizes = (len(rule.to_sql(dialect=dialect).encode()) for dialect in DIALECTS)
        return [f"0 to {scale:g}", len(rule.scores), *(f"{size / 1000:.1f} KB" for size in sizes)]

    print_table(["Scores", "Points", *DIALECTS], map(row, (1, 1000, 1e-6)))


if __name__ == "__main__":
    tables = {table.__name__: table for table in (request, classes, length)}
    for chosen in sys.argv[1:] or tables:
        tables[chosen]()
