"""Coverage that is certified from few labels: python -m benchmarks.few_labels [chosen] [random]

A real file is the population. Rows are drawn from it, and a run without a certificate counts as 0.
"""

import sys
import warnings
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import logit

import abstain
from abstain import InfeasibleError, Labelling, Target
from benchmarks.methods import DATA
from benchmarks.timing import print_table

GOAL = Target(error=0.05, confidence=0.95)
TUNED_ON = ("imdb", "cifar10", "adult xgboost")


@cache
def gates(folder=DATA):
    """For each model, whether its answers are right, and its confidence in them."""

    def read(name):
        return pd.read_csv(folder / "scores" / name)

    def of_two(truth, chance):
        return (truth == (chance >= 0.5)).to_numpy(), np.maximum(chance, 1 - chance).to_numpy()

    def of_many(truth, chances):
        return (truth == chances.idxmax(axis=1)).to_numpy(), chances.max(axis=1).to_numpy()

    imdb, cifar, adult = read("imdb.csv"), read("cifar10.csv.gz"), read("adult_five_models.csv")
    hiv = read("hiv_coreceptor.csv")
    found = {
        "imdb": of_two(imdb.label, imdb.p1),
        "cifar10": of_many("p" + cifar.label.astype(str), cifar.filter(regex=r"^p\d")),
    }
    for model in ("xgboost", "random_forest", "neural_network", "linear", "decision_tree"):
        found[f"adult {model}"] = of_two(adult.target, adult[model])
    found["hiv svm, a margin"] = (
        ((hiv.svm > 0) == (hiv.label > 0)).to_numpy(),
        hiv.svm.abs().to_numpy(),
    )
    found["imdb as a logit"] = found["imdb"][0], logit(found["imdb"][1].clip(0, 1 - 1e-9))
    return found


def chosen(truth, score, goal, labels, seed, kind="gate", pool=5000):
    """The rule from ten rounds on a random pool, or `None`."""
    at = np.random.default_rng(seed).integers(len(truth), size=pool)
    plan = Labelling(score[at], goal, max_labels=labels, kind=kind, random_state=seed)
    while len(rows := plan.ask(labels // 10)):
        plan.tell(rows, truth[at][rows])
    try:
        return plan.rule()
    except InfeasibleError:
        return None


def at_random(truth, score, goal, labels, seed, fit=abstain.fit_gate):
    """The rule from random labels, or `None`."""
    at = np.random.default_rng(seed).integers(len(truth), size=labels)
    try:
        return fit(truth[at], score[at], goal)
    except InfeasibleError:
        return None


def summary(way, rows, goal, labels, runs, **options):
    """The mean true coverage, and the share of runs with a false certificate."""
    rules = (way(*rows, goal, labels, seed, **options) for seed in range(runs))
    results = [abstain.evaluate(rule, *rows) for rule in rules if rule]
    false = sum(
        any(
            (limit - getattr(own, name)) * (1 if name in ("ppv", "npv") else -1) > 0
            for name, limit in goal._limits.items()
            if getattr(own, name) is not None
        )
        for own in results
    )
    return sum(1 - own.abstention for own in results) / runs, false / runs


def compared(way, runs, sizes=(200, 500, 1000)):
    def line(name, rows):
        found = [summary(way, rows, GOAL, labels, runs) for labels in sizes]
        best = abstain.fit_gate(*rows, Target(error=0.05)).shares[True]
        return (
            name,
            f"{best:.0%}",
            *(f"{c:.0%}" for c, _ in found),
            f"{max(f for _, f in found):.1%}",
        )

    header = ["Model", "Best possible", *(f"{size:,} labels" for size in sizes), "False, at worst"]
    print_table(header, (line(*each) for each in gates().items()))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name, way in (("chosen", chosen), ("random", at_random)):
        if name in sys.argv or len(sys.argv) == 1:
            compared(way, 300)
