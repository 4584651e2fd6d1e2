"""How often the intervals hold when a few rows carry the cost: python -m benchmarks.intervals

A file, or a million simulated rows, is the population. The rule is fixed, so its true cost is
known.
"""

from pathlib import Path

import numpy as np
from scipy.special import expit

import abstain
from abstain import Budget, Costs
from abstain._assess.evaluate import measure
from abstain._assess.held_out import saving_between
from abstain._rows.given import Given, binary
from abstain._rows.loading import load_rows
from benchmarks import DATA
from benchmarks.timing import print_table, workload

BY_AMOUNT = Costs(false_negative="amount + 10", false_positive=10, abstain=1)
CONSTANT = Costs(false_negative=100, false_positive=10, abstain=1)


def card_fraud(folder):
    table = np.genfromtxt(
        Path(folder, "scores/card_fraud_amounts.csv.gz"), delimiter=",", names=True
    )
    return {"y": table["actual"] == 1, "s": table["fraud_score"], "amount": table["Amount"]}


def log_normal(rows=1_000_000, prevalence=0.01):
    y, _, log_odds = workload(rows, prevalence)
    amount = np.random.default_rng(1).lognormal(4, 1.5, rows)
    return {"y": y == 1, "s": expit(log_odds), "amount": amount}


def resamples(population, rows, runs, rule=None, weight=1):
    """Random rows. With a rule, one in `weight` of its answered rows is kept, at that weight."""
    rng = np.random.default_rng(0)
    answered = ~rule.decide(data=population).abstained if weight > 1 else None
    for _ in range(runs):
        at = rng.integers(len(population["y"]), size=rows)
        if weight > 1:
            at = at[~answered[at] | (rng.random(rows) < 1 / weight)]
        sample = {name: column[at] for name, column in population.items()}
        yield sample, np.where(answered[at], weight, 1) if weight > 1 else None


def held(population, costs, method, rows, runs, weight=1):
    """The share of intervals that hold the cost, their median width over it, and the same share
    for the saving over the best single threshold.
    """
    rule = abstain.fit("y", "s", costs, data=population, method=method)
    single = abstain.fit("y", "s", Budget(0, costs=costs), data=population, method="exact")
    cost, theirs = (abstain.evaluate(r, data=population).cost for r in (rule, single))
    found = []
    for sample, weights in resamples(population, rows, runs, rule, weight):
        given = Given(
            {"y": "y"}, {"s": "s"}, binary(None), data=sample, costs=costs, sample_weight=weights
        )
        loaded = load_rows(given)
        mine, other = measure([rule, single], loaded, costs)
        found.append([*mine.intervals["cost"], *saving_between(mine, other, "cost", loaded)])
    low, high, least, most = np.transpose(found)
    return (
        np.mean((low <= cost) & (cost <= high)),
        np.median(high - low) / cost,
        np.mean((least <= theirs - cost) & (theirs - cost <= most)),
    )


def measured(folder, runs=400):
    fraud, simulated = card_fraud(folder), log_normal()
    for name, population, rows in (
        ("Card fraud", fraud, 15_000),
        ("Log-normal", simulated, 20_000),
    ):
        for costs, method, weight in (
            (BY_AMOUNT, "exact", 1),
            (BY_AMOUNT, "expected_cost", 1),
            (BY_AMOUNT, "exact", 100),
            (CONSTANT, "exact", 1),
            (CONSTANT, "exact", 100),
        ):
            cost, width, saving = held(population, costs, method, rows, runs, weight)
            kind = "By amount" if costs is BY_AMOUNT else "Constant"
            yield name, kind, f"`{method}`", weight, f"{cost:.1%}", f"{width:.1f}", f"{saving:.1%}"


if __name__ == "__main__":
    header = [
        "Rows",
        "Costs",
        "Method",
        "Weight of an answered row",
        "Cost held",
        "Median width over the cost",
        "Saving held",
    ]
    print_table(header, measured(DATA))
