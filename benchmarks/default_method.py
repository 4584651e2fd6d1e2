"""What `method="auto"` delivers against the exact rule, on real scores.

Run as `python -m benchmarks.default_method [costs|bagged|targets|segments|kinds] [SAMPLES]`. A file
is the population: rules are fitted on rows drawn from it with replacement, and judged on all of it.
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd

import abstain
from abstain import Costs, InfeasibleError, InputError, Stage, Target
from benchmarks import DATA
from benchmarks.timing import print_table

# Each file's label, its positive value, its scores, and whether they call for a gate.
FILES = [
    ("adult_five_models.csv", "target", 1, ["decision_tree", "linear", "xgboost"], False),
    ("adult_five_models.csv", "target", 1, ["random_forest", "neural_network"], False),
    ("hiv_coreceptor.csv", "label", 1, ["svm", "nn"], False),
    ("imdb.csv", "label", 1, ["p1"], False),
    ("cell_segmentation.csv", "Class", "poor", ["logistic", "naive_bayes"], False),
    ("ovarian_tumour_risk.csv", "Outcome1", 1, ["pmalwo"], False),
    ("two_class_example.csv", "truth", "Class1", ["Class1"], False),
    ("moderation.csv", "self_harm", 1, ["p_self_harm"], False),
    ("document_fields.csv.gz", "right", 1, ["confidence"], True),
]
COSTS = Costs(false_negative=5, false_positive=3, abstain=1)
GATE_COSTS = Costs(error=4, abstain=1)
METHODS = ("exact", "auto")


def read(file):
    return pd.read_csv(DATA / "scores" / file)


def columns():
    """Each score's name, labels and values, and the function that fits it."""
    for file, label, positive, scores, is_gate in FILES:
        frame = read(file)
        for score in scores:
            name = f"{file.split('_')[0].removesuffix('.csv')} {score}"
            fit = abstain.fit_gate if is_gate else abstain.fit
            yield name, (frame[label] == positive).to_numpy(), frame[score].to_numpy(), fit


def draws(population, size, samples):
    return np.random.default_rng(size).integers(population, size=(samples, size))


def judged(fit, y, score, goal, size, samples, methods=METHODS):
    """For each method, the evaluations on the whole file of the rules fitted on samples of it."""
    results = {method: [] for method in methods}
    for rows in draws(len(y), size, samples):
        for method in methods:
            try:
                rule = fit(y[rows], score[rows], goal, method=method)
            except (InfeasibleError, InputError):  # a few rows may look reversed, or have one class
                continue
            results[method].append(abstain.evaluate(rule, y, score))
    return results.values()


def mean(results, measure):
    return np.mean([getattr(result, measure) for result in results])


def excess(fit, y, score, size, samples, methods=METHODS):
    """For each method, the mean cost above that of the file's best rule."""
    goal = COSTS if fit is abstain.fit else GATE_COSTS
    best = abstain.evaluate(fit(y, score, goal, method="exact"), y, score).cost
    results = judged(fit, y, score, goal, size, samples, methods)
    return [mean(own, "cost") / best - 1 for own in results]


def bagged(samples=40):
    found = [excess(fit, y, score, 300, samples, ["bagged"]) for _, y, score, fit in columns()]
    print_table(["Method", "300 rows"], [["`bagged`", f"{np.mean(found):.1%}"]])


def costs(samples=40):
    sizes, table = (100, 300, 1_000, 5_000), {}
    for name, y, score, fit in columns():
        table[name] = [excess(fit, y, score, size, samples) for size in sizes]
    table["**mean**"] = np.mean([*table.values()], axis=0)
    print_table(
        ["Score", *(f"{size:,} rows" for size in sizes)],
        ([name, *(f"{a:.1%} / {b:.1%}" for a, b in line)] for name, line in table.items()),
    )


