"""What chosen labels certify: python -m benchmarks.few_labels [PART ...]

The parts are tuned, others, limits, false, worst and outlook.

A real file is the population. Each run draws a pool from it, labels it in rounds of a tenth of the
labels, and judges the rule on the whole file. A run without a certificate answers no rows.
"""

import re
import sys
import warnings
from functools import cache

import numpy as np
import pandas as pd

import abstain
from abstain import InfeasibleError, Labelling, Target
from benchmarks import DATA
from benchmarks.timing import print_table

POOL, RUNS, LABELS = 5000, 200, 200
GOAL = Target(error=0.05, confidence=0.95)


@cache
def read(name):
    return pd.read_csv(next((DATA / "scores").glob(f"{name}*")))


def of_two(truth, chance):
    """Whether the likelier of two classes is right, and its probability."""
    return np.asarray(truth == (chance >= 0.5)), np.asarray(np.maximum(chance, 1 - chance))


def of_many(truth, chances):
    return (truth == chances.idxmax(axis=1)).to_numpy(), chances.max(axis=1).to_numpy()


def tuned_on():
    imdb, cifar, adult = read("imdb"), read("cifar10"), read("adult")
    return {
        "imdb": of_two(imdb.label, imdb.p1),
        "cifar10": of_many("p" + cifar.label.astype(str), cifar.filter(regex=r"^p\d")),
        "adult, XGBoost": of_two(adult.target, adult.xgboost),
    }


def other_models():
    """The first two were looked at while the method was made, and the others were not."""
    adult, hiv = read("adult"), read("hiv")
    cells, hpc, tumours, two = map(read, ("cell", "hpc", "ovarian", "two_class"))
    return {
        "adult, decision tree": of_two(adult.target, adult.decision_tree),
        "hiv, an SVM's margin": (np.asarray(hiv.svm * hiv.label > 0), np.abs(hiv.svm.to_numpy())),
        "two_class_example": of_two(two.truth == "Class1", two.Class1),
        "ovarian tumours": of_two(tumours.Outcome1, tumours.pmalwo),
        "cells, logistic": of_two(cells.Class == "poor", cells.logistic),
        "hpc_cv": of_many(hpc.obs, hpc[["VF", "F", "M", "L"]]),
    }


