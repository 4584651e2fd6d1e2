"""Short lists on real scores: held-out cost beside a gate's, and how well their limits hold.

python -m benchmarks.shortlists DATA_FOLDER
"""

import csv
import gzip
import sys
import warnings
from itertools import chain
from pathlib import Path

import numpy as np

import abstain
from abstain import Costs, Shortlist, Target
from benchmarks.timing import print_table

COSTS, EXTRA = Costs(error=1, abstain=0.2), 0.05
FILES = {
    "cifar10": ("cifar10.csv.gz", "label", {str(k): f"p{k}" for k in range(10)}),
    "hpc_cv": ("hpc_cv.csv", "obs", {name: name for name in ("VF", "F", "M", "L")}),
}


def real_scores(folder, name):
    """Each row's class as an index, and the model's probabilities."""
    file, label, columns = FILES[name]
    with (gzip.open if file.endswith(".gz") else open)(Path(folder, "scores", file), "rt") as text:
        rows = list(csv.DictReader(text))
    y = [[*columns].index(row[label]) for row in rows]
    return np.array(y), np.array([[row[c] for c in columns.values()] for row in rows], float)


def halves(rows, runs):
    """Random splits into the rows to fit on and the rows to judge on."""
    for seed in range(runs):
        yield np.array_split(np.random.default_rng(seed).permutation(rows), 2)


def costs(name, y, p, sizes, runs=20):
    classes = range(p.shape[1])
    raw = Shortlist(labels=classes, error_cost=1, extra_cost=EXTRA, abstain_cost=COSTS.abstain)
    for size in (*sizes, (len(y) + 1) // 2):
        found = []
        for a, b in halves(len(y), runs):
            rows = y[a[:size]], p[a[:size]], COSTS
            lists = abstain.fit_shortlist(*rows, classes=classes, extra_cost=EXTRA)
            rules = lists, raw, abstain.fit_multiclass(*rows, classes=classes)
            found.append([abstain.evaluate(rule, y[b], p[b], costs=COSTS).cost for rule in rules])
        lists, *others = np.transpose(found)
        figures = lists.mean(), lists.max(), *np.mean(others, axis=1)
        yield name, f"{size:,}", *(f"{cost:.4f}" for cost in figures)


def limits(name, y, p, runs=400, size=2000):
    """The file is the population, so that each rule's true share of misses is known."""
    samples = np.random.default_rng(0).integers(0, len(y), (runs, size))
    for per_class in (False, True):
        for confidence in (None, 0.95):
            goal, found = Target(overall_error=0.05, confidence=confidence), []
            for index in samples:
                options = {"classes": range(p.shape[1]), "per_class": per_class}
                mask = abstain.fit_shortlist(y[index], p[index], goal, **options).decide(p).mask
                missed = ~mask[np.arange(len(y)), y]
                by_class = np.bincount(y, missed) / np.bincount(y)
                limited = by_class.max() if per_class else missed.mean()
                found.append([mask.sum() / len(y), limited > 0.05, missed.mean(), *by_class])
            length, over, overall, *by_class = np.mean(found, axis=0)
            promise = ("Certified" if confidence else "On average") + (
                ", by class" if per_class else ", overall"
            )
            shares = (f"{share:.1%}" for share in (1 - overall, 1 - max(by_class), over))
            yield name, promise, f"{length:.2f}", *shares


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Every list holds")
    files = [(name, *real_scores(sys.argv[1], name)) for name in FILES]
    _, y, p = files[0]
    rounded = "cifar10, rounded to 0.1", y, p.round(1)
    print_table(
        ["Scores", "Fitting rows", "Short lists", "Their worst split", "Not recalibrated", "Gate"],
        chain(*(costs(*file, (30,)) for file in files), costs(*rounded, ())),
    )
    print_table(
        [
            "Scores",
            "Promise",
            "Mean length",
            "Coverage",
            "Worst class's coverage",
            "Samples over the limit",
        ],
        chain(*(limits(*file) for file in (*files, rounded))),
    )
