"""Validity, tightness and speed of certificates. True rates come from the population's formulas.

python -m benchmarks.certificates [validity] [tightness] [few] [rows] [speed] [--runs N]
"""

import argparse
import re
import warnings
from contextlib import suppress
from functools import partial

import numpy as np
from scipy.special import expit

import abstain
from abstain import Budget, Costs, Stage, Target, Window
from benchmarks import DATA
from benchmarks.timing import best_time, print_table, workload
from tests.populations import Flat, Gaussians, Tied, simulate

target = partial(Target, confidence=0.95)
budget = partial(Budget, confidence=0.95)

POPULATIONS = {
    "10% positive": Gaussians(0.1),
    "50% positive": Gaussians(0.5),
    "shifted": Gaussians(0.1, shift=np.log(9)),
    "unequal variances": Gaussians(0.3, spread=0.6),
    "wide positives": Gaussians(0.3, spread=1.6),
    "11 tied levels": Tied(Gaussians(0.3)),
    "5.01% wrong everywhere": Flat(0.0501),
}
FILES = ("imdb.csv", "cifar10.csv.gz", "adult_five_models.csv")


def named(goal):
    return re.sub(r", confidence=0.95|, costs=.*?\)", "", repr(goal))


def validity(runs):
    """How often any certified limit is false; it may be 5%."""
    settings = [(name, target(error=0.05)) for name in list(POPULATIONS)[2:]]
    settings += [
        (name, goal)
        for name in ("50% positive", "5.01% wrong everywhere")
        for goal in (
            target(npv=0.95),
            target(ppv=0.95, npv=0.95),
            target(error=0.05, npv=0.95),
            target(fnr=0.05),
            target(fnr=0.05, fpr=0.05),
            budget(0.1),
        )
    ]
    settings += [
        ("50% positive", target(overall_error=0.05)),
        ("50% positive", target(fnr=0.05, max_abstention=0)),
        ("50% positive", target(error=0.1, max_abstention=0.3)),
        ("50% positive", target(error=0.05, minimize="cost", costs=Costs(error=1, abstain=0.4))),
    ]

    def row(seed, name, goal):
        issued, broken, _ = simulate(POPULATIONS[name], goal, 3000, runs, seed)
        return name, f"`{named(goal)}`", f"{issued:.1%}", f"{broken:.1%}"

    def fixed(name, rule):
        population, broken = POPULATIONS[name], 0
        for run in range(runs):
            drawn = population.draw(3000, np.random.default_rng(run))
            broken += population.breaks(rule, abstain.certify(rule, *drawn).bounds)
        return name, "`certify`, all six measures", "100.0%", f"{broken / runs:.1%}"

    rows = [row(seed, *setting) for seed, setting in enumerate(settings)]
    rows.append(fixed("50% positive", Window(0.2, 0.8)))
    missed = simulate(POPULATIONS["50% positive"], Target(error=0.05), 3000, runs)[1]
    rows.append(("50% positive", "`Target(error=0.05)`, no confidence", "", f"{missed:.1%} miss"))
    print_table(["Scores, 3,000 rows", "Goal", "Certified", "False certificate"], rows)


def best_possible(population, limit):
    """The greatest true coverage of any window within the limit, on a fine grid."""
    cuts = expit(np.linspace(-12, 12, 1500))
    negatives, positives = population.below(cuts)
    all_negatives, _ = population.below(np.inf)
    answered = np.add.outer(negatives + positives, 1 - negatives - positives)
    wrong = np.add.outer(positives, all_negatives - negatives)
    return np.triu(answered * (wrong <= limit * answered)).max()


