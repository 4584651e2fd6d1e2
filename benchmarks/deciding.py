"""Requests and SQL: `python -m benchmarks.deciding [record] [request] [classes]`.

`compiling` needs a server, so run it through `scripts/with_postgres.sh`.
"""

import json
import os
import sys
import time
from dataclasses import replace
from functools import partial
from itertools import starmap

import duckdb
import numpy as np
import pandas as pd

import abstain
from abstain import Budget, ClassGates, Costs
from benchmarks.timing import best_time, print_table, workload


def expected_cost_rule():
    """A rule with 40 points, the most that a fit gives."""
    y, _, log_odds = workload(100_000)
    amount = np.random.default_rng(0).lognormal(4, 1, len(y))
    costs = Costs(false_negative="amount + 10", false_positive=10, abstain=1)
    data = {"y": y, "p": 1 / (1 + np.exp(-2 * log_odds)), "amount": amount}
    return abstain.fit("y", "p", costs, data=data, method="expected_cost")


def in_turns(tasks, calls):
    """The seconds of a call of each task. They take turns, so that a busy spell slows all."""

    def repeated(task):
        for _ in range(calls):
            task()

    times = [[best_time(partial(repeated, task), 1) for task in tasks] for _ in range(15)]
    return np.min(times, axis=0) / calls


def record():
    """A web handler's call, beside the JSON that it must read and write anyway."""
    y, margin, _ = workload(5000)
    data = {"y": y, "p": margin, "shop": [f"s{at % 20}" for at in range(len(y))]}
    one = {"id": 17, "p": 0.31, "shop": "s7"}

    def row(name, fit, by):
        rule = fit("y", "p", Budget(0.2), data=data, by=by)
        tasks = lambda: rule.decide(one).to_list(), lambda: json.loads(json.dumps(one))
        ours, theirs = in_turns(tasks, 500)
        return [name, f"{ours * 1e6:.1f} µs", f"{ours / theirs:.1f}x"]

    rules = [
        ("Window", abstain.fit, None),
        ("Gate", abstain.fit_gate, None),
        ("Windows for 20 segments", abstain.fit, "shop"),
        ("Gates for 20 segments", abstain.fit_gate, "shop"),
    ]
    print_table(["`decide(record).to_list()`", "Time", "Over JSON"], starmap(row, rules))


def request(calls=20):
    """Each way of passing one row, beside a window that is passed its row in the same way."""
    rng, (y, margin, _) = np.random.default_rng(0), workload(1000)
    window = abstain.fit("y", "p", Budget(0.2), data={"y": y, "p": margin})
    y, proba = rng.integers(0, 1000, 3000), rng.dirichlet(np.full(1000, 0.01), 3000)
    y = np.where(rng.random(len(y)) < proba.max(axis=1) * 3, proba.argmax(axis=1), y)
    named = pd.DataFrame(proba).add_prefix("p")
    classes = partial(abstain.fit_multiclass, y, named, Budget(0.2), classes=range(1000))
    record = {"p": 0.3, "amount": 120.0}
    ways = {  # for a window or an expected-cost rule, and for classes
        "array": ({"y_score": np.array([0.3])}, {"y_score": proba[:1]}),
        "list": ({"y_score": [0.3]}, {"y_score": proba[:1].tolist()}),
        "record": ({"data": record}, {"data": named.iloc[0].to_dict()}),
        "pandas frame": ({"data": pd.DataFrame([record])}, {"data": named[:1]}),
    }

    def row(name, rule, way):
        one, many = ways[way]
        own = many if isinstance(rule, ClassGates) else one
        tasks = partial(rule.decide, **own), partial(window.decide, **one)
        ours, theirs = in_turns(tasks, calls)
        return [name, way, f"{ours * 1e6:,.0f} µs", f"{ours / theirs:.1f}x"]

    rule, shared = expected_cost_rule(), classes()
    work = [("Expected cost", rule, way) for way in ("record", "pandas frame")]
    work += [("1,000 classes", shared, way) for way in ways]
    for options in ({"per_class": True}, {"gate_on": "margin"}, {"gate_on": "entropy"}):
        [(option, value)] = options.items()
        work.append((f"1,000 classes, `{option}={value!r}`", classes(**options), "array"))
    matrix = replace(shared, error_costs=rng.uniform(1, 3, (1000, 1000)).tolist())
    work.append(("1,000 classes, a cost matrix", matrix, "array"))
    print_table(["Rule", "One row as", "Time", "Over a window"], starmap(row, work))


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

    sizes = (100, 1000)
    rules = {
        "probability": ("probability", True),
        "entropy, per class": ("entropy", False),
    }
    rows = ([name, *(seconds(size, *rule) for size in sizes)] for name, rule in rules.items())
    print_table(["DuckDB on 20 rows", *(f"{size:,} classes" for size in sizes)], rows)


def compiling():
    """Expected-cost segments in PostgreSQL, with its compiler (the default) and without."""
    import psycopg

    one, lines = expected_cost_rule(), []
    connection = psycopg.connect(os.environ["ABSTAIN_POSTGRES"], autocommit=True)
    for count in (10, 200):
        rules = {f"s{at}": replace(one, surcharge=at / 100) for at in range(count)}
        rule = abstain.Segments(rules, one, column="g")
        connection.execute(
            "DROP TABLE IF EXISTS pg_temp.t; CREATE TEMP TABLE t AS SELECT random() AS p, "
            f"100 * random() AS amount, 's' || n % {count + 1} AS g "
            "FROM generate_series(1, 20000) AS n; ANALYZE t"
        )
        lines.append([count])
        for jit in ("on", "off"):
            connection.execute(f"SET jit = {jit}")
            query = f"SELECT count({rule.to_sql('p', dialect='postgresql')}) FROM t"
            start = time.perf_counter()
            connection.execute(query)
            lines[-1].append(f"{time.perf_counter() - start:.2f} s")
    print_table(["Segments, on 20,000 rows", "With JIT", "Without"], lines)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (record, request, classes, compiling)}
    for chosen in sys.argv[1:] or ["record", "request", "classes"]:
        tables[chosen]()