def finished(plan, truth, labels):
    """The plan's rule once it wants no more labels, or `None`."""
    while len(rows := plan.ask(labels // 10)):
        plan.tell(rows, truth[rows])
    try:
        return plan.rule()
    except InfeasibleError:
        return None


def chosen(truth, score, goal, kind, labels, seed):
    at = np.random.default_rng(seed).integers(len(truth), size=POOL)
    try:
        plan = Labelling(score[at], goal, max_labels=labels, kind=kind, random_state=seed)
    except InfeasibleError:
        return None
    return finished(plan, truth[at], labels)


def at_random(truth, score, goal, kind, labels, seed):
    at = np.random.default_rng(seed).integers(len(truth), size=labels)
    try:
        return (abstain.fit_gate if kind == "gate" else abstain.fit)(truth[at], score[at], goal)
    except InfeasibleError:
        return None


def is_false(rule, measured):
    bounds = rule.certificate.bounds.items()
    return any(
        value < limit if name in ("ppv", "npv") else value > limit
        for name, limit in bounds
        if (value := getattr(measured, name)) is not None
    )


def summary(way, rows, goal, kind, labels):
    """The mean share of the file that is answered, and the shares of empty and of false runs."""
    rules = [rule for seed in range(RUNS) if (rule := way(*rows, goal, kind, labels, seed))]
    measured = [abstain.evaluate(rule, *rows) for rule in rules]
    answered = sum(1 - each.abstention for each in measured)
    return answered / RUNS, 1 - len(rules) / RUNS, sum(map(is_false, rules, measured)) / RUNS


def figures(rows, goal=GOAL, kind="gate"):
    fit = abstain.fit_gate if kind == "gate" else abstain.fit
    best = 1 - fit(*rows, Target(**goal._limits), method="exact").shares[None]
    answered, empty, false = summary(chosen, rows, goal, kind, LABELS)
    return [best, answered, summary(at_random, rows, goal, kind, LABELS)[0], empty, false]


def print_figures(title, found):
    header = [title, "Best possible", "Chosen labels", "Random labels", "No rule", "False rule"]
    print_table(header, ([name, *(f"{x:.1%}" for x in line)] for name, line in found.items()))


def tuned():
    found = {name: figures(rows) for name, rows in tuned_on().items()}
    lines = np.array([*found.values()])
    print_figures("Model", found | {"Together": [*lines[:, :-1].mean(axis=0), lines[:, -1].max()]})


def others():
    print_figures("Model", {name: figures(rows) for name, rows in other_models().items()})


def limits():
    imdb = read("imdb").label.to_numpy(), read("imdb").p1.to_numpy()
    settings = [
        ("imdb", "window", imdb, {"error": 0.05}),
        ("imdb", "window", imdb, {"ppv": 0.9}),
        ("imdb", "gate", tuned_on()["imdb"], {"overall_error": 0.05}),
    ]
    found = {}
    for name, kind, rows, asked in settings:
        words = " and ".join(f"`{key}` {limit:.0%}" for key, limit in asked.items())
        found[f"{name}, {kind}, {words}"] = figures(rows, Target(**asked, confidence=0.95), kind)
    print_figures("Setting", found)


def false(runs=2000, labels=LABELS):
    """Populations in which every rule errs on 5.01% of its answers, so that any rule is false."""
    scores = {
        "Probabilities": lambda rng: rng.uniform(0.97, 1, POOL),
        "Three tied values": lambda rng: rng.choice([0.97, 0.99, 1], POOL),
        "One value": lambda rng: np.ones(POOL),
        "Margins": lambda rng: rng.normal(size=POOL),
    }

    def share(draw):
        issued = 0
        for seed in range(runs):
            rng = np.random.default_rng(seed)
            plan = Labelling(draw(rng), GOAL, max_labels=labels, kind="gate", random_state=seed)
            issued += finished(plan, rng.random(POOL) >= 0.0501, labels) is not None
        return f"{issued / runs:.1%}"

    header = ["Scores", "Runs with a false rule"]
    print_table(header, ((name, share(draw)) for name, draw in scores.items()))


def worst(runs=1000):
    """The real setting with the most false rules, again with more runs and other seeds."""
    rows = read("imdb").label.to_numpy(), read("imdb").p1.to_numpy()
    goal = Target(ppv=0.9, confidence=0.95)

    def share(labels):
        rules = (chosen(*rows, goal, "window", labels, RUNS + seed) for seed in range(runs))
        false = sum(rows[0][rows[1] >= rule.upper].mean() < 0.9 for rule in rules if rule)
        return f"{false / runs:.1%}"

    print_table(["Labels", "Runs with a false rule"], [(LABELS, share(LABELS))])


def outlook(labels=LABELS, runs=10):
    """What a plan forecasts before its first label, beside what it then certifies."""

    def line(name, rows):
        forecasts = []
        for seed in range(runs):
            at = np.random.default_rng(seed).integers(len(rows[0]), size=POOL)
            plan = Labelling(rows[1][at], GOAL, max_labels=labels, kind="gate", random_state=seed)
            said = re.search(r"([\d.]+)% of the pool", str(plan))
            forecasts.append(float(said[1]) if said else 0)
        obtained = summary(chosen, rows, GOAL, "gate", labels)[0]
        return name, f"{np.mean(forecasts):.0f}%", f"{obtained:.0%}"

    models = tuned_on().items()
    print_table(["Model", "Forecast", "Obtained"], (line(*each) for each in models))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (tuned, others, limits, false, worst, outlook):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
