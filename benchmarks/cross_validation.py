"""How often the 95% intervals of `cross_validate` hold the truth.

The truth is what the rule fitted on all the rows delivers on the population, since that is the
rule that a user deploys. Run as
`python -m benchmarks.cross_validation [simulated|fraud|delay]`, where the last part is the time
that `abstain fit` spends on cross-validation that it was not asked for.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner
from scipy.special import ndtr, softmax

import abstain
from abstain import Budget, Costs, Target
from abstain._cli.main import cli
from abstain._goals.limits import costs_of
from benchmarks import DATA
from benchmarks.intervals import BY_AMOUNT, card_fraud, log_normal, resamples
from benchmarks.timing import best_time, print_table

COSTS = Costs(false_negative=5, false_positive=1, abstain=0.3)
RARE = Costs(false_negative=50, false_positive=2, abstain=0.5)
SETTINGS = {
    "Costs, 300 rows": (COSTS, 300, {}),
    "Costs, 1,150 rows, just enough for the exact rule": (COSTS, 1_150, {}),
    "Costs, 3,000 rows": (COSTS, 3_000, {}),
    "Costs, 2% positives, 2,000 rows": (RARE, 2_000, {"share": 0.02}),
    "Budget 10%, 1,000 rows": (Budget(0.1), 1_000, {}),
    "Target error 5%, 1,000 rows": (Target(error=0.05), 1_000, {}),
    "Costs, weights, 1,000 rows": (COSTS, 1_000, {"weighted": True}),
    "Costs, 100 groups of 10": (COSTS, 1_000, {"size": 10}),
}


def truth(rule, goal, share):
    """A window's measures where negatives are N(0, 1) and positives N(2, 1)."""
    under = ndtr(np.array([[rule.lower, rule.upper]]) - [[0], [2]])
    cells = np.diff(under, prepend=0, append=1) * [[1 - share], [share]]
    (_, _, fp), (fn, _, _), abstention = *cells, cells[:, 1].sum()
    found = {"abstention": abstention, "error": (fp + fn) / (1 - abstention or 1), "cost": fp + fn}
    if costs := costs_of(goal):
        wrong = costs.false_negative * fn + costs.false_positive * fp
        found["cost"] = wrong + costs.abstain * abstention
    return found


def covered(goal, rows, seed, share=0.3, size=1, weighted=False, method="exact"):
    """Whether the intervals for cost, abstention, error and the saving hold the truth."""
    rng = np.random.default_rng(seed)
    group = np.arange(rows) // size
    y = (rng.random(rows) < share)[group]
    score = 2.0 * y + 0.8 * rng.normal(size=rows)[group] + 0.6 * rng.normal(size=rows)
    options = {"sample_weight": rng.lognormal(0, 0.8, rows) if weighted else None}
    groups = group if size > 1 else None
    result = abstain.cross_validate(y, score, goal, groups=groups, method=method, **options)
    true = truth(abstain.fit(y, score, goal, method=method, **options), goal, share)
    single = abstain.fit(y, score, Budget(0, costs=costs_of(goal)), **options)
    true["saving"] = truth(single, goal, share)[result.measure] - true[result.measure]
    ends = result.intervals | {"saving": result.saving_intervals["threshold"]}
    names = "cost", "abstention", "error", "saving"
    return [bool(ends[n]) and ends[n][0] <= true[n] <= ends[n][1] for n in names]


def simulated(runs=400):
    print_table(
        ["setting", "cost", "abstention", "error", "saving"],
        (
            [name, *(f"{x:.0%}" for x in np.mean(hits, axis=0))]
            for name, (goal, rows, options) in SETTINGS.items()
            for hits in [
                [covered(goal, rows, seed, method="auto", **options) for seed in range(runs)]
            ]
        ),
    )


def by_amount(population, method, rows, runs):
    """How often the intervals hold the cost and the saving, and the cost's median width over it."""
    found = []
    for sample, _ in resamples(population, rows, runs):
        result = abstain.cross_validate("y", "s", BY_AMOUNT, data=sample, method=method)
        rule = abstain.fit("y", "s", BY_AMOUNT, data=sample, method=method)
        single = abstain.fit("y", "s", Budget(0, costs=BY_AMOUNT), data=sample, method="exact")
        cost, theirs = (abstain.evaluate(each, data=population).cost for each in (rule, single))
        (low, high), (least, most) = result.intervals["cost"], result.saving_intervals["threshold"]
        found.append([low <= cost <= high, least <= theirs - cost <= most, (high - low) / cost])
    return *np.mean(found, axis=0)[:2], np.median(found, axis=0)[2]


def fraud(runs=150):
    settings = [
        ("Card fraud", card_fraud(DATA), 15_000),
        ("Log-normal", log_normal(300_000), 20_000),
    ]
    print_table(
        ["Rows", "Method", "Cost held", "Saving held", "Median width over the cost"],
        (
            [name, f"`{method}`", f"{cost:.0%}", f"{saving:.0%}", f"{width:.1f}"]
            for name, population, rows in settings
            for method in ("exact", "expected_cost")
            for cost, saving, width in [by_amount(population, method, rows, runs)]
        ),
    )


def delay():
    models, priced = "--score a --score b --score c", "--error-cost 1 --abstain-cost 0.2"
    stages = " ".join(f"--label y --score {s} --stage-cost 0.01" for s in "abc")
    commands = {
        "A window": (200_000, f"--label y --score a {priced}"),
        "A smooth window, costs by row": (
            200_000,
            "--label y --score a --error-cost amount --abstain-cost 0.2 --method smooth",
        ),
        "A certified window": (200_000, "--label y --score a --max-error 10% --confidence 95%"),
        "100 segments, a budget": (20_000, "--label y --score a --budget 10% --by segment"),
        "10 classes": (
            20_000,
            "--kind multiclass --label class --score p* --budget 10% --per-class",
        ),
        "Short lists": (
            4_000,
            f"--kind shortlist --label class --score p* {priced} --extra-cost 0.05",
        ),
        "An ensemble": (60_000, f"--kind ensemble --combine conquer --label y {models} {priced}"),
        "An ensemble, a budget": (
            4_000,
            f"--kind ensemble --combine conquer --label y {models} --budget 10%",
        ),
        "A cascade of three": (3_500, f"--kind cascade {stages} --max-error 10%"),
    }
    rng, size = np.random.default_rng(0), 200_000
    y, kind = rng.random(size) < 0.7, rng.integers(10, size=size)
    frame = pd.DataFrame(softmax(rng.normal(3 * np.eye(10)[kind]), axis=1)).add_prefix("p")
    frame = frame.assign(y=y, amount=rng.lognormal(size=size), segment=rng.integers(100, size=size))
    frame = frame.assign(**{"class": kind}, **{name: rng.normal(2.0 * y) for name in "abc"})

    def timed(path, rows, flags):
        frame[:rows].to_parquet(path)
        printed = []

        def run(*more):
            result = CliRunner().invoke(cli, ["fit", str(path), *flags.split(), *more])
            assert not result.exit_code, result.output
            printed.append(result.output)

        alone, whole = best_time(lambda: run("--cv", "0"), 2), best_time(run, 1)
        given = "yes" if "On held-out rows" in printed[-1] else "no"
        return f"{rows:,}", f"{alone:.1f}", f"{max(whole - alone, 0):.1f}", given

    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ["Fit", "Rows", "CPU seconds with `--cv 0`", "Added by default", "Estimate given"],
            (
                [name, *timed(Path(folder, "rows.parquet"), *each)]
                for name, each in commands.items()
            ),
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    for part in (simulated, fraud, delay):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
