"""A short queue, and evaluating and refitting on a log of reviews and audits.

python -m benchmarks.logs [queue] [intervals] [refit] [saving]
"""

import sys
import warnings
from collections import Counter
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import abstain
from abstain import Budget, Costs, Window
from benchmarks import DATA
from benchmarks.timing import print_table, workload

COSTS = Costs(false_negative=5, false_positive=3, abstain=1)


@cache
def simulated():
    y, _, log_odds = workload(300_000)
    return y == 1, expit(log_odds)


def real_scores(folder):
    """For each file, its labels and scores."""
    columns = {
        "imdb": ("imdb.csv", "label", "p1"),
        "adult": ("adult_five_models.csv", "target", "xgboost"),
        "card fraud": ("card_fraud_amounts.csv.gz", "actual", "second_model"),
    }
    frames = {
        name: (pd.read_csv(folder / "scores" / f), y, s) for name, (f, y, s) in columns.items()
    }
    return {
        name: (frame[y].to_numpy() == 1, frame[s].to_numpy())
        for name, (frame, y, s) in frames.items()
    }


def logged(rule, population, rows, audit, rng):
    """A log of random rows, as the keywords of `evaluate` or `fit`."""
    y, score = (
        column[at] for at in [rng.integers(len(population[0]), size=rows)] for column in population
    )
    actions = rule.decide(score).fill(-1).astype(int)
    rate = np.take([*(audit.values() if isinstance(audit, dict) else [audit] * 2), 1], actions)
    weight = (rng.random(rows) < rate) / rate
    return {"y_true": np.where(weight > 0, y, np.nan), "y_score": score, "label_weight": weight}


def coverage(population, audit, rows=20_000, runs=1000):
    """For each measure, the share of runs in which its interval, if there is one, holds it."""
    fitted = abstain.fit(*population, COSTS, method="exact")
    rule = Window(fitted.lower, fitted.upper)
    truth, held, told = abstain.evaluate(fitted, *population), Counter(), Counter()
    for run in range(runs):
        result = abstain.evaluate(
            rule, costs=COSTS, **logged(rule, population, rows, audit, np.random.default_rng(run))
        )
        for name, ends in result.intervals.items():
            told[name] += ends is not None
            held[name] += ends is not None and ends[0] <= getattr(truth, name) <= ends[1]
    return {name: held[name] / told[name] for name in told if told[name]}


def refit_excess(population, reviewed, method, runs=200):
    """The mean cost above the best window's, from 5,000 rows of which 200 answers were audited."""
    best = abstain.evaluate(abstain.fit(*population, COSTS, method="exact"), *population).cost
    old = abstain.fit(*population, Budget(reviewed))
    audit, costs = 200 / 5000 / (1 - old.shares[None]), []
    for run in range(runs):
        log = logged(old, population, 5000, audit, np.random.default_rng(run))
        rule = abstain.fit(goal=COSTS, method=method, **log)
        costs.append(abstain.evaluate(rule, *population).cost)
    return np.mean(costs) / best - 1


def queue_excess(chance, miss, power, rng, rows=20_000):
    """The cost above the best possible queue, with room for 5% of the rows where 35% would pay.

    Labels are drawn at the `chance` of each row, so the best queue is known. A missed positive
    costs `miss`, a false alarm 10. The rules see the chance raised to a `power`. Returns the
    excess for each of three ways to fill the queue.
    """
    old, new = (
        {"score": chance[at], "miss": np.broadcast_to(miss, chance.shape)[at]}
        for at in rng.integers(len(chance), size=(2, rows))
    )
    loss = np.array([new["score"] * new["miss"], (1 - new["score"]) * 10])
    price, room = np.quantile(loss.min(axis=0), 0.65), rows // 20
    best = np.sort(loss.min(axis=0))[:-room].sum() + price * room
    costs = Costs(false_negative="miss", false_positive=10, abstain=price)
    y = (rng.random(rows) < old["score"]).astype(int)
    old, new = (own | {"score": own["score"] ** power} for own in (old, new))
    expected, window = (
        abstain.fit(y, "score", costs, data=old, method=m) for m in ("expected_cost", "exact")
    )
    plain = window.decide(data=new)
    first_come = np.where(plain.abstained.cumsum() <= room, plain.fill(2), plain.guess.fill(2))
    actions = [rule.decide(data=new, capacity=room).fill(2) for rule in (expected, window)]
    return [np.choose(each, [*loss, price]).sum() / best - 1 for each in (*actions, first_come)]