def targets(samples=20):
    """The true error over the limit, and the coverage over the most that the limit allows."""
    lines = []
    for size in (100, 300, 1_000):
        for limit in (0.02, 0.05, 0.1):
            found = []
            for _, y, score, fit in columns():
                goal = Target(error=limit)
                try:
                    possible = 1 - fit(y, score, goal, method="exact").shares[None]
                except (InfeasibleError, InputError):
                    continue
                if possible >= 0.2:
                    both = judged(fit, y, score, goal, size, samples)
                    found.append([_against(results, limit, possible) for results in both])
            (exact, auto), worst = np.mean(found, axis=0), np.max(found, axis=0)[1, 0]
            errors = (f"{x:.2f}" for x in (exact[0], auto[0], worst))
            lines.append([size, f"{limit:.0%}", len(found), *errors, f"{auto[1]:.0%}"])
    print_table(["Rows", "Limit", "Scores", "exact", "auto", "Its worst", "Coverage"], lines)


def _against(results, limit, possible):
    return mean(results, "error") / limit, (1 - mean(results, "abstention")) / possible


def segments(samples=10):
    """The cost with segments that were dealt at random, above that of the default without any."""
    frame, lines = read("adult_five_models.csv"), []
    y, score = frame["target"].to_numpy(), frame["xgboost"].to_numpy()
    for size, count in ((300, 5), (1_000, 50), (5_000, 5), (5_000, 50), (20_000, 5), (20_000, 50)):
        rng, total = np.random.default_rng(0), np.zeros(3)
        for rows in draws(len(y), size, samples):
            fit = partial(abstain.fit, y[rows], score[rows], COSTS)
            by, new = rng.integers(count, size=size), rng.integers(count, size=5 * len(y))
            split = [fit(by=by, method=method) for method in METHODS]
            rest = np.tile(y, 5), np.tile(score, 5)
            total[:2] += [abstain.evaluate(rule, *rest, by=new).cost for rule in split]
            total[2] += abstain.evaluate(fit(), y, score).cost
        lines.append([f"{size:,}", count, *(f"{x:+.1%}" for x in total[:2] / total[2] - 1)])
    print_table(["Rows", "Segments", *METHODS], lines)


def other_kinds():
    """Each fit's name and data, and a function of the data and the method."""
    classes = [f"p{k}" for k in range(10)]
    images = partial(abstain.fit_multiclass, "label", classes, classes=[*range(10)])
    cifar, adult, answers = map(read, ("cifar10.csv.gz", FILES[0][0], "llm_answers.csv.gz"))
    yield "A gate for each class", cifar, partial(images, GATE_COSTS, per_class=True)
    best = partial(abstain.fit_ensemble, "target", FILES[0][3], COSTS, combine="best")
    yield "An ensemble, `best`", adult, best
    models = [name.removesuffix("_right") for name in answers if name.endswith("_right")]
    prices = zip(models[1::2], (0.01, 0.1, 0.3), strict=True)
    stages = [Stage(f"{model}_right", f"{model}_logprob", price) for model, price in prices]
    yield "A cascade of three", answers, partial(abstain.fit_cascade, stages, GATE_COSTS)


def kinds(samples=10):
    sizes, lines = (100, 300, 1_000, 5_000), []
    for name, frame, fit in other_kinds():
        best, cells = abstain.evaluate(fit(data=frame, method="exact"), data=frame).cost, []
        for size in sizes:
            parts = [frame.iloc[rows] for rows in draws(len(frame), size, samples)]
            rules = [[fit(data=part, method=method) for part in parts] for method in METHODS]
            spent = [mean([abstain.evaluate(r, data=frame) for r in own], "cost") for own in rules]
            cells.append(" / ".join(f"{cost / best - 1:.1%}" for cost in spent))
        lines.append([name, *cells])
    print_table(["Fit", *(f"{size:,} rows" for size in sizes)], lines)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    parts = {part.__name__: part for part in (costs, bagged, targets, segments, kinds)}
    for name in sys.argv[1:2] or parts:
        parts[name](*map(int, sys.argv[2:]))