def tightness(runs):
    """Mean true coverage at an error of 5%, with no certificate counting as none."""

    def row(name):
        population, goal = POPULATIONS[name], target(error=0.05)
        answered = [simulate(population, goal, rows, runs // 5)[2] for rows in (1000, 10_000)]
        return name, *(f"{share:.1%}" for share in (best_possible(population, 0.05), *answered))

    header = ["Scores", "Best possible", "1,000 rows", "10,000 rows"]
    print_table(header, map(row, ("unequal variances", "wide positives")))


def real_gates():
    """For each real model, whether its answer was right, and its confidence."""
    table = {
        name: np.genfromtxt(DATA / "scores" / name, delimiter=",", names=True) for name in FILES
    }
    imdb, cifar, adult = table.values()
    classes = np.column_stack([cifar[name] for name in cifar.dtype.names[1:]])

    def binary(y, p):
        return (p >= 0.5) == y, np.maximum(p, 1 - p)

    return {
        "imdb": binary(imdb["label"], imdb["p1"]),
        "cifar10": (classes.argmax(axis=1) == cifar["label"], classes.max(axis=1)),
        "adult": binary(adult["target"], adult["xgboost"]),
        "adult, linear": binary(adult["target"], adult["linear"]),
    }


def few_rows(runs):
    """Rules from a few labels drawn from a real file, judged on the whole file."""
    models = real_gates()
    staged = [
        np.column_stack(c) for c in zip(models["adult, linear"], models["adult"], strict=True)
    ]

    def cascade(right, scores, goal):
        stages = [Stage(right[:, s], scores[:, s], cost) for s, cost in enumerate((0.01, 0.1))]
        return abstain.fit_cascade(stages, goal)

    def row(name, fit, data, size):
        rng, results = np.random.default_rng(size), []
        for _ in range(runs):
            chosen = rng.integers(len(data[0]), size=size)
            with suppress(abstain.InfeasibleError):
                rule = fit(*(x[chosen] for x in data), target(error=0.05))
                results.append(abstain.evaluate(rule, *data))
        answered = sum(1 - result.abstention for result in results)
        false = sum(result.error > 0.05 for result in results)
        return name, size, f"{answered / runs:.1%}", f"{false / runs:.1%}"

    gates = {f"Gate, {name}": models[name] for name in ("imdb", "cifar10", "adult")}
    rows = [row(name, abstain.fit_gate, data, 200) for name, data in gates.items()]
    rows.append(row("Cascade, adult", cascade, staged, 300))
    best_first = [x[:, ::-1] for x in staged]
    rows.append(row("Cascade, adult, better model first", cascade, best_first, 300))
    flat = np.arange(100_000) % 10_000 >= 501, np.random.default_rng(0).random(100_000)
    rows.append(row("Gate, 5.01% wrong everywhere", abstain.fit_gate, flat, 300))
    print_table(["Rule", "Labels", "Rows answered", "False certificate"], rows)


def rows_needed(runs):
    """Whether gathering the advised number of rows leads to a certificate."""

    def row(name, goal, rows):
        population, rng = POPULATIONS[name], np.random.default_rng(0)

        def failure(size):
            try:
                abstain.fit(*population.draw(size, rng), goal)
            except abstain.InfeasibleError as error:
                return error

        errors = [error for _ in range(runs // 5) if (error := failure(rows))]
        advice = [error.rows_needed for error in errors if error.rows_needed]
        then = f"{np.mean([not failure(size) for size in advice]):.0%}" if advice else ""
        median = f"{np.median(advice):,.0f}" if advice else ""
        return name, f"`{named(goal)}`", rows, f"{len(advice) / len(errors):.0%}", median, then

    settings = [
        ("10% positive", target(error=0.01), 300),
        ("50% positive", target(error=0.02), 500),
        ("50% positive", target(npv=0.98), 500),
        ("10% positive", target(fnr=0.02), 500),
        ("5.01% wrong everywhere", target(error=0.02), 3000),
    ]
    header = ["Scores", "Goal", "Rows", "Failures put down to too few rows", "Median advice"]
    print_table([*header, "Certified with the advised rows"], (row(*s) for s in settings))


def speed(_):
    """CPU time over that of np.sort on the same scores."""
    goals = [target(error=0.02), target(npv=0.99), target(ppv=0.8, npv=0.99), target(fnr=0.05)]
    data = [(y, expit(odds)) for y, _, odds in map(workload, (100_000, 1_000_000))]

    def ratios(work):
        return (
            f"{best_time(partial(work, y, s), 15) / best_time(partial(np.sort, s), 15):.1f}"
            for y, s in data
        )

    rows = [
        (f"`{named(g)}`", *ratios(partial(abstain.fit, goal=g))) for g in [*goals, budget(0.05)]
    ]
    rows.append(("`certify`", *ratios(partial(abstain.certify, Window(0.1, 0.8)))))
    print_table(["Time over np.sort", "100,000 rows", "1,000,000 rows"], rows)


if __name__ == "__main__":
    parts = {
        "validity": validity,
        "tightness": tightness,
        "few": few_rows,
        "rows": rows_needed,
        "speed": speed,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for part in options.parts or parts:
        parts[part](options.runs)
