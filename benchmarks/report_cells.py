"""What the report's controls lose by seeing cells of rows, and not every threshold."""

import pandas as pd

from abstain import Costs, evaluate, fit
from abstain._solve.window.exact import solve
from benchmarks import DATA
from benchmarks.saving import evidence
from benchmarks.timing import print_table

PLAIN = Costs(false_negative=5, false_positive=3, abstain=1)
BY_AMOUNT = Costs(false_negative="Amount + 10", false_positive=10, abstain=1)
FILES = [
    ("adult_five_models.csv", "target", 1, "xgboost", PLAIN),
    ("ovarian_tumour_risk.csv", "Outcome1", 1, "pmalwo", PLAIN),
    ("two_class_example.csv", "truth", "Class1", "Class1", PLAIN),
    ("asah.csv", "outcome", "Poor", "s100b", PLAIN),
    ("card_fraud_amounts.csv.gz", "actual", 1, "fraud_score", BY_AMOUNT),
]


def measured():
    for name, label, positive, score, costs in FILES:
        data = pd.read_csv(DATA / "scores" / name)
        old, new = data[::2], data[1::2]
        saved, best = (
            fit(label, score, costs, data=rows, pos_label=positive, method=method)
            for rows, method in ((old, "auto"), (new, "exact"))
        )
        cells = evidence(saved, label, score, costs, new).cells().priced
        chosen = cells.rule(solve(cells.tally, costs))
        ours, least = (
            evaluate(r, label, score, costs=costs, data=new).cost for r in (chosen, best)
        )
        yield name, f"{len(new):,}", f"{len(cells.tally):,}", f"{ours / least - 1:.1%}"


if __name__ == "__main__":
    print_table(["File", "Rows", "Cells", "Cost above the best"], measured())