def queue(populations, runs=20):
    amounts = pd.read_csv(DATA / "scores" / "card_fraud_amounts.csv.gz")["Amount"].to_numpy()
    settings = {name: (score.clip(0, 1), 50, 1) for name, (_, score) in populations.items()}
    settings["adult, scores cubed"] = settings["adult"][0], 50, 3
    settings["card fraud, a miss costs its amount + 10"] = (
        settings["card fraud"][0],
        amounts + 10,
        1,
    )
    rows = (
        (name, *(f"{each.mean():.2%} ({each.max():.2%})" for each in excess.T))
        for name, own in settings.items()
        for excess in [
            np.array([queue_excess(*own, np.random.default_rng(run)) for run in range(runs)])
        ]
    )
    print_table(["Scores", "Expected-cost rule", "Window", "Window, first come"], rows)


def intervals(populations):
    rows = (
        (name, f"{audit:.0%}", f"{min(held.values()):.1%}", min(held, key=held.get))
        for name, population in populations.items()
        for audit in (0.01, 0.05)
        for held in [coverage(population, audit)]
    )
    print_table(["Rows", "Audit", "Least share of intervals that hold", "For"], rows)


def refit(populations):
    rows = (
        (
            name,
            f"{share:.0%}",
            *(f"{refit_excess(populations[name], share, m):.1%}" for m in ("auto", "exact")),
        )
        for name in ("imdb", "adult", "card fraud")
        for share in (0.1, 0.3)
    )
    print_table(["Rows", "Reviewed", "Cost above the best window: `auto`", "`exact`"], rows)


def saving_coverage(rows, costs, audit, size=5000, runs=200):
    """How often the interval holds the saving of a rule on one score over a rule on another."""
    old, new = (
        abstain.fit("y", score, costs, data=rows, method="exact") for score in ("old", "new")
    )
    truth = abstain.evaluate(old, data=rows).cost - abstain.evaluate(new, data=rows).cost
    reviewed, held = old.decide(data=rows).abstained, 0
    for run in range(runs):
        rng = np.random.default_rng(run)
        at = rng.integers(len(reviewed), size=size)
        log = {name: column[at] for name, column in rows.items()}
        log["label_weight"] = np.where(reviewed[at], 1, (rng.random(size) < audit) / audit)
        low, high = abstain.evaluate(new, data=log, against=old).intervals["saving"]
        held += low <= truth <= high
    return held / runs


def saving(populations):
    by_amount = Costs(false_negative="amount + 1", false_positive=3, abstain=1)
    table = []
    for name in ("imdb", "adult", "card fraud"):
        (y, score), rng = populations[name], np.random.default_rng(0)
        noisy = logit(score.clip(1e-6, 1 - 1e-6)) + rng.normal(0, 1, len(y))
        rows = {"y": y, "new": score, "old": noisy, "amount": rng.lognormal(1, 1.5, len(y))}
        held = (
            saving_coverage(rows, c, audit) for c in (COSTS, by_amount) for audit in (0.01, 0.1)
        )
        table.append([name, *(f"{share:.1%}" for share in held)])
    print_table(["Rows", "Audit of 1%", "10%", "Costs by amount, 1%", "10%"], table)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (queue, intervals, refit, saving):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part(real_scores(DATA) | {"simulated": simulated()})
