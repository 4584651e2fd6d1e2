"""Cost on held-out rows of each method against the exact window's, on real score files.

Run as `python -m benchmarks.methods [SPLITS]`. ABSTAIN_DATA names the folder of real data.
"""

import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import abstain
from abstain import Budget, Costs
from benchmarks.timing import print_table

DATA = Path(os.environ.get("ABSTAIN_DATA", Path(__file__).parents[2] / "shared" / "data"))

# Every binary file with over 3,000 rows, but for the card frauds: 300 of those rows hold no fraud.
FILES = {
    "adult_five_models.csv": (
        "target",
        ["decision_tree", "linear", "random_forest", "xgboost", "neural_network"],
    ),
    "hiv_coreceptor.csv": ("label", ["svm", "nn"]),
    "imdb.csv": ("label", ["p1"]),
}
GOALS = [
    Costs(false_negative=1, false_positive=1, abstain=0.2),
    Costs(false_negative=5, false_positive=1, abstain=0.3),
    Costs(false_negative=10, false_positive=3, abstain=1),
    Costs(false_negative=1, false_positive=2, abstain=0.4),
]
BUDGETS = [Budget(0), Budget(0.1), Budget(0.2, costs=Costs(false_negative=5, false_positive=1))]
METHODS = ("exact", "bagged", "smooth")


def columns():
    """Each score column's name, labels and scores."""
    for file, (label, scores) in FILES.items():
        frame = pd.read_csv(DATA / "scores" / file)
        for score in scores:
            yield (
                f"{file.split('_')[0].removesuffix('.csv')} {score}",
                frame[label] == 1,
                frame[score],
            )


def excess(y, score, goals, size, splits):
    """Goals x methods after the first: the mean held-out cost over the exact window's, less 1."""
    y, score = y.to_numpy(), score.to_numpy()
    total = np.zeros((len(goals), len(METHODS)))
    for split in range(splits):
        fitting, rest = np.split(np.random.default_rng(split).permutation(len(y)), [size])
        for (g, m), _ in np.ndenumerate(total):
            rule = abstain.fit(y[fitting], score[fitting], goals[g], method=METHODS[m])
            result = abstain.evaluate(rule, y[rest], score[rest])
            total[g, m] += result.cost if isinstance(goals[g], Costs) else result.cost_per_answer
    return total[:, 1:] / total[:, :1] - 1


def main(splits=100):
    warnings.simplefilter("ignore", UserWarning)
    sizes = (300, 1_000)
    for title, goals in (("Costs", GOALS), ("Budget", BUDGETS)):
        found = {
            name: np.array([excess(y, score, goals, size, splits) for size in sizes])
            for name, y, score in columns()
        }
        every = np.concatenate(list(found.values()), axis=1)
        rows = {name: values.mean(axis=1) for name, values in found.items()}
        rows |= {"**mean**": every.mean(axis=1), "worst column and goal": every.max(axis=1)}
        print_table(
            [title, *(f"{method}, {size:,} rows" for size in sizes for method in METHODS[1:])],
            ([name, *(f"{x:+.1%}" for x in values.ravel())] for name, values in rows.items()),
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
